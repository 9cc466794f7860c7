import os
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from sklearn.datasets import load_sample_image

import labelfix
from labelfix.features.int8.token_merging import TokenMergingViT, _merge

building = pytest.importorskip("labelfix.features.int8.building")

WATCHED = """
import sys, labelfix
calls = []
sys.addaudithook(lambda name, _: calls.append(name) if name.startswith(NETWORK) else None)
NETWORK = ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib", "os.fork")
options = {"weights": "w.safetensors", "image_size": 56, "device": "cpu"}
labelfix.extract_features("photos", out="int8.npy", **options)
assert not calls, calls
assert sys.modules["openvino_telemetry"] is None
print("torch" in sys.modules)
"""


def write_crop(folder, name):
    (folder / "photos").mkdir(exist_ok=True)
    Image.fromarray(load_sample_image(name)[50:350, 200:500]).save(folder / "photos" / name)


def test_token_merging_is_exact_where_nothing_is_merged():
    torch.manual_seed(0)
    vit = timm.create_model("test_vit", num_classes=0, img_size=64).eval()
    images = torch.randn(2, 3, 64, 64)
    torch.testing.assert_close(TokenMergingViT(vit)(images), vit(images))


def test_merging_leaves_fewer_patches_with_the_same_sum():
    torch.manual_seed(0)
    tokens = torch.randn(1, 17, 6)
    merged, log_sizes = _merge(tokens, torch.randn(1, 2, 17, 3), torch.rand(1, 16))
    assert merged.shape == (1, 11, 6)
    torch.testing.assert_close(merged[:, 0], tokens[:, 0])
    torch.testing.assert_close(log_sizes.exp()[0, 0] @ merged[0], tokens.sum(dim=1))


def test_weights_that_lose_too_much_in_eight_bits_get_another_runtime(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(building, "build", lambda extractor: {"xml": b"", "bin": b""})
    vit = timm.create_model("vit_small_patch14_dinov2", num_classes=0, img_size=28)
    save_file(vit.state_dict(), "w.safetensors")
    write_crop(tmp_path, "china.jpg")
    options = {"weights": "w.safetensors", "image_size": 28, "device": "cpu"}
    found = labelfix.extract_features("photos", out="f.npy", **options)
    assert found.summary["extractor"]["runtime"] in ("half", "float32")


def test_eight_bits_match_float32_even_without_vnni_and_send_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    vit = timm.create_model("vit_small_patch14_dinov2", num_classes=0, img_size=56, init_values=0.2)
    save_file(
        {k: v + 0.01 * torch.randn_like(v) for k, v in vit.state_dict().items()}, "w.safetensors"
    )
    write_crop(tmp_path, "china.jpg")
    variables = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "HOME": str(tmp_path)}
    variables.pop("CI", None)  # OpenVINO's telemetry is silent under CI whatever we do

    def imports_torch():
        command = [sys.executable, "-c", WATCHED]
        return subprocess.run(command, env=variables, stdout=subprocess.PIPE, check=True).stdout

    assert imports_torch().strip() == b"True"
    write_crop(tmp_path, "flower.jpg")
    assert imports_torch().strip() == b"False"
    options = {"weights": "w.safetensors", "image_size": 56, "runtime": "float32"}
    exact = labelfix.extract_features("photos", out="exact.npy", **options).vectors
    pair = (torch.tensor(x).float() for x in (exact, np.load("int8.npy")))
    assert torch.cosine_similarity(*pair).min() > 0.99
