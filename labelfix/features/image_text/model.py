"""An image-text model behind the cache: it is loaded only for what the cache lacks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from labelfix.cache import Store
from labelfix.features import runtimes
from labelfix.features.devices import device_name
from labelfix.features.extraction import embed_files
from labelfix.features.hub import Unavailable
from labelfix.features.image_text import PREFIX
from labelfix.features.image_text.files import locate
from labelfix.settings.common import BackboneSettings

PROMPT = "a photo of a {}."
"""Averaging over more phrasings gained nothing."""


class ImageTextModel:
    """`settings` gives the device and the runtime."""

    def __init__(self, name: str, settings: BackboneSettings) -> None:
        self.files, self.settings = locate(name), settings
        self.name = self.files.name

    def require_exists(self) -> None:
        """Refuse what is no such model. A network fault waits until the model is needed."""
        with suppress(Unavailable):
            _ = self.files.config

    def embed_images(self, files: Mapping[str, str]) -> dict[str, np.ndarray]:
        """Return a vector for each whole image that can be read. Both mappings are by hash."""
        size = self.files.image_size
        tower = replace(self.settings, backbone=PREFIX + self.name, weights=None, image_size=size)
        found, _ = embed_files(files, *runtimes.choose(tower), "whole", "Second look")
        return {key: np.frombuffer(vector, np.float16) for key, vector in found.items()}

    def embed_names(self, names: Sequence[str]) -> np.ndarray:
        """Return (names, dimensions). The product with an image's unit vector is a logit."""
        device = device_name(self.settings.device)
        store = Store("names", f"{self.files.identity} {device}")
        texts = [PROMPT.format(name.encode(errors="replace").decode()) for name in names]
        found = dict(store.get(texts))
        if todo := sorted(set(texts) - set(found)):
            from labelfix.features.image_text.towers import embed_texts

            vectors = embed_texts(self.files, todo, device).astype(np.float16)
            fresh = {text: vector.tobytes() for text, vector in zip(todo, vectors, strict=True)}
            store.put(fresh)
            found |= fresh
        return np.stack([np.frombuffer(found[text], np.float16) for text in texts]).astype("f4")
