"""train-dld: a diffusion model that learns from pre-corrected labels."""

import copy
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from labelfix.errors import InputError
from labelfix.evidence.given import OutOfFold
from labelfix.evidence.labels import sample
from labelfix.issues.looks import Looks
from labelfix.issues.prepared import PreparedDataset
from labelfix.methods.dld import defaults
from labelfix.methods.dld.calibration import fit_temperature
from labelfix.methods.dld.model import probabilities, read_pixels, to_model
from labelfix.methods.dld.network import Design, Diffusion
from labelfix.methods.dld.precorrection import Targets, uncorrected
from labelfix.methods.dld.task import DiffusionTask, Examples, Recipe
from labelfix.methods.probe import CALIBRATED_ROWS
from labelfix.pipeline import dld_targets
from labelfix.pipeline.cross_fitting import cross_fit, deal_folds
from labelfix.pipeline.default_method import with_second_look
from labelfix.pipeline.finishing import finish, prepare
from labelfix.pipeline.inputs import load_dataset
from labelfix.pipeline.method_judging import choose_looks, judge_method
from labelfix.pipeline.test_set import load_test
from labelfix.pipeline.training import Session, training, training_summary
from labelfix.progress import note
from labelfix.report.wording import counted
from labelfix.runs.models import write_model
from labelfix.runs.run import Run
from labelfix.runs.targets import write_targets
from labelfix.settings.dld import TrainDldSettings
from labelfix.settings.fields import step
from labelfix.training.loop import Evaluate
from labelfix.training.plan import Plan


@step(TrainDldSettings)
def train_dld(settings: TrainDldSettings) -> Run:
    """Train a Directional Label Diffusion classifier, judge the labels, and write a run."""
    settings = dld_targets.inherited(settings)
    with training(settings, "train-dld") as session:
        dataset = load_dataset(settings)
        learns_posterior = settings.precorrection and settings.targets != "vote"
        looks = choose_looks(dataset, settings, not settings.method_only or learns_posterior)
        settings = dld_targets.with_backbone(settings)
        session = replace(session, settings=with_second_look(settings, looks.second))
        views = dld_targets.load_views(dataset, settings)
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
        prepared = prepare(dataset, views.plain, settings, unreadable)
        labels = prepared.labels
        settings = dld_targets.with_defaults(settings, labels)
        design = replace(design, classes=len(labels.classes))
        network = Diffusion(design, settings.encoder_pretrained)
        first_encoder = copy.deepcopy(network.encoder)
        evaluate = _evaluation(settings, prepared, design, session.device)
        folds = deal_folds(labels, settings.folds, settings.seed)

        targets = _targets(prepared, looks, views, settings)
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
        trained = session.train(task, plan, prepared, evaluate, inputs=inputs)

        scores = _out_of_fold(session, task, first_encoder, plan, prepared, folds)
        session.dismiss_other_ranks()

        source = OutOfFold("dld", scores, prepared.space)
        judgement = judge_method(prepared, looks, source, settings.method_only)
        some = sample(labels.trainable, CALIBRATED_ROWS, settings.seed)
        assert isinstance(trained.network, Diffusion)
        own = torch.cat(list(probabilities(trained.network, vectors, pixels, some))).cpu()
        temperature = fit_temperature(own, scores[some], judgement, some)
        trained.network.design = replace(design, temperature=temperature)
        model = to_model(trained.network, labels.classes, views.plain.extractor)
        write_model(session.stage.folder, model)
        if settings.precorrection:
            write_targets(session.stage.folder, targets, dld_targets.origin(labels, settings))
        columns, summary = dld_targets.describe(targets, labels, views)
        summary |= training_summary(plan, trained.log)
        settings = with_second_look(settings, looks.second, judgement)
        return finish(session.stage, prepared, judgement, settings, columns, summary, looks.words)


def _targets(
    prepared: PreparedDataset,
    looks: Looks,
    views: dld_targets.FeatureViews,
    settings: TrainDldSettings,
) -> Targets:
    if not settings.precorrection:
        return uncorrected(prepared.labels)
    if stored := dld_targets.stored_targets(prepared, settings):
        return stored
    return dld_targets.make_targets(
        prepared, looks, dld_targets.gather_votes(prepared, views, settings), settings
    )


def _evaluation(
    settings: TrainDldSettings, prepared: PreparedDataset, design: Design, device: torch.device
) -> Evaluate | None:
    loaded = load_test(settings, prepared)
    if loaded is None:
        return None
    pixels = read_pixels(design, loaded.dataset.files, device)
    test = loaded if pixels is None else loaded.without(pixels.unreadable)

    def evaluate(network: Any) -> dict[str, Any]:
        assert test.vectors is not None
        return test.figures(torch.cat(list(probabilities(network, test.vectors, pixels))))

    return evaluate


def _out_of_fold(
    session: Session,
    main: DiffusionTask,
    first_encoder: torch.nn.Module | None,
    plan: Plan,
    prepared: PreparedDataset,
    folds: np.ndarray,
) -> np.ndarray:
    """Score the rows by side models, whose encoders start where the main model's did."""
    design, vectors = main.network.design, prepared.space.vectors

    def fit_and_predict(fold: int, members: np.ndarray, rows: np.ndarray) -> Iterator[Tensor]:
        torch.manual_seed(prepared.seed + fold)
        network = Diffusion(design)
        network.encoder = copy.deepcopy(first_encoder)
        task = DiffusionTask(network, main.examples, members, main.pixels)
        short = defaults.side_plan(plan, task.rows, main.rows, design, session.device)
        trained: Any = session.train(task, short, prepared, part=f"fold {fold}").network
        with plan.autocast(session.device):
            yield from probabilities(trained, vectors, main.pixels, rows)

    return cross_fit(prepared.labels, folds, fit_and_predict)
