"""Find and fix wrong labels in image datasets. Each command is a function here."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from labelfix.errors import InputError

if TYPE_CHECKING:
    from labelfix.commands.apply import apply
    from labelfix.commands.check import Checked, check
    from labelfix.commands.clean import clean
    from labelfix.commands.extract_features import extract_features
    from labelfix.commands.inject_noise import inject_noise
    from labelfix.commands.precorrect import precorrect
    from labelfix.commands.predict import predict
    from labelfix.commands.report import report
    from labelfix.commands.train_dld import train_dld
    from labelfix.commands.train_dulc import train_dulc
    from labelfix.commands.undo import undo
    from labelfix.issues.find import Issues, find_issues
    from labelfix.review.review import Review
    from labelfix.runs.run import Run

__version__ = "0.2.0"
__all__ = [
    "Checked",
    "InputError",
    "Issues",
    "Review",
    "Run",
    "apply",
    "check",
    "clean",
    "extract_features",
    "find_issues",
    "inject_noise",
    "precorrect",
    "predict",
    "report",
    "train_dld",
    "train_dulc",
    "undo",
]
_ELSEWHERE = {
    "Checked": "commands.check",
    "Issues": "issues.find",
    "Review": "review.review",
    "Run": "runs.run",
    "find_issues": "issues.find",
}


def __dir__() -> list[str]:
    """Let a notebook complete the names that are not imported yet."""
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    """Import a command on first use, so that a command pays only for its own libraries."""
    if name in __all__:
        module = _ELSEWHERE.get(name, f"commands.{name}")
        return getattr(import_module(f"labelfix.{module}"), name)
    raise AttributeError(f"module 'labelfix' has no attribute {name!r}")


class _Package(ModuleType):
    """`apply` and `report` name folders too, whose import must not hide the functions."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
