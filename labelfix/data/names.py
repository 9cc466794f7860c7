"""Class and file names, which systems spell differently and people mean alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

EXAMPLES = 3


def as_label(text: str) -> str:
    """Give a class one spelling: macOS stores é as two characters, and others as one."""
    return unicodedata.normalize("NFC", text.strip())


def folded(name: str) -> str:
    """What is left of a name without its case, Unicode form and outer spaces."""
    return as_label(name).casefold()


def natural_order(labels: Iterable[str]) -> list[str]:
    """Return the distinct non-empty labels, with 2 before 10."""

    def key(label: str) -> tuple[list[str | tuple[int, str]], str]:
        parts = re.split("([0-9]+)", label)
        digits = [(len(part.lstrip("0")), part.lstrip("0")) for part in parts]
        return [digits[i] if i % 2 else part for i, part in enumerate(parts)], label

    return sorted(set(labels) - {""}, key=key)


def lookalikes(classes: Iterable[str]) -> list[list[str]]:
    """Return the sets of classes that differ only in case."""
    alike = defaultdict(list)
    for name in classes:
        alike[folded(name)].append(name)
    return [names for names in alike.values() if len(names) > 1]


def renamed_classes(
    names: Sequence[str], renames: Mapping[str, str], used: Collection[str]
) -> list[str | None]:
    """Return what each of a table's listed classes becomes: None where it merges into another.

    A name that is still `used` keeps its place, so doing this twice changes nothing more.
    """
    taken, kept, result = set(names), {*used, *renames.values()}, list[str | None]()
    for name in names:
        if name not in renames or name in kept:
            result.append(name)
            continue
        new, passed = renames[name], {name}
        while new in taken and new in renames and new not in passed:  # a=b and b=c: c is lacking
            passed.add(new)
            new = renames[new]
        result.append(None if new in taken else new)
        taken.add(new)
    return result


def listed_classes(
    names: Sequence[str], renames: Mapping[str, str], used: Collection[str]
) -> list[str]:
    """Return a table's list of classes anew: a renamed one keeps its place, and new ones follow."""
    return list(dict.fromkeys([*filter(None, renamed_classes(names, renames, used)), *used]))


def some(names: Iterable[str], most: int = EXAMPLES) -> str:
    """Quote the first few names for a message."""
    every = list(names)
    shown = ", ".join(f'"{name[:80]}"' for name in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")
