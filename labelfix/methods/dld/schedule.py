"""The forward process, which carries a label y0 to its noise label y_n plus Gaussian noise.

Both schedules are uniform: α_t = 1 / T and β_t² = 1 / T. A time is an integer from 0 to T.
"""

from torch import Tensor

TIMESTEPS = 1000
"""T"""


def direction_share(time: Tensor) -> Tensor:
    """Return ᾱ_t = Σ α_i as (rows, 1), for (rows,) times."""
    return time[:, None] / TIMESTEPS


def noise_scale(time: Tensor) -> Tensor:
    """Return β̄_t = √(Σ β_i²) as (rows, 1), for (rows,) times."""
    return (time[:, None] / TIMESTEPS).sqrt()


def diffuse(label: Tensor, direction: Tensor, noise: Tensor, time: Tensor) -> Tensor:
    """Eq. 7: y_t from y0, y_d and ε, each (rows, classes). It equals t steps of Eq. 6."""
    return label + direction_share(time) * direction + noise_scale(time) * noise
