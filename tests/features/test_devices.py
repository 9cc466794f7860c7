"""GPUs, quotas and short memory, all simulated."""

import os
import subprocess
import sys
from contextlib import nullcontext
from unittest import mock

import numpy as np
import pytest
import torch

from labelfix import InputError, extract_features
from labelfix.features import devices, neighbours
from labelfix.features.backbone import Embedder
from labelfix.features.runtimes import recipe
from labelfix.features.vectors import Extractor
from labelfix.training import ranks
from labelfix.training.augmentation import Views
from labelfix.training.pixels import Pixels
from tests.making import blobs, labelfix, tiny_backbone, write_blobs, write_colours

SHORT = {
    "cuda": torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    "mps": RuntimeError("MPS backend out of memory (MPS allocated: 0 bytes)"),
}


@pytest.fixture
def gpu(monkeypatch):
    """Announce a GPU, which then does as `trial` does."""

    def announce(name, trial):
        monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: name == "cuda")
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: name == "mps")
        monkeypatch.setattr(devices, "_try_out", trial)

    devices._gpu_or_cpu.cache_clear()
    yield announce
    devices._gpu_or_cpu.cache_clear()


@pytest.mark.parametrize(
    ("name", "fault"),
    [("cuda", RuntimeError("CUDA error: no kernel image is available")), ("mps", SHORT["mps"])],
)
def test_a_gpu_that_cannot_run_gives_way_to_the_cpu(tmp_path, gpu, name, fault):
    gpu(name, mock.Mock(side_effect=fault))
    table, features = write_blobs(tmp_path, rows=60)
    command = ["clean", table, "--features", features, "--out", tmp_path / "run"]
    result = labelfix(*command)
    assert (result.code, result.err.count("Using the CPU")) == (0, 1)
    asked = labelfix(*command, "--device", name)
    assert asked.code == 2
    assert str(fault) in asked.err


def test_a_gpu_that_runs_is_used(gpu):
    real = devices._try_out
    gpu("cuda", lambda device: real(torch.device("cpu")))
    assert devices.device_name("auto") == "cuda"


def test_bfloat16_is_preferred_and_never_shares_a_cache_with_float16(gpu, monkeypatch):
    gpu("cuda", None)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    keys = set()
    for native, expected in [(True, "bfloat16"), (False, "float16")]:
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", mock.Mock(return_value=native))
        assert devices.half_type("cuda") == expected
        keys.add(recipe(Extractor("test_vit", None, 32, "half"), "cuda"))
    assert len(keys) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
def test_a_cpu_quota_limits_the_workers_and_the_libraries_threads():
    code = """
import builtins, io, os, numpy, threadpoolctl
from labelfix.features.devices import cores, device_name
threadpoolctl.threadpool_limits(8)
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: range(64)
quota, exists, opened = "/sys/fs/cgroup/cpu.max", os.path.exists, open
os.path.exists = lambda f: f == quota or exists(f)
builtins.open = lambda f, *a, **k: io.StringIO("15000 10000") if f == quota else opened(f, *a, **k)
device_name("cpu")
print(cores(), *{pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"2", b"2"]


@pytest.mark.parametrize("device", SHORT)
@pytest.mark.parametrize("when", ["storing", "searching"])
def test_the_neighbour_search_moves_to_the_cpu_when_memory_runs_out(device, when):
    vectors, among, real = blobs()[0], np.ones(300, bool), neighbours._torch
    failing = mock.Mock(side_effect=SHORT[device])

    def on(base, where):
        return real(base, where) if where == "cpu" else failing() if when == "storing" else failing

    with mock.patch.object(neighbours, "_torch", on):
        found = neighbours.nearest(vectors, 5, among=among, device=device)
    assert failing.call_count == 1
    assert np.array_equal(found.rows, neighbours.nearest(vectors, 5, among=among).rows)


@pytest.mark.parametrize("room", [4, 0])
def test_embedding_halves_its_batch_until_it_fits(tmp_path, monkeypatch, room):
    photos, forward = write_colours(tmp_path / "photos", each=5), Embedder.forward
    options = {"backbone": "test_vit", "weights": tiny_backbone(tmp_path)[-1], "image_size": 32}
    options |= {"runtime": "float32", "out": tmp_path / "f.npy"}
    expected = extract_features(photos, **options).vectors

    def cramped(self, pixels):
        return (
            forward(self, pixels) if len(pixels) <= room else torch.empty(2**60, dtype=torch.int8)
        )

    monkeypatch.setattr(Embedder, "forward", cramped)
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    with nullcontext() if room else pytest.raises(InputError, match="out of memory"):
        np.testing.assert_allclose(extract_features(photos, **options).vectors, expected, atol=5e-3)


def test_training_says_what_to_lower_when_an_apple_gpu_is_full(tmp_path):
    table, features = write_blobs(tmp_path, rows=60)
    with mock.patch("labelfix.training.loop.train", side_effect=SHORT["mps"]):
        result = labelfix("train-dulc", table, "--features", features, "--out", tmp_path / "run")
    assert result.code == 2
    assert "--batch-size" in result.err


@pytest.mark.parametrize(("has_nccl", "backend"), [(True, "nccl"), (False, "gloo")])
def test_gpus_are_joined_with_or_without_nccl(monkeypatch, has_nccl, backend):
    monkeypatch.setattr(torch.cuda, "set_device", mock.Mock())
    monkeypatch.setattr(ranks.dist, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(ranks.dist, "init_process_group", join := mock.Mock())
    with mock.patch.dict(os.environ, WORLD_SIZE="2", LOCAL_RANK="0"):
        with ranks.joined(torch.device("cuda")):
            join.assert_called_once_with(backend)
        with pytest.raises(InputError, match="torchrun"), ranks.joined(torch.device("mps")):
            pass


def test_streamed_pixels_are_never_copied_to_an_apple_gpu_without_waiting(tmp_path):
    files = list(map(str, write_colours(tmp_path, each=2).rglob("*.png")))
    pixels = Pixels(files, Views(32), torch.device("cpu"), resident=False)
    pixels.device = torch.device("mps")
    with mock.patch.object(torch.Tensor, "to", return_value=torch.zeros(3)) as to:
        assert sum(map(len, pixels._chunks(torch.arange(6), 4))) == 6
    assert [call.kwargs.get("non_blocking", False) for call in to.call_args_list] == [False] * 2


def test_training_decodes_in_processes_without_shared_memory_or_a_main_guard(tmp_path):
    write_colours(tmp_path / "photos", each=8)
    (tmp_path / "script.py").write_text("""
import glob, multiprocessing, torch
from labelfix.features import decoding
from labelfix.training.augmentation import Views
from labelfix.training.pixels import Pixels
print("started")
multiprocessing.set_start_method("spawn")
torch.UntypedStorage._new_shared = torch.UntypedStorage._share_fd_cpu_ = None
files, cpu = sorted(glob.glob("photos/*/*.png")), torch.device("cpu")
def plain(resident):
    return next(Pixels(files, Views(32), cpu, resident).batches(torch.arange(24), 24, ["plain"]))[0]
expected = plain(True)
decoding.FEWEST_CORES = decoding.FEWEST_IMAGES = 1
decoding.open_image = None  # in this process only
print(torch.equal(plain(False), expected))
""")
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, timeout=120)
    assert printed.split() == [b"started", b"True"]
