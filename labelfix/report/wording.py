"""What the terminal report and the page both say about a run."""

import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from statistics import median
from typing import Any

LARGER_BACKBONE = "vit_base_patch14_dinov2.lvd142m"
ROWS_TO_FINE_TUNE = 250
"""In a typical class. Fine-tuning beat weak features with 300, and was not seen to with fewer."""
MOST_PAIRS_NAMED = 5
VERDICT_MEANINGS = {
    "keep": "the label looks right",
    "relabel": "wrong, and the right class is known",
    "review": "probably wrong; a person should look",
    "unchecked": "could not be judged",
}
FLAG_MEANINGS = {
    "duplicate": "a copy of another image",
    "variant": "a mirrored, turned, cropped or recoloured copy",
    "conflict": "copies with different labels",
    "leak": "in more than one split",
    "outlier": "fits no class",
    "blank": "of one flat colour",
    "dark": "far darker than the other images",
    "blurry": "far less sharp than the other images",
    "tiny": "far smaller than the other images",
    "unreadable": "could not be opened",
}
HELD_OUT_TITLE = "Does cleaning help? Held-out accuracy of a probe"
BLIND_SPOT = (
    "A wrong label that the models would give too cannot be seen, so the true share may be higher."
)
_TEST_FIGURES = {
    "test_accuracy": "Test accuracy",
    "test_top5": "Test top-5",
    "test_accuracy_best": "Best epoch",
    "test_accuracy_last10": "Mean of up to 10 last epochs",
}


@dataclass(frozen=True)
class Advice:
    purpose: str
    command: str


@dataclass(frozen=True)
class Trust:
    grade: str
    text: str
    advice: list[Advice]


def percent(rate: float | None, digits: int = 1) -> str:
    """Write a fraction as a percentage, never rounding a real rate down to zero."""
    if rate is None:
        return "-"
    least = 10**-digits
    return f"<{least}%" if 0 < rate * 100 < least / 2 else f"{rate:.{digits}%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def estimate(summary: Mapping[str, Any]) -> tuple[str, str]:
    """Return the share of wrong labels, and its interval or the reason that there is none."""
    if summary["estimated_error_rate"] is None:
        return "unknown", "no label could be checked"
    interval = " to ".join(map(percent, summary["estimated_error_interval"]))
    return percent(summary["estimated_error_rate"]), interval


def audited(summary: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return the audited share of wrong labels, and its interval and sample."""
    if not (audit := summary.get("audit")):
        return None
    sample = counted(audit["answered"], "answer")
    sample += f" of {audit['drawn']:,}" if audit["answered"] < audit["drawn"] else ""
    interval = " to ".join(map(percent, audit["interval"]))
    return percent(audit["error_rate"]), f"95% interval {interval}, from {sample}"


def judged_by(summary: Mapping[str, Any]) -> str:
    """Name the evidence with its shares. Nothing for a run from before that was recorded."""
    looks = {"probe": "features", "vote": "features"}
    if summary["extractor"]:
        looks = dict.fromkeys(looks, summary["extractor"]["backbone"])
    shares: Counter[str] = Counter()
    for entry in summary.get("judged_by", []):
        name = entry["source"]
        if name in ("second probe", "second vote"):
            name = f"{PurePath(entry['model']).name} on {counted(entry['rows'], 'image')}"
        if "unavailable" not in entry:
            shares[looks.get(name, name)] += entry["weight"]
    return ", ".join(f"{name} ({share:.0%})" for name, share in shares.items())


def in_words(summary: Mapping[str, Any], label: str) -> str:
    """Return a label, with its class's words where they add something."""
    words = summary.get("class_names", {}).get(label)
    return f"{label} ({words})" if words else label


def nearby(path: str | Path) -> str:
    """Spell a path from the working directory where it lies below it."""
    whole = Path(os.path.abspath(path))
    short = str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)
    return f"./{short}" if short.startswith("-") else short


def command(*words: str) -> str:
    """Quote for this system's shell. cmd.exe keeps single quotes, and no file name has a double."""
    if sys.platform != "win32":
        return shlex.join(["labelfix", *words])
    quoted = (word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in words)
    return " ".join(["labelfix", *quoted])


def inseparable_pairs(summary: Mapping[str, Any]) -> str:
    """Name the classes that cannot be told apart, as a sentence with a leading space."""
    pairs = summary["separation"]["inseparable"]
    named = [f"{first} and {second}" for first, second in pairs[:MOST_PAIRS_NAMED]]
    if len(pairs) > len(named):
        named.append(counted(len(pairs) - len(named), "more pair"))
    return f" Hard to tell apart: {'; '.join(named)}." if named else ""


def trust(summary: Mapping[str, Any], run: str) -> Trust:
    """Say how well the classes separate, and what to try where they do not."""
    grade, score = summary["separation"]["grade"], summary["separation"]["score"]
    text = {
        "good": "The models tell the classes apart well ({}).",
        "fair": "The classes overlap in places ({}). Look at the pictures before you apply.",
        "poor": "The models tell the classes apart poorly ({}), so little was changed, and the "
        "estimate is little more than a guess.",
    }[grade].format(f"score {score:.2f} of 1")
    advice = []
    if grade == "poor":
        if (summary["extractor"] or {}).get("backbone") != LARGER_BACKBONE:
            larger = command("clean", run, "--backbone", LARGER_BACKBONE)
            advice.append(Advice("Try a larger backbone", larger))
        typical = median(entry["rows"] for entry in summary["per_class"])
        if summary["command"] != "train-dulc" and typical >= ROWS_TO_FINE_TUNE:
            advice.append(Advice("Train a network on these images", command("train-dulc", run)))
    return Trust(grade, text + inseparable_pairs(summary), advice)


def remarks(summary: Mapping[str, Any]) -> list[str]:
    """Return the run's notes, and a sentence for each kind of file that was skipped."""
    skipped = [f"Skipped {count:,}: {why}." for why, count in summary["skipped"].items() if count]
    advice = summary.get("class_advice", {})
    merges = [f'"{a}" and "{b}" look like one class.' for a, b in advice.get("merge", [])]
    splits = [f'"{c["name"]}" seems to hold two different things.' for c in advice.get("split", [])]
    leaks = [f"Also in another split: {describe_leak(leak)}." for leak in summary.get("leaks", [])]
    return [*leaks, *summary["notes"], *merges, *splits, *skipped]


def describe_leak(leak: Mapping[str, Any]) -> str:
    images = f"{leak['leaked']:,} of {leak['rows']:,} {leak['split']} images"
    if "worst_class" not in leak:
        return images
    return f'{images}, {percent(leak["worst_class_share"], 0)} of class "{leak["worst_class"]}"'


def held_out_figures(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return a name and a value for what cleaning does to a probe's held-out accuracy."""
    subsets, figures = summary.get("held_out") or {}, []
    for key, found in subsets.items():
        if key == "all" or found["rows"] < subsets["all"]["rows"]:
            rows = counted(found["rows"], "row" if key == "all" else "unleaked row")
            gain, low, high = (f"{100 * figure:+.1f}" for figure in found["gain"])
            figures += [
                (f"Given labels, on {rows}", _with_interval(found["given"])),
                ("Corrected labels", _with_interval(found["corrected"])),
                ("Points gained", f"{gain} ({low} to {high})"),
            ]
    return figures


def _with_interval(figures: Sequence[float]) -> str:
    return "{} ({} to {})".format(*map(percent, figures))


def training_figures(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return a name and a value for each result that only some methods have."""
    tested = [key for key in _TEST_FIGURES if summary.get(key) is not None]
    parts = summary.get("partition") or {}
    return [
        *((_TEST_FIGURES[key], percent(summary[key], 2)) for key in tested),
        *(
            (f"On {counted(found['rows'], rows)}", _with_interval(found["accuracy"]))
            for key, rows in (("all", "test row"), ("unleaked", "unleaked test row"))
            if (found := summary.get("test_overlap", {}).get(key))
        ),
        *((f"Partition: {name}", f"{count:,}") for name, count in parts.items()),
    ]


def review_advice(run: str) -> Advice:
    return Advice("Look at the pictures and decide, in a browser", command("review", run))


def apply_advice(summary: Mapping[str, Any], run: str, *options: str) -> Advice:
    """Return the command that writes a cleaned copy beside the dataset."""
    data = Path(summary["data"])
    copy = str(data.parent / f"{data.stem}-cleaned")
    copy = copy if os.path.isabs(run) else nearby(copy)
    return Advice("Write a cleaned copy", command("apply", run, *options, "--to", copy))


def truth_figures(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return a name and a value for each score against --truth."""
    if not (truth := summary.get("truth")):
        return []
    rates = {
        "given_error_rate": "Wrong labels in the input",
        "precision": "Precision of relabel and review",
        "recall": "Recall",
        "f1": "F1",
        "relabel_precision": "Automatic changes that are right",
        "wrong_left_automatic": "Wrong labels left, with no review",
        "wrong_left": "Wrong labels left, with every suggestion accepted",
    }
    matched = ("Rows with a truth", f"{truth['rows']:,} of {summary['rows']:,}")
    return [matched, *((name, percent(truth[key], 2)) for key, name in rates.items())]
