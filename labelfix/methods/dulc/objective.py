"""DULC as a task for the training loop: one objective for features and pixels alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from labelfix.methods.dulc import equations
from labelfix.methods.dulc.networks import Network
from labelfix.methods.dulc.sources import Source, outputs
from labelfix.training.augmentation import View
from labelfix.training.task import Task

SELC_MOMENTUM = 0.9
SMALL_CLASS_SHARE = 0.5
"""Of the mean class size. More protects small classes better, and their wrong labels too."""
MOST_REPEATS = 20


@dataclass(frozen=True)
class Recipe:
    """Each field is the DulcSettings of the same name."""

    warmup_epochs: int
    decay_epochs: int
    mixup: float
    contrastive_weight: float = 0.0
    confidence_penalty: float = 0.0
    temperature: float = 0.5
    decay_start: float = 0.4
    decay_centre: float = 0.5
    backbone_rate: float = 1.0
    freeze_batch_norm: bool = False
    folds: int = 2
    oversampling: bool = True
    strong_augmentation: bool = True
    sharpening: bool = True
    jsd: bool = True
    jsd_normalization: bool = True
    linear_decay: bool = True
    cross_entropy: bool = False


@dataclass(frozen=True)
class Examples:
    """The rows of a source that are trained on. Each tensor is (rows,) and on the CPU."""

    rows: Tensor
    given: Tensor
    certain: Tensor
    """Labels that a person has settled, which are never corrected."""

    def where(self, keep: Tensor) -> "Examples":
        return Examples(self.rows[keep], self.given[keep], self.certain[keep])

    def with_small_classes_repeated(self) -> "Examples":
        """A class that warm-up has not learnt is soon corrected away, so show it more often."""
        sizes = torch.bincount(self.given)
        wanted = SMALL_CLASS_SHARE * len(self.given) / sizes.count_nonzero()
        repeats = (wanted / sizes[self.given]).round().clamp(1, MOST_REPEATS).long()
        return self.where(torch.repeat_interleave(repeats))


class Dulc(Task):
    """Each epoch predicts every row's weak view, corrects the labels, and trains on the strong."""

    targets: Tensor

    def __init__(
        self, network: Network, source: Source, examples: Examples, recipe: Recipe
    ) -> None:
        examples = examples.with_small_classes_repeated() if recipe.oversampling else examples
        super().__init__(network.to(source.device), len(examples.rows))
        self.source, self.examples, self.recipe = source, examples, recipe
        self.given, self.certain = (t.to(source.device) for t in (examples.given, examples.certain))
        self.classes = network.classifier.out_features
        self.contrastive_weight = 0.0 if recipe.cross_entropy else recipe.contrastive_weight
        self.correcting = False
        self.weights = torch.zeros(self.rows, device=source.device)
        targets = functional.one_hot(self.given, self.classes).float()
        if recipe.jsd:
            self.targets = targets
        else:  # a running average outlives its epoch
            self.register_buffer("targets", targets)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self.modules():
            if self.recipe.freeze_batch_norm and isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def parameter_groups(self) -> list[dict[str, Any]]:
        network: Any = self.network
        body = [parameter for parameter in network.body.parameters() if parameter.requires_grad]
        return [
            {"params": body, "rate_factor": self.recipe.backbone_rate},
            {"params": [*network.classifier.parameters(), *network.projector.parameters()]},
        ]

    def begin_epoch(self, epoch: int, network: nn.Module) -> None:
        recipe, elapsed = self.recipe, epoch - self.recipe.warmup_epochs
        self.correcting = elapsed >= 0 and not recipe.cross_entropy
        if not self.correcting:
            return
        predicted = outputs(network, self.source, self.examples.rows, "weak").softmax(1)
        if recipe.jsd:
            sharpened = equations.sharpen(predicted, recipe.temperature if recipe.sharpening else 1)
            length = recipe.decay_epochs if recipe.linear_decay else 0
            decay = equations.linear_decay(elapsed, length, recipe.decay_start)
            self.weights = self._weights(predicted, decay)
            self.targets = equations.corrected_labels(self.weights, sharpened, self.given)
        else:
            self.weights = (1 - SELC_MOMENTUM ** (elapsed + 1)) * ~self.certain
            self.targets.lerp_(predicted, (1 - SELC_MOMENTUM) * ~self.certain[:, None])

    def final_weights(self, logits: Tensor) -> Tensor:
        """Return α for each example from its (rows, classes) logits, once the decay is over."""
        return self._weights(logits.softmax(1), 0.0)

    def _weights(self, predicted: Tensor, decay: float) -> Tensor:
        divergences = equations.divergence(predicted, self.given)
        if self.recipe.jsd_normalization:
            divergences = equations.normalise(divergences, self.given, self.classes)
        weights = equations.interpolation_weight(divergences, decay, self.recipe.decay_centre)
        return weights * ~self.certain

    def batches(self, rows: Tensor) -> Iterator[Sequence[Any]]:
        """Warm-up differs from the rest in values only, so one compiled graph serves both."""
        recipe, device = self.recipe, self.source.device
        strong: View = "strong" if recipe.strong_augmentation else "weak"
        views: list[View] = [strong if self.correcting else "weak"]
        if self.contrastive_weight:
            views += [strong] * (1 if self.correcting else 2)
        shares = torch.ones(rows.shape)
        if self.correcting and recipe.mixup:
            shares = torch.distributions.Beta(recipe.mixup, recipe.mixup).sample(rows.shape)
            shares = torch.maximum(shares, 1 - shares)
        warming = not (self.correcting or recipe.cross_entropy)
        penalty = torch.full((), recipe.confidence_penalty * warming, device=device)
        inputs = self.source.batches(self.examples.rows[rows.flatten()], rows.shape[1], views)
        for made, some, share in zip(inputs, rows.to(device), shares.to(device), strict=True):
            pair = torch.cat(list(made[-2:])) if self.contrastive_weight else None
            yield made[0], self.targets.index_select(0, some), share, penalty, pair

    def forward(
        self, inputs: Tensor, targets: Tensor, shares: Tensor, penalty: Tensor, pair: Tensor | None
    ) -> Tensor:
        network: Any = self.network
        inputs, targets = equations.mix(inputs, shares), equations.mix(targets, shares)
        if pair is None:
            logits = network(inputs)
            loss = equations.cross_entropy(logits, targets)
        else:
            embedded = network.body(torch.cat([inputs, pair.float()]))
            logits = network.classifier(embedded[: len(inputs)])
            projections = network.projector(embedded[len(inputs) :])
            loss = equations.total_loss(logits, targets, projections, self.contrastive_weight)
        if self.recipe.confidence_penalty:
            loss = loss + penalty * equations.negative_entropy(logits)
        return loss

    def figures(self) -> dict[str, float]:
        corrected = (self.targets.argmax(1) != self.given).float().mean()
        return {"mean_alpha": float(self.weights.mean()), "corrected": float(corrected)}
