"""Turn CIFAR-10 or CIFAR-100, and CIFAR-N's human labels, into datasets that labelfix reads.

    python examples/papers/prepare_cifar.py cifar-10-binary.tar.gz cifar10/ \\
        [--human CIFAR-10_human.pt]

The archive is the binary version from https://www.cs.toronto.edu/~kriz/cifar.html. It writes the
images, train.csv and test.csv, and with --human a CSV for each set of CIFAR-N's labels.
"""

import argparse
import sys
import tarfile
from pathlib import Path

import numpy as np
from PIL import Image

from labelfix.data.cells import write_columns

PIXELS = 3 * 32 * 32
CIFAR10 = ("batches.meta.txt", [f"data_batch_{n}.bin" for n in range(1, 6)], ["test_batch.bin"], 1)
CIFAR100 = ("fine_label_names.txt", ["train.bin"], ["test.bin"], 2)

Split = tuple[np.ndarray, np.ndarray]


def read_archive(archive: Path) -> tuple[np.ndarray, dict[str, Split]]:
    """Return the class names, and each split's labels and (rows, 32, 32, 3) pixels."""
    with tarfile.open(archive) as tar:
        files = {Path(m.name).name: tar.extractfile(m).read() for m in tar if m.isfile()}
    for names, train, test, label_bytes in (CIFAR10, CIFAR100):
        if not files.keys() >= {names, *train, *test}:
            continue
        splits = {}
        for split, parts in (("train", train), ("test", test)):
            records = np.frombuffer(b"".join(files[part] for part in parts), np.uint8)
            records = records.reshape(-1, label_bytes + PIXELS)
            pixels = records[:, label_bytes:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            splits[split] = records[:, label_bytes - 1], pixels
        return np.array(files[names].decode().split()), splits
    raise ValueError(f"{archive} is not the binary version of CIFAR-10 or CIFAR-100.")


def read_human_labels(file: Path, true: np.ndarray) -> dict[str, np.ndarray]:
    """Read CIFAR-N's file, letting it build arrays of integers and nothing else."""
    import torch

    rebuild = np.empty(0).__reduce__()[0]
    allowed = [(rebuild, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")]
    integers = [type(np.dtype(code)) for code in np.typecodes["AllInteger"]]
    with torch.serialization.safe_globals([*allowed, np.ndarray, np.dtype, *integers]):
        sets = {name: np.asarray(v) for name, v in torch.load(file, weights_only=True).items()}
    if not np.array_equal(sets.pop("clean_label", None), true):
        raise ValueError(
            f"The clean labels in {file} are not the archive's, row for row. It is for the other "
            "CIFAR, or in the order of TensorFlow Datasets."
        )
    return {name: labels for name, labels in sets.items() if "coarse" not in name}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--human", type=Path, help="CIFAR-10_human.pt or CIFAR-100_human.pt")
    options = parser.parse_args()
    if options.out.exists() and any(options.out.iterdir()):
        sys.exit(f"{options.out} is not empty. Name a new folder.")
    try:
        names, splits = read_archive(options.archive)
        true = splits["train"][0]
        human = read_human_labels(options.human, true) if options.human else {}
    except (OSError, ValueError, tarfile.TarError) as error:
        sys.exit(str(error))
    paths = {}
    for split, (labels, pixels) in splits.items():
        folder = f"images-{split}"
        (options.out / folder).mkdir(parents=True)
        paths[split] = [f"{folder}/{row:05d}.png" for row in range(len(labels))]
        for path, image in zip(paths[split], pixels, strict=True):
            Image.fromarray(image).save(options.out / path)
        write_columns(
            options.out / f"{split}.csv", {"path": paths[split], "label": names[labels].tolist()}
        )
    for name, labels in human.items():
        columns = {"label": names[labels].tolist(), "true_label": names[true].tolist()}
        write_columns(options.out / f"{name}.csv", {"path": paths["train"], **columns})
    print(*sorted(options.out.glob("*.csv")), sep="\n")


if __name__ == "__main__":
    main()
