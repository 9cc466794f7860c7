"""The quickstart's dataset: scikit-learn's handwritten digits, with one label in ten flipped.

python examples/digits.py write FOLDER    writes FOLDER/digits and FOLDER/truth.csv
python examples/digits.py score FOLDER    counts the flips that FOLDER/run found
"""

import csv
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

FLIPPED = 0.1


def write(folder: Path) -> None:
    digits, random = load_digits(), np.random.default_rng(0)
    shift = random.integers(1, 10, len(digits.target))
    given = (digits.target + shift * (random.random(len(shift)) < FLIPPED)) % 10
    paths = [f"digits/{label}/{row:04d}.png" for row, label in enumerate(given)]
    for path, ink in zip(paths, digits.images, strict=True):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray((255 - ink * 255 / 16).astype(np.uint8))
        image.resize((64, 64), Image.Resampling.BICUBIC).save(folder / path)
    with open(folder / "truth.csv", "w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *zip(paths, digits.target, strict=True)])
    print(f"Wrote {len(paths):,} digits, {(given != digits.target).sum()} in the wrong folder.")


def score(folder: Path) -> None:
    with open(folder / "truth.csv", newline="") as file:
        truth = {row["path"]: row["label"] for row in csv.DictReader(file)}
    with open(folder / "run/labels.csv", newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    wrong = {row["path"] for row in rows if row["given_label"] != truth["digits/" + row["path"]]}
    flagged = {row["path"] for row in rows if row["verdict"] in ("relabel", "review")}
    print(f"\nFound {len(wrong & flagged)} of the {len(wrong)} flipped labels.")
    print(f"Right labels that were flagged: {len(flagged - wrong)}.")
    print(f"The report is {(folder / 'run/report.html').resolve()}")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("write", "score"):
        sys.exit(__doc__)
    {"write": write, "score": score}[sys.argv[1]](Path(sys.argv[2]))
