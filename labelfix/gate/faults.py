"""The gate's checks of what is not a wrong label: leaks, conflicts, outliers and lost classes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from labelfix.gate.history import History, Loss
from labelfix.gate.novelty import find_strange_batch
from labelfix.gate.outcome import Check, Finding
from labelfix.issues.held_out import count_leaks
from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import PreparedDataset
from labelfix.report.wording import counted, describe_leak
from labelfix.settings.check import CheckSettings

MOST_NAMED = 5
NONE = "None found."


@dataclass(frozen=True)
class Faults:
    prepared: PreparedDataset
    judgement: Judgement
    settings: CheckSettings
    history: History | None
    scope: np.ndarray
    """(rows,): the rows to judge."""

    def checks(self, features_tell: bool) -> list[Check]:
        checks = [self._leaks(), self._conflicts()]
        if self.history and features_tell:
            checks.append(self._outliers(self.history))
        return checks + ([self._lost_classes(self.history)] if self.history else [])

    def _leaks(self) -> Check:
        """A leak that the baseline had does not come back when its label is corrected."""
        marked = self._open("leak") & (self.history.placed if self.history else True)
        splits, prepared = self.prepared.dataset.splits, self.prepared
        partners = _partners(prepared.ties, self.judgement.flags["leak"], splits)
        findings = [
            self._finding(row, f"{self._relation(row, other)}, in {splits[other] or 'training'}")
            for row in np.flatnonzero(marked).tolist()
            for other in [partners(row)]
        ]
        effects = "; ".join(map(describe_leak, count_leaks(prepared, self.judgement.flags["leak"])))
        what = f"{self._rows(len(findings))} with a copy or a group in another split."
        return self._check(
            "leaks", findings, f"{what} Leaked in all: {effects}." * bool(findings), NONE
        )

    def _conflicts(self) -> Check:
        marked, labels = self._open("conflict"), self.prepared.labels
        if self.history:  # a right label beside an old copy's wrong one is a correction
            marked &= self.history.placed | (self.judgement.error_probability > 0.5)
        names = [labels.classes[given] if given >= 0 else None for given in labels.given.tolist()]
        partners = _partners(self.prepared.variants, self.judgement.flags["conflict"], names)
        findings = [
            self._finding(row, f"{self._relation(row, other)}, which is labelled {names[other]}")
            for row in np.flatnonzero(marked & (labels.given >= 0)).tolist()
            for other in [partners(row)]
        ]
        what = f"{self._rows(len(findings))} with a copy under another label."
        return self._check("conflicts", findings, what * bool(findings), NONE)

    def _outliers(self, history: History) -> Check:
        rows = np.flatnonzero(find_strange_batch(self.prepared, history, self.scope)).tolist()
        findings = [self._finding(row, "unlike every image in the baseline") for row in rows]
        what = f"{self._rows(len(rows))} unlike every image in the baseline. Do they belong here?"
        return self._check("outliers", findings, what * bool(rows), "No new batch looks strange.")

    def _lost_classes(self, history: History) -> Check:
        sentences = list(map(_describe_loss, history.losses[:MOST_NAMED]))
        if more := len(history.losses) - len(sentences):
            sentences.append(f"The same goes for {counted(more, 'more class', 'more classes')}.")
        return self._check("lost-classes", [], " ".join(sentences), "No class is lost.")

    def _check(self, name: str, found: list[Finding], what: str, otherwise: str) -> Check:
        """`what` describes the fault, and is empty where there is none."""
        findings = tuple(found)
        if not what:
            return Check(name, "passed", otherwise)
        if name in self.settings.allow:
            return Check(name, "passed", f"{what} Allowed by --allow.", findings)
        if self.history:
            how = f"If that is meant, write the baseline again, or pass --allow {name}."
            return Check(name, "failed", f"{what} {how}", findings)
        if name in self.settings.fail_on:
            return Check(name, "failed", what, findings)
        return Check(name, "passed", f"{what} Only --fail-on {name} fails on that.", findings)

    def _open(self, flag: str) -> np.ndarray:
        return self.judgement.flags[flag] & self.scope & ~self.prepared.labels.decided

    def _rows(self, count: int) -> str:
        return counted(count, "new row" if self.history else "row")

    def _relation(self, row: int, other: int) -> str:
        prepared = self.prepared
        kind = "in one group with"
        if prepared.variants[row] == prepared.variants[other]:
            kind = (
                "a copy of"
                if prepared.copies[row] == prepared.copies[other]
                else "an altered copy of"
            )
        return f'{kind} "{prepared.dataset.paths[other]}"'

    def _finding(self, row: int, problem: str) -> Finding:
        return Finding(self.prepared.dataset.paths[row], self.prepared.dataset.labels[row], problem)


def _partners(
    groups: np.ndarray, marked: np.ndarray, values: Sequence[str | None]
) -> Callable[[int], int]:
    """Return a function from a marked row to one of its group that has another value."""
    firsts: dict[int, dict[str, int]] = defaultdict(dict)
    for row in np.flatnonzero(marked).tolist():
        if (value := values[row]) is not None:
            firsts[groups[row]].setdefault(value, row)
    return lambda row: next((r for v, r in firsts[groups[row]].items() if v != values[row]), row)


def _describe_loss(loss: Loss) -> str:
    had = counted(loss.had, "image")
    if loss.moved_to:
        return f'Of the {had} that "{loss.name}" had, {loss.count:,} are now in "{loss.moved_to}".'
    return f'"{loss.name}" had {had}, and has {loss.count or "none"} now.'
