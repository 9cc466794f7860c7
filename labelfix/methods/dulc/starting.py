"""A pretrained network's first classifier."""

import torch

from labelfix.methods.dulc import equations
from labelfix.methods.dulc.networks import Network
from labelfix.methods.dulc.objective import Examples
from labelfix.methods.dulc.sources import Source, outputs

MOST_ROWS = 20_000


@torch.no_grad()
def fit_classifier(network: Network, source: Source, examples: Examples) -> None:
    """Set the classifier by ridge regression on the frozen backbone.

    A random classifier's first gradients undo some of the pretraining, and it needs epochs that
    a CPU cannot spare. The penalty is heavy, so that wrong labels average out.
    """
    stride = -(-len(examples.rows) // MOST_ROWS)
    examples = examples.where(torch.argsort(examples.given, stable=True)[::stride])
    vectors = outputs(network.body.eval(), source, examples.rows).cpu().double()
    targets = torch.eye(network.classifier.out_features, dtype=torch.float64)[examples.given]
    centre, shares = vectors.mean(0), targets.mean(0)
    vectors -= centre
    gram = vectors.T @ vectors
    gram.diagonal().add_(3 * gram.diagonal().mean() + 1e-6)
    weights = torch.linalg.solve(gram, vectors.T @ targets)
    scores = vectors @ weights + shares
    scale = min(range(1, 9), key=lambda s: float(equations.cross_entropy(s * scores, targets)))
    network.classifier.weight.copy_(scale * weights.T)
    network.classifier.bias.copy_(scale * (shares - centre @ weights))
