"""The deterministic reverse process of section 4.3."""

from itertools import pairwise

import torch
from torch import Tensor

from labelfix.methods.dld.objective import Denoise
from labelfix.methods.dld.schedule import TIMESTEPS, direction_share, noise_scale


def sample(denoise: Denoise, start: Tensor, noise_label: Tensor, steps: int) -> Tensor:
    """Walk from y_T to y0 in `steps` even strides. All are (rows, classes)."""
    times = [
        torch.full((len(start),), TIMESTEPS * left // steps, device=start.device)
        for left in range(steps, -1, -1)
    ]
    label = start
    for time, earlier in pairwise(times):
        direction, noise = denoise(label, noise_label, time)
        label = (
            label
            - (direction_share(time) - direction_share(earlier)) * direction
            - (noise_scale(time) - noise_scale(earlier)) * noise
        )
    return label
