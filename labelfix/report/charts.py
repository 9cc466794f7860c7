"""A training run's curves and histogram, as coordinates for the page's SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from labelfix.report.wording import percent
from labelfix.runs.run import Run

WIDTH, HEIGHT = 300, 110
BINS = 25


@dataclass(frozen=True)
class Chart:
    """Coordinates run from the top left of a WIDTH by HEIGHT plot."""

    title: str
    x_ticks: list[str]
    y_ticks: list[str]
    """Evenly spaced, from the top down."""
    lines: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    bars: dict[str, list[tuple[float, float]]] = field(default_factory=dict)


def training_charts(run: Run) -> list[Chart]:
    accuracies = {"test_accuracy": "top-1", "test_top5": "top-5"}
    charts = [
        _curves(run, "Loss", {"loss": "loss"}, lambda value: f"{value:.3g}"),
        _curves(run, "Test accuracy", accuracies, percent),
        _histogram(run),
    ]
    return [chart for chart in charts if chart]


def _curves(
    run: Run, title: str, names: dict[str, str], spell: Callable[[float], str]
) -> Chart | None:
    series = {
        name: points
        for key, name in names.items()
        if (points := [(e["epoch"], e[key]) for e in run.epochs if _is_number(e.get(key))])
    }
    if not series:
        return None
    epochs, values = zip(*(point for points in series.values() for point in points), strict=True)
    first, last, low, high = min(epochs), max(epochs), min(values), max(values)
    lines = {
        name: [(_place(x, first, last, WIDTH), _place(y, high, low, HEIGHT)) for x, y in points]
        for name, points in series.items()
    }
    y_ticks = [spell(value) for value in (high, (low + high) / 2, low)]
    return Chart(title, [str(first), "epoch", str(last)], y_ticks, lines=lines)


def _histogram(run: Run) -> Chart | None:
    """DULC's Figure 1, with the verdicts in place of a truth that users do not have."""
    if not any(alphas := run.rows.get("alpha", [])):
        return None
    counts = {"kept": [0] * BINS, "doubted": [0] * BINS}
    for alpha, verdict in zip(alphas, run.rows["verdict"], strict=True):
        if alpha and verdict != "unchecked":
            slot = min(max(int(float(alpha) * BINS), 0), BINS - 1)
            counts["kept" if verdict == "keep" else "doubted"][slot] += 1
    most = max(2, *counts["kept"], *counts["doubted"])
    most += most % 2
    bars = {name: _bars(heights, most) for name, heights in counts.items()}
    y_ticks = [f"{count:,}" for count in (most, most // 2, 0)]
    return Chart("Rows by α", ["0", "α", "1"], y_ticks, bars=bars)


def _bars(counts: Sequence[int], most: int) -> list[tuple[float, float]]:
    return [(_place(i, 0, BINS, WIDTH), _place(n, most, 0, HEIGHT)) for i, n in enumerate(counts)]


def _place(value: float, start: float, end: float, length: int) -> float:
    return round(length * (abs((value - start) / (end - start)) if end != start else 0.5), 1)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
