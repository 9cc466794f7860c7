import io
import runpy
import sys
import tarfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import torch
from PIL import Image

from tests.making import labelfix, read_rows, write_blobs

EXAMPLES = Path(__file__).parents[2] / "examples"
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 3, 32, 32), dtype=np.uint8)
TRUE = np.array([0, 1, 1, 0, 1, 0])


def script(name, *arguments):
    file = EXAMPLES / name
    with (
        mock.patch.object(sys, "argv", [name, *map(str, arguments)]),
        mock.patch.object(sys, "path", [str(file.parent), *sys.path]),
    ):
        runpy.run_path(str(file), run_name="__main__")


@pytest.fixture
def archive(tmp_path):
    names = [*(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin"]
    files = {name: bytes([TRUE[row]]) + PIXELS[row].tobytes() for row, name in enumerate(names)}
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as tar:
        for name, content in (files | {"batches.meta.txt": b"cat\ndog\n\n"}).items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return tmp_path / "cifar.tar.gz"


def test_cifar_keeps_its_pixels_order_and_human_labels(archive, tmp_path):
    torch.save({"clean_label": TRUE[:5], "worse_label": 1 - TRUE[:5]}, tmp_path / "human.pt")
    script("papers/prepare_cifar.py", archive, tmp_path / "out", "--human", tmp_path / "human.pt")
    row = read_rows(tmp_path / "out" / "worse_label.csv")[2]
    assert (row["label"], row["true_label"]) == ("cat", "dog")
    assert np.array_equal(Image.open(tmp_path / "out" / row["path"]), PIXELS[2].transpose(1, 2, 0))


def test_human_labels_in_another_order_are_refused(archive, tmp_path):
    torch.save({"clean_label": TRUE[:5][::-1].copy()}, tmp_path / "human.pt")
    with pytest.raises(SystemExit, match="row for row"):
        script(
            "papers/prepare_cifar.py", archive, tmp_path / "out", "--human", tmp_path / "human.pt"
        )


def test_a_table_row_trains_each_seed_once(tmp_path, capsys):
    table, features = write_blobs(tmp_path, rows=90, noise=0)
    commands = []

    def in_process(command, **options):
        commands.append(command[3])
        result = labelfix(*command[3:])
        return SimpleNamespace(returncode=result.code, stdout=result.out)

    arguments = [
        "dulc",
        table,
        table,
        tmp_path / "work",
        "--noise",
        "symmetric:0.1",
        "--seeds",
        0,
        1,
    ]
    arguments += ["--", "--features", features, "--test-features", features, "--folds", 1]
    with mock.patch("subprocess.run", in_process):
        for _ in range(2):
            script("papers/table_row.py", *arguments)
    assert commands.count("train-dulc") == 2
    assert capsys.readouterr().out.count("| symmetric:0.1 | 100.00 ± 0.00 |") == 2


def test_the_gpu_checks_pass_on_the_cpu(capsys):
    with pytest.raises(SystemExit) as stop:
        script("benchmarks/gpu.py", "--tiny")
    assert stop.value.code == 0, capsys.readouterr()
