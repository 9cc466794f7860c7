"""Running the 8-bit network: one image on each core at a time, and no torch once it is built."""

import threading
from collections.abc import Iterable, Iterator

import numpy as np
import openvino as ov

from labelfix.cache import Store
from labelfix.errors import InputError
from labelfix.features.devices import cores
from labelfix.features.int8.processor import describe
from labelfix.features.prefetch import prefetch
from labelfix.features.vectors import Extractor
from labelfix.progress import note


def stored_network(extractor: Extractor, recipe: str) -> tuple[bytes, bytes] | None:
    """Return OpenVINO's graph and weights, built on first use. None if 8 bits lose too much."""
    store = Store("network", recipe)
    files = dict(store.get(["xml", "bin"]))
    if len(files) < 2:
        note(f"Preparing {extractor.backbone} for this processor. This happens once.")
        from labelfix.features.int8.building import build

        files = build(extractor)
        store.put(files)
    return (files["xml"], files["bin"]) if files["xml"] else None


class Int8Runtime:
    batch = 4

    def __init__(self, extractor: Extractor, recipe: str) -> None:
        if not (network := stored_network(extractor, recipe)):
            raise InputError("These weights lose too much in 8 bits here. Pass --runtime half.")
        core = ov.Core()
        # A thread for each stream keeps every sum in one order, whatever the number of cores.
        threads = {"NUM_STREAMS": cores(), "INFERENCE_NUM_THREADS": cores()}
        options = {**threads, "ENABLE_CPU_PINNING": False, **describe().options}
        self.model = core.compile_model(core.read_model(*network), "CPU", options)

    def embed(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        mine = threading.local()

        def work(pixels: np.ndarray) -> np.ndarray:
            if not hasattr(mine, "request"):
                mine.request = self.model.create_infer_request()
            return np.concatenate([mine.request.infer(image[None])[0] for image in pixels])

        return prefetch(work, batches, cores())
