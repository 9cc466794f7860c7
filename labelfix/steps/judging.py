"""The road that every method takes: study the dataset, judge the evidence, finish the run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.features.devices import device_name
from labelfix.features.extraction import thumbnails
from labelfix.features.vectors import Features
from labelfix.rendering.page import write_page
from labelfix.runs.run import REPORT, Run
from labelfix.runs.staging import Stage
from labelfix.runs.writing import write_run
from labelfix.settings.common import RunSettings
from labelfix.settings.fields import as_saved
from labelfix.steps.inputs import load_decisions
from labelfix.verdicts.belief import believe
from labelfix.verdicts.copies import first_of, same_text
from labelfix.verdicts.deciding import decide
from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.labels import Labels
from labelfix.verdicts.remembering import remembered_copies
from labelfix.verdicts.study import Study


def require_classes(dataset: Dataset) -> None:
    """Refuse a dataset of one class before any long work."""
    if len(dataset.classes) < 2:
        found = f'only the class "{dataset.classes[0]}"' if dataset.classes else "no labels"
        raise InputError(
            f"{dataset.source} has {found}, and labels are judged by comparing classes. "
            "Point labelfix at the folder that holds the class folders."
        )


def study(
    dataset: Dataset,
    features: Features | None,
    settings: RunSettings,
    unreadable: Mapping[int, str] | None = None,
) -> Study:
    """Apply the decisions and find the copies. `unreadable` is for callers without features."""
    require_classes(dataset)
    decisions = load_decisions(dataset, settings)
    small, undecodable = thumbnails(dataset, settings.image_size)
    unreadable = {**undecodable, **(features.unreadable if features else {}), **(unreadable or {})}
    classes = dataset.classes + sorted(set(decisions.labels.values()) - set(dataset.classes))
    index = {name: number for number, name in enumerate(classes)}
    original = np.array([index.get(label, -1) for label in dataset.labels])
    given = original.copy()
    given[list(decisions.labels)] = [index[label] for label in decisions.labels.values()]
    given[list(decisions.dropped)] = -1
    rows = np.arange(len(dataset))
    device = device_name(settings.device)
    copies = first_of(remembered_copies(dataset, small, device), same_text(dataset.files))
    labels = Labels(
        classes,
        given,
        readable=~np.isin(rows, list(unreadable)),
        held_out=np.array(dataset.held_out),
        decided=np.isin(rows, [*decisions.labels, *decisions.dropped]),
        families=first_of(copies, same_text(dataset.groups)),
    )
    if len(np.unique(given[labels.trainable])) < 2:
        raise InputError(
            f"{dataset.source} has readable training images in fewer than two classes. Validation "
            "and test rows are never learnt from: to clean such a split alone, pass its folder."
        )
    return Study(
        dataset, features, labels, decisions, unreadable, copies, original, device, settings.seed
    )


def judge(study: Study, evidence: Evidence) -> Judgement:
    """Judge by `evidence` that holds no memory of a row's own label."""
    belief = believe(study, evidence)
    return decide(study, belief, belief, belief)


def finish(
    stage: Stage,
    study: Study,
    judgement: Judgement,
    settings: RunSettings,
    columns: Mapping[str, Sequence[str]] | None = None,
    summary: Mapping[str, Any] | None = None,
) -> Run:
    """Write the run and put it in place. `columns` and `summary` are the method's additions."""
    run = write_run(stage, study, judgement, as_saved(settings), columns or {}, summary or {})
    write_page(run, stage.folder / REPORT)
    stage.commit()
    return Run(stage.target, run.summary)
