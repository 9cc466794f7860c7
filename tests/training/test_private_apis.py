"""The private parts of torch and torchvision that training leans on. An upgrade may move them."""

import torch
from torch._dynamo import config
from torchvision.transforms import v2


def test_torch_foreach_lerp_moves_every_tensor_in_place():
    average = [torch.zeros(2), torch.ones(())]
    torch._foreach_lerp_(average, [torch.ones(2), torch.tensor(5.0)], 0.25)
    assert [tensor.tolist() for tensor in average] == [[0.25, 0.25], 2]


def test_torch_cpu_is_avx512_bf16_supported_answers():
    assert isinstance(torch.cpu._is_avx512_bf16_supported(), bool)


def test_torch_dynamo_config_patch_sets_suppress_errors():
    with config.patch(suppress_errors=True):
        assert config.suppress_errors


def test_autoaugment_has_policies_augmentation_space_fill_and_apply_transform():
    augment = v2.AutoAugment(v2.AutoAugmentPolicy.CIFAR10, fill=128)
    assert {len(policy) for policy in augment._policies} == {2}
    magnitudes, signed = augment._AUGMENTATION_SPACE["Rotate"]
    assert (len(magnitudes(10, 8, 8)), signed) == (10, True)
    black = torch.zeros(2, 3, 8, 8, dtype=torch.uint8)
    moved = augment._apply_image_or_video_transform(
        black, "TranslateX", 4.0, augment.interpolation, augment._fill
    )
    assert moved.unique().tolist() == [0, 128]
