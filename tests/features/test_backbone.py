import json
from unittest import mock

import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from labelfix.errors import InputError
from labelfix.features.backbone import create_backbone
from labelfix.features.runtimes import recipe
from labelfix.features.vectors import Extractor


@pytest.fixture
def folder(tmp_path):
    """A timm model's folder, with other weights beside its own."""
    for seed, name in enumerate(["model", "other"]):
        torch.manual_seed(seed)
        weights = timm.create_model("test_vit", num_classes=0).state_dict()
        save_file(weights, tmp_path / f"{name}.safetensors")
    config = {"architecture": "test_vit", "pretrained_cfg": {"input_size": [3, 160, 160]}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    return tmp_path


@pytest.mark.parametrize("source", ["local-dir:{}", "hf-hub:someone/model"])
def test_given_weights_win_over_those_of_the_name(folder, source):
    def download(repo_id, filename, **_):
        return str(folder / filename)

    with mock.patch("timm.models._hub.hf_hub_download", download):
        model = create_backbone(source.format(folder), folder / "other.safetensors", 160)
    name = "patch_embed.proj.weight"
    assert torch.equal(model.state_dict()[name], load_file(folder / "other.safetensors")[name])


def test_a_size_that_the_network_cannot_take_is_refused():
    with pytest.raises(InputError, match="densenet121 at 8 px"):
        create_backbone("densenet121", None, 8, pretrained=False)


def test_a_missing_model_folder_is_not_blamed_on_the_network(tmp_path):
    with pytest.raises(InputError, match="Cannot load local-dir:"):
        create_backbone(f"local-dir:{tmp_path}/nowhere", None, 32)


def test_a_model_folder_may_hold_folders_of_its_own(folder):
    extractor = Extractor(f"local-dir:{folder}", None, 160, "float32")
    before = recipe(extractor, "cpu")
    (folder / ".cache").mkdir()
    assert recipe(extractor, "cpu") == before
