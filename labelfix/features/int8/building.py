"""Building the 8-bit network, once for each cache."""

import logging
import tempfile
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import openvino as ov
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from labelfix.features.backbone import Embedder, create_network
from labelfix.features.image_text import PREFIX
from labelfix.features.int8.processor import describe
from labelfix.features.int8.quantising import quantise
from labelfix.features.int8.token_merging import TokenMergingViT
from labelfix.features.vectors import Extractor

CALIBRATION_IMAGES = 16
LEAST_COSINE = 0.95


def build(extractor: Extractor) -> dict[str, bytes]:
    """Return OpenVINO's two files, by their suffix. Both are empty if 8 bits lose too much."""
    side = extractor.image_size
    backbone = create_network(extractor)
    network = Embedder(
        backbone if extractor.backbone.startswith(PREFIX) else TokenMergingViT(backbone)
    )
    shape = (1, side, side, 3)
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.export.export(network, (torch.zeros(shape, dtype=torch.uint8),))
        model = ov.convert_model(program, input=list(shape))
    quantise(model, _calibration(side), describe().weight_limit)
    if not _is_faithful(model, network, side):
        return {"xml": b"", "bin": b""}
    with tempfile.TemporaryDirectory() as folder:
        ov.save_model(model, Path(folder, "model.xml"), compress_to_fp16=False)
        return {suffix: Path(folder, f"model.{suffix}").read_bytes() for suffix in ("xml", "bin")}


def _is_faithful(model: ov.Model, network: Embedder, side: int) -> bool:
    """Other weights or another processor may not take to 8 bits, and nothing else would show it."""
    run = ov.Core().compile_model(model, "CPU", describe().options)
    images = list(islice(_calibration(side), 4))
    rough = torch.from_numpy(np.concatenate([run(image)[0] for image in images]))
    exact = torch.cat([network(torch.from_numpy(image)) for image in images])
    return bool(torch.cosine_similarity(rough, exact).mean() >= LEAST_COSINE)


def _calibration(side: int) -> Iterator[np.ndarray]:
    """Yield sharp and blurred crops of scikit-learn's two photos, the same for every dataset."""
    random = np.random.default_rng(0)
    photos = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    for number in range(CALIBRATION_IMAGES):
        photo, detail = photos[number % 2], (side, side, 64, 32)[number // 2 % 4]
        crop = random.uniform(90, photo.height)
        left, top = random.uniform(0, photo.width - crop), random.uniform(0, photo.height - crop)
        small = photo.resize((detail, detail), box=(left, top, left + crop, top + crop))
        yield np.array(small.resize((side, side)))[None]
