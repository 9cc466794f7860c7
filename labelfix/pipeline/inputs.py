"""What every step starts from: the dataset and its features."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from labelfix.data.dataset import Dataset
from labelfix.data.reading import read_dataset
from labelfix.errors import InputError
from labelfix.features.extraction import extract
from labelfix.features.vectors import Features
from labelfix.issues.decisions import Decisions
from labelfix.pipeline.frames import read_frame
from labelfix.runs.feature_files import read_features
from labelfix.runs.matching import given_decisions, log_of, match_decisions
from labelfix.runs.run import LABELS, is_run, read_run
from labelfix.settings.common import BackboneSettings, RunSettings, TableSettings
from labelfix.settings.fields import Frame, Location


def read_data(data: Location, settings: TableSettings, **options: Any) -> Dataset:
    """Read a folder or table as --root and the column options say. See read_dataset's options."""
    options |= {"path_column": settings.path_column, "label_column": settings.label_column}
    root = Path(settings.root) if settings.root else None
    if isinstance(data, Frame):
        return read_frame(data, lambda file: read_dataset(file, root=root or Path.cwd(), **options))
    return read_dataset(Path(data), root=root, **options)


def load_dataset(settings: RunSettings, images_required: bool = True) -> Dataset:
    """Read DATA. A run brings its original given labels, not its corrections."""
    source = Path(settings.data)
    if settings.out and Path(settings.out).resolve() in source.resolve().parents:
        raise InputError(f"--out {settings.out} holds the dataset {source}. Pick another --out.")
    if not is_run(source):
        return read_data(
            settings.data,
            settings,
            group_column=settings.group_column,
            group_regex=settings.group_regex,
            images_required=settings.features is None and images_required,
        )
    if settings.path_column or settings.label_column or settings.group_column:
        raise InputError(
            f"{source} is a run, whose columns are fixed. Leave out the column options."
        )
    run = read_run(source)
    dataset = read_dataset(
        source / LABELS,
        root=Path(settings.root) if settings.root else None,
        label_column="given_label",
        group_column="group" if "group" in run.rows and not settings.group_regex else None,
        group_regex=settings.group_regex,
        images_required=False,
    )
    return replace(dataset, source=Path(run.summary["data"]), paths=run.rows["path"])


def decision_files(settings: RunSettings) -> list[Path]:
    """Return --decisions, then the reviews of a run given as DATA and of the one to be replaced."""
    runs = [Path(folder) for folder in (settings.data, settings.out) if folder]
    logs = [log.absolute() for run in runs if is_run(run) for log in log_of(run)]
    return list(dict.fromkeys([*map(Path, settings.decisions), *logs]))


def load_decisions(dataset: Dataset, settings: RunSettings) -> Decisions:
    """Match the decision files to the rows, on top of those that a run given as DATA holds."""
    source = Path(settings.data)
    earlier = given_decisions(read_run(source)) if is_run(source) else None
    return match_decisions(decision_files(settings), dataset, earlier)


def load_features(
    dataset: Dataset, settings: BackboneSettings, file: Location | None, view: str = "plain"
) -> Features:
    """Read the features in `file`, or without one embed the images."""
    return read_features(Path(file), dataset) if file else extract(dataset, settings, view)
