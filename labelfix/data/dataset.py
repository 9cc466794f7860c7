"""The one shape that every input is read into."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

TRAINING = frozenset(
    {"train", "training", "trainval", "trn", "entrainement", "entraînement", "entrenamiento"}
    | {"treino", "treinamento"}
)
HELD_OUT = frozenset(
    {"val", "valid", "validation", "validate", "dev", "eval", "evaluation", "test", "testing"}
    | {"tst", "holdout", "heldout", "prueba", "teste", "validacion", "validación", "validação"}
)
_FILLERS = frozenset({"set", "data", "dataset", "images", "imgs", "img", "seg", "split", "v"})
_GLUED = re.compile(r"(train(?:ing)?|val(?:id|idation)?|test(?:ing)?)(?:set|data|dataset|images)")


def words_of(name: str) -> set[str]:
    """Split a name at anything but letters, and where a capital follows a small letter."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(h[eo]ld)[\s_-](out)", r"\1\2", spaced)))


def _words(name: str) -> set[str]:
    return {m[1] if (m := _GLUED.fullmatch(word)) else word for word in words_of(name)} - _FILLERS


@functools.lru_cache(maxsize=4096)
def is_split_name(name: str) -> bool:
    """True of train, Test_Set and val2017, and not of "bullet train"."""
    return bool(words := _words(name)) and words <= TRAINING | HELD_OUT


def has_split_word(name: str) -> bool:
    """True of cars_train, and of "bullet train" too."""
    return bool(_words(name) & (TRAINING | HELD_OUT))


@functools.lru_cache(maxsize=256)
def is_held_out(split: str) -> bool:
    words = _words(split)
    return bool(words & HELD_OUT) and not words & TRAINING


@dataclass(frozen=True)
class Dataset:
    """One entry in each list for each input row, in input order. Empty text means none."""

    source: Path
    """The folder or table that was read, absolute. For arrays in memory, only a name."""
    root: Path
    """The folder that relative paths start from, absolute."""
    paths: list[str]
    """As the table spelled them, or relative to the folder with forward slashes."""
    files: list[str]
    """Where each image is, or would be, on this machine: absolute."""
    labels: list[str]
    splits: list[str]
    hashes: list[str]
    """The SHA-256 of each file. Empty where it is missing or cannot be opened."""
    groups: list[str]
    classes: list[str]
    """The distinct labels in natural order, so that 2 comes before 10."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many files or lines did not become rows, by reason."""
    notes: tuple[str, ...] = ()
    """Things the user should know, such as a class Cat beside a class cat."""

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def on_disk(self) -> bool:
        return self.source.is_absolute()

    @property
    def held_out(self) -> list[bool]:
        """Which rows are validation or test rows."""
        return list(map(is_held_out, self.splits))
