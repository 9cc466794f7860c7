"""train-dulc: a classifier that corrects its labels as it learns."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from labelfix.data.images import UnreadableImage, open_image
from labelfix.errors import InputError
from labelfix.features.vectors import Features
from labelfix.methods.dulc import defaults
from labelfix.methods.dulc.model import as_model
from labelfix.methods.dulc.networks import PREACT, Architecture, Network, build
from labelfix.methods.dulc.objective import Dulc, Examples, Recipe
from labelfix.methods.dulc.sources import Source, Vectors, outputs
from labelfix.methods.dulc.starting import fit_classifier
from labelfix.progress import note
from labelfix.runs.models import Model, write_model
from labelfix.runs.run import Run
from labelfix.settings.fields import step
from labelfix.settings.train_dulc import DulcSettings
from labelfix.steps.inputs import load_dataset, load_features
from labelfix.steps.judging import finish, probe, require_classes, study
from labelfix.steps.training import Session, TestSet, load_test, training, training_summary
from labelfix.training.augmentation import SMALL_SIDE, Views
from labelfix.training.loop import Evaluate, Trained
from labelfix.training.pixels import Pixels
from labelfix.training.plan import Plan
from labelfix.verdicts.belief import Belief, believe
from labelfix.verdicts.deciding import confirms, decide
from labelfix.verdicts.evidence import Evidence
from labelfix.verdicts.folds import assign_folds
from labelfix.verdicts.judgement import Judgement
from labelfix.verdicts.study import Study

IMAGES_MEASURED = 25
FEATURES_IMAGE_SIZE = 224
"""With --features, images are opened only to look for copies, at the size that clean uses."""


@step(DulcSettings)
def train_dulc(settings: DulcSettings) -> Run:
    """Train with DULC, judge the labels by the result, and write a run with the model."""
    if settings.from_scratch and (settings.features or settings.weights):
        raise InputError("--from-scratch trains on pixels: leave out --features and --weights.")
    if settings.weights and settings.backbone == PREACT:
        raise InputError(f"{PREACT} starts from random weights: leave out --weights.")
    if settings.test_features and not settings.features:
        raise InputError("--test-features goes with --features. On pixels, --test is enough.")
    with training(settings, "train-dulc") as session:
        inputs = (_features if settings.features else _pixels)(settings, session.device)
        settings, found, labels = inputs.settings, inputs.study, inputs.study.labels
        pretrained = defaults.is_pretrained(settings, inputs.architecture)
        weights = Path(settings.weights) if settings.weights else None
        network = build(inputs.architecture, len(labels.classes), pretrained, weights)
        rows = np.flatnonzero(labels.trainable)
        examples = Examples(*map(torch.tensor, (rows, labels.given[rows], labels.decided[rows])))
        plan, recipe = defaults.schedule(
            settings, inputs.architecture, network, len(rows), session.device
        )
        settings = replace(settings, **asdict(plan), **asdict(recipe))
        trainer = _Trainer(replace(session, settings=settings), inputs, network, plan, recipe)
        trainer.announce(len(rows))

        task, trained = trainer.train(examples, inputs.evaluate())
        assert isinstance(trained.network, Network)
        embedded = trainer.outputs(trained.network.body)
        with torch.no_grad():
            logits = trained.network.classifier(embedded)
        alphas = task.final_weights(logits[task.examples.rows]).tolist()
        alpha = dict(zip(task.examples.rows.tolist(), alphas, strict=True))
        if recipe.folds > 1:
            logits = trainer.cross_fit(examples, logits)
        session.dismiss_other_ranks()

        write_model(session.stage.folder, inputs.model(trained.network))
        cells = [f"{alpha[row]:.4f}" if row in alpha else "" for row in range(len(logits))]
        summary = training_summary(plan, trained.log)
        scores = logits.log_softmax(1).cpu()
        evidence = Evidence.from_scores([scores.numpy()], labels.given)
        first = _first_belief(found, task, scores)
        if found.features:
            judgement = _judge_head(found, evidence, first)
        else:
            found = replace(found, features=Features(embedded.cpu().numpy()))
            judgement = _judge_pixels(found, evidence, first)
        return finish(session.stage, found, judgement, settings, {"alpha": cells}, summary)


def _first_belief(found: Study, task: Dulc, scores: Tensor) -> Belief | None:
    """Ask the network as it was before it corrected any label.

    Self-training draws sharp borders through classes that overlap, and blames the labels.
    """
    if not task.first_predictions.any():
        return None
    before = scores.clone()
    before[task.examples.rows] = task.first_predictions.cpu().clamp(min=1e-12).log()
    return believe(found, Evidence.from_scores([before.numpy()], found.labels.given))


def _judge_pixels(found: Study, evidence: Evidence, first: Belief | None) -> Judgement:
    """The network's own features show the gaps between classes, but also gaps of its own making.

    So they count only where the noise that they reveal was seen from the start.
    """
    belief = believe(found, evidence)
    if not (first and confirms(first, belief)):
        belief = believe(replace(found, features=None), evidence)
    return decide(found, belief, belief, first or belief)


def _judge_head(found: Study, evidence: Evidence, first: Belief | None) -> Judgement:
    belief = believe(found, evidence)
    judgement = decide(found, belief, belief, first or belief)
    if judgement.separation.grade != "good":
        cautious, _ = probe(found)
        if cautious.separation.grade == "poor":
            note("These features separate the classes badly, so the verdicts are those of clean.")
            return cautious
    return judgement


@dataclass(frozen=True)
class _Inputs:
    settings: DulcSettings
    """With the architecture's choices filled in."""
    study: Study
    architecture: Architecture
    source: Source
    test: tuple[TestSet, Source] | None

    def evaluate(self) -> Evaluate | None:
        if not self.test:
            return None
        test, source = self.test
        return lambda network: test.figures(outputs(network, source))

    def model(self, network: nn.Module) -> Model:
        classes, features = self.study.labels.classes, self.study.features
        if not features:
            return as_model(network, self.architecture, classes)
        extractor = asdict(features.extractor) if features.extractor else None
        return as_model(network, self.architecture, classes, extractor, self.study.centre)


def _features(settings: DulcSettings, device: torch.device) -> _Inputs:
    dataset = load_dataset(settings)
    features = load_features(dataset, settings, settings.features)
    architecture = defaults.head_architecture(settings, features.vectors.shape[1])
    size = settings.image_size or FEATURES_IMAGE_SIZE
    settings = replace(settings, width=architecture.width, image_size=size)
    found = study(dataset, features, settings)
    source = Vectors(features.vectors, found.centre, device, settings.dropout)
    test, tested = load_test(settings, found), None
    if test and test.vectors is not None:
        tested = test, Vectors(test.vectors, found.centre, device)
    return _Inputs(settings, found, architecture, source, tested)


def _pixels(settings: DulcSettings, device: torch.device) -> _Inputs:
    dataset = load_dataset(settings)
    require_classes(dataset)
    architecture = defaults.pixel_architecture(settings, _typical_side(dataset.files), device)
    size = architecture.image_size
    policy: Any = settings.policy or ("cifar10" if size <= SMALL_SIDE else "imagenet")
    chosen: dict[str, Any] = {"backbone": architecture.backbone, "width": architecture.width}
    settings = replace(settings, image_size=size, policy=policy, **chosen)
    views = Views(size, policy, settings.flip)
    source = Pixels(dataset.files, views, device)
    found = study(dataset, None, settings, source.unreadable)
    test, tested = load_test(settings, found), None
    if test:
        pixels = Pixels(test.dataset.files, views, device)
        tested = test.without(pixels.unreadable), pixels
    return _Inputs(settings, found, architecture, source, tested)


def _typical_side(files: Sequence[str]) -> int:
    sides = []
    for file in files[:: max(1, len(files) // IMAGES_MEASURED)]:
        with suppress(UnreadableImage):
            sides.append(min(open_image(file).size))
    return int(np.median(sides or [SMALL_SIDE]))


@dataclass(frozen=True)
class _Trainer:
    session: Session
    inputs: _Inputs
    start: Network
    plan: Plan
    recipe: Recipe

    @property
    def pretrained(self) -> bool:
        return defaults.is_pretrained(self.inputs.settings, self.inputs.architecture)

    def announce(self, rows: int) -> None:
        shape, folds = self.inputs.architecture, self.recipe.folds
        what = "Training a head on the features"
        if shape.input == "pixels":
            verb = "Fine-tuning" if self.pretrained else "Training"
            what = f"{verb} {shape.backbone} at {shape.image_size} px"
        again = f", then {folds} folds to judge the labels" if folds > 1 else ""
        device = self.session.device.type
        note(f"{what}: {rows:,} rows, {self.plan.epochs} epochs on the {device}{again}.")

    def train(
        self, examples: Examples, evaluate: Evaluate | None = None, part: str | None = None
    ) -> tuple[Dulc, Trained]:
        network, source = copy.deepcopy(self.start), self.inputs.source
        task = Dulc(network, source, examples, self.recipe)
        if self.pretrained:
            with self.plan.autocast(source.device):
                fit_classifier(network, source, task.examples)
        return task, self.session.train(task, self.plan, self.inputs.study, evaluate, part=part)

    def outputs(self, network: nn.Module, rows: Tensor | None = None) -> Tensor:
        with self.plan.autocast(self.session.device):
            return outputs(network, self.inputs.source, rows)

    def cross_fit(self, examples: Examples, logits: Tensor) -> Tensor:
        """Replace each row's logits by those of a network that never saw it or its family."""
        count, seed = self.recipe.folds, self.inputs.settings.seed
        folds = torch.from_numpy(assign_folds(self.inputs.study.labels, count, seed))
        for fold in folds.unique().tolist():
            others = examples.where(folds[examples.rows] != fold)
            if len(others.rows) < 2:
                raise InputError("There are too few distinct images or groups. Pass --folds 1.")
            _, trained = self.train(others, part=f"fold {fold + 1}")
            rows = (folds == fold).nonzero()[:, 0]
            logits[rows] = self.outputs(trained.network, rows)
        return logits
