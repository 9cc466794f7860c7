"""A run's rows and the decisions on them, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from labelfix.issues.decisions import Decision
from labelfix.review.audit import Draw
from labelfix.runs.run import Run


class Rows:
    """What the run says of each row. Each array is (rows,)."""

    def __init__(self, run: Run) -> None:
        arrays, self.given = run.arrays, run.rows["given_label"]
        self.settled = np.array(list(map(bool, run.rows["decision"])))
        """Decided before the run, which has learnt from them and left them no odds."""
        self.auditable = np.array(list(map(bool, self.given))) & ~arrays.flagged("unreadable")
        self.checked = ~np.isnan(arrays.error_probability) | (self.settled & self.auditable)
        usual = run.summary["estimated_error_rate"] or 0.0
        self.prior = np.where(self.checked & ~self.settled, arrays.error_probability, usual)
        self.spare = (arrays.copy_groups >= 0) | arrays.flagged("dark", "blurry", "tiny")
        """A person may drop these for being a copy or a poor image, whatever their label."""


@dataclass(frozen=True)
class Answers:
    """The decisions at one moment. Each array is (rows,)."""

    revision: int
    decided: np.ndarray
    seen: np.ndarray
    """Decided, and not in bulk."""
    wrong: np.ndarray
    """1 or 0, or NaN where no decision says whether the given label was wrong."""
    in_order: np.ndarray
    """The numbers of the decided rows, oldest first."""
    hidden: np.ndarray
    """Drawn for an audit and not yet answered, so to be shown nowhere else."""

    @property
    def observed(self) -> np.ndarray:
        """As `wrong`, without what was accepted in bulk, which is only the model's word."""
        return np.where(self.seen, self.wrong, np.nan)


def collect_answers(
    rows: Rows,
    latest: Mapping[int, Decision],
    renames: Mapping[str, str],
    draws: Sequence[Draw],
    revision: int,
) -> Answers:
    def differs(one: str, other: str) -> bool:
        return renames.get(one, one) != renames.get(other, other)

    made = sorted(latest.items(), key=lambda pair: pair[1].time)
    made = [(row, decision) for row, decision in made if decision.action != "clear"]
    in_order = np.array([row for row, _ in made], int)
    decided, seen, drawn = np.zeros((3, len(rows.given)), bool)
    decided[in_order], seen[in_order] = True, [not decision.bulk for _, decision in made]
    wrong = np.full(len(decided), np.nan)
    wrong[in_order] = [differs(decision.label, rows.given[row]) for row, decision in made]
    wrong[[row for row, decision in made if decision.action == "drop" and rows.spare[row]]] = np.nan
    wrong[~rows.auditable] = np.nan
    drawn[[row for draw in draws for row in draw.rows]] = True
    return Answers(revision, decided, seen, wrong, in_order, drawn & ~seen)
