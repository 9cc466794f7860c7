"""Find and fix wrong labels in image datasets. Each command is a function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelfix.errors import InputError

if TYPE_CHECKING:
    from labelfix.issues.find import Issues, find_issues
    from labelfix.review.review import Review
    from labelfix.runs.run import Run
    from labelfix.steps.apply import apply
    from labelfix.steps.check import Checked, check
    from labelfix.steps.clean import clean
    from labelfix.steps.extract_features import extract_features
    from labelfix.steps.inject_noise import inject_noise
    from labelfix.steps.precorrect import precorrect
    from labelfix.steps.predict import predict
    from labelfix.steps.report import report
    from labelfix.steps.train_dld import train_dld
    from labelfix.steps.train_dulc import train_dulc
    from labelfix.steps.undo import undo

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
    "Checked": "steps.check",
    "Issues": "issues.find",
    "Review": "review.review",
    "Run": "runs.run",
    "find_issues": "issues.find",
}


def __dir__() -> list[str]:
    """Let a notebook complete the names that are not imported yet."""
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    """Import a step on first use, so that a command pays only for its own libraries."""
    if name in __all__:
        module = _ELSEWHERE.get(name, f"steps.{name}")
        return getattr(import_module(f"labelfix.{module}"), name)
    raise AttributeError(f"module 'labelfix' has no attribute {name!r}")
