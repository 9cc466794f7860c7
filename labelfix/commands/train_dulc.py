"""train-dulc: a classifier that corrects its labels as it learns."""

import copy
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from labelfix.errors import InputError
from labelfix.evidence.given import OutOfFold
from labelfix.features.vectors import Features
from labelfix.issues.judgement import Judgement, judge
from labelfix.issues.looks import examine
from labelfix.issues.prepared import PreparedDataset
from labelfix.methods.dulc import defaults
from labelfix.methods.dulc.networks import Network, build
from labelfix.methods.dulc.objective import Dulc, Examples, Recipe
from labelfix.methods.dulc.sources import outputs
from labelfix.methods.dulc.starting import fit_classifier
from labelfix.pipeline.cross_fitting import cross_fit, deal_folds
from labelfix.pipeline.default_method import with_second_look
from labelfix.pipeline.dulc_inputs import Inputs, load_inputs
from labelfix.pipeline.finishing import finish
from labelfix.pipeline.inheriting import inherit, input_run
from labelfix.pipeline.method_judging import judge_method
from labelfix.pipeline.training import Session, training, training_summary
from labelfix.progress import note
from labelfix.report.wording import counted
from labelfix.runs.models import write_model
from labelfix.runs.run import Run
from labelfix.settings.fields import step
from labelfix.settings.train_dulc import DulcSettings
from labelfix.training.encoders import PREACT
from labelfix.training.loop import Evaluate, Trained
from labelfix.training.plan import Plan


@step(DulcSettings)
def train_dulc(settings: DulcSettings) -> Run:
    """Train with DULC, judge the labels by the result, and write a run with the model."""
    if settings.from_scratch and (settings.features or settings.weights):
        raise InputError("--from-scratch trains on pixels: leave out --features and --weights.")
    if settings.last_blocks and settings.features:
        raise InputError("--last-blocks trains on pixels: leave out --features.")
    if settings.weights and settings.backbone == PREACT:
        raise InputError(f"{PREACT} starts from random weights: leave out --weights.")
    if settings.test_features and not settings.features:
        raise InputError("--test-features goes with --features. On pixels, --test is enough.")
    settings = inherit(settings, input_run(settings), ["class_names"])
    with training(settings, "train-dulc") as session:
        inputs = load_inputs(settings, session.device)
        settings, labels = inputs.settings, inputs.prepared.labels
        pretrained = defaults.is_pretrained(settings, inputs.architecture)
        weights = Path(settings.weights) if settings.weights else None
        network = build(inputs.architecture, len(labels.classes), pretrained, weights)
        rows = np.flatnonzero(labels.trainable)
        examples = Examples(*map(torch.tensor, (rows, labels.given[rows], labels.decided[rows])))
        plan, recipe = defaults.schedule(
            settings, inputs.architecture, network, len(rows), session.device
        )
        if recipe.warmup_epochs >= plan.epochs > 1 and not recipe.cross_entropy:
            recipe = replace(recipe, warmup_epochs=plan.epochs // 2)
            note(f"Warm-up would take every epoch, so it is cut to {recipe.warmup_epochs}.")
        settings = replace(settings, **asdict(plan), **asdict(recipe))
        folds = deal_folds(labels, recipe.folds, settings.seed) if recipe.folds > 1 else None
        if settings.last_blocks:
            inputs = inputs.on_last_blocks(network, settings.last_blocks)
        trainer = _Trainer(replace(session, settings=settings), inputs, network, plan, recipe)
        trainer.announce(len(rows))

        task, trained = trainer.train(examples, inputs.evaluate())
        assert isinstance(trained.network, Network)
        embedded = trainer.outputs(trained.network.body)
        with torch.no_grad():
            logits = trained.network.classifier(embedded)
        alphas = task.final_weights(logits[task.examples.rows]).tolist()
        alpha = dict(zip(task.examples.rows.tolist(), alphas, strict=True))
        scores = None if folds is None else trainer.out_of_fold(examples, folds)
        session.dismiss_other_ranks()

        write_model(session.stage.folder, inputs.model(trained.network))
        cells = [f"{alpha[row]:.4f}" if row in alpha else "" for row in range(len(logits))]
        summary = training_summary(plan, trained.log)
        prepared, judgement = _judge(inputs, scores, logits, embedded)
        settings = with_second_look(settings, inputs.looks.second, judgement)
        columns, words = {"alpha": cells}, inputs.looks.words
        return finish(session.stage, prepared, judgement, settings, columns, summary, words)


def _judge(
    inputs: Inputs, out_of_fold: np.ndarray | None, logits: Tensor, embedded: Tensor
) -> tuple[PreparedDataset, Judgement]:
    """Judge once. A dataset without features gains the network's, for the flags and the review.

    The network's `logits` of its own training rows are partly memory. They count only where
    --folds 1 leaves nothing else to judge by.
    """
    prepared, looks = inputs.prepared, inputs.looks
    alone = inputs.settings.method_only or not prepared.features
    if out_of_fold is None and not alone:
        return prepared, examine(prepared, looks)
    scores = logits.log_softmax(1).cpu().numpy() if out_of_fold is None else out_of_fold
    # A network's own features show gaps of its own making, so they never measure the overlap.
    source = OutOfFold("dulc", scores, prepared.space if prepared.features else None)
    if not prepared.features:
        prepared = replace(prepared, features=Features(embedded.cpu().numpy()))
    judgement = judge_method(prepared, looks, source, alone)
    # Self-training draws sharp borders through classes that overlap, and blames the labels beyond.
    if alone and judgement.separation.grade != "good" and not inputs.settings.cross_entropy:
        judgement = judge(prepared, [source], change=False)
    return prepared, judgement


@dataclass(frozen=True)
class _Trainer:
    session: Session
    inputs: Inputs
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
            if blocks := self.inputs.settings.last_blocks:
                verb += f" the last {counted(blocks, 'block')} of"
            what = f"{verb} {shape.backbone} at {shape.image_size} px"
        again = f", then {folds} folds to judge the labels" if folds > 1 else ""
        epochs, device = counted(self.plan.epochs, "epoch"), self.session.device.type
        note(f"{what}: {rows:,} rows, {epochs} on the {device}{again}.")

    def train(
        self, examples: Examples, evaluate: Evaluate | None = None, part: str | None = None
    ) -> tuple[Dulc, Trained]:
        network, source = copy.deepcopy(self.start), self.inputs.source
        task = Dulc(network, source, examples, self.recipe)
        if self.pretrained:
            with self.plan.autocast(source.device):
                fit_classifier(network, source, task.examples)
        prepared = self.inputs.prepared
        if self.inputs.architecture.input == "pixels":  # frozen features shape no weight
            prepared = replace(prepared, features=None)
        return task, self.session.train(task, self.plan, prepared, evaluate, part=part)

    def outputs(self, network: nn.Module, rows: Tensor | None = None) -> Tensor:
        with self.plan.autocast(self.session.device):
            return outputs(network, self.inputs.source, rows)

    def out_of_fold(self, examples: Examples, folds: np.ndarray) -> np.ndarray:
        def fit_and_predict(fold: int, members: np.ndarray, rows: np.ndarray) -> Iterator[Tensor]:
            others = examples.where(torch.from_numpy(members)[examples.rows])
            _, trained = self.train(others, part=f"fold {fold}")
            yield self.outputs(trained.network, torch.from_numpy(rows)).softmax(1)

        return cross_fit(self.inputs.prepared.labels, folds, fit_and_predict)
