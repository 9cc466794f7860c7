"""The cards and pictures that report.html carries, within its size limit."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labelfix.data.embedded import place_of
from labelfix.data.pictures import FULL_SIDE
from labelfix.progress import progress
from labelfix.report.cards import SIMILAR_SHOWN, Cards, as_json, decision_records
from labelfix.report.suspects import in_page_order
from labelfix.report.thumbnails import thumbnails
from labelfix.runs.matching import run_decisions
from labelfix.runs.run import Run

MOST_BYTES = 14_000_000
"""With the markup and scripts, the page stays under 15 MB."""
LEAST_BYTES = 2_000_000
"""Left for suspects, however many earlier decisions the page must carry."""
MOST_SUSPECTS = 2_000
"""A long sitting. Each further suspect costs up to seven thumbnails on the way to the answer."""
MOST_DECIDED = 500
"""Earlier decisions past these have no picture."""
SIMILAR_SIDE = 96
BATCH = 100


@dataclass(frozen=True)
class Gallery:
    shown: int
    has_pictures: bool
    json: str
    """Safe inside a script element."""


def build_gallery(run: Run, suspects: list[int], skip: int = 0) -> Gallery:
    """Carry as many `suspects` as fit, in order, then their copies and the rows already decided.

    `skip` is the number that earlier pages hold.
    """
    deck, decisions = Cards(run), run_decisions(run)
    wanted = in_page_order(run.rows, suspects)[skip : skip + MOST_SUSPECTS]
    content: dict[str, Any] = {
        **deck.content(),
        "keys": _storage_keys(run),
        "earlier": decision_records(run, decisions),
        **{name: {} for name in ("cards", "others", "typical", "pictures")},
    }
    advice = deck.advice_context()
    content["typical"] |= dict(advice["typical"])
    content["pictures"] |= _draw(run, advice["rows"], SIMILAR_SIDE)
    room = max(MOST_BYTES - len(as_json(content)), LEAST_BYTES)
    decided = [] if skip else sorted(decisions.latest)[:MOST_DECIDED]
    carried = []
    with progress("Drawing the report", len(wanted) + len(decided), "images") as advance:
        for row, entry in _entries(deck, list(dict.fromkeys([*wanted, *decided]))):
            new = {
                name: {key: value for key, value in part.items() if content[name].get(key) != value}
                for name, part in entry.items()
            }
            room -= len(as_json(list(new.values()))) + len(str(row))
            if room < 0:
                break
            for name, part in new.items():
                content[name] |= part
            carried.append(row)
            advance(1)
    shown = set(carried[: len(wanted)])
    content["suspects"] = [row for row in suspects if row in shown]
    content["grouped"] = [row for row in deck.grouped.tolist() if row in content["cards"]]
    content["typical"] = list(content["typical"].items())
    return Gallery(len(shown), bool(content["pictures"]), as_json(content))


def _entries(deck: Cards, rows: list[int]) -> Iterator[tuple[int, dict[str, dict]]]:
    """Yield each row with the cards of it and its copies, and all that they show."""
    run, large, cards = deck.run, set(rows), dict[int, dict]()

    def card(row: int) -> dict[str, Any]:
        if row not in cards:
            made = run.decision(row, "")
            file = Path(run.files[row])  # not absolute here, if the run is another system's
            link = (
                file.as_uri()
                if made.sha256 and file.is_absolute() and not place_of(str(file))
                else ""
            )
            extra = {"sha256": made.sha256, "occurrence": made.occurrence, "link": link}
            cards[row] = deck.card(row) | extra
        return cards[row]

    for start in range(0, len(rows), BATCH):
        entries = {}
        for row in rows[start : start + BATCH]:
            group = [card(row), *map(card, card(row)["copies"])]
            large.update(member["row"] for member in group[: SIMILAR_SHOWN + 1])
            context = deck.context(group)
            typical = dict(context["typical"])
            beside = {*context["others"], *(r for some in typical.values() for r in some)}
            entry = {"cards": {c["row"]: c for c in group}, "others": context["others"]}
            entries[row] = entry | {"typical": typical}, [row, *sorted(beside)]
        needed = {row for _, shown in entries.values() for row in shown}
        drawn = _draw(run, needed & large, FULL_SIDE) | _draw(run, needed - large, SIMILAR_SIDE)
        for row, (entry, shown) in entries.items():
            yield row, entry | {"pictures": {r: drawn[r] for r in shown if r in drawn}}


def _draw(run: Run, rows: Iterable[int], side: int) -> dict[int, str]:
    hashes = {row: run.rows["sha256"][row] for row in rows}
    pictures = thumbnails(
        {digest: run.files[row] for row, digest in hashes.items() if digest}, side
    )
    return {r: base64.b64encode(pictures[h]).decode() for r, h in hashes.items() if h in pictures}


def _storage_keys(run: Run) -> dict[str, str]:
    """Name the browser's store: by dataset and run folder, and in format 1 by the very rows."""
    columns = [run.rows[name] for name in ("path", "sha256", "given_label", "decision")]
    data = run.summary["data"]
    parts = {"dataset": data, "run": run.summary["run"], "format1": [data, columns]}
    return {name: hashlib.sha256(ascii(v).encode()).hexdigest()[:24] for name, v in parts.items()}
