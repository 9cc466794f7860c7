"""The rounds: weigh the sources, fit the noise, and let the sources learn from the posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from labelfix import tuning
from labelfix.evidence.labels import Labels, one_hot, sample
from labelfix.evidence.source import Source, chunks
from labelfix.features.prefetch import ONE_BLAS_THREAD
from labelfix.inference.belief import Belief
from labelfix.inference.calibration import Calibration, calibrate, sharpness_for
from labelfix.inference.candidates import Candidates, as_targets, choose_candidates, gather_scores
from labelfix.inference.identifiability import Identifiability, measure_identifiability
from labelfix.inference.noise_model import NoiseModel, fit_noise
from labelfix.inference.overlap import measure_overlap
from labelfix.inference.weighing import weigh

ROWS, ROWS_PER_CLASS, MOST_ROWS = 20_000, 40, 100_000
"""The model has few parameters, and fitting it to more rows only costs time."""
PRIOR_FLIPS, PRIOR_LOOKALIKES = 5.0, 0.5
"""Until errors show otherwise, they are taken to favour look-alike classes, as people's do."""


@dataclass(frozen=True)
class _Fit:
    calibration: Calibration
    noise: NoiseModel
    uncertainty: float
    confused: float
    cut: float
    identifiability: Identifiability
    lookalikes: float
    overlap: float


def infer(
    labels: Labels,
    sources: Sequence[Source],
    seed: int = 0,
    observed: np.ndarray | None = None,
    advance: Callable[[int], None] = lambda rounds: None,
) -> Belief:
    """Weigh the sources against the labels.

    `observed` (rows,) replaces the dataset's labels where whole classes are known to be misnamed.
    Decisions teach the sources, but not the noise model: a few wrong ones would flatten it.
    """
    with ONE_BLAS_THREAD:  # the fits are small, and numpy's idle threads spin against SciPy's
        return _Rounds(labels, sources, seed, observed).run(advance)


def _confusion(excess: float, lookalikes: float) -> float:
    """Return π, from the uncertainty as a multiple of the overlap and from where the flips go."""
    by_uncertainty = tuning.CONFUSION_BY_UNCERTAINTY * np.log(excess)
    by_lookalikes = tuning.CONFUSION_BY_LOOKALIKES * lookalikes
    return float(expit(by_uncertainty + by_lookalikes - tuning.CONFUSION_THRESHOLD))


class _Rounds:
    def __init__(
        self, labels: Labels, sources: Sequence[Source], seed: int, observed: np.ndarray | None
    ) -> None:
        self.labels, self.sources, classes = labels, sources, len(labels.classes)
        observed = labels.original if observed is None else observed
        self.given = np.where(labels.decided, labels.given, observed)
        self.targets = one_hot(np.where(labels.trainable, self.given, -1), classes)
        required = np.stack([observed, labels.original, labels.given])
        indices, self.ranks = choose_candidates(sources, self.targets, required)
        observed = np.where(observed >= 0, observed, self.given)
        self.every = Candidates(classes, indices, observed)
        fitted = labels.judged & labels.trainable
        most = int(np.clip(ROWS_PER_CLASS * classes, ROWS, MOST_ROWS))
        self.numbers = sample(fitted if fitted.any() else labels.trainable, most, seed)
        self.rows = self.every.take(self.numbers)
        self.scores, self.spreads = gather_scores(sources, self.targets, self.every)
        self.weighing = weigh(sources, self.rows, self.scores[:, :, self.numbers])

    def run(self, advance: Callable[[int], None]) -> Belief:
        rounds = tuning.ROUNDS if any(source.learns for source in self.sources) else 1
        fit = first = self._fit(None)
        prior, posterior, likelihood = self._apply(fit)
        before = prior, posterior
        first_predicted = self.every.best(self.every.singly(prior))
        for _ in range(rounds - 1):
            advance(1)
            before = prior, posterior
            self.targets = self._next_targets(self._settled(posterior, fit.identifiability), first)
            self.scores, self.spreads = gather_scores(self.sources, self.targets, self.every)
            fit = self._fit(first)
            prior, posterior, likelihood = self._apply(fit)
        advance(1)
        # In a small dataset the rounds can swing between two answers.
        prior, posterior = (prior + before[0]) / 2, (posterior + before[1]) / 2
        posterior += np.float32(tuning.GUESS) * (prior - posterior)
        shares = self.weighing.by_source(fit.calibration.weights).tolist()
        return Belief(
            self.every,
            prior,
            self._settled(posterior, fit.identifiability),
            likelihood,
            self._dissent(),
            first_predicted,
            {source.name: share for source, share in zip(self.sources, shares, strict=True)},
            fit.uncertainty,
            fit.confused,
            fit.identifiability,
            fit.lookalikes,
            fit.overlap,
        )

    def _fit(self, first: _Fit | None) -> _Fit:
        """Evidence that has learnt flatters itself, so some measures stay the `first` round's."""
        rows, usual = self.rows, self.weighing.usual
        scores = self.weighing.blended(np.ascontiguousarray(self.scores[:, :, self.numbers]))
        calibration, plain = calibrate(rows, scores, usual)
        logits = calibration.logits(rows, scores)
        fitted = float(rows.uncertainty(rows.softmax(logits)).mean()) + 1e-9
        weights = self.weighing.by_source(calibration.weights)
        overlap = measure_overlap(self.sources, weights, self.numbers, rows, logits) or fitted
        lookalikes = first.lookalikes if first else self._lookalikes(logits, plain)
        confused = first.confused if first else _confusion(fitted / overlap, lookalikes)
        ceilings = tuning.UNCERTAINTY_IF_FLIPS, tuning.UNCERTAINTY_IF_CONFUSIONS
        most = float(np.interp(confused, (0, 1), ceilings))
        uncertainty = min(fitted, most * overlap, first.uncertainty if first else 1)
        cut = 1 - uncertainty / fitted
        calibration = calibration.discounted(cut, usual, scores)
        logits = calibration.logits(rows, scores)
        noise = fit_noise(
            rows, logits, plain, sharpness_for(rows, logits, uncertainty), confused, cut
        )
        identifiability = (
            first.identifiability
            if first
            else measure_identifiability(rows, noise.prior(rows, logits))
        )
        return _Fit(
            calibration, noise, uncertainty, confused, cut, identifiability, lookalikes, overlap
        )

    def _next_targets(self, posterior: np.ndarray, first: _Fit) -> sparse.csr_array:
        """Return the posterior, with class sizes evened out as far as confusions explain them.

        Otherwise the class that attracts most labels grows in every round, and swallows its rival.
        """
        targets = as_targets(self.every, self.every.singly(posterior), self.labels.trainable)
        explained = (tuning.SIZE_NOISE * first.confused * first.uncertainty) ** 2
        counts = np.bincount(self.rows.label)
        power = min(1.0, explained / (np.log(counts[counts > 0]).var() + 1e-9))
        sizes = targets.sum(axis=0) + 1
        return sparse.csr_array(targets * ((sizes.mean() / sizes) ** power).astype(np.float32))

    def _lookalikes(self, logits: np.ndarray, posterior: np.ndarray) -> float:
        """Return 1 if the flips all go to the runner-up class, and 0 if they fall anywhere."""
        rows, ranks = self.rows, self.ranks[self.numbers]
        if rows.classes == 2:
            return PRIOR_LOOKALIKES
        flipped = (posterior * (rows.indices == rows.best(logits)) * ~rows.own).sum(axis=0)
        flipped *= ranks > 0
        closeness = 1 - 2 * (ranks - 1) / (rows.classes - 2)
        total = flipped @ closeness + PRIOR_FLIPS * PRIOR_LOOKALIKES
        return float(total / (flipped.sum() + PRIOR_FLIPS))

    def _apply(self, fit: _Fit) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return every row's (k, rows) prior and posterior, and the likelihood of its label."""

        def some(numbers: np.ndarray | slice) -> tuple[Candidates, np.ndarray]:
            rows, scores = self.every.take(numbers), self.scores[:, :, numbers]
            return rows, fit.calibration.logits(rows, self.weighing.blended(scores))

        prior, posterior = np.empty((2, *self.every.own.shape), np.float32)
        likelihood = np.empty(len(self.given), np.float32)
        for numbers in chunks(len(self.given), len(prior)):
            rows, logits = some(numbers)
            prior[:, numbers] = fit.noise.prior(rows, logits)
            posterior[:, numbers], likelihood[numbers] = fit.noise.posterior(rows, logits)
        # A test split is often labelled with more care than the rest, so it has its own rates.
        if len(held_out := np.flatnonzero(self.labels.judged & self.labels.held_out)):
            rows, logits = some(held_out)
            start = posterior[:, held_out]
            noise = fit_noise(rows, logits, start, fit.noise.sharpness, fit.confused, fit.cut)
            posterior[:, held_out], likelihood[held_out] = noise.posterior(rows, logits)
        # Left out of its own class, a row can look less like it than chance has it.
        posterior += np.float32(1 - self.weighing.informative) * (self.every.own - posterior)
        return prior, np.where(self.given >= 0, posterior, prior), likelihood

    def _dissent(self) -> np.ndarray:
        """Return (k, rows): how far the trusted sources of fixed share speak against each class."""
        dissent = np.zeros(self.every.own.shape, np.float32)
        for kind, trust in self.weighing.witnesses.items():
            dissent += trust * (1 - self.every.softmax(self.scores[kind] * self.spreads[kind]))
        return dissent

    def _settled(self, posterior: np.ndarray, identifiability: Identifiability) -> np.ndarray:
        """Keep labels that cannot be judged, and give an unseen class even odds with its rival."""
        labels, own = self.labels, self.every.indices == self.given
        rival = self.every.indices == identifiability.rival[self.given]
        spared = (
            rival
            * posterior
            * np.float32((1 - identifiability.seen[self.given]) / 2 * labels.judged)
        )
        posterior = posterior - spared + own * spared.sum(axis=0)
        return np.where((self.given >= 0) & (labels.decided | ~labels.judged), own, posterior)
