"""Every constant that was chosen by measuring its effect on the verdicts.

The symbols are those of docs/method.md. examples/benchmarks/ablation.py varies each in turn, so
read them as `tuning.NAME` where they are used.
"""

# The probes
LANDMARKS = 1000
"""Nyström landmarks. More costs time and gains next to nothing."""
KERNEL_SHARPNESS = 2.0
RIDGE = 0.5
VOTE_SHARPNESS = 18.0
"""A neighbour whose cosine is 0.1 lower counts six times less."""
CLASS_MEAN_WORTH = 0.3
"""Others have 1. A mean resists noise best, but is blind to a class of several looks."""

# Weighing the sources
TRUST_POWER = 3.0
"""A source that agrees with the labels half as far as the best one does is worth an eighth."""
NAMES_ROWS = 25.0
"""Class names that the model understands are worth this many labelled rows in each class."""
NAMES_SHARE = 0.1
"""The share of the evidence that such names keep however large the classes are."""
NAMES_LIKELY, NAMES_SURE = 0.8, 0.9
"""The model's mean confidence between two names that earns a note, and that overrules a class."""

# The rows that the second model sees under --effort auto
FEW_ROWS = 500
"""Up to here it sees all."""
LEAST_SAMPLE, SAMPLE_BY_NOISE, LOOKS_BY_DOUBT = 0.08, 0.4, 4.0
"""A row's chance: a base, a share of the estimated error rate, and a multiple of its own doubt."""

# The likelihood
TURNS = 2
"""Of fitting the weights, and then where slips go."""
NOISE_PENALTY = 20.0
"""The log-likelihood that a slip rate of 100% must earn. Where nothing tells, labels are right."""
CLARITY_PENALTY = 80.0
"""Lower lets a class's few errors pass for its blur. Higher takes a blurred class for noisy."""
LEAST_SLIP = 0.005
"""ε: no real dataset is free of careless errors."""

# Lures
LURE_BY_DOUBT, LURE_BY_LOOKALIKES, LURE_THRESHOLD = 8.0, 6.0, 3.0
"""a, b and c in the log-odds that labels were lured."""
DOUBT_IF_SLIPS, DOUBT_IF_LURES = 1.2, 0.8
"""κ: the most doubt that is the evidence's own, as a multiple of the overlap."""
BLUR = 0.6
"""At this share of what guessing would leave, the overlap is measured at half its size."""
TILT = 0.68
"""τ. At one, a hard row's label would say nothing at all. Higher finds more and risks more."""
BIAS_DECAY = 6.0
"""How fast the class biases, which copy the lured labels' favourites, go as doubt is cut."""

# The posterior
ROUNDS = 6
GUESS = 0.2
"""γ: the chance that a label says no more about its image than the evidence does."""
STANDING_MARGIN = 1.5
"""In standard errors: how far a class's own label must lead among its images for even odds."""

# Images of no class
OUTLIER = 3.7
"""In robust deviations. Flags about one ordinary photo in 150."""
STRANGER_SLOPE = 1.5
"""The log-odds of belonging to no class that each further deviation adds."""
STRANGER_LIMIT = 7.0
"""In deviations: from here an image is likelier of no class, even if the dataset has no other."""

# The verdicts
SURE = 0.85
"""The probability of another class that changes a label."""
SHARED_RISK = 1.0
"""How much of a class's doubt counts against changing a label to it, where labels were lured."""
UNSEEN_BELOW, UNSEEN_ABOVE = 0.6, 2.0
"""The interval's reach on each side of the estimate, as multiples of the evidence's doubt."""
