"""What each class is in words, for a model that reads and for people."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from labelfix.data.names import as_label, folded, some
from labelfix.data.sheets import read_sheet
from labelfix.errors import InputError

LABEL_KEYS = ("label", "class", "id", "classid", "labelid", "folder")
NAME_KEYS = ("name", "classname", "labelname", "words", "description")
_SYNSET = re.compile(r"n\d{8}(?![^\W_])[\W_]*")
_NUMBERING = re.compile(r"^\d+[\W_]+(?=[^\W\d_])")


def class_words(classes: Sequence[str], stated: Mapping[str, str]) -> dict[str, str]:
    """Return each class's words: as `stated`, or made from its label."""
    numbered = all(map(_NUMBERING.match, classes))
    bare = [_NUMBERING.sub("", label) for label in classes] if numbered else classes
    bare = bare if len(set(bare)) == len(classes) else classes  # 1_star and 2_star need theirs
    return {label: stated.get(label) or _words(b) for label, b in zip(classes, bare, strict=True)}


def worth_showing(words: Mapping[str, str]) -> dict[str, str]:
    """Keep the words that a reader could not get from the label."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", folded(text))

    return {label: text for label, text in words.items() if letters(text) not in letters(label)}


def read_class_names(file: Path, classes: Sequence[str]) -> dict[str, str]:
    """Read a `label,name` table that names every class and no other."""
    sheet = read_sheet(file, {*LABEL_KEYS, *NAME_KEYS})
    labels, names = sheet.find(LABEL_KEYS), sheet.find(NAME_KEYS)
    if not (labels and names):
        if sheet.width != 2:
            raise InputError(f"{file} needs the columns label and name. {sheet.seen()}")
        labels, names = [0], [1]
    pairs = list(zip(sheet.column(labels[0]), sheet.column(names[0]), strict=True))
    # A class may be called "label" or "name", so that the first line passes for a header.
    if sheet.width == 2 and sheet.header and sheet.names[0] in set(classes) - set(dict(pairs)):
        pairs.insert(0, (sheet.names[0], sheet.names[1]))
    return match_class_names(pairs, classes, str(file))


def match_class_names(
    pairs: Sequence[tuple[str, str]], classes: Sequence[str], source: str
) -> dict[str, str]:
    """Match (label, name) pairs to the classes, overlooking case and zeros that a sheet dropped."""

    def key(label: str) -> str:
        return str(int(label)) if label.isdecimal() else folded(label)

    alike: dict[str, list[str]] = {}
    for name in classes:
        alike.setdefault(key(name), []).append(name)
    known, stated, unknown = set(classes), dict[str, str](), []
    for label, name in ((as_label(label), name.strip()) for label, name in pairs):
        matches = [label] if label in known else alike.get(key(label), [])
        if len(matches) != 1:
            unknown.append(label)
        elif name and stated.setdefault(matches[0], name) != name:
            raise InputError(f'{source} gives "{label}" two names. Keep one.')
    missing = [label for label in classes if label not in stated]
    faults = [f"has no name for {some(missing)}"] if missing else []
    faults += [f"names {some(unknown)}, which the dataset does not have"] if unknown else []
    if faults:
        raise InputError(f"{source} {', and '.join(faults)}. Give one line for each class.")
    return stated


def _words(label: str) -> str:
    if synset := _SYNSET.match(label):
        label = label[synset.end() :] or _imagenet_names().get(synset[0][:9], label)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", label)
    return " ".join(re.sub(r"_|(?<=\D)\.|\.(?=\D)", " ", spaced).split()).lower() or label


@cache
def _imagenet_names() -> dict[str, str]:
    """Read the list behind timm.data.ImageNetInfo, whose import would bring in torch."""
    timm = find_spec("timm")
    assert timm and timm.origin
    file = Path(timm.origin).parent / "data/_info/imagenet_synset_to_lemma.txt"
    lines = (line.partition("\t") for line in file.read_text(encoding="utf-8").splitlines())
    return {synset: lemmas.partition(",")[0] for synset, _, lemmas in lines}
