"""train-dld: a diffusion model that learns from pre-corrected labels."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from labelfix.errors import InputError
from labelfix.evidence.folds import assign_folds
from labelfix.evidence.given import LEAST_PROBABILITY, GivenScores
from labelfix.evidence.labels import Labels
from labelfix.issues.judging import judge
from labelfix.issues.study import Study
from labelfix.methods.dld import defaults
from labelfix.methods.dld.model import probabilities, read_pixels, to_model
from labelfix.methods.dld.network import Design, Diffusion
from labelfix.methods.dld.task import DiffusionTask, Examples, Recipe
from labelfix.methods.precorrection import Targets, uncorrected
from labelfix.progress import note
from labelfix.rendering.wording import counted
from labelfix.runs.models import write_model
from labelfix.runs.run import Run, is_run, read_run
from labelfix.runs.targets import TARGETS, read_targets, write_targets
from labelfix.settings.dld import TrainDldSettings
from labelfix.settings.fields import flag, step
from labelfix.steps import precorrecting as pre
from labelfix.steps.evaluation import load_test
from labelfix.steps.fallback import or_clean
from labelfix.steps.inputs import load_dataset
from labelfix.steps.judging import finish, study
from labelfix.steps.training import Session, training, training_summary
from labelfix.training.loop import Evaluate
from labelfix.training.plan import Plan


@step(TrainDldSettings)
def train_dld(settings: TrainDldSettings) -> Run:
    """Train a Directional Label Diffusion classifier, judge the labels, and write a run."""
    settings = pre.inherited(settings)
    with training(settings, "train-dld") as session:
        dataset = load_dataset(settings)
        views = pre.load_views(dataset, settings)
        vectors = views.plain.vectors
        design = Design(0, vectors.shape[1], settings.width, settings.sampling_steps)
        design = replace(design, direct=settings.direct, sample_from=settings.sample_from)
        if settings.image_encoder:
            design = replace(design, encoder=settings.encoder, encoder_size=settings.encoder_size)
        pixels = read_pixels(design, dataset.files, session.device)
        if pixels is not None and len(pixels.unreadable) == len(dataset):
            raise InputError(
                f"--image-encoder needs the images, and none under {dataset.root} opens."
            )
        unreadable = views.unreadable | ({} if pixels is None else pixels.unreadable)
        studied = study(dataset, views.plain, settings, unreadable)
        labels = studied.labels
        settings = pre.with_defaults(settings, labels)
        design = replace(design, classes=len(labels.classes))
        network = Diffusion(design, settings.encoder_pretrained)
        evaluate = _evaluation(settings, studied, design, session.device)
        folds = _folds(labels, settings)

        targets = _targets(studied, views, settings)
        dropout = settings.feature_dropout
        recipe = Recipe(
            targets.hard_share(labels.trainable),
            defaults.feature_dropout(targets, labels) if dropout is None else dropout,
            settings.noise_label_dropout if settings.directional else 1,
        )
        examples = Examples(views.weak, views.strong, targets, recipe, session.device)
        inputs = {"the strong features": views.strong}
        task = DiffusionTask(network, examples, labels.trainable, pixels)
        plan = defaults.plan(task.rows, design, session.device).overridden(settings)
        settings = replace(settings, feature_dropout=recipe.feature_dropout, **asdict(plan))
        what = (
            f"with {design.encoder} at {design.encoder_size} px"
            if design.encoder
            else "on features"
        )
        note(
            f"Training {what}: {task.rows:,} rows, {counted(plan.epochs, 'epoch')} on the "
            f"{session.device.type}, then {settings.folds} folds to judge the labels."
        )
        trained = session.train(task, plan, studied, evaluate, inputs=inputs)

        witnesses = _witnesses(session, task, plan, studied, folds, settings.folds)
        session.dismiss_other_ranks()

        assert isinstance(trained.network, Diffusion)
        model = to_model(trained.network, labels.classes, views.plain.extractor)
        write_model(session.stage.folder, model)
        if settings.precorrection:
            write_targets(session.stage.folder, targets, pre.origin(labels, settings))
        source = GivenScores("dld", partial(_scores, witnesses, folds, vectors), studied.space)
        with plan.autocast(session.device):
            judgement = or_clean(studied, judge(studied, [source]))
        columns, summary = pre.describe(targets, labels, views)
        summary |= training_summary(plan, trained.log)
        return finish(session.stage, studied, judgement, settings, columns, summary)


def _targets(studied: Study, views: pre.FeatureViews, settings: TrainDldSettings) -> Targets:
    if not settings.precorrection:
        return uncorrected(studied.labels)
    source = Path(settings.data)
    if is_run(source) and TARGETS in read_run(source).summary.get("files", []):
        targets, then = read_targets(source)
        now = pre.origin(studied.labels, settings)
        changed = [name for name in now if then.get(name) != now[name]]
        if read_run(source).dataset.groups != studied.dataset.groups:
            changed.append("groups")
        if not changed:
            return targets
        what = ", ".join(flag(name) if name in pre.CHOICES else f"the {name}" for name in changed)
        note(f"Pre-correcting again. Changed since {source}: {what}.")
    return pre.make_targets(studied, pre.gather_votes(studied, views, settings), settings)


def _evaluation(
    settings: TrainDldSettings, studied: Study, design: Design, device: torch.device
) -> Evaluate | None:
    loaded = load_test(settings, studied)
    if loaded is None:
        return None
    pixels = read_pixels(design, loaded.dataset.files, device)
    test = loaded if pixels is None else loaded.without(pixels.unreadable)

    def evaluate(network: Any) -> dict[str, Any]:
        assert test.vectors is not None
        return test.figures(torch.cat(list(probabilities(network, test.vectors, pixels))))

    return evaluate


def _folds(labels: Labels, settings: TrainDldSettings) -> np.ndarray:
    folds = assign_folds(labels, settings.folds, settings.seed)
    if labels.trainable.sum() - np.bincount(folds[labels.trainable]).max() < 2:
        raise InputError(
            "Each row is judged by networks that never saw it, its copies or its group, and that "
            "leaves fewer than two rows to learn from. Add images, or use smaller groups."
        )
    return folds


def _witnesses(
    session: Session, main: DiffusionTask, plan: Plan, studied: Study, folds: np.ndarray, count: int
) -> list[Any]:
    """Train a model without each fold. The main one has seen every row, so it cannot judge them."""
    design, witnesses = replace(main.network.design, encoder=None), []
    for fold in range(count):
        torch.manual_seed(studied.seed + fold + 1)
        members = studied.labels.trainable & (folds != fold)
        task = DiffusionTask(Diffusion(design), main.examples, members, None)
        short = defaults.side_plan(plan, task.rows, main.rows, design, session.device)
        witnesses.append(session.train(task, short, studied, part=f"fold {fold + 1}").network)
    return witnesses


def _scores(
    witnesses: Sequence[Any], folds: np.ndarray, vectors: np.ndarray, rows: slice
) -> np.ndarray:
    """Return (rows, classes) log-probabilities, each row's from its own fold's witness."""
    found = np.zeros((len(folds[rows]), witnesses[0].design.classes), np.float32)
    for fold in np.unique(folds[rows]):
        mine = folds[rows] == fold
        chunks = probabilities(witnesses[fold], vectors[rows][mine])
        found[mine] = torch.cat(list(chunks)).cpu().numpy()
    return np.log(found + LEAST_PROBABILITY)
