"""A dataset's rows before any image is read, with the tables and the tree they came from."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from labelfix.data.columns import Table
from labelfix.data.hashing import hash_files
from labelfix.data.walking import Parts, Tree


@dataclass
class Listing:
    """Fields that Dataset has too mean the same here."""

    root: Path
    paths: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    found: list[bool] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    splits: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    """Their records, end to end, are the rows. Class folders have none."""
    homes: list[Parts | None] = field(default_factory=list)
    """Among class folders: the folder that holds each row's classes, if it can be given one."""
    tree: Tree | None = None
    """Everything in the dataset, where it is a folder."""

    def hashes(self) -> list[str]:
        pairs = zip(self.files, self.found, strict=True)
        return hash_files([file if there else "" for file, there in pairs])
