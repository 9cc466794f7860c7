"""The two losses of section 4.3."""

from collections.abc import Callable

from torch import Tensor

from labelfix.methods.dld.schedule import diffuse

Denoise = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]
"""The two networks, given their images: (y_t, y_n, t) to the estimates of (y_d, ε)."""


def losses(
    denoise: Denoise, label: Tensor, noise_label: Tensor, noise: Tensor, time: Tensor
) -> tuple[Tensor, Tensor]:
    """Eq. 12 and 13: each row's L_d and L_ε, from (rows, classes) y0, y_n and ε."""
    direction = noise_label - label
    estimates = denoise(diffuse(label, direction, noise, time), noise_label, time)
    return (direction - estimates[0]).square().sum(1), (noise - estimates[1]).square().sum(1)
