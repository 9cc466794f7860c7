"""--effort and the second model, with a tiny open_clip model on a mock hub."""

import json
import shutil
from types import SimpleNamespace
from unittest import mock

import numpy as np
import open_clip
import pytest
import torch
import yaml
from huggingface_hub.errors import RemoteEntryNotFoundError
from PIL import Image
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from labelfix.features.image_text.model import ImageTextModel
from labelfix.settings.common import DEFAULT_SECOND_MODEL, BackboneSettings
from labelfix.settings.looks import LookSettings
from tests.making import labelfix, read_rows, tiny_backbone, write_colours, write_rows

FIRST = ["probe", "vote"]
BOTH = [*FIRST, "second probe", "second vote", "class names"]
WORDS = ["</s>", "?", "a", "photo", "of", "red", "green", "blue"]


def write_model(folder, **text):
    config = {
        "embed_dim": 16,
        "vision_cfg": {
            "image_size": 32,
            "layers": 1,
            "width": 32,
            "head_width": 8,
            "patch_size": 8,
        },
        "text_cfg": {"context_length": 12, "width": 8, "heads": 1, "layers": 1, **text},
    }
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.manual_seed(0)
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves one model with a tokenizer.json, as SigLIP has, under the name us/tiny."""
    served = write_model(tmp_path / "served", hf_tokenizer_name="us/tiny", pool_type="last")
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(served / "tokenizer.json"))
    (served / "tokenizer_config.json").write_text('{"pad_token": "</s>"}')
    state, kept = SimpleNamespace(breaks=None), tmp_path / "revision"
    kept.mkdir()

    def cached(repository, name):
        return str(kept / name) if repository == "us/tiny" and (kept / name).exists() else None

    def download(repository, name, dry_run=False):
        if repository != "us/tiny":
            raise RemoteEntryNotFoundError("404", response=mock.MagicMock(status_code=404))
        if dry_run:
            return SimpleNamespace(file_size=812e6 if name.endswith("safetensors") else 100)
        if state.breaks and name.endswith(state.breaks):
            raise ConnectionResetError
        return shutil.copy(served / name, kept)

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", cached)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("labelfix.settings.looks.DEFAULT_SECOND_MODEL", "hf-hub:us/tiny")
    return state


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return [write_colours(tmp_path / "photos"), *tiny_backbone(tmp_path)]


def sources(result):
    return [entry["source"] for entry in result.json["judged_by"]]


@pytest.mark.parametrize(
    ("options", "own_evidence", "looks"),
    [
        ({}, False, True),
        ({}, True, False),
        ({"effort": "fast"}, False, False),
        ({"backbone": "vit_small_patch14_dinov2.lvd142m"}, False, False),
        ({"weights": "w.safetensors"}, False, False),
        ({"effort": "thorough", "backbone": "resnet18"}, True, True),
        ({"second_model": "hf-hub:us/tiny", "backbone": "resnet18"}, False, True),
    ],
)
def test_auto_takes_no_second_look_where_the_user_chose_the_first(options, own_evidence, looks):
    assert bool(LookSettings(**options).second(own_evidence)) == looks


def test_a_second_look_is_announced_recorded_cached_and_replayed(data, hub):
    result = labelfix("clean", *data, "--effort", "thorough", "--out", "run", "--json")
    assert "Downloading us/tiny (812 MB)" in result.err
    assert sources(result) == BOTH
    assert sum(entry["weight"] for entry in result.json["judged_by"]) == pytest.approx(1, abs=1e-3)
    rows = read_rows("run/labels.csv")
    assert all(row["path"].split("/")[1].startswith(row["suggested_label"]) for row in rows)

    loading = mock.Mock(side_effect=AssertionError)
    with mock.patch("timm.create_model", loading), mock.patch("open_clip.create_model", loading):
        again = labelfix("clean", "--config", "run/settings.yaml", "--out", "again")
        assert labelfix("predict", "run", "photos", "--out", "p.csv").code == 0
    assert "tiny on 60 images" in again.out
    assert read_rows("again/labels.csv") == rows
    assert sources(labelfix("clean", *data, "--out", "run", "--json")) == FIRST


@pytest.mark.parametrize("breaks", ["config.json", "safetensors", "tokenizer.json"])
def test_clean_goes_on_without_a_model_that_cannot_be_had_and_check_does_not(data, hub, breaks):
    hub.breaks = breaks
    result = labelfix("clean", *data, "--effort", "thorough", "--out", "run", "--json")
    assert result.code == 0
    assert result.err.count("Going on without a second look") == 1
    assert sources(result) == [*FIRST, "second look"]
    assert "ConnectionResetError" in result.json["judged_by"][-1]["unavailable"]
    gate = labelfix("check", *data, "--effort", "thorough", "--max-error-rate", 1)
    assert gate.code == 2
    assert "--effort fast" in gate.err

    hub.breaks = None
    assert sources(labelfix("clean", "--config", "run/settings.yaml", "--json")) == FIRST
    assert labelfix("check", *data, "--effort", "thorough", "--max-error-rate", 1).code == 0


def test_a_local_model_reads_the_stated_names_and_reports_show_them(tmp_path, data):
    names = [("label", "name"), ("red", "<b>tomato"), ("green", "[lime]"), ("blue", "sky")]
    write_model(tmp_path / "mine")
    options = ["--second-model", "local-dir:mine", "--class-names", write_rows("n.csv", names)]
    with mock.patch.object(
        ImageTextModel, "embed_names", autospec=True, side_effect=ImageTextModel.embed_names
    ) as read:
        result = labelfix("clean", *data, *options, "--out", "run")
    assert read.call_args.args[1] == ["sky", "[lime]", "<b>tomato"]
    assert "green ([lime])" in result.out
    assert "red (&lt;b&gt;tomato)" in (tmp_path / "run/report.html").read_text(encoding="utf-8")
    saved = yaml.safe_load((tmp_path / "run/settings.yaml").read_text())
    assert saved["second_model"] == f"local-dir:{tmp_path / 'mine'}"


def test_the_second_model_sees_the_ends_of_a_wide_image(tmp_path, data):
    name = f"local-dir:{write_model(tmp_path / 'mine')}"
    files = {}
    for key, colour in (("a", "grey"), ("b", "red")):
        image = Image.new("RGB", (160, 32), "grey")
        image.paste(colour, (0, 0, 32, 32))
        image.save(files.setdefault(key, f"{key}.png"))
    vectors = ImageTextModel(name, BackboneSettings(runtime="float32")).embed_images(files)
    assert np.abs(vectors["a"] - vectors["b"]).max() > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            ["--second-model", "hf-hub:timm/resnet18.a1_in1k"],
            "not an open_clip model with a text tower",
        ),
        (["--second-model", "resnet18.a1_in1k"], "no model with a text tower"),
        (["--second-model", "local-dir:photos"], "not an open_clip model with a text tower"),
        (["--second-model", "hf-hub:us/tiny", "--effort", "fast"], "Leave out --second-model"),
        (["--class-names", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_bad_choices_are_refused_before_any_image_is_embedded(data, hub, options, message):
    with mock.patch("timm.create_model", side_effect=AssertionError):
        result = labelfix("clean", *data, *options)
    assert result.code == 2
    assert message in " ".join(result.err.split())


def test_damaged_weights_are_named(tmp_path, data):
    weights = write_model(tmp_path / "mine") / "open_clip_model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    result = labelfix("clean", *data, "--second-model", "local-dir:mine")
    assert result.code == 2
    assert "Cannot load" in result.err


def test_a_mirror_that_lacks_the_default_model_does_not_stop_clean(data, hub, monkeypatch):
    monkeypatch.setattr("labelfix.settings.looks.DEFAULT_SECOND_MODEL", DEFAULT_SECOND_MODEL)
    result = labelfix("clean", *data, "--effort", "thorough", "--out", "run", "--json")
    assert sources(result) == [*FIRST, "second look"]
