"""Class and file names, which systems spell differently and people mean alike."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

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


def some(names: Iterable[str], most: int = EXAMPLES) -> str:
    """Quote the first few names for a message."""
    every = list(names)
    shown = ", ".join(f'"{name[:80]}"' for name in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")
