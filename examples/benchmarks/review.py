"""Play a reviewer who knows the truth, and time the server.

    python examples/benchmarks/review.py audit RUN TRUTH.csv [--seeds 200]
    python examples/benchmarks/review.py speed RUN

TRUTH.csv has a `label` for each row of the run, in order. Neither changes RUN.
"""

import argparse
import csv
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import numpy as np

from labelfix import Review
from labelfix.issues.held_out import with_interval
from labelfix.review import audit


def play_audits(run: Path, truth: Path, seeds: int) -> None:
    """Draw as Review.audit does, but in memory, beside a uniform sample's Wilson interval."""
    review = Review(run)
    with truth.open(newline="", encoding="utf-8") as file:
        true = [row["label"] for row in csv.DictReader(file)]
    wrong = (np.array(true) != review.run.rows["given_label"]).astype(float)
    prior, rows, count = (
        review.error_probabilities(),
        np.arange(len(true)),
        min(150, len(true) // 2),
    )
    ours, uniform = [], []
    for seed in range(seeds):
        drawn = audit.draw(rows, rows[:0], prior, count, seed)
        ours.append(
            audit.estimate([drawn], np.where(np.isin(rows, drawn.rows), wrong, np.nan), prior)
        )
        uniform.append(
            with_interval(np.random.default_rng(seed).choice(wrong, count, replace=False))
        )
    (rates, lows, highs), (_, their_lows, their_highs) = np.array(ours).T, np.array(uniform).T
    held = ((lows <= wrong.mean()) & (wrong.mean() <= highs)).mean()
    width = (highs - lows).mean() / (their_highs - their_lows).mean()
    print(f"true {wrong.mean():.2%}, mean {rates.mean():.2%}, held {held:.1%}, width {width:.2f}")


def time_server(run: Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "labelfix", "review", str(run), "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            _time_requests(json.loads(process.stdout.readline())["url"], start)
        finally:
            process.kill()


def _time_requests(url: str, start: float) -> None:
    stamp = re.findall(r'"run":"(\d+)"', urlopen(url).read().decode())[0]

    def ask(action: str, **values: Any) -> tuple[Any, float]:
        began = time.perf_counter()
        answer = json.load(urlopen(url + action, json.dumps({"run": stamp, **values}).encode()))
        return answer, time.perf_counter() - began

    query, revision, stored, ordered = {"view": "suspects"}, 0, [], []
    cards = ask("cards", query=query, shown=[], count=500)[0]["cards"]
    print(f"ready in {time.perf_counter() - start:.1f} s")
    for number, card in enumerate(cards, 1):
        change = {"row": card["row"], "label": card["suggested" if number % 4 else "given"] or None}
        answer, seconds = ask("decide", revision=revision, changes=[change])
        revision = answer["revision"]
        stored.append(seconds)
        if number % 50 == 0:
            ordered.append(ask("cards", query=query, shown=[], count=36)[1])
    print(
        f"a decision: median {1000 * np.median(stored):.0f} ms, worst {1000 * max(stored):.0f} ms"
    )
    print(f"the new order: median {np.median(ordered):.2f} s, worst {max(ordered):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["audit", "speed"])
    parser.add_argument("run", type=Path)
    parser.add_argument("truth", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=200)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(shutil.copytree(args.run, Path(scratch, "run")))
        if args.what == "audit":
            play_audits(run, args.truth, args.seeds)
        else:
            time_server(run)


if __name__ == "__main__":
    main()
