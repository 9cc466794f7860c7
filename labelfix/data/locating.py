"""From the paths that a table spells to the files on this machine."""

import operator
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from urllib.parse import unquote

from labelfix.data.images import has_image_extension
from labelfix.data.names import folded, some
from labelfix.data.walking import Parts, walk
from labelfix.errors import InputError

# What starts a path from elsewhere: Label Studio's local storage, a URL, a drive or a root.
_ANCHOR = re.compile(r"(?:.*/data/local-files/\?d=|\w+://[^/]*|[A-Za-z]:(?=/)|(?=/))/*")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def unanchored(path: str) -> str:
    """Return a path with forward slashes and, if it was absolute or a URL, made relative."""
    path = path.replace("\\", "/")
    anchor = _ANCHOR.match(path)
    if not anchor:
        return path
    is_url = "://" in anchor[0] or "?" in anchor[0]
    return unquote(path[anchor.end() :].partition("?")[0]) if is_url else path[anchor.end() :]


def shared_ending(one: Sequence[str], other: Sequence[str]) -> int:
    """Count the last parts that two paths have in common."""
    return sum(takewhile(bool, map(operator.eq, reversed(one), reversed(other))))


def locate(paths: Sequence[str], root: str, search: bool) -> tuple[list[str], list[bool]]:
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
        if not there and (":" in path or path.startswith(("/", "\\"))):
            below_root = disk.find(unanchored(path))
            file, there = below_root if below_root[1] else (file, there)
        files.append(file)
        found.append(there)
    if search and not any(found):
        for row, match in enumerate(_search(paths, root)):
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
        self._loose: dict[str, dict[str, list[str]]] = {}

    def find(self, path: str) -> tuple[str, bool]:
        cut = path.rfind("/") + 1
        spelled, name = path[:cut], path[cut:]
        prefix, names = self._folders.get(spelled) or self._enter(spelled)
        if name in names:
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
        if name and not os.path.isdir(folder) and folder.count(os.sep) < 100:
            above = os.path.join(parent, "")
            prefix, names = self._folders.get(above) or self._enter(above)
            choices = self._resembling(prefix, names, name) if name not in names else [name]
            folder = prefix + choices[0] if len(choices) == 1 else folder
        try:
            names = frozenset(os.listdir(folder))
        except (OSError, ValueError):
            names = frozenset()
        self._folders[spelled] = os.path.join(folder, ""), names
        return self._folders[spelled]

    def _resembling(self, prefix: str, names: frozenset[str], name: str) -> list[str]:
        if prefix not in self._loose:
            self._loose[prefix] = defaultdict(list)
            for other in names:
                for key in _keys(other):
                    self._loose[prefix][key].append(other)
        return self._loose[prefix].get(folded(name), [])


def _search(paths: Sequence[str], root: str) -> list[Parts | None]:
    """Match each path to the image below `root` whose path ends most like it."""
    by_name = defaultdict(list)
    for parts in walk(root).images:
        for key in _keys(parts[-1].replace(" ", "_")):  # as Label Studio renames an upload
            by_name[key].append(parts)
    matches: list[Parts | None] = []
    spelled = [folded(unanchored(path)).split("/") for path in paths]
    for path, (*folders, name) in zip(paths, spelled, strict=True):
        name = unquote(name).replace(" ", "_")
        choices = by_name.get(name) or by_name.get(_UPLOAD_PREFIX.sub("", name), [])
        scores = [shared_ending(folders, list(map(folded, parts[:-1]))) for parts in choices]
        best = [parts for parts, s in zip(choices, scores, strict=True) if s == max(scores)]
        if len(best) > 1:
            raise _ambiguous(path, ["/".join(parts) for parts in best])
        matches.append(best[0] if best else None)
    return _without_borrowed(matches, spelled)


def _without_borrowed(matches: list[Parts | None], spelled: list[list[str]]) -> list[Parts | None]:
    """Where paths from different folders reach one file, it belongs to the one that fits best."""
    fits = [
        shared_ending(path[:-1], list(map(folded, match[:-1]))) if match else 0
        for match, path in zip(matches, spelled, strict=True)
    ]
    best: dict[Parts | None, int] = defaultdict(int)
    for match, fit in zip(matches, fits, strict=True):
        best[match] = max(best[match], fit)
    return [match if fit == best[match] else None for match, fit in zip(matches, fits, strict=True)]
