"""A result's summary and worst pictures, as HTML with no script, for Jupyter."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from labelfix.issues.given_rows import as_text
from labelfix.jupyter import MOST_PICTURES, PICTURE_SIDE
from labelfix.progress import printable
from labelfix.report import wording
from labelfix.report.gate import HEADLINES
from labelfix.report.suspects import offered_label, ranked_rows
from labelfix.report.thumbnails import thumbnails
from labelfix.runs.run import Run


@dataclass(frozen=True)
class Card:
    name: str
    given: str
    offered: str
    error_probability: float | None
    verdict: str
    picture: bytes | None


def draw(result: Any) -> str:
    """Draw a Run, what find_issues returned, or what check returned."""
    summary = result.summary
    if isinstance(result, Run):
        cards = _of_run(result)
    elif "gate" in summary:
        cards = _of_gate(summary, result.images)
    else:
        cards = _of_arrays(result)
    templates = Environment(
        loader=PackageLoader("labelfix.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(str(value)),
    )
    return templates.get_template("notebook.html").render(
        summary=summary,
        cards=list(cards),
        wording=wording,
        named=partial(wording.in_words, summary),
        base64=lambda content: b64encode(content).decode(),
        headlines=HEADLINES,
        side=PICTURE_SIDE,
    )


def _pictures(images: Sequence[tuple[str, str]]) -> list[bytes | None]:
    """Take each image as its file and hash."""
    found = thumbnails({digest: file for file, digest in images if digest}, PICTURE_SIDE)
    return [found.get(digest) for _, digest in images]


def _of_run(run: Run) -> Iterable[Card]:
    rows = run.rows
    worst = ranked_rows(rows)[:MOST_PICTURES]
    pictures = _pictures([(run.files[row], rows["sha256"][row]) for row in worst])
    for row, picture in zip(worst, pictures, strict=True):
        labels = rows["given_label"][row], offered_label(rows, row)
        error = float(rows["error_probability"][row])
        yield Card(rows["path"][row], *labels, error, rows["verdict"][row], picture)


def _of_arrays(found: Any) -> Iterable[Card]:
    for row, picture in found.pictures.items():
        names = ("given_label", "suggested_label", "alternative_label")
        cells = {name: [as_text(getattr(found, name)[row : row + 1].item())] for name in names}
        error = float(found.error_probability[row])
        offered = offered_label(cells | {"error_probability": [str(error)]}, 0)
        name = f"index {row if found.index is None else found.index[row]}"
        yield Card(name, cells["given_label"][0], offered, error, found.verdict[row], picture)


def _of_gate(summary: Mapping[str, Any], images: Mapping[str, tuple[str, str]]) -> Iterable[Card]:
    """The findings of each check that did not pass share the room."""
    failed = [c for c in summary["gate"]["checks"] if c["status"] != "passed" and c["findings"]]
    for check in failed:
        findings = check["findings"][: MOST_PICTURES // len(failed)]
        pictures = _pictures([images.get(finding["path"], ("", "")) for finding in findings])
        for one, picture in zip(findings, pictures, strict=True):
            labels = one["given_label"], one["suggested_label"]
            problem = one["problem"] if one["error_probability"] is None else check["name"]
            yield Card(one["path"], *labels, one["error_probability"], problem, picture)
