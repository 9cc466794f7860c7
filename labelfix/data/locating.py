"""From the paths that a table spells to the files on this machine."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal
from urllib.parse import unquote

from labelfix.data.embedded import holder_of
from labelfix.data.images import has_image_extension
from labelfix.data.names import folded, some
from labelfix.data.walking import Parts, walk
from labelfix.errors import InputError

# What starts a path from elsewhere: Label Studio's local storage, a URL, a drive or a root.
_ANCHOR = re.compile(r"(?:.*/data/local-files/\?d=|\w+://[^/]*|[A-Za-z]:(?=/)|(?=/))/*")
_DEEPEST = 100
_UPLOADS = "/data/upload/"
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")

Search = Literal["named", "own", "if clear"]
"""Below a root that the user named, below the table's own folder, or there only without a doubt."""


def unanchored(path: str) -> str:
    """Return a path with forward slashes and, if it was absolute or a URL, made relative."""
    path = path.replace("\\", "/")
    anchor = _ANCHOR.match(path)
    if not anchor:
        return path
    rest = path[anchor.end() :]
    if "://" in anchor[0] or "?" in anchor[0] or _UPLOADS in path:
        return _unquoted(rest.partition("?")[0])
    return rest


def _unquoted(path: str) -> str:
    return unquote(path).replace("\\", "/")


def locate(paths: Sequence[str], root: str, search: Search | None) -> tuple[list[str], list[bool]]:
    """Return where each file is or would be, and whether it is there.

    With `search`, a table none of whose paths lead anywhere is matched by name below `root`.
    One whose paths work never is: a missing cats/7.jpg must not turn into dogs/7.jpg.
    """
    disk = _Disk(root)
    files, found = [], []
    for path in paths:
        file, there = disk.find(path)
        if not there and "\\" in path:
            file, there = disk.find(path.replace("\\", "/"))
        if not there and (":" in path or "%" in path or path.startswith(("/", "\\"))):
            others = map(disk.find, [_unquoted(path), unanchored(path)])
            file, there = next((other for other in others if other[1]), (file, there))
        files.append(file)
        found.append(there)
    lost = not any(found)
    rows = [row for row, path in enumerate(paths) if lost or _UPLOADS in path] if search else []
    if not (rows := [row for row in rows if not found[row]]):
        return files, found
    try:
        matches = _search([paths[row] for row in rows], root, named=search == "named")
    except InputError:
        if search != "if clear":
            raise
        return files, found
    # In a folder that nobody named, a few files of the right names are a coincidence.
    if search == "named" or 2 * sum(map(bool, matches)) > len(matches):
        for row, match in zip(rows, matches, strict=True):
            if match:
                files[row], found[row] = os.path.join(root, *match), True
    return files, found


def _keys(name: str) -> set[str]:
    """What a table may call a file: its name in any case or Unicode form, or only its stem."""
    keys = {folded(name)}
    if not name.isprintable():  # bytes that are not UTF-8 come out of a table as Windows-1252
        keys.add(folded(os.fsencode(name).decode("cp1252", "replace")))
    return keys | {key.rpartition(".")[0] for key in keys if has_image_extension(key)}


def _ambiguous(path: str, choices: list[str]) -> InputError:
    return InputError(
        f'"{path}" could be any of {some(sorted(choices))}. Write the whole path in the table, '
        "or pass the folder that holds the right one as --root."
    )


class _Disk:
    """Lists each folder once, which is far quicker than asking after a million files."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: dict[str, tuple[str, frozenset[str]]] = {}
        self._absent: set[str] = set()
        self._loose: dict[str, dict[str, list[str]]] = {}

    def find(self, path: str) -> tuple[str, bool]:
        cut = path.rfind("/") + 1
        spelled, name = path[:cut], path[cut:]
        prefix, names = self._folders.get(spelled) or self._enter(spelled)
        if name in names or holder_of(name) in names:
            return prefix + name, True
        if names and (choices := self._resembling(prefix, names, name)):
            if len(choices) > 1:
                raise _ambiguous(path, choices)
            return prefix + choices[0], True
        return prefix + name, False

    def _enter(self, spelled: str) -> tuple[str, frozenset[str]]:
        # Resolving links first matters only for "..", which leaves the folder a link leads to.
        start = os.path.realpath(self._root) if spelled.startswith("..") else self._root
        folder = os.path.normpath(os.path.join(start, spelled))
        parent, name = os.path.split(folder)
        above = os.path.join(parent, "")
        names: frozenset[str] = frozenset()
        if above not in self._absent:
            if name and not os.path.isdir(folder) and folder.count(os.sep) < _DEEPEST:
                prefix, siblings = self._folders.get(above) or self._enter(above)
                choices = [name] if name in siblings else self._resembling(prefix, siblings, name)
                folder = prefix + choices[0] if len(choices) == 1 else folder
            try:
                names = frozenset(os.listdir(folder))
            except (OSError, ValueError):
                self._absent.add(os.path.join(folder, ""))
        self._folders[spelled] = os.path.join(folder, ""), names
        return self._folders[spelled]

    def _resembling(self, prefix: str, names: frozenset[str], name: str) -> list[str]:
        if prefix not in self._loose:
            self._loose[prefix] = defaultdict(list)
            for other in names:
                for key in _keys(other):
                    self._loose[prefix][key].append(other)
        return self._loose[prefix].get(folded(name), [])


def _search(paths: Sequence[str], root: str, named: bool) -> list[Parts | None]:
    """Match each path to the image below `root` whose path ends most like it."""
    by_ending = defaultdict(list)
    images = walk(root, searching=True).images or (walk(root).images if named else [])
    if not images:
        return [None] * len(paths)
    for parts in images:
        *folders, name = (part.replace(" ", "_") for part in parts)  # as an upload is renamed
        for key in _keys(name):
            for start in range(len(parts)):
                by_ending[*map(folded, folders[start:]), key].append(parts)

    def best(path: str) -> tuple[list[Parts], bool]:
        """Return the files that fit best, and whether more than their name fits."""
        fits = best_as(unanchored(path))
        return fits if fits[0] or "%" not in path else best_as(_unquoted(unanchored(path)))

    def best_as(path: str) -> tuple[list[Parts], bool]:
        *folders, name = folded(path).replace(" ", "_").split("/")
        endings = [(*folders[start:], name) for start in range(len(folders) + 1)]
        for ending in (*endings, (_UPLOAD_PREFIX.sub("", name),)):
            if choices := by_ending.get(ending):
                return choices, len(ending) > 1
        return [], False

    matches = list(map(best, paths))
    # Where the table's folders are real ones, a file of the right name elsewhere is another image.
    if 2 * sum(placed for _, placed in matches) >= sum(bool(choices) for choices, _ in matches):
        matches = [match if match[1] else ([], False) for match in matches]
    for path, (choices, _) in zip(paths, matches, strict=True):
        if len(choices) > 1:
            raise _ambiguous(path, ["/".join(parts) for parts in choices])
    return [choices[0] if choices else None for choices, _ in matches]
