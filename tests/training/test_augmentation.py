from unittest import mock

import pytest
import torch
from torchvision.transforms import v2

from labelfix.training import pixels as pixels_module
from labelfix.training.augmentation import GREY, BatchedAutoAugment, Views, crop
from labelfix.training.pixels import Pixels
from tests.making import write_colours


def images(rows, side=16):
    torch.manual_seed(0)
    return (torch.rand(rows, 3, side, side) * torch.rand(rows, 3, 1, 1) * 255).byte()


@pytest.mark.parametrize("policy", ["cifar10", "imagenet"])
def test_each_image_gets_what_torchvision_gives_for_the_same_draws(policy):
    batch, choice = images(200), torch.arange(200) % 25
    chance, sign = torch.rand(2, 2, 200)
    found = BatchedAutoAugment(policy).perform(batch.clone(), choice, chance, sign)
    theirs = v2.AutoAugment(v2.AutoAugmentPolicy(policy), fill=GREY)
    for row, image in enumerate(batch):
        draws = []
        for stage, (name, probability, _) in enumerate(theirs._policies[choice[row]]):
            draws.append(chance[stage, row])
            if chance[stage, row] <= probability and theirs._AUGMENTATION_SPACE[name][1]:
                draws.append(sign[stage, row])
        with (
            mock.patch("torch.randint", return_value=choice[row]),
            mock.patch("torch.rand", side_effect=draws),
        ):
            assert (found[row].int() - theirs(image).int()).abs().max() <= 1


def test_crops_match_torchvisions_pad_crop_and_flip():
    batch = images(30)
    (top, left), mirrored = torch.randint(-4, 5, (2, 30)), torch.rand(30) < 0.5
    for row, found in enumerate(crop(batch, 16, top, left, mirrored)):
        padded = v2.functional.pad(batch[row], [4], padding_mode="reflect")
        expected = v2.functional.crop(padded, int(top[row]) + 4, int(left[row]) + 4, 16, 16)
        assert torch.equal(found, expected.flip(2) if mirrored[row] else expected)


@pytest.mark.parametrize("size", [32, 70])
@pytest.mark.parametrize("view", ["weak", "strong"])
def test_copies_of_one_image_get_draws_of_their_own(size, view):
    views = Views(size)
    batch = images(1, views.stored).repeat(20, 1, 1, 1)
    found = views(batch, view)
    assert found.shape == (20, 3, size, size)
    assert len(found.unique(dim=0)) > 15
    assert len(batch.unique(dim=0)) == 1


def test_streamed_batches_equal_resident_ones(tmp_path, monkeypatch):
    files = sorted(map(str, write_colours(tmp_path, each=8).rglob("*.png")))
    (tmp_path / "broken.png").write_text("no image")
    monkeypatch.setattr(pixels_module, "CPU_CHUNK_BYTES", 10 * 3 * 32 * 32)
    monkeypatch.setattr(pixels_module, "FILES_PER_JOB", 4)
    found = []
    for resident in (True, False):
        pixels = Pixels(
            [*files, str(tmp_path / "broken.png")], Views(32), torch.device("cpu"), resident
        )
        assert list(pixels.unreadable) == [24]
        torch.manual_seed(0)
        batches = list(pixels.batches(torch.randperm(23), 5, ["plain", "strong"]))
        assert [len(plain) for plain, _ in batches] == [5, 5, 5, 5, 3]
        found.append(torch.cat([view for batch in batches for view in batch]))
    assert torch.equal(*found)
