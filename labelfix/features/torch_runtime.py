"""Running a backbone in torch: on a GPU, or on a processor that OpenVINO does not serve."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from labelfix.features.backbone import Embedder, create_network
from labelfix.features.devices import half_type, pick_device
from labelfix.features.vectors import Extractor
from labelfix.progress import note
from labelfix.shortages import is_out_of_memory

BATCH_AT_224 = {"cuda": 128, "mps": 32, "cpu": 8}


class TorchRuntime:
    def __init__(self, extractor: Extractor, device: str) -> None:
        self.device = pick_device(device)
        self.batch = max(1, min(256, int(BATCH_AT_224[device] * (224 / extractor.image_size) ** 2)))
        precision = getattr(torch, half_type(device) if extractor.runtime == "half" else "float32")
        self.model = Embedder(create_network(extractor)).to(self.device, precision)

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
        """Halve the batch, for good, until it fits in memory."""
        while True:
            try:
                return torch.cat([*map(self._run, torch.from_numpy(pixels).split(self.batch))])
            except (MemoryError, RuntimeError) as error:
                if self.batch == 1 or not is_out_of_memory(error):
                    raise
            self.batch //= 2
            note(f"The {self.device.type} device is short of memory. Batch size: {self.batch}.")

    def _run(self, pixels: torch.Tensor) -> torch.Tensor:
        # Kernels are chosen by shape, so a short batch would round differently from a full one.
        full = torch.zeros((self.batch, *pixels.shape[1:]), dtype=torch.uint8, device=self.device)
        full[: len(pixels)] = pixels
        with torch.inference_mode():
            return self.model(full)[: len(pixels)]
