"""Finding the images under a folder, and counting all else that is there."""

import os
from collections import Counter, deque
from dataclasses import dataclass, field

from labelfix.data.images import has_image_extension, starts_like_image
from labelfix.data.limits import MAX_ROWS
from labelfix.errors import InputError
from labelfix.own_files import CHANGES, is_own_folder, is_own_name

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "lost+found"}

Parts = tuple[str, ...]


@dataclass
class Tree:
    """Everything is named by the parts of its path below the top, in sorted order."""

    images: list[Parts] = field(default_factory=list)
    folders: list[Parts] = field(default_factory=list)
    others: list[Parts] = field(default_factory=list)
    """Visible files that are not images."""
    skipped: Counter[str] = field(default_factory=Counter)


def walk(top: str, searching: bool = False) -> Tree:
    """Follow links, and enter each folder once: by its real name where it has one below `top`.

    labelfix's own output is no part of the tree, so that writing it changes no later answer.
    When `searching` for a table's images, nor are the cleaned copies that apply wrote, and only
    files that are named like images are looked at.
    """
    tree = Tree()
    above_output: set[Parts] = set()
    real_top = os.path.realpath(top)
    entered = set()
    waiting: deque[tuple[str, Parts]] = deque([(top, ())])
    while waiting:
        folder, parts = waiting.popleft()
        real = os.path.realpath(folder)
        if real in entered or real_top.startswith(os.path.join(real, "")):
            tree.skipped["link to a folder that is already read"] += 1
            continue
        entered.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
        is_copy = searching and CHANGES in entries
        if parts and (is_copy or is_own_folder(entries.keys())):
            above_output.update(parts[:end] for end in range(len(parts)))
            continue
        tree.folders.append(parts)
        for name in sorted(entries):
            entry = entries[name]
            if is_own_name(name):
                continue
            if _is_hidden(name):
                tree.skipped["hidden or system file"] += 1
            elif entry.is_symlink() and not os.path.exists(entry.path):
                tree.skipped["dead link"] += 1
            elif entry.is_dir():
                put = waiting.append if entry.is_symlink() else waiting.appendleft
                put((entry.path, (*parts, name)))
            elif entry.is_file() and (
                has_image_extension(name) or (not searching and starts_like_image(entry.path))
            ):
                tree.images.append((*parts, name))
            else:
                tree.others.append((*parts, name))
                tree.skipped["not an image"] += 1
        if len(tree.images) > MAX_ROWS:
            raise InputError(f"{top} holds more than {MAX_ROWS:,} images. Clean it in parts.")
    tree.folders = [parts for parts in tree.folders if parts not in above_output]
    for found in (tree.images, tree.folders, tree.others):
        found.sort()
    return tree


def is_passed_over(name: str) -> bool:
    """Whether a folder of this name is never read."""
    return _is_hidden(name) or is_own_name(name)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES
