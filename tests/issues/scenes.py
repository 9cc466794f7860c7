"""Images with fine detail, and features that are what a test wants them to be."""

import numpy as np
from PIL import Image
from scipy import ndimage

from labelfix import clean
from tests.making import write_rows


def scene(seed, size=(160, 120)):
    """Clouds of colour at four scales. No two are alike."""
    random = np.random.default_rng(seed)
    layers = [
        sigma * ndimage.gaussian_filter(random.normal(size=(*size[::-1], 3)), (sigma, sigma, 0.7))
        for sigma in size[0] * np.array([0.003, 0.008, 0.03, 0.09])
    ]
    pixels = sum(layers)
    return Image.fromarray(np.clip(128 + 40 * pixels / pixels.std(), 0, 255).astype(np.uint8))


def run_on(folder, images, looks=None, size=(96, 72)):
    """Save `images`, whose keys are [split/]class/name, among 40 scenes in the classes a and b.

    A row's features are those of its class and its own noise, or nearly those of the row or class
    that `looks` names for it.
    """
    every = {f"{'ab'[n % 2]}/{n}.png": scene(1000 + n, size) for n in range(40)} | images
    random, looks, features = np.random.default_rng(0), looks or {}, {}
    centres = {name: random.normal(size=24) for name in "abcd"}
    lines = [("path", "label", "split")]
    for path, image in every.items():
        (folder / "data" / path).parent.mkdir(parents=True, exist_ok=True)
        image.save(folder / "data" / path, quality=85)
        *split, label, _ = path.split("/")
        lines.append((path, label, "".join(split) or "train"))
        like = looks.get(path, label)
        middle, spread = (centres[like], 0.5) if like in centres else (features[like], 0.3)
        features[path] = middle + spread * random.normal(size=24)
    np.save(folder / "features.npy", list(features.values()))
    table = write_rows(folder / "data/labels.csv", lines)
    return clean(table, features=folder / "features.npy", out=folder / "run")


def flags(run):
    """Return each flagged path's flags. Some outliers among random features are to be expected."""
    cells = (";".join(f for f in cell.split(";") if f != "outlier") for cell in run.rows["flags"])
    return {path: cell for path, cell in zip(run.rows["path"], cells, strict=True) if cell}
