"""A run's decisions, renames and audits: in memory, and never ahead of the log on disk."""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace

from labelfix.issues.decisions import Decision, Decisions
from labelfix.review.audit import Draw
from labelfix.runs.decisions import timestamp
from labelfix.runs.matching import run_decisions
from labelfix.runs.review_log import (
    LOG,
    Step,
    append_step,
    as_decisions,
    asked_renames,
    fingerprint,
    read_steps,
)
from labelfix.runs.run import Run


class Ledger:
    """Other programs may write the same log, so every change starts by catching up."""

    decisions: Decisions
    renames: dict[str, str]
    draws: list[Draw]

    def __init__(self, run: Run) -> None:
        self.run, self.file, self.dataset = run, run.folder / LOG, fingerprint(run.dataset)
        self.lock = threading.RLock()
        self.revision = -1
        """The log's size, when it was last read or written."""
        self.catch_up()
        run.decision(0, "")  # indexes the paths now, and not in the first decision

    def catch_up(self) -> None:
        with self.lock:
            if (size := self._size()) == self.revision:
                return
            self.decisions, steps = run_decisions(self.run), read_steps(self.file)
            self.renames = asked_renames(steps, self.run.dataset.classes)
            ours = [step for step in steps if step.get("dataset") == self.dataset]
            self.draws = [Draw(**step["audit"]) for step in ours if "audit" in step]
            self._undoable: list[dict[int, Decision]] = []
            for step in ours:
                if step.get("undo"):
                    del self._undoable[-1:]
                elif "before" in step:
                    before = as_decisions(step["before"])
                    self._undoable.append(dict(zip(step["rows"], before, strict=True)))
            logged = {(d["path"], d.get("time", "")) for s in steps for d in s.get("decide", [])}
            self._unlogged = [
                self.run.decision(row, decision.action, decision.label, decision.time)
                for row, decision in self.decisions.latest.items()
                if (decision.path, decision.time) not in logged
            ]
            self.revision = size

    def decide(self, changes: Mapping[int, Decision]) -> None:
        with self.lock:
            self.catch_up()
            latest = self.decisions.latest
            before = {row: latest.get(row) or self.run.decision(row, "clear") for row in changes}
            self._change(changes, {"rows": list(changes), "before": list(before.values())})
            self._undoable.append(before)

    def undo(self) -> list[int]:
        """Take back the last step that still stands, and return its rows."""
        with self.lock:
            self.catch_up()
            if not self._undoable:
                return []
            self._change(self._undoable[-1], {"undo": True})
            return list(self._undoable.pop())

    def rename(self, renames: dict[str, str]) -> None:
        with self.lock:
            self._append({"rename": renames})
            self.renames = renames

    def add_draw(self, draw: Draw) -> None:
        with self.lock:
            self._append({"audit": vars(draw)})
            self.draws = [*self.draws, draw]

    def _change(self, changes: Mapping[int, Decision], step: Step) -> None:
        """A colleague's clock may be ahead, and this decision must still be the newer."""
        now, latest = timestamp(time.time()), self.decisions.latest
        made = {
            row: replace(decision, time=max(now, latest[row].time if row in latest else ""))
            for row, decision in changes.items()
        }
        # The run's own decisions go into the log too, so that the next run needs no other file.
        self._append({**step, "decide": [*self._unlogged, *made.values()]})
        self._unlogged = []
        for row, decision in made.items():
            self.decisions.record(row, decision)

    def _append(self, step: Step) -> None:
        self.revision += append_step(self.file, {"dataset": self.dataset, **step})

    def _size(self) -> int:
        return self.file.stat().st_size if self.file.exists() else 0
