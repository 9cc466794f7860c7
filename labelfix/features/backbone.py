"""Loading a timm backbone, with errors that say what to do."""

import logging
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from torch import nn

from labelfix.errors import InputError


def create_backbone(
    name: str, weights: str | Path | None, image_size: int, pretrained: bool = True
) -> nn.Module:
    """Return the timm model `name` without its classifier, for squares of `image_size`."""
    if ":" not in name and not timm.is_model(name):
        raise InputError(f'timm has no model "{name}". See timm.list_models(pretrained=True).')
    options: dict[str, Any] = {"num_classes": 0, "pretrained": pretrained}
    if weights and pretrained:
        if Path(weights).suffix != ".safetensors" or not Path(weights).is_file():
            raise InputError(
                f"--weights {weights} is not a .safetensors file. Other formats can run code when "
                "loaded, so convert them first with safetensors.torch.save_file."
            )
        options["pretrained_cfg_overlay"] = {"file": str(weights), "custom_load": False}
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        try:
            model = timm.create_model(name, img_size=image_size, **options)
        except TypeError:  # convolutional networks take any size, and no such argument
            model = timm.create_model(name, **options)
    except (SafetensorError, RuntimeError, KeyError, AssertionError, ValueError) as error:
        cause = (str(error).strip().splitlines() or [repr(error)])[0]
        source = f"{weights} into " if weights else ""
        raise InputError(f"Cannot load {source}{name} at {image_size} px: {cause}") from error
    except Exception as error:  # the hub's client raises many unrelated types
        raise InputError(
            f"Cannot download the weights of {name} ({type(error).__name__}). Check the network, "
            "or fetch its model.safetensors from huggingface.co elsewhere and pass --weights FILE."
        ) from error
    return model


class Embedder(nn.Module):
    """(batch, side, side, 3) bytes in, (batch, dimensions) features out."""

    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        config = backbone.pretrained_cfg
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(1, 3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(config["std"]).view(1, 3, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        images = pixels.permute(0, 3, 1, 2).to(self.mean.dtype)
        return self.backbone((images - self.mean) / self.deviation).float()
