"""Where a relabelled file goes among class folders."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import count

from labelfix.data.layouts import is_unlabelled_name
from labelfix.data.listing import Listing
from labelfix.data.names import folded, some
from labelfix.data.walking import Parts, is_passed_over
from labelfix.errors import InputError

LONGEST_NAME = 255
"""In bytes, on the usual file systems."""
_NOT_ON_WINDOWS = re.compile(
    r'[\0-\x1f\\:*?"<>|]|[. ]$|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)',
    re.IGNORECASE,
)


def free_name(file: str, is_taken: Callable[[str], bool]) -> str:
    """Return `file`, or the first of name-2.jpg, name-3.jpg and so on that is not taken."""
    folder, name = os.path.split(file)
    stem, extension = os.path.splitext(name)
    numbers = count(2)
    while is_taken(file):
        ending = f"-{next(numbers)}{extension}"
        while stem and len(os.fsencode(stem + ending)) > LONGEST_NAME:
            stem = stem[:-1]
        file = os.path.join(folder, stem + ending)
    return file


def link_targets(files: Iterable[str]) -> Callable[[str], bool]:
    """Return a test of whether a link among `files` leads to a file."""
    targets = {os.path.realpath(file) for file in files if os.path.islink(file)}
    return lambda file: not os.path.islink(file) and os.path.realpath(file) in targets


def new_places(
    listing: Listing, labels: Mapping[int, str | None], in_place: bool
) -> tuple[dict[str, str | None], dict[int, str]]:
    """Return where each row's file goes (None for no label), and the rows that cannot move."""
    spellings: dict[tuple[Parts | None, str], str] = {}
    for path, label, home in zip(listing.paths, listing.labels, listing.homes, strict=True):
        if label:  # a class keeps the folder it has, whatever Unicode form that is in
            spellings[home, label] = spellings[None, label] = path.split("/")[len(home or ())]
    # Compared without case, and never reused, so that no file system can make two names one.
    taken = Counter(map(folded, listing.files))
    staying = (file for row, file in enumerate(listing.files) if labels.get(row, "") is not None)
    is_target = link_targets(staying if in_place else ())

    moves: dict[str, str | None] = {}
    refused = {}
    for row, new in labels.items():
        file, home = listing.files[row], listing.homes[row]
        if is_target(file):
            refused[row] = "a link in the dataset leads to it; use --to"
        elif new is None:
            moves[file] = None
        elif home is None:
            refused[row] = "it lies outside the split folders"
        else:
            parts = listing.paths[row].split("/")
            folder = spellings.get((home, new)) or spellings.get((None, new)) or _folder_name(new)
            below = parts[len(home) + 1 :] if tuple(parts[: len(home)]) == home else []
            place = os.path.join(listing.root, *home, folder, *(below or parts[-1:]))
            if folded(place) == folded(file) and in_place and _same_file(file, place):
                refused[row] = "this disk ignores case; rename the class to another name first"
                continue
            if folded(place) != folded(file) or taken[folded(place)] > 1:
                place = free_name(
                    place, lambda name: folded(name) in taken or os.path.lexists(name)
                )
            if in_place and _would_break(file, place):
                refused[row] = "a relative link that would break; use --to"
            else:
                taken[folded(place)] += 1
                moves[file] = place
    return moves, refused


def _folder_name(label: str) -> str:
    try:
        too_long = len(os.fsencode(label)) > LONGEST_NAME
    except UnicodeEncodeError as error:
        raise InputError(f"This locale cannot spell {some([label])}. Set PYTHONUTF8=1.") from error
    reserved = sys.platform == "win32" and _NOT_ON_WINDOWS.search(label)
    no_class = is_passed_over(label) or is_unlabelled_name(label)
    if too_long or reserved or no_class or set(label) & set("/\0"):
        raise InputError(f"The class {some([label])} cannot be a folder's name. Give it another.")
    return label


def _same_file(file: str, place: str) -> bool:
    return os.path.exists(place) and os.path.samefile(file, place)


def _would_break(file: str, place: str) -> bool:
    if not os.path.islink(file):
        return False
    moved = os.path.join(os.path.dirname(place), os.readlink(file))
    return os.path.realpath(moved) != os.path.realpath(file)
