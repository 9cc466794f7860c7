"""The gate's checks, on the whole dataset or on the rows that a baseline lacks."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelfix.data.names import some
from labelfix.gate import new_rows
from labelfix.gate.faults import Faults
from labelfix.gate.history import History
from labelfix.gate.outcome import Check, Finding, Outcome, Status
from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import PreparedDataset
from labelfix.report.wording import counted, in_words, percent
from labelfix.settings.check import MAX_ERROR_RATE, CheckSettings

SIGNIFICANCE, STALE_SIGNIFICANCE = 0.05, 0.01
ROWS_AT_THE_LIMIT = 100
MOST_UNCHECKED = 0.5
MOST_CLASSES_NAMED = 5


@dataclass(frozen=True)
class Gate:
    prepared: PreparedDataset
    judgement: Judgement
    settings: CheckSettings
    history: History | None
    """None without a baseline."""
    words: Mapping[str, str]
    """What the classes are, where their labels do not say."""

    @property
    def new(self) -> np.ndarray | None:
        return self.history.new if self.history else None

    def outcome(self) -> Outcome:
        settings = self.settings
        checks = [self._readable(), self._judgeable()]
        able = all(check.status == "passed" for check in checks)
        limit = settings.max_error_rate
        if limit is None and (settings.baseline or not settings.write_baseline):
            limit = MAX_ERROR_RATE
        if able and limit is not None:
            checks.append(self._rate(limit))
        if able and settings.max_class_error_rate is not None:
            checks.append(self._class_rates(settings.max_class_error_rate))
        faults = Faults(self.prepared, self.judgement, settings, self.history, self._scope)
        checks += faults.checks(features_tell=able)
        return Outcome(checks, None if self.new is None else int(self.new.sum()))

    @cached_property
    def doubted(self) -> np.ndarray:
        """(rows,): which rows in scope are probably wrong."""
        doubted = self._errors > 0.5
        if self.new is None:
            doubted |= self._checked & np.isin(self.judgement.verdicts, ["relabel", "review"])
        return doubted

    @cached_property
    def _scope(self) -> np.ndarray:
        """(rows,): the rows to judge. A person who drops a row has dealt with it."""
        scope = np.ones(len(self.prepared.dataset), bool) if self.new is None else self.new.copy()
        scope[list(self.prepared.decisions.dropped)] = False
        return scope

    @cached_property
    def _checked(self) -> np.ndarray:
        return self._scope & ~np.isnan(self.judgement.error_probability)

    @cached_property
    def _errors(self) -> np.ndarray:
        """(rows,) error probabilities, zero for rows that are unchecked or out of scope."""
        if self.new is None:
            return np.where(self._checked, self.judgement.error_probability, 0)
        # New rows are no worse than the old for being as hard, so only what is evident counts.
        errors = np.where(self._checked, self.judgement.evident_error, 0)
        open_rows = self._checked & ~self.prepared.labels.decided
        whole_rate = float(np.nanmean(self.judgement.evident_error))
        errors[open_rows] = new_rows.error_probabilities(errors[open_rows], whole_rate)
        return errors

    def _rows(self, count: int) -> str:
        return counted(count, "row" if self.new is None else "new row")

    def _readable(self) -> Check:
        unreadable = np.flatnonzero(self._scope & ~self.prepared.labels.readable).tolist()
        rows, limit = int(self._scope.sum()), self.settings.max_unreadable
        message = f"{len(unreadable):,} of {self._rows(rows)} could not be read"
        findings = tuple(self._finding(row, self.prepared.unreadable[row]) for row in unreadable)
        if len(unreadable) > limit * rows:
            message += f", above the limit of {_exactly(limit)} (--max-unreadable)."
            return Check("readable files", "undecided", message, findings)
        return Check("readable files", "passed", message + ".", findings)

    def _judgeable(self) -> Check:
        separation = self.judgement.separation
        readable = self._scope & self.prepared.labels.readable
        unchecked = np.flatnonzero(readable & ~self._checked).tolist()
        status: Status = "passed"
        message = f"Class separation is {separation.grade} (score {separation.score:.2f} of 1)."
        if separation.grade == "poor" and (self._checked & ~self.prepared.labels.decided).any():
            status = "undecided"
            message += " These features cannot tell wrong labels from right ones."
        causes = defaultdict(list)
        for row in unchecked:
            label = self.prepared.dataset.labels[row]
            causes[self.judgement.reasons[row] if label else "no label"].append(label)
        for cause, labels in causes.items():
            named = f" ({some(dict.fromkeys(labels))})" if any(labels) else ""
            message += f" {self._rows(len(labels))} could not be judged: {cause}{named}."
        if len(unchecked) > MOST_UNCHECKED * readable.sum():
            status = "undecided"
        findings = tuple(self._finding(row, self.judgement.reasons[row]) for row in unchecked)
        return Check("evidence", status, message, findings)

    def _rate(self, limit: float) -> Check:
        rows, wrong = int(self._checked.sum()), float(self._errors.sum())
        if self.new is None:
            rate = self.judgement.error_rate
            failed = rate > limit
            low, high = (percent(end, 2) for end in self.judgement.interval)
            message = f"An estimated {percent(rate, 2)} of labels are wrong ({low} to {high}), "
            message += f"{'above' if failed else 'within'} the limit of {_exactly(limit)}."
        elif not rows:
            failed, message = False, "There is no new label to judge."
        else:
            failed, why = self._too_many(wrong, rows, limit)
            share = f"{wrong:,.1f} of {self._rows(rows)} ({percent(wrong / rows)})"
            message = f"About {share} have a wrong label. {why}"
        return Check("error rate", _status(failed), message, self._wrong_labels(self.doubted))

    def _too_many(self, wrong: float, rows: int, limit: float) -> tuple[bool, str]:
        """Only so many new rows earn the whole limit, or an old baseline would hide a bad batch."""
        if new_rows.p_value(wrong, rows, limit) < SIGNIFICANCE:
            return True, f"That is clearly above the limit of {_exactly(limit)}."
        old = self.judgement.evident_error[~self._scope]
        if rows > ROWS_AT_THE_LIMIT and not np.isnan(old).all():
            usual = float(np.nanmean(old))
            allowed = min(usual + limit * ROWS_AT_THE_LIMIT / rows, limit)
            if new_rows.p_value(wrong, rows, allowed) < STALE_SIGNIFICANCE:
                return True, f"That is clearly worse than the baseline's rows, at {percent(usual)}."
        if wrong > limit * rows:
            return False, f"In so few rows that may be chance, at the limit of {_exactly(limit)}."
        return False, f"That is within the limit of {_exactly(limit)}."

    def _class_rates(self, limit: float) -> Check:
        classes, labels = self.prepared.dataset.classes, self.prepared.dataset.labels
        index = {name: number for number, name in enumerate(classes)}
        given = np.array([index.get(label, -1) for label in labels])
        counts = self._checked & (given >= 0)
        sizes = np.bincount(given[counts], minlength=len(classes))
        wrong = np.bincount(given[counts], self._errors[counts], len(classes))
        rates = wrong / np.maximum(sizes, 1)
        above = [int(c) for c in np.argsort(-rates, kind="stable") if rates[c] > limit]
        if self.new is not None:  # one test for each class, so Bonferroni's correction
            level = SIGNIFICANCE / max(int(np.count_nonzero(sizes)), 1)
            above = [c for c in above if new_rows.p_value(wrong[c], sizes[c], limit) < level]
        named = [f'"{classes[c]}" at {percent(rates[c])}' for c in above[:MOST_CLASSES_NAMED]]
        if len(above) > len(named):
            named.append(f"{len(above) - len(named):,} more")
        how = "above" if self.new is None else "clearly above"
        rule = f"{how} the limit of {_exactly(limit)}"
        message = f"Classes {rule}: {', '.join(named)}." if above else f"No class is {rule}."
        findings = self._wrong_labels(self.doubted & np.isin(given, above))
        return Check("class error rates", _status(bool(above)), message, findings)

    def _finding(self, row: int, problem: str) -> Finding:
        return Finding(self.prepared.dataset.paths[row], self.prepared.dataset.labels[row], problem)

    def _wrong_labels(self, marked: np.ndarray) -> tuple[Finding, ...]:
        dataset, labels, judgement = self.prepared.dataset, self.prepared.labels, self.judgement
        findings = []
        for row in sorted(np.flatnonzero(marked).tolist(), key=lambda row: -self._errors[row]):
            path, given, error = dataset.paths[row], dataset.labels[row], float(self._errors[row])
            other = judgement.suggested if labels.decided[row] else judgement.alternative
            name = labels.classes[other[row]] if judgement.suggested[row] >= 0 else ""
            problem = (
                f"looks like {in_words({'class_names': self.words}, name)}"
                if name
                else judgement.reasons[row]
            )
            findings.append(Finding(path, given, problem, name, round(error, 5)))
        return tuple(findings)


def _status(failed: bool) -> Status:
    return "failed" if failed else "passed"


def _exactly(limit: float) -> str:
    return f"{limit * 100:g}%"
