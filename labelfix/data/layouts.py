"""Which folders of a dataset are wrappers, which are splits, and which are the classes."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from labelfix.data.dataset import has_split_word, is_held_out, is_split_name, words_of
from labelfix.data.names import folded, some
from labelfix.data.walking import Parts
from labelfix.errors import InputError

_IMAGES = {"image", "images", "img", "imgs", "jpegimages", "jpeg", "jpg", "png"}
_CONTAINERS = _IMAGES | {"data", "dataset", "archive", "files", "all"}
_PIECES = {"part", "batch", "shard", "chunk", "fold", "split", "set"}
_MASKS = {"mask", "masks", "labels", "annotations", "segmentation", "segmentations", "gt"}
_BACKUP = re.compile(r"(.*?)[ _.-]*(?:(?:^|[ _.-])(?:backups?|bak|copy)\b[ _(\d)-]*|\(\d+\))")
_MONTH = re.compile(r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}")
_USE_A_TABLE = "list the images in a CSV with the columns path, label and split."


@dataclass
class Folder:
    parts: Parts
    direct: int = 0
    total: int = 0
    """The images directly inside, and at any depth."""
    inside: dict[str, "Folder"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else ""

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    @property
    def nested(self) -> bool:
        """Whether most of its images lie in subfolders."""
        return 2 * self.direct < self.total

    @cached_property
    def names_below(self) -> set[str]:
        return {n for f in self.inside.values() for n in (folded(f.name), *f.names_below)}


@dataclass
class Layout:
    homes: dict[Parts, str] = field(default_factory=dict)
    """Each folder whose subfolders are classes, with its split."""
    unlabelled: set[Parts] = field(default_factory=set)
    """Folders that stand where a class would, and are none."""
    left_out: list[Parts] = field(default_factory=list)
    splits_below: bool = False
    """Whether the splits lie within the classes, as in cat/train/."""
    notes: list[str] = field(default_factory=list)


def is_unlabelled_name(name: str) -> bool:
    return re.sub(r"[\s_-]", "", folded(name)) in {"nolabel", "unlabeled", "unlabelled"}


def is_backup_name(name: str) -> bool:
    return bool(_BACKUP.fullmatch(folded(name)))


def find_layout(top: Path, images: list[Parts]) -> Layout:
    layout = Layout()
    base = _unwrapped(top, _folders(images), layout)
    if splits := _splits(top, base, layout):
        for split in splits:
            others = {name for s in splits if s is not split for name in _classes_of(s)}
            layout.homes[_settle(top, _split_home(split, others), layout, others)] = split.name
    else:
        layout.homes[_settle(top, base, layout)] = ""
    return layout


def _folders(images: list[Parts]) -> Folder:
    top = Folder(())
    for parts, count in Counter(image[:-1] for image in images).items():
        folder = top
        folder.total += count
        for depth, name in enumerate(parts, 1):
            folder = folder.inside.setdefault(name, Folder(parts[:depth]))
            folder.total += count
        folder.direct += count
    return top


def _candidates(folder: Folder) -> list[Folder]:
    return [inner for inner in folder.inside.values() if not is_unlabelled_name(inner.name)]


def _is_container(name: str) -> bool:
    """True of images and HAM10000_images_part_1, which say nothing of what the images show."""
    words, numbered = words_of(name), bool(re.search(r"\d$", name))
    if numbered and words & _IMAGES and words & _PIECES:
        return True
    return bool(words & _CONTAINERS) and words <= _CONTAINERS | _PIECES


def _holds_splits(folder: Folder) -> bool:
    return any(has_split_word(inner.name) and inner.nested for inner in folder.inside.values())


def _unwrapped(top: Path, folder: Folder, layout: Layout) -> Folder:
    """Go down through folders such as archive/ and images/, which only hold the dataset."""
    inner = _candidates(folder)
    main = max(inner, key=lambda candidate: candidate.total, default=None)
    if not main or not main.nested or any(is_split_name(f.name) and f.nested for f in inner):
        return folder
    if len(inner) > 1:
        named = [f for f in inner if _is_container(f.name) or folded(f.name) == folded(top.name)]
        wrappers = [f for f in named if f.nested and len(_classes_of(f)) > 1]
        wrappers = wrappers or list(filter(_holds_splits, inner))
        if not wrappers or all(_is_numbered_piece(f.name) for f in inner):
            return folder
        main = max(wrappers, key=lambda candidate: candidate.total)
        others = [f for f in inner if f is not main]
        if alike := [f for f in others if len(f.names_below & main.names_below) > 1]:
            raise InputError(
                f"In {top}, {some(f.path for f in [main, *alike])} hold the same folders, so they "
                f"are not classes. Give the one to clean, such as {top.joinpath(*main.parts)}."
            )
        if main.total <= sum(f.total for f in others if not is_split_name(f.name)):
            _refuse_copies(top, inner)
            if not (_holds_splits(main) or _is_container(main.name)):
                return folder
            raise InputError(
                f'In {top}, "{main.path}/" looks like a dataset of its own, and not like a class '
                f"beside {some(f.path for f in others)}. Give that folder, or move it out."
            )
        _leave_out(others, f'lies beside the dataset in "{main.path}"', layout)
    return _unwrapped(top, main, layout)


def _is_numbered_piece(name: str) -> bool:
    return bool(re.fullmatch(rf"({'|'.join(_PIECES)})[ _-]*\d+", folded(name)))


def _classes_of(folder: Folder) -> set[str]:
    """Return the names at the first depth where there is more than one way down."""
    while len(inner := _candidates(folder)) == 1 and inner[0].nested:
        folder = inner[0]
    return {folded(candidate.name) for candidate in inner}


def _leave_out(folders: list[Folder], why: str, layout: Layout) -> None:
    if folders:
        layout.left_out += [folder.parts for folder in folders]
        layout.notes.append(f"Left out {some(folder.path for folder in folders)}, which {why}.")


def _splits(top: Path, base: Folder, layout: Layout) -> list[Folder]:
    """Return the folders of `base` that are splits, or none where they are classes."""
    inner = _candidates(base)
    splits = [folder for folder in inner if is_split_name(folder.name)]
    worded = [folder for folder in inner if has_split_word(folder.name)]
    if len({is_held_out(folder.name) for folder in worded}) == 2:  # cars_train and cars_test
        deep = [f for f in worded if f.nested or is_held_out(f.name)]
        splits = worded if len(worded) == len(inner) else [f for f in worded if f in deep + splits]
    if all(_is_numbered_piece(f.name) and f.nested and len(f.inside) > 1 for f in inner):
        splits = inner
    nested = [folder for folder in splits if folder.nested]
    others = [folder for folder in inner if folder not in splits]
    if not others and (nested or len(splits) > 1):
        return splits
    if not nested:
        _refuse_unnamed_splits(top, inner, layout)
        return []
    uses = Counter(name for folder in nested for name in _classes_of(folder))
    shared = {name for name, count in uses.items() if count > 1}

    def is_alike(folder: Folder) -> bool:
        if shared:
            return bool(_classes_of(folder) & shared) and not is_backup_name(folder.name)
        return len(folder.names_below & uses.keys()) > 1

    names = some(folder.path for folder in splits)
    if alike := list(filter(is_alike, others)):
        raise InputError(
            f"In {top}, {names} look like splits, but {some(f.path for f in alike)} has the same "
            f"subfolders, so it could be a split, a copy or a class. Rename it to val or test, "
            f"move it out, or {_USE_A_TABLE}"
        )
    most = sum(f.total for f in splits) > 2 * sum(f.total for f in others)
    if not shared and not (len(uses) > 1 and (most or len(splits) > 1)):
        layout.notes.append(
            f"{some(f.path for f in nested)} is read as a class, like "
            f"{some(f.path for f in others)} beside it."
        )
        return []
    _leave_out(others, f"is not a split like {names}", layout)
    return splits


def _refuse_unnamed_splits(top: Path, inner: list[Folder], layout: Layout) -> None:
    """A few folders that each hold the same many are likelier splits or copies than classes."""
    if len(inner) < 2 or not all(folder.nested for folder in inner):
        return
    shared = set.intersection(*map(_classes_of, inner))
    if len(shared) < 2 or all(map(is_split_name, shared)):
        return
    serial = re.compile(r"(?!n\d{8}|class)[^\d]+\d+|(19|20)\d\d\b.*")  # patient-7, 2024-05
    if all(serial.fullmatch(name) or _MONTH.fullmatch(name) for name in shared):
        return
    names, below = some(folder.path for folder in inner), some(sorted(shared))
    if len(shared) > len(inner) or any(is_backup_name(f.name) for f in inner):
        raise InputError(
            f"In {top}, {names} each hold the folders {below}, so either could be the classes. "
            f"If the former are splits, call them train, val and test. Or {_USE_A_TABLE}"
        )
    layout.notes.append(f"{names} are read as the classes, and not {below}, which each holds.")


def _split_home(split: Folder, elsewhere: set[str]) -> Folder:
    """Go down through the likes of seg_train/seg_train/ and train/images/."""
    folder = split
    while len(inner := _candidates(folder)) == 1 and inner[0].nested:
        name = inner[0].name
        wraps = has_split_word(name) or _is_container(name) or len(_classes_of(inner[0])) > 1
        if folded(name) in elsewhere or not wraps:
            break
        folder = inner[0]
    return folder


def _settle(top: Path, home: Folder, layout: Layout, elsewhere: set[str] | None = None) -> Parts:
    """Find the folders in `home` that are no classes. `elsewhere` has the other splits' classes."""
    classes = _candidates(home)
    _refuse_copies(top, classes)
    layout.unlabelled |= {f.parts for f in home.inside.values() if is_unlabelled_name(f.name)}
    words = [words_of(folder.name) for folder in classes]
    masks = any(w & _IMAGES for w in words) and all(w & (_IMAGES | _MASKS) for w in words)
    if masks or all(_is_container(folder.name) for folder in classes):
        layout.unlabelled |= {folder.parts for folder in classes}
    for folder in classes if elsewhere is not None else ():
        # The likes of test/images are there only to please a data loader.
        name, most = folded(folder.name), 2 * folder.total > home.total
        held_out = any(map(is_held_out, home.parts))
        filler = name in ("images", "test") or (
            most and (has_split_word(name) or _is_container(name))
        )
        doubled = name == folded(home.name) and len(classes) == 1
        idle = doubled or (held_out and (filler or (name == "unknown" and most)))
        if idle and name not in (elsewhere or ()):
            layout.unlabelled.add(folder.parts)
    if elsewhere is None and classes:
        below = [inner for folder in classes for inner in folder.inside]
        layout.splits_below = all(f.nested for f in classes) and all(map(is_split_name, below))
    return home.parts


def _refuse_copies(top: Path, classes: list[Folder]) -> None:
    names = {folded(folder.name) for folder in classes}
    holders = {folded(f.name) for f in classes if len(f.names_below & names) > 1}
    for folder in classes:
        name = folded(folder.name)
        if len(again := folder.names_below & names - holders) > 1 or (
            name in folder.names_below and folder.names_below >= names and len(holders) == 1
        ):
            deeper = [f for f in folder.inside.values() if f.names_below >= again]
            folder = deeper[0] if folder.direct and len(deeper) == 1 else folder
            raise InputError(
                f'In {top}, "{folder.path}/" holds the class folders again, so it is a copy and '
                "not a class. Move it out of the dataset."
            )
        backup = _BACKUP.fullmatch(name)
        if backup and (backup[1] in names or (not backup[1] and name.startswith("ba"))):
            raise InputError(
                f'In {top}, "{folder.path}/" is named like a copy and not like a class. Move it '
                "out of the dataset, or rename it."
            )
