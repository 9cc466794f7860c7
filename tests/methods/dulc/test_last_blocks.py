import pytest
import torch
from safetensors.torch import load_file

from labelfix.errors import InputError
from labelfix.methods.dulc import defaults
from labelfix.methods.dulc.last_blocks import LastBlocks, Tokens
from labelfix.methods.dulc.networks import Architecture, build
from labelfix.methods.dulc.sources import outputs
from labelfix.settings.fields import resolve
from labelfix.settings.train_dulc import DulcSettings
from labelfix.training.augmentation import Views
from labelfix.training.pixels import Pixels
from tests.making import labelfix, tiny_backbone, write_colours

CPU = torch.device("cpu")


def encoder_and_pixels(folder):
    files = sorted(map(str, write_colours(folder, each=3).glob("*/*.png")))
    shape = Architecture("pixels", 8, backbone="test_vit", image_size=32)
    return build(shape, 3, False, None).body.eval(), Pixels(files, Views(32), CPU)


@pytest.mark.parametrize("count", [1, 2, 6])
def test_stored_tokens_give_the_features_of_the_whole_network(tmp_path, count):
    encoder, pixels = encoder_and_pixels(tmp_path)
    blocks = LastBlocks(encoder, count)
    found = outputs(blocks, Tokens(pixels, blocks))
    torch.testing.assert_close(found, outputs(encoder, pixels), atol=0.03, rtol=0)


def test_a_strong_view_keeps_the_class_token_and_half_the_patches(tmp_path):
    encoder, pixels = encoder_and_pixels(tmp_path)
    tokens = Tokens(pixels, LastBlocks(encoder, 1))
    ((weak, strong),) = tokens.batches(torch.arange(9), 9, ["weak", "strong"])
    matches = (strong[:, :, None] == weak[:, None]).all(3)
    assert matches.shape == (9, 3, 5)
    assert matches[:, 0, 0].all()
    assert (matches.any(1).sum(1) == 3).all()


def test_only_the_last_blocks_of_the_stored_model_have_learnt(tmp_path):
    options = [*tiny_backbone(tmp_path), "--last-blocks", 2, "--epochs", 2, "--folds", 1]
    options += ["--warmup-epochs", 1, "--out", tmp_path / "run"]
    result = labelfix("train-dulc", write_colours(tmp_path / "data"), *options)
    assert result.code == 0, result.err
    before = load_file(tmp_path / "tiny.safetensors")
    after = load_file(tmp_path / "run" / "model.safetensors")
    changed = []
    for block in range(6):
        name = f"blocks.{block}.mlp.fc1.weight"
        (stored,) = (weight for key, weight in after.items() if key.endswith(name))
        changed.append(not torch.equal(stored, before[name]))
    assert changed == [False] * 4 + [True] * 2


def chosen(device="cpu", backbone="test_vit", rows=10**8, **given):
    shape = Architecture("pixels", 8, backbone=backbone, image_size=32)
    settings = resolve(DulcSettings, {"data": ".", **given})
    return defaults.last_blocks(settings, shape, rows, torch.device(device))


@pytest.mark.parametrize(
    "given",
    [
        {"device": "cuda"},
        {"backbone": "test_resnet"},
        {"from_scratch": True},
        {"last_blocks": 0},
        {"flip": True},
        {"policy": "imagenet"},
        {"contrastive_weight": 0.1},
    ],
)
def test_the_whole_network_learns_where_stored_tokens_would_not_serve(given):
    assert (chosen(), chosen(**given)) == (2, 0)


def test_a_cpu_trains_more_blocks_of_a_smaller_dataset():
    counts = [chosen(rows=rows) for rows in (10**8, 2 * 10**6, 100)]
    assert counts == [2, 3, 0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"backbone": "test_resnet"}, "needs a pretrained vision transformer"),
        ({"last_blocks": 7}, "has 6 blocks"),
        ({"flip": True}, "leave out --flip"),
    ],
)
def test_last_blocks_that_cannot_be_had_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        chosen(**{"last_blocks": 1} | given)
