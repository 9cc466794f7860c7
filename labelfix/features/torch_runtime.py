"""Running a backbone in torch: on a GPU, or on a processor that OpenVINO does not serve."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from labelfix.errors import InputError
from labelfix.features.backbone import Embedder, create_network
from labelfix.features.devices import pick_device
from labelfix.features.vectors import Extractor

BATCH_AT_224 = {"cuda": 128, "mps": 32, "cpu": 8}


class TorchRuntime:
    def __init__(self, extractor: Extractor, device: str) -> None:
        self.device = pick_device(device)
        self.batch = max(1, min(256, int(BATCH_AT_224[device] * (224 / extractor.image_size) ** 2)))
        backbone = create_network(extractor)
        half = torch.bfloat16 if device == "cpu" else torch.float16
        precision = half if extractor.runtime == "half" else torch.float32
        with _room():
            self.model = Embedder(backbone).to(self.device, precision)

    def embed(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield each batch's vectors. A GPU works on one batch while the next is gathered."""
        pending = None
        for pixels in batches:
            if pending is not None:
                yield pending.cpu().numpy()
            pending = self._launch(pixels)
        if pending is not None:
            yield pending.cpu().numpy()

    def _launch(self, pixels: np.ndarray) -> torch.Tensor:
        # Kernels are chosen by shape, so a short batch would round differently from a full one.
        shape = (self.batch, *pixels.shape[1:])
        with _room():
            full = torch.zeros(shape, dtype=torch.uint8, device=self.device)
            full[: len(pixels)] = torch.from_numpy(pixels)
            with torch.inference_mode():
                return self.model(full)[: len(pixels)]


@contextmanager
def _room() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(
            "The GPU is out of memory. Free it, or pass a smaller --backbone or --device cpu."
        ) from error
