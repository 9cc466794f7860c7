"""The two ends of every method's road: study the dataset, and finish the run."""

from collections.abc import Mapping, Sequence
from typing import Any

from labelfix.data.class_names import class_words
from labelfix.data.dataset import Dataset
from labelfix.features.vectors import Features
from labelfix.issues.judgement import Judgement
from labelfix.issues.study import Study, prepare_study
from labelfix.rendering.page import write_page
from labelfix.runs.run import REPORT, Run
from labelfix.runs.staging import Stage
from labelfix.runs.writing import run_summary, write_run
from labelfix.settings.common import RunSettings
from labelfix.settings.fields import as_saved
from labelfix.steps.inputs import load_decisions


def study(
    dataset: Dataset,
    features: Features | None,
    settings: RunSettings,
    unreadable: Mapping[int, str] | None = None,
) -> Study:
    """As prepare_study, with the decisions that the settings name."""
    decisions = load_decisions(dataset, settings)
    return prepare_study(dataset, features, decisions, settings, settings.seed, unreadable)


def finish(
    stage: Stage,
    study: Study,
    judgement: Judgement,
    settings: RunSettings,
    columns: Mapping[str, Sequence[str]] | None = None,
    summary: Mapping[str, Any] | None = None,
    words: Mapping[str, str] | None = None,
) -> Run:
    """Write the run and put it in place. `columns` and `summary` are the method's additions."""
    words = words or class_words(study.labels.classes, {})
    whole = {**run_summary(stage.command, study, judgement, words), **(summary or {})}
    run = write_run(stage, study, judgement, as_saved(settings), columns or {}, whole)
    write_page(run, stage.folder / REPORT)
    stage.commit()
    return Run(stage.target, run.summary)
