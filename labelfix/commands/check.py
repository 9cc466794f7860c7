import os
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelfix.data.class_names import worth_showing
from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.gate import baseline
from labelfix.gate.history import compare_with
from labelfix.gate.outcome import Finding
from labelfix.gate.rules import Gate
from labelfix.jupyter import Drawn, data_frame
from labelfix.pipeline.default_method import probe
from labelfix.pipeline.finishing import finish
from labelfix.pipeline.inputs import load_dataset
from labelfix.report.gate import junit, markdown
from labelfix.runs.changes import earlier_changes
from labelfix.runs.staging import staged
from labelfix.runs.writing import run_summary
from labelfix.settings.check import CheckSettings
from labelfix.settings.fields import flag, step
from labelfix.shortages import writing_to

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Checked(Drawn):
    summary: dict[str, Any]
    """A run's summary, with `passed`, and the checks under `gate`."""
    images: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)
    """The file and hash behind the path of each finding."""

    def to_pandas(self) -> "pandas.DataFrame":
        """Return the findings, each beside its check's name and status."""
        checks = self.summary["gate"]["checks"]
        rows = [
            {"check": c["name"], "status": c["status"], **f} for c in checks for f in c["findings"]
        ]
        names = ["check", "status", *(column.name for column in fields(Finding))]
        frame = data_frame({name: [row[name] for row in rows] for name in names})
        return frame.astype({"error_probability": float})

    @property
    def passed(self) -> bool:
        return bool(self.summary["passed"])

    @property
    def exit_code(self) -> int:
        return int(self.summary["gate"]["exit_code"])


@step(CheckSettings)
def check(settings: CheckSettings) -> Checked:
    """Judge a dataset against limits. A gate that fails is a result, not an exception."""
    if both := set(settings.allow) & set(settings.fail_on):
        raise InputError(f"--allow and --fail-on both name {min(both)}. Keep it in one.")
    known = baseline.read_baseline(Path(settings.baseline)) if settings.baseline else None
    if settings.write_baseline:
        baseline.require_replaceable(Path(settings.write_baseline))
    with staged(settings.out, "check") if settings.out else nullcontext() as stage:
        dataset = load_dataset(settings, settings.embeds)
        _require_own_files(settings, dataset)
        probed = probe(dataset, settings, insist=True)
        prepared, judgement, words = probed.prepared, probed.judgement, probed.words
        history = (
            None
            if known is None
            else compare_with(known, prepared, earlier_changes(dataset.source))
        )
        gate = Gate(prepared, judgement, settings, history, worth_showing(words))
        outcome = gate.outcome()
        passed = outcome.status == "passed"

        # Rows that failed against one baseline must not slip into the next.
        written = settings.write_baseline if passed or known is None else None
        where = os.path.abspath(written) if written else None
        extra = {"passed": passed, "gate": {**outcome.as_json(), "baseline_written": where}}
        if stage:
            probed.write_model(stage.folder)
            run = finish(stage, prepared, judgement, probed.settings, _marks(gate), extra, words)
            summary = run.summary
        else:
            summary = run_summary("check", prepared, judgement, words) | extra
    if written:
        baseline.write_baseline(Path(written), dataset)
    for file, render in ((settings.junit, junit), (settings.markdown, markdown)):
        if file:  # written in place, as it may be a pipe or a file that a CI service holds open
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            with writing_to(file):
                Path(file).write_text(render(summary), encoding="utf-8")
    found = {finding.path for one in outcome.checks for finding in one.findings}
    rows = zip(dataset.paths, dataset.files, dataset.hashes, strict=True)
    return Checked(summary, {path: (file, key) for path, file, key in rows if path in found})


def _require_own_files(settings: CheckSettings, dataset: Dataset) -> None:
    """Refuse to write a report over an input, or over the other report."""
    if not (settings.junit or settings.markdown):
        return
    named = [settings.features, settings.weights, settings.config, *settings.decisions]
    named += [settings.probabilities, settings.class_names]
    named += [settings.baseline, settings.write_baseline, dataset.source]
    taken = {os.path.realpath(file) for file in named if file}.union(dataset.files)
    for name in ("junit", "markdown"):
        if file := getattr(settings, name):
            if {os.path.realpath(file), os.path.abspath(file)} & taken or file.is_dir():
                raise InputError(f"{flag(name)} {file} is in use. Name a file of its own.")
            taken.add(os.path.realpath(file))


def _marks(gate: Gate) -> dict[str, list[str]]:
    """Return the run's `gate` column, by which its page puts the doubted new rows first."""
    if gate.new is None:
        return {}
    return {"gate": np.select([gate.doubted, gate.new], ["doubted", "new"], "").tolist()}
