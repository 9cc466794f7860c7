"""What both review pages say about a row."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from labelfix.data.dataset import is_held_out
from labelfix.data.grouping import first_with_key
from labelfix.data.images import describe_size
from labelfix.evidence.labels import one_hot
from labelfix.features.neighbours import unit
from labelfix.issues.decisions import Decisions
from labelfix.report.suspects import DOUBTED, offered_label
from labelfix.runs.run import Run

SIMILAR_SHOWN, TYPICAL_SHOWN = 6, 3
MOST_COPIES = 24
COPY_FLAGS = {"duplicate", "variant", "leak"}


def as_json(content: Any) -> str:
    """Safe inside a script element."""
    return htmlsafe_json_dumps(content, separators=(",", ":"))


def decision_records(run: Run, decisions: Decisions) -> list[list[str]]:
    """Return the cells of a decisions file: first those that match no row, as later ones win."""
    own = [run.decision(row, d.action, d.label, d.time) for row, d in decisions.latest.items()]
    every = [*decisions.unmatched, *own]
    return [[d.path, d.label, d.action, d.sha256, d.occurrence, d.time] for d in every]


class Cards:
    """`hidden`, where a method takes it, masks rows that must not be shown beside another."""

    def __init__(self, run: Run) -> None:
        self.run, self.rows = run, run.rows

    def content(self) -> dict[str, Any]:
        """Return what a page needs whichever cards it shows."""
        summary = self.run.summary
        return {
            "classes": summary["classes"],
            "words": summary.get("class_names", {}),
            "flags": list(self.flags),
            "advice": self._advice,
        }

    def advice_context(self) -> dict[str, Any]:
        """Return the typical rows of classes that may be one, and every row that advice shows."""
        typical = [[name, self.typical(name)] for pair in self._advice["merge"] for name in pair]
        lists = [half for entry in self._advice["split"] for half in entry["examples"]]
        lists += [rows for _, rows in typical]
        return {"typical": typical, "rows": [row for rows in lists for row in rows]}

    def card(self, row: int, hidden: np.ndarray | None = None) -> dict[str, Any]:
        cell = {name: column[row] for name, column in self.rows.items()}
        group = int(self.run.arrays.copy_groups[row])
        members = self._members.get(group, np.empty(0, int))
        copies = [other for other in members[: MOST_COPIES + 1].tolist() if other != row]
        nearest = [] if self.run.arrays.similar is None else self.run.arrays.similar[row].tolist()
        similar = [other for other in nearest if other >= 0 and other not in copies]
        return {
            **{name: cell[name] for name in ("path", "verdict", "reason", "split")},
            "row": row,
            "given": cell["given_label"],
            "suggested": self.offered[row],
            "likeliest": self.offered[row] == cell["suggested_label"],
            "acceptable": bool(self.acceptable[row]),
            "error": float(cell["error_probability"]) if cell["error_probability"] else None,
            "confidence": float(cell["confidence"]) if cell["confidence"] else None,
            "flags": [flag for flag, marked in self.flags.items() if marked[row]],
            "group": group,
            "groupSize": len(members),
            "size": describe_size(self.run.files[row]) if group >= 0 and cell["sha256"] else "",
            "copies": _visible(copies, hidden),
            "similar": _visible(similar, hidden)[:SIMILAR_SHOWN],
            "hasFile": bool(cell["sha256"]),
        }

    def context(self, cards: Sequence[dict[str, Any]], hidden: np.ndarray | None = None) -> dict:
        """Return the typical rows of the cards' classes, and the facts of the rows beside them."""
        names = {card[side] for card in cards for side in ("given", "suggested")} - {""}
        typical = [[name, self.typical(name, hidden)] for name in sorted(names)]
        beside = {row for card in cards for row in [*card["copies"], *card["similar"]]}
        columns = [self.rows[name] for name in ("path", "given_label", "split")]
        return {
            "typical": typical,
            "others": {r: [of[r] for of in columns] for r in sorted(beside)},
        }

    def typical(self, name: str, hidden: np.ndarray | None = None) -> list[int]:
        return _visible(self._typical.get(name, []), hidden)[:TYPICAL_SHOWN]

    @cached_property
    def flags(self) -> dict[str, np.ndarray]:
        """A (rows,) mask for each flag that some row has, and for a gate's marks."""
        masks = {"fails": self.run.arrays.failing}
        masks |= {
            f: self.run.arrays.flagged(f) for f, count in self.run.summary["flags"].items() if count
        }
        masks["new"] = np.array(list(map(bool, self.rows.get("gate", ()))))
        return {flag: marked for flag, marked in masks.items() if marked.any()}

    @cached_property
    def offered(self) -> list[str]:
        """Each row's other class. A row that is shown only for being a copy needs none."""
        rows, doubted = self.rows, self.rows.get("gate")

        def is_mere_copy(row: int) -> bool:
            is_copy = rows["flags"][row] and COPY_FLAGS.issuperset(rows["flags"][row].split(";"))
            is_kept = rows["verdict"][row] == "keep" and not (doubted and doubted[row] == "doubted")
            return bool(is_copy and is_kept)

        return [
            given if is_mere_copy(row) else offered_label(rows, row)
            for row, given in enumerate(rows["given_label"])
        ]

    @cached_property
    def acceptable(self) -> np.ndarray:
        """(rows,): the changes that may be accepted unseen. Test rows and outliers need a look."""
        names = ("verdict", "suggested_label", "given_label", "split", "decision")
        likely = [
            verdict in DOUBTED and new not in ("", given) and not (is_held_out(split) or decided)
            for verdict, new, given, split, decided in zip(*map(self.rows.get, names), strict=True)
        ]
        return np.array(likely) & ~self.run.arrays.flagged("outlier")

    @cached_property
    def grouped(self) -> np.ndarray:
        """The rows that have copies, group by group: leaks and conflicts first."""
        groups = self.run.arrays.copy_groups
        rows = np.flatnonzero(groups >= 0)
        grave = np.isin(groups[rows], groups[self.run.arrays.flagged("leak", "conflict")])
        return rows[np.lexsort((groups[rows], ~grave))]

    @cached_property
    def by_typicality(self) -> np.ndarray:
        """Every row, from the nearest to its class's centre. Doubted and flagged rows come last."""
        cells = zip(self.rows["verdict"], self.rows["flags"], strict=True)
        plain = np.array([verdict == "keep" and not flags for verdict, flags in cells])
        closeness = 1 - np.nan_to_num(self.run.arrays.error_probability, nan=1)
        if (points := self.run.arrays.embedding) is not None:
            given = np.unique(first_with_key(self.rows["given_label"]), return_inverse=True)[1]
            centres = unit(one_hot(np.where(plain, given, -1), int(given.max()) + 1).T @ points)
            closeness *= 127 + np.einsum("ij,ij->i", points, centres[given])
        return np.lexsort((-closeness, ~plain))

    @property
    def _advice(self) -> dict[str, list[Any]]:
        return dict(self.run.summary.get("class_advice", {"merge": [], "split": []}))

    @cached_property
    def _typical(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for row in self.by_typicality.tolist():
            best = found.setdefault(self.rows["given_label"][row], [])
            if len(best) < 2 * TYPICAL_SHOWN and self.rows["verdict"][row] == "keep":
                best.append(row)
        return found

    @cached_property
    def _members(self) -> dict[int, np.ndarray]:
        groups = self.run.arrays.copy_groups[self.grouped]
        parts = np.split(self.grouped, np.flatnonzero(np.diff(groups)) + 1)
        return {int(rows[0]): rows for rows in parts if len(rows)}


def _visible(rows: Sequence[int], hidden: np.ndarray | None) -> list[int]:
    return [row for row in rows if hidden is None or not hidden[row]]
