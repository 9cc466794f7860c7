"""The rows and pictures that the review page carries, within its size limit."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from labelfix.data.pictures import FULL_SIDE
from labelfix.progress import progress
from labelfix.rendering.suspects import DOUBTED, in_page_order, offered_label
from labelfix.rendering.thumbnails import thumbnails
from labelfix.runs.run import Run

MOST_BYTES = 14_000_000
"""With the markup and scripts, the page stays under 15 MB."""
LEAST_BYTES = 2_000_000
"""Left for suspects, however many earlier decisions the page must carry."""
MOST_SUSPECTS = 2_000
"""A long sitting. Each further suspect costs up to seven thumbnails on the way to the answer."""
SIMILAR_SIDE = 96
SIMILAR_SHOWN = 6
BATCH = 100


@dataclass(frozen=True)
class Gallery:
    shown: int
    has_pictures: bool
    json: str
    """Safe inside a script element."""


def build_gallery(run: Run, suspects: list[int], skip: int = 0) -> Gallery:
    """Carry as many `suspects` as fit, in order, with their similar images.

    `skip` is the number that earlier pages hold.
    """
    wanted = in_page_order(run.rows, suspects)[skip : skip + MOST_SUSPECTS]
    content: dict[str, Any] = {
        "key": _storage_key(run),
        "classes": run.summary["classes"],
        "words": run.summary.get("class_names", {}),
        "earlier": _earlier_decisions(run),
        "suspects": [],
        "others": {},
        "pictures": {},
    }
    room = max(MOST_BYTES - len(_dump(content)), LEAST_BYTES)
    with progress("Drawing the report", len(wanted), "suspects") as advance:
        for suspect, others, pictures in _entries(run, wanted):
            others = {row: v for row, v in others.items() if row not in content["others"]}
            pictures = {row: v for row, v in pictures.items() if row not in content["pictures"]}
            room -= len(_dump([suspect, others, pictures]))
            if room < 0:
                break
            content["suspects"].append(suspect)
            content["others"] |= others
            content["pictures"] |= pictures
            advance(1)
    rank = {row: place for place, row in enumerate(suspects)}
    content["suspects"].sort(key=lambda suspect: rank[suspect["row"]])
    return Gallery(len(content["suspects"]), bool(content["pictures"]), _dump(content))


def confusion_counts(run: Run) -> Counter[tuple[str, str]]:
    """Count the doubted rows of each (given, suggested) pair."""
    rows = run.rows
    doubted = (row for row, verdict in enumerate(rows["verdict"]) if verdict in DOUBTED)
    pairs = ((rows["given_label"][row], offered_label(rows, row)) for row in doubted)
    return Counter(pair for pair in pairs if pair[1])


def _entries(run: Run, wanted: list[int]) -> Iterator[tuple[dict, dict, dict]]:
    """Yield each suspect, what is said of the rows shown beside it, and all their pictures."""
    rows, large = run.rows, set(wanted)
    copies = _copies(run)
    for start in range(0, len(wanted), BATCH):
        batch = [_suspect(run, row, copies.get(row, [])) for row in wanted[start : start + BATCH]]
        beside = [[*suspect["copies"], *suspect["similar"]] for suspect in batch]
        needed = {suspect["row"] for suspect in batch}.union(*beside)
        drawn = _draw(run, needed & large, FULL_SIDE) | _draw(run, needed - large, SIMILAR_SIDE)
        for suspect, near in zip(batch, beside, strict=True):
            others = {r: [rows[name][r] for name in ("path", "given_label", "split")] for r in near}
            yield suspect, others, {r: drawn[r] for r in [suspect["row"], *near] if r in drawn}


def _suspect(run: Run, row: int, copies: list[int]) -> dict[str, Any]:
    cell = {name: column[row] for name, column in run.rows.items()}
    copies = [other for other in copies[: SIMILAR_SHOWN + 1] if other != row][:SIMILAR_SHOWN]
    offered = offered_label(run.rows, row) if _is_in_doubt(cell) else cell["suggested_label"]
    nearest = [] if run.similar is None else run.similar[row].tolist()
    return {
        **{name: cell[name] for name in ("path", "verdict", "reason", "split", "sha256")},
        "row": row,
        "given": cell["given_label"],
        "suggested": offered,
        "likeliest": offered == cell["suggested_label"],
        "error": float(cell["error_probability"]) if cell["error_probability"] else None,
        "confidence": float(cell["confidence"]) if cell["confidence"] else None,
        "flags": [flag for flag in [*cell["flags"].split(";"), cell.get("gate") and "new"] if flag],
        "link": Path(run.files[row]).as_uri() if cell["sha256"] else "",
        "copies": copies,
        "similar": [other for other in nearest if other >= 0 and other not in copies][
            :SIMILAR_SHOWN
        ],
    }


def _is_in_doubt(cell: dict[str, str]) -> bool:
    """A row that is shown only for being a copy needs no other class beside it."""
    is_copy = cell["flags"] in ("duplicate", "leak", "duplicate;leak")
    return cell["verdict"] != "keep" or not is_copy or cell.get("gate") == "doubted"


def _copies(run: Run) -> dict[int, list[int]]:
    """Return, for each row that has copies, all the rows that hold that image."""
    firsts = set(run.rows["duplicate_of"]) - {""}
    groups: dict[str, list[int]] = {}
    for row, (path, first) in enumerate(
        zip(run.rows["path"], run.rows["duplicate_of"], strict=True)
    ):
        if first or path in firsts:
            groups.setdefault(first or path, []).append(row)
    return {row: group for group in groups.values() for row in group}


def _draw(run: Run, rows: Iterable[int], side: int) -> dict[int, str]:
    hashes = {row: run.rows["sha256"][row] for row in rows}
    pictures = thumbnails(
        {digest: run.files[row] for row, digest in hashes.items() if digest}, side
    )
    return {r: base64.b64encode(pictures[h]).decode() for r, h in hashes.items() if h in pictures}


def _earlier_decisions(run: Run) -> list[list[str]]:
    """Return path, label, action and hash: first those that matched no row, as later ones win."""
    names = ("path", "label", "action", "sha256")
    unmatched = [[d[name] for name in names] for d in run.summary.get("unmatched_decisions", [])]
    columns = (run.rows[name] for name in ("path", "suggested_label", "decision", "sha256"))
    return unmatched + [
        [path, label if action == "label" else "", action, digest]
        for path, label, action, digest in zip(*columns, strict=True)
        if action
    ]


def _storage_key(run: Run) -> str:
    """Name the browser's store of decisions, which runs on the very same rows share."""
    columns = [run.rows[name] for name in ("path", "sha256", "given_label", "decision")]
    return hashlib.sha256(ascii([run.summary["data"], columns]).encode()).hexdigest()[:24]


def _dump(content: Any) -> str:
    return htmlsafe_json_dumps(content, separators=(",", ":"))
