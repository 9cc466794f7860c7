import os
import shutil
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import timm
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import load_file, save_file
from threadpoolctl import threadpool_info, threadpool_limits

from labelfix.features.prefetch import in_threads
from labelfix.features.torch_runtime import TorchRuntime
from labelfix.settings.common import BackboneSettings
from labelfix.settings.looks import LookSettings
from tests.making import labelfix, tiny_backbone, write_colours


@pytest.fixture
def extract(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    write_colours(tmp_path / "photos", each=5)
    backbone = tiny_backbone(tmp_path)

    def run(*options):
        result = labelfix("extract-features", "photos", "--out", "f.npy", *backbone, *options)
        assert result.code == 0, result.err
        return np.load("f.npy")

    run.backbone = backbone
    return run


def test_moved_and_relabelled_images_are_not_embedded_again(tmp_path, extract):
    before = extract()
    (tmp_path / "photos/blue").rename(tmp_path / "photos/violet")
    with mock.patch.object(TorchRuntime, "embed", side_effect=AssertionError):
        assert np.array_equal(extract(), np.roll(before, -5, axis=0))


def test_an_interrupted_run_keeps_what_it_embedded(extract):
    embed, counts = TorchRuntime.embed, []

    def one_by_one(self, batches):
        self.batch = 1
        for vectors in embed(self, batches):
            counts.append(len(vectors))
            yield vectors
            if len(counts) == 6:
                raise KeyboardInterrupt

    with mock.patch.object(TorchRuntime, "embed", one_by_one):
        arguments = ["extract-features", "photos", "--out", "f.npy", *extract.backbone]
        assert labelfix(*arguments).code == 130
        assert len(extract()) == sum(counts) == 15


def test_other_weights_or_views_give_other_vectors(tmp_path, extract):
    plain, strong = extract(), extract("--view", "strong")
    assert (plain != strong).any(axis=1).all()
    shutil.rmtree(tmp_path / "cache")
    assert np.array_equal(extract("--view", "strong"), strong)
    extract()
    save_file({k: 1.5 * v for k, v in load_file("tiny.safetensors").items()}, "tiny.safetensors")
    assert not np.allclose(extract(), plain)


def test_a_damaged_or_unusable_cache_changes_nothing(tmp_path, extract, monkeypatch):
    expected = extract()
    (file,) = (tmp_path / "cache").glob("features-*")
    vector = expected[0].tobytes()
    file.write_bytes(file.read_bytes().replace(vector[:8], bytes(8)))
    assert np.array_equal(extract(), expected)
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(b"not a database" * 500)
    assert np.array_equal(extract(), expected)
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "tiny.safetensors" / "cache"))
    assert np.array_equal(extract(), expected)


def test_features_of_other_images_are_refused(tmp_path, extract):
    extract()
    assert labelfix("clean", "photos", "--features", "f.npy", "--out", "run").code == 0
    (tmp_path / "photos/blue").rename(tmp_path / "photos/violet")
    result = labelfix("clean", "photos", "--features", "f.npy", "--out", "run")
    assert result.code == 2
    assert "different image" in result.err


def test_a_file_of_the_users_own_is_not_overwritten(tmp_path, extract):
    np.save("mine.npy", np.ones(3))
    assert labelfix("extract-features", "photos", "--out", "mine.npy", *extract.backbone).code == 2
    assert np.load("mine.npy").tolist() == [1, 1, 1]


def test_weights_that_cannot_be_had_get_one_message(tmp_path, extract):
    arguments = ["extract-features", "photos", "--out", "f.npy", "--backbone"]
    with mock.patch.object(timm, "create_model", side_effect=LocalEntryNotFoundError("offline")):
        offline = labelfix(*arguments, "test_vit")
    (tmp_path / "w.pth").write_bytes(b"a pickle")
    for result, advice in [
        (offline, "--weights"),
        (labelfix(*arguments, "no_such_model"), "list_models"),
        (labelfix(*arguments, "test_vit", "--weights", "w.pth"), "convert"),
        (labelfix(*arguments, "resnet10t", "--weights", "tiny.safetensors"), "Cannot load"),
    ]:
        assert result.code == 2
        assert advice in result.err


TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="torchrun's rendezvous varies")
LEAVING = """
import pathlib, torch
from labelfix.training import ranks
with ranks.joined(torch.device("cpu")):
    import torch.distributed.nn
    ranks.from_all("share")
names = [file.read_text() for file in pathlib.Path("/proc/self/task").glob("*/comm")]
assert not any("pt_gloo" in name for name in names), names
"""


@on_linux
def test_no_thread_of_the_ranks_is_left_to_abort_the_exit(tmp_path):
    (tmp_path / "leave.py").write_text(LEAVING)
    done = subprocess.run([*TORCHRUN, tmp_path / "leave.py"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@on_linux
def test_two_ranks_give_the_features_of_one(tmp_path, extract):
    expected = extract()
    torchrun = [*TORCHRUN, "-m", "labelfix"]
    done = subprocess.run(
        [*torchrun, "extract-features", "photos", "--out", "two.npy", "--json", *extract.backbone],
        env=os.environ | {"LABELFIX_CACHE_DIR": str(tmp_path / "shared")},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    assert np.array_equal(np.load("two.npy"), expected)
    assert len(done.stdout.splitlines()) == 1


def test_worker_processes_give_the_features_of_threads(tmp_path, extract, monkeypatch):
    (tmp_path / "photos/blue/broken.png").write_text("not an image")
    threaded = extract("--view", "strong")
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "another cache"))
    with mock.patch.multiple("labelfix.features.decoding", FEWEST_CORES=1, FEWEST_IMAGES=1):
        monkeypatch.setattr("labelfix.features.decoding.open_image", None)  # in this process only
        assert np.array_equal(extract("--view", "strong"), threaded)


def test_joblib_still_carries_lokys_executor():
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(1) as pool:
        assert pool.submit(abs, -2).result() == 2


@pytest.mark.parametrize(
    "chosen", [{"backbone": "resnet18"}, {"effort": "thorough"}, {"weights": "w"}]
)
def test_the_first_look_is_small_only_where_a_second_or_haste_makes_up_for_it(chosen):
    fast, auto, full = (LookSettings(**s).first() for s in ({"effort": "fast"}, {}, chosen))
    assert (fast.image_size, auto.image_size, full.image_size) == (112, 140, 224)
    assert LookSettings(effort="fast", backbone="resnet18").first().image_size == full.image_size
    assert LookSettings(effort="fast", image_size=224).first() == BackboneSettings()


def test_maps_that_are_read_side_by_side_give_blas_its_threads_back():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = threads()
        during = list(zip(*(in_threads(threads, range(3)) for _ in range(2)), strict=True))
        assert (during, threads()) == ([({1}, {1})] * 3, before)
