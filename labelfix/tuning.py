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

# Rows that do not vouch for each other
NEAR_IN_CLASS, NEAR_IN_PLACE = 0.16, 0.35
"""Near copies are closer than this share of two classmates' distance, or of their tenth
neighbours'. Higher also parts different photos of one object, which help to judge each other."""
NEAR_GAP = 0.35
"""A chain's own steps are under this share of the way to other rows, or it is only a dense spot."""

# Weighing the sources
LUCK = 2.0
"""Agreement with the labels counts past this many standard errors."""
TRUST_POWER = 3.0
"""A source that agrees with the labels half as far as the best one does is worth an eighth."""
NAMES_ROWS = 25.0
"""Class names that the model understands are worth this many labelled rows in each class."""
NAMES_SHARE = 0.15
"""The share of the evidence that such names keep however large the classes are."""
NAMES_LIKELY, NAMES_SURE = 0.8, 0.9
"""The model's mean confidence between two names that earns a note, and that overrules a class."""

# The rows that the second model sees under --effort auto
FEW_ROWS = 800
"""Up to here it sees all."""
LEAST_SAMPLE, SAMPLE_BY_NOISE, LOOKS_BY_UNCERTAINTY = 0.08, 5.0, 4.0
"""A row's chance: a base, a multiple of the squared error rate, and one of its own uncertainty."""
MOST_SAMPLE = 0.4

# The likelihood
TURNS = 2
"""Of fitting the weights, and then where flips go."""
NOISE_PENALTY = 20.0
"""The log-likelihood that a flip rate of 100% must earn. Where nothing tells, labels are right."""
CLARITY_PENALTY = 80.0
"""Lower lets a class's few errors pass for its blur. Higher takes a blurred class for noisy."""
LEAST_FLIP = 0.005
"""ε: no real dataset is free of careless errors."""

# Confusions
CONFUSION_BY_UNCERTAINTY, CONFUSION_BY_LOOKALIKES, CONFUSION_THRESHOLD = 8.0, 6.0, 3.0
"""a, b and c in the log-odds that labels were confused."""
UNCERTAINTY_IF_FLIPS, UNCERTAINTY_IF_CONFUSIONS = 1.2, 0.8
"""κ: the most uncertainty that is the evidence's own, as a multiple of the overlap."""
BLUR = 0.45
"""At this share of what guessing would leave, the overlap is measured at half its size."""
TILT = 0.58
"""τ. At one, a hard row's label would say nothing at all. Higher finds more and risks more."""
BIAS_DECAY = 6.0
"""How fast the class biases, which copy the confusions' favourites, go as uncertainty is cut."""
SIZE_NOISE = 5.0
"""How far confusions spread the classes' log sizes, for each unit of uncertainty."""

# The posterior
ROUNDS = 6
GUESS = 0.2
"""γ: the chance that a label says no more about its image than the evidence does."""
IDENTIFIABLE_LEAD = 0.53
"""A class is seen if its own label has this share against the next commonest, among its images."""
IDENTIFIABLE_ROWS = 8.0
"""The prior that a class is seen, in rows."""

# Images of no class
OUTLIER = 3.7
"""In robust deviations. Flags about one ordinary photo in 150."""
USUAL_OUTLIERS = 0.01
"""The share of outliers that needs no strangers to explain it."""
LEAST_STRANGERS = 0.02
"""The odds that an outlier is of no class, in a dataset that has no more than usual."""
STRANGER_SLOPE = 1.5
"""The log-odds that each further deviation adds: ordinary rows thin out at this rate."""

# The verdicts
SURE = 0.85
"""The probability of another class that changes a label."""
SHARED_RISK = 1.0
"""How much of a class's uncertainty counts against a change to it, where labels were confused."""
DISSENT_RISK = 1.0
"""The same for the class names' uncertainty about that class in that image."""
OVERLAP_RISK = 20.0
"""The factor on u D* O, for flips. Lower changes right labels where the features are weak."""
UNSEEN_BELOW, UNSEEN_ABOVE = 0.6, 2.0
"""The interval's reach on each side of the estimate, as multiples of the evidence's uncertainty."""
