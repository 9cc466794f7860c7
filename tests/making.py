"""Small datasets with known truth, and ways to run the command."""

import csv
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

import numpy as np
from PIL import Image

from labelfix.cli.app import main
from labelfix.evidence.labels import Labels

TINY_BACKBONE = ["--backbone", "test_vit", "--image-size", "32", "--runtime", "float32"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def labelfix(*arguments):
    """Run the command in this process, which spares each test the import of torch."""
    out, err = io.StringIO(), io.StringIO()
    argv = ["labelfix", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            return Result(stop.code, out.getvalue(), err.getvalue())


def read_rows(file):
    with open(file, newline="", encoding="utf-8-sig") as table:
        return list(csv.DictReader(table))


def write_rows(file, rows):
    with open(file, "w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows(rows)
    return file


def blobs(rows=300, classes=3, noise=0.1, spread=0.5, seed=0):
    """Return features in clusters, the true classes and the given ones.

    The clusters stay put whatever the seed, so another seed makes a test set.
    """
    centres = np.random.default_rng(1234).normal(size=(classes, 24))
    random = np.random.default_rng(seed)
    true = np.arange(rows) % classes
    features = centres[true] + spread * random.normal(size=(rows, 24))
    given = true.copy()
    flipped = random.permutation(rows)[: round(noise * rows)]
    given[flipped] = (true[flipped] + random.integers(1, classes, len(flipped))) % classes
    return features.astype(np.float32), true, given


def write_blobs(folder, **options):
    """Write labels.csv (path, label, true_label) and features.npy, with no images."""
    features, true, given = blobs(**options)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "features.npy", features)
    rows = [
        (f"{i}.png", f"c{g}", f"c{t}") for i, (g, t) in enumerate(zip(given, true, strict=True))
    ]
    table = write_rows(folder / "labels.csv", [("path", "label", "true_label"), *rows])
    return table, folder / "features.npy"


def write_colours(folder, each=20, flipped=2, seed=0):
    """Write class folders of speckled 32 px squares. A file's name starts with its true class."""
    random = np.random.default_rng(seed)
    names = ["blue", "green", "red"]
    for index, name in enumerate(names):
        for number in range(each):
            pixels = random.integers(0, 90, (32, 32, 3), dtype=np.uint8)
            pixels[..., 2 - index] += 150
            given = names[(index + 1) % 3] if number < flipped else name
            (folder / given).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / given / f"{name}-{number}.png")
    return folder


def tiny_backbone(folder):
    """Return the options for a small seeded network, so that no test needs a download."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    weights = folder / "tiny.safetensors"
    save_file(timm.create_model("test_vit", num_classes=0, img_size=32).state_dict(), weights)
    return [*TINY_BACKBONE, "--weights", str(weights)]


def as_labels(given, families=None):
    """Return training rows that nobody has decided, as the sources and the rounds take them."""
    rows, none = np.arange(len(given)), np.zeros(len(given), bool)
    classes = list(map(str, range(given.max() + 1)))
    return Labels(classes, given, given, ~none, none, none, rows if families is None else families)
