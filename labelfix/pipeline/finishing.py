"""What comes before and after every method: preparing the dataset, and finishing the run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from labelfix.data.class_names import class_words
from labelfix.data.dataset import Dataset
from labelfix.features.vectors import Features
from labelfix.issues.judgement import Judgement
from labelfix.issues.prepared import PreparedDataset, prepare_dataset
from labelfix.issues.summary import copy_columns
from labelfix.pipeline.frames import keep_frame
from labelfix.pipeline.inputs import decision_files, load_decisions
from labelfix.report.page import write_page
from labelfix.review.review import Review
from labelfix.runs.matching import log_of
from labelfix.runs.run import REPORT, Run, read_run
from labelfix.runs.staging import Stage
from labelfix.runs.writing import run_summary, write_run
from labelfix.settings.common import RunSettings
from labelfix.settings.fields import as_saved
from labelfix.settings.looks import LookSettings


def prepare(
    dataset: Dataset,
    features: Features | None,
    settings: RunSettings,
    unreadable: Mapping[int, str] | None = None,
) -> PreparedDataset:
    """As prepare_dataset, with the decisions that the settings name."""
    decisions = load_decisions(dataset, settings)
    backbone = settings.first() if isinstance(settings, LookSettings) else settings
    return prepare_dataset(dataset, features, decisions, backbone, settings.seed, unreadable)


def finish(
    stage: Stage,
    prepared: PreparedDataset,
    judgement: Judgement,
    settings: RunSettings,
    columns: Mapping[str, Sequence[str]] | None = None,
    summary: Mapping[str, Any] | None = None,
    words: Mapping[str, str] | None = None,
) -> Run:
    """Write the run and put it in place. `columns` and `summary` are the method's additions."""
    words = words or class_words(prepared.labels.classes, {})
    columns = {**(columns or {}), **copy_columns(prepared)}
    settings, kept = keep_frame(stage, settings, prepared.dataset)
    whole = {**run_summary(stage.command, prepared, judgement, words), **kept, **(summary or {})}
    saved = as_saved(replace(settings, decisions=tuple(decision_files(settings))))
    run = write_run(stage, prepared, judgement, saved, columns, whole)
    prepared.free_memory()
    write_page(run, stage.folder / REPORT)
    stage.commit()
    if log_of(stage.target):  # an audit of the same labels still holds
        Review(stage.target).publish(page=True)
    return read_run(stage.target)
