"""Review: the queue, the decisions and the audit of one run."""

import json
import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from labelfix.atomic import replacing
from labelfix.data.names import as_label
from labelfix.errors import InputError
from labelfix.report.page import update_audit
from labelfix.review import audit
from labelfix.review.answers import Answers, Rows, collect_answers
from labelfix.review.learner import Learner
from labelfix.review.ledger import Ledger
from labelfix.runs.run import REPORT, SUMMARY, Run, read_run

RECENT = 50
MERGED_ODDS = 0.01
"""What is left of a row's odds of being wrong once its class and its rival are made one."""


@dataclass(frozen=True)
class Progress:
    decided: int
    found: int
    """Labels that the reviewer found wrong."""
    likely_left: float
    """The expected number of wrong labels among the undecided rows, as far as the model sees."""
    recent: int
    recent_wrong: int
    """Of the `recent` last answers, outside an audit."""


class Review:
    """A review of `run`: a run folder, or what `clean` returned. Rows are numbered from 0.

    Each decision is on disk, in the run's folder, when the call returns. `apply` and the next run
    into that folder use them all.
    """

    def __init__(self, run: Run | str | os.PathLike[str]) -> None:
        self.run = read_run(Path(os.path.abspath(run)))
        self.ledger, self._rows = Ledger(self.run), Rows(self.run)
        self._answers: Answers | None = None
        self._learnt = (-1, np.empty(0))

    def next(self, count: int = 10) -> list[int]:
        """Return the undecided rows that are most worth a look, given the answers so far."""
        return [int(row) for row in self.queue()[: _whole(count, "count")]]

    def decide(self, row: int | Iterable[int], label: Any) -> None:
        """Give one row, or several, its true class. None drops the image."""
        self.decide_each(dict.fromkeys(self._numbers(row), label))

    def decide_each(self, labels: Mapping[int, Any]) -> None:
        """As `decide`, with a label for each row, in one step."""
        changes = {}
        for row, label in zip(self._numbers(labels), labels.values(), strict=True):
            if not (name := as_label(str(label))):
                raise InputError("Give a class, or None to drop the image.")
            changes[row] = ("drop", "") if label is None else ("label", self._own_name(row, name))
        self._decide(changes)

    def accept(self, rows: Iterable[int]) -> None:
        """Give rows their suggestions unseen. They teach the queue nothing, and can be audited."""
        suggested = self.run.rows["suggested_label"]
        self._decide(
            {r: ("label", suggested[r]) for r in self._numbers(rows) if suggested[r]}, True
        )

    def take_back(self, row: int | Iterable[int]) -> None:
        """Make rows undecided again, whenever they were decided."""
        self._decide(dict.fromkeys(self._numbers(row), ("clear", "")))

    def undo(self) -> list[int]:
        """Take back the last call that decided something, and return its rows."""
        self.require_current()
        rows = self.ledger.undo()
        self.publish()
        return rows

    @property
    def decisions(self) -> dict[int, str | None]:
        """Each decided row's class, or None where it is dropped."""
        with self.ledger.lock:
            self.ledger.catch_up()
            return {**self.ledger.decisions.labels, **dict.fromkeys(self.ledger.decisions.dropped)}

    def rename(self, old: Any, new: Any) -> None:
        """Have `apply` rename a class, or merge it into another. Its own name takes that back."""
        old, new = as_label(str(old)), as_label(str(new))
        self.require_current()
        self.ledger.catch_up()
        if old not in self.run.dataset.classes or not new:
            raise InputError(f'Give a class of the run and a new name, not "{old}" and "{new}".')
        renames = {name: self._renamed(name) for name in self.run.dataset.classes}
        if new != old:
            if renames.get(new, new) not in (new, renames[old]):
                raise InputError(f'"{new}" is being renamed itself. To swap, use apply --rename.')
            renames = {name: new if to == renames[old] else to for name, to in renames.items()}
        self.ledger.rename({name: to for name, to in (renames | {old: new}).items() if name != to})
        self.publish()

    def audit(self, count: int = 150, seed: int = 0) -> list[int]:
        """Draw rows for estimating the error rate. Decide each without looking at its label.

        While an audit is unfinished, this returns the rows that it still lacks.
        """
        count, seed = _whole(count, "count", least=2), _whole(seed, "seed")
        self.require_current()
        with self.ledger.lock:
            answers = self.answers()
            unseen = np.flatnonzero(self._rows.auditable & ~answers.seen)
            if not answers.hidden.any() and len(unseen):
                seen = np.flatnonzero(self._rows.auditable & ~np.isnan(answers.observed))
                prior, seed = self.error_probabilities(), seed + len(self.ledger.draws)
                self.ledger.add_draw(audit.draw(unseen, seen, prior, count, seed))
            return self.unanswered()

    def unanswered(self) -> list[int]:
        """Return the rows that an audit has drawn and still waits for."""
        hidden = self.answers().hidden
        rows = (row for draw in self.ledger.draws for row in draw.order if hidden[row])
        return list(dict.fromkeys(rows))

    def estimate(self) -> tuple[float, float, float]:
        """Return (rate, low, high) for the labels as they were given.

        With an audit that is its 95% interval. Without one it is the model's, brought up to date.
        """
        wrong = self.answers().observed
        if audited := audit.estimate(self.ledger.draws, wrong, self._rows.prior):
            return audited
        wrong, rows = wrong[self._rows.auditable], max(int(self._rows.auditable.sum()), 1)
        open_rows = self.error_probabilities()[self._rows.auditable][np.isnan(wrong)]
        found = float(np.nansum(wrong))
        rate = (found + float(open_rows.sum())) / rows
        low, high = self.run.summary["estimated_error_interval"]
        most = (found + len(open_rows)) / rows
        return rate, min(max(low, found / rows), rate), max(min(high, most), rate)

    def progress(self) -> Progress:
        """Return what tells a person when to stop."""
        answers = self.answers()
        drawn = [row for draw in self.ledger.draws for row in draw.rows]
        recent = answers.observed[answers.in_order[~np.isin(answers.in_order, drawn)]]
        recent = recent[~np.isnan(recent)][-RECENT:]
        left = float(self.error_probabilities()[self._rows.checked & ~answers.decided].sum())
        found = int(np.nansum(answers.wrong))
        return Progress(len(answers.in_order), found, left, len(recent), int(recent.sum()))

    def queue(self) -> np.ndarray:
        """Return every undecided row: any that fail a gate, then by error probability."""
        answers = self.answers()
        worth = (
            np.where(self._rows.checked, self.error_probabilities(), -1)
            + 2 * self.run.arrays.failing
        )
        rows = np.flatnonzero(~answers.decided & ~answers.hidden)
        return rows[np.argsort(-worth[rows], kind="stable")]

    def error_probabilities(self) -> np.ndarray:
        """Return (rows,): the run's, corrected by what the answers have taught."""
        answers = self.answers()
        if (learnt := self._learnt)[0] != answers.revision:
            wrong, order = answers.observed, answers.in_order
            rows = order[(~np.isnan(wrong) & self._rows.checked & ~self._rows.settled)[order]]
            values = self._learner.probabilities(rows, wrong[rows])
            if self.ledger.renames:
                names = np.array([self._renamed(name) for name in self._classes])
                merged = names[self._learner.given] == names[self._learner.rival]
                odds = np.where(merged, MERGED_ODDS, 1) * values
                values = odds / (odds + 1 - values)
            self._learnt = learnt = answers.revision, values
        return learnt[1]

    def answers(self) -> Answers:
        with self.ledger.lock:
            self.ledger.catch_up()
            if self._answers and self._answers.revision == self.ledger.revision:
                return self._answers
            revision, latest = self.ledger.revision, dict(self.ledger.decisions.latest)
        renames, draws = self.ledger.renames, self.ledger.draws
        self._answers = answers = collect_answers(self._rows, latest, renames, draws, revision)
        return answers

    def audited(self) -> dict[str, Any] | None:
        """Return the summary's `audit`."""
        if not self.ledger.draws:
            return None
        answers = self.answers()
        if not (result := audit.estimate(self.ledger.draws, answers.observed, self._rows.prior)):
            return None
        drawn = len({row for draw in self.ledger.draws for row in draw.rows})
        rate, *interval = (round(figure, 6) for figure in result)
        counts = {"drawn": drawn, "answered": drawn - int(answers.hidden.sum())}
        return {"error_rate": rate, "interval": interval, **counts}

    def publish(self, page: bool = False) -> None:
        """Put the audit into summary.json, and into the report once it is finished or on `page`."""
        with self.ledger.lock:
            audited, summary = self.audited(), self.run.summary
            if changed := audited != summary.get("audit"):
                stored = json.loads((self.run.folder / SUMMARY).read_bytes())  # with its own paths
                with replacing(self.run.folder / SUMMARY) as file:
                    text = json.dumps(stored | {"audit": audited}, indent=2)
                    file.write_text(text + "\n", encoding="utf-8")
                summary["audit"] = audited
            finished = not audited or audited["answered"] == audited["drawn"]
            if (changed and finished) or (page and audited):
                update_audit(self.run.folder / REPORT, summary)

    def require_current(self) -> None:
        if self.run.replaced:
            raise InputError(f"{self.run.folder} now holds another run. Open the review again.")

    def _decide(self, changes: dict[int, tuple[str, str]], bulk: bool = False) -> None:
        self.require_current()
        made = {r: replace(self.run.decision(r, *what), bulk=bulk) for r, what in changes.items()}
        if made:
            self.ledger.decide(made)
            self.publish()

    def _numbers(self, rows: int | Iterable[int]) -> list[int]:
        numbers = [_whole(row, "A row") for row in (rows if isinstance(rows, Iterable) else [rows])]
        if (last := max(numbers, default=0)) >= (count := self.run.summary["rows"]):
            raise InputError(f"There is no row {last}. This run's are 0 to {count - 1}.")
        return numbers

    def _renamed(self, label: str) -> str:
        return self.ledger.renames.get(label, label)

    def _own_name(self, row: int, name: str) -> str:
        """Decisions keep the dataset's names, so that a rename can be taken back."""
        olds = [self.run.rows["given_label"][row], *self.ledger.renames]
        return next((old for old in olds if self._renamed(old) == name), name)

    @cached_property
    def _classes(self) -> list[str]:
        return [*self.run.summary["classes"], ""]

    @cached_property
    def _learner(self) -> Learner:
        index = {name: number for number, name in enumerate(self._classes)}
        given, rival = (
            np.array([index[label] for label in self.run.rows[column]])
            for column in ("given_label", "alternative_label")
        )
        return Learner(self._rows.prior, given, rival, self.run.arrays.embedding)


def _whole(value: Any, name: str, least: int = 0) -> int:
    try:
        if operator.index(value) >= least:
            return operator.index(value)
    except TypeError:
        pass
    raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
