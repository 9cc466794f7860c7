"""What the served page asks for, as plain values. assets/server.js is the other end."""

import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from labelfix.data.pictures import FULL_SIDE
from labelfix.report import wording
from labelfix.report.cards import Cards, decision_records
from labelfix.report.page import audit_panel
from labelfix.report.suspects import DOUBTED
from labelfix.report.thumbnails import original, thumbnails
from labelfix.review.review import Review

MOST_CARDS = 500
MOST_AUDIT_EXAMPLES = 30
LOSSLESS_PIXELS = 2_000_000

Query = Mapping[str, str]


class Views:
    def __init__(self, review: Review) -> None:
        self.review, self.run, self.deck = review, review.run, Cards(review.run)

    def content(self) -> dict[str, Any]:
        typical = self.deck.advice_context()["typical"]
        return self.deck.content() | {"run": self.run.stamp, "typical": typical, **self.state(-1)}

    def state(self, revision: int) -> dict[str, Any]:
        """Return every decision, unless the page has them all as of `revision`."""
        with (ledger := self.review.ledger).lock:
            ledger.catch_up()
            if ledger.revision == revision:
                return {"revision": revision}
            decisions = list(self.review.decisions.items())
            return {"revision": ledger.revision, "decisions": decisions, "renames": ledger.renames}

    def cards(self, query: Query, shown: Sequence[int], count: int) -> dict[str, Any]:
        """Return the next cards of a view, past those that are `shown`."""
        rows, hidden = self._select(query), self.review.answers().hidden
        chosen = rows[~np.isin(rows, shown)][: min(count, MOST_CARDS)].tolist()
        cards = [self.deck.card(row, hidden) for row in chosen]
        learnt = self.review.error_probabilities()
        for card in cards:
            if card["error"] is not None and not self.run.rows["decision"][card["row"]]:
                card["error"] = float(learnt[card["row"]])
        return {"cards": cards, "total": len(rows), **self.deck.context(cards, hidden)}

    def counts(self, query: Query) -> dict[str, Any]:
        """Count the undecided rows, and say how the review is going."""
        answers = self.review.answers()
        undecided = ~answers.decided & ~answers.hidden
        doubted = undecided & self._matching({"verdict": "doubted"})
        pairs = Counter(
            zip(*(self._columns[n][doubted] for n in ("given", "suggested")), strict=True)
        )
        return {
            "pairs": [[*pair, count] for pair, count in pairs.items()],
            "flags": {
                flag: int((rows & undecided).sum()) for flag, rows in self.deck.flags.items()
            },
            "acceptable": len(self._acceptable(query)),
            "progress": asdict(self.review.progress()),
            "auditing": int(answers.hidden.sum()),
            "audit": audit_panel({"audit": self.review.audited()}),
        }

    def decide(self, revision: int, changes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Each change has a `row` and its `label`: None to drop it, or absent to take it back."""
        with self.review.ledger.lock:
            state = self.state(revision)
            labels = {change["row"]: change["label"] for change in changes if "label" in change}
            self.review.decide_each(labels)
            self.review.take_back(change["row"] for change in changes if "label" not in change)
            return self._changed(state, [change["row"] for change in changes])

    def accept(self, revision: int, query: Query, count: int) -> dict[str, Any]:
        rows = self._acceptable(query).tolist()
        with self.review.ledger.lock:
            state, rows = self.state(revision), rows if len(rows) == count else []
            self.review.accept(rows)
            return self._changed(state, rows)

    def undo(self, revision: int) -> dict[str, Any]:
        with self.review.ledger.lock:
            return self._changed(self.state(revision), self.review.undo())

    def rename(self, revision: int, old: str, name: str) -> dict[str, Any]:
        self.review.rename(old, name)
        return self.state(revision)

    def export(self) -> list[list[str]]:
        with (ledger := self.review.ledger).lock:
            ledger.catch_up()
            return decision_records(self.run, ledger.decisions)

    def audit(self, count: int | None = None) -> dict[str, Any]:
        """Return the rows to ask about, and nothing of what is known of them."""
        rows = self.review.unanswered() if count is None else self.review.audit(count)
        classes, hidden = self.run.dataset.classes, self.review.answers().hidden
        few = classes if len(classes) <= MOST_AUDIT_EXAMPLES else []
        return {
            "rows": rows,
            "drawn": len({row for draw in self.review.ledger.draws for row in draw.rows}),
            "typical": [[name, self.deck.typical(name, hidden)] for name in few],
            "result": wording.audited({"audit": self.review.audited()}),
        }

    def picture(self, row: int, full: bool) -> tuple[bytes, str] | None:
        """Return a picture and its type. It is always drawn anew, so no other file can get out."""
        if row >= len(self.run.files) or not (digest := self.run.rows["sha256"][row]):
            return None
        if not full:
            found = thumbnails({digest: self.run.files[row]}, FULL_SIDE)
            return (found[digest], "image/webp") if found else None
        if not (image := original(self.run.files[row], digest)):
            return None
        kind = "png" if image.width * image.height <= LOSSLESS_PIXELS else "jpeg"
        image.save(content := io.BytesIO(), kind, compress_level=1, quality=95, subsampling=0)
        return content.getvalue(), f"image/{kind}"

    def _changed(self, before: dict[str, Any], rows: list[int]) -> dict[str, Any]:
        """Send only the rows that changed, to a page that was up to date."""
        if "decisions" in before:
            return self.state(-1) | {"rows": rows}
        ledger = self.review.ledger
        made = ledger.decisions
        kept = [[r, made.labels.get(r)] for r in rows if r in made.labels or r in made.dropped]
        return {"revision": ledger.revision, "rows": rows, "changed": kept}

    def _select(self, query: Query) -> np.ndarray:
        """Return the rows of a view, in its order."""
        answers, view = self.review.answers(), query["view"]
        if view == "suspects":
            rows = self.review.queue()
        elif view == "decided":
            rows = answers.in_order[::-1]
        elif view == "copies":
            rows = self.deck.grouped
        elif query.get("order") == "typical":
            rows = self.deck.by_typicality
        else:
            rows = np.argsort(-self.review.error_probabilities(), kind="stable")
        wanted = self._matching(query)
        if query.get("state"):
            wanted &= answers.decided == (query["state"] == "done")
        if view == "copies":  # a group is shown whole
            wanted = np.isin(self.run.arrays.copy_groups, self.run.arrays.copy_groups[wanted])
        return rows[(wanted & ~answers.hidden)[rows]]

    def _matching(self, query: Query) -> np.ndarray:
        wanted = np.ones(self.run.summary["rows"], bool)
        for name, column in self._columns.items():
            if name == "verdict" and query.get(name) == "doubted":
                wanted &= self._doubted
            elif query.get(name):
                wanted &= column == np.array(query[name], object)
        return wanted & self.deck.flags.get(query["flag"], False) if query.get("flag") else wanted

    def _acceptable(self, query: Query) -> np.ndarray:
        answers = self.review.answers()
        open_rows = self.deck.acceptable & ~answers.decided & ~answers.hidden
        return np.flatnonzero(open_rows & self._matching(query) & (query["view"] == "suspects"))

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        rows = self.run.rows
        cells = {
            "given": rows["given_label"],
            "suggested": self.deck.offered,
            "verdict": rows["verdict"],
        }
        return {name: np.array(column, object) for name, column in cells.items()}

    @cached_property
    def _doubted(self) -> np.ndarray:
        return np.array([verdict in DOUBTED for verdict in self.run.rows["verdict"]])
