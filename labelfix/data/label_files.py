"""Files beside the images that may hold the labels, and that labelfix did not read."""

import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from labelfix.data.formats import ARCHIVES, DETECTION, LISTS, TABLES, may_hold_labels, why_unread
from labelfix.data.images import has_image_extension
from labelfix.data.names import some
from labelfix.data.walking import Parts, Tree

MOST_OPENED = 20
_TELLING = re.compile(r"label|annot|class|instances|train|val|test|truth|meta|^gt", re.IGNORECASE)


def without_sidecars(tree: Tree) -> list[Parts]:
    """Return the files that are no images, and that do not belong to one image by their name."""
    stems = {(*parts[:-1], parts[-1].rpartition(".")[0]) for parts in tree.images}
    return [p for p in tree.others if (*p[:-1], p[-1].rpartition(".")[0]) not in stems]


def advice_on_label_files(top: Path, tree: Tree, read: Collection[Path], sole: bool) -> str:
    """Name the likeliest such file and say what to do, or return nothing.

    `sole` says that the folder gives no labels otherwise, so that any candidate is worth naming.
    """
    others = tree.others if sole else without_sidecars(tree)
    files = [p for p in others if may_hold_labels(p[-1]) and top.joinpath(*p) not in read]
    files.sort(key=lambda p: (not _TELLING.search("/".join(p)), len(p), "train" not in p[-1]))
    tables, unread = [], []
    for parts in files[:MOST_OPENED]:
        file, name = top.joinpath(*parts), "/".join(parts)
        telling, lower = bool(_TELLING.search(name)), name.lower()
        if why := why_unread(file):
            if sole or why == DETECTION or (telling and not lower.endswith(ARCHIVES)):
                unread.append((why != DETECTION, f'"{name}" {why}'))
        elif lower.endswith(TABLES) or not lower.endswith(LISTS) or _lists_images(file, telling):
            tables.append(name)
    if tables and not (unread and not min(unread)[0] and not tables[0].lower().endswith(TABLES)):
        return f"If the labels are in {some(tables)}, give that file instead of the folder."
    return min(unread, key=lambda entry: entry[0])[1] if unread else ""


def _lists_images(file: Path, telling: bool) -> bool:
    """Tell a list of images from a licence, or from the names of the classes."""
    try:
        with file.open(errors="replace") as text:
            lines = [re.split(r"[\s,;]+", line.strip()) for line in islice(text, 20)]
    except OSError:
        return False
    paired = [words for words in lines if len(words) > 1]
    named = sum(any(map(has_image_extension, words)) for words in paired)
    return 2 * (len(paired) if telling else named) > len(lines)
