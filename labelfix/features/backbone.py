"""Loading a timm backbone, with errors that say what to do."""

import difflib
import logging
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from labelfix.errors import InputError
from labelfix.features import hub
from labelfix.features.image_text import PREFIX
from labelfix.features.image_text.files import locate
from labelfix.features.vectors import Extractor
from labelfix.shortages import is_disk_full, is_out_of_memory

UNFIT = (SafetensorError, RuntimeError, KeyError, AssertionError, ValueError)
"""What timm raises when a name, a size or a file does not suit the network."""


def create_network(extractor: Extractor) -> nn.Module:
    """Return the timm backbone or the image tower that `extractor` names."""
    if extractor.backbone.startswith(PREFIX):
        from labelfix.features.image_text.towers import image_tower

        return image_tower(locate(extractor.backbone.removeprefix(PREFIX)))
    return create_backbone(hub.pinned(extractor.backbone), extractor.weights, extractor.image_size)


def create_backbone(
    name: str, weights: str | Path | None, image_size: int, pretrained: bool = True
) -> nn.Module:
    """Return the timm model `name` without its classifier, for squares of `image_size`."""
    if ":" not in name and not timm.is_model(name):
        close = difflib.get_close_matches(name, timm.list_pretrained() + timm.list_models(), 1, 0.8)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        raise InputError(
            f'timm has no model "{name}".{hint} Give a name from '
            "timm.list_models(pretrained=True), or hf-hub:OWNER/NAME, or local-dir:FOLDER."
        )
    options: dict[str, Any] = {"num_classes": 0, "pretrained": pretrained}
    if weights and not (Path(weights).suffix == ".safetensors" and Path(weights).is_file()):
        raise InputError(
            f"--weights {weights} is not a .safetensors file. Other formats can run code when "
            "loaded, so convert them first with safetensors.torch.save_file."
        )
    if pretrained and (file := weights or _published(name)):
        # The source of an hf-hub: or local-dir: name would win over the file.
        options["pretrained_cfg_overlay"] = {"file": str(file), "source": "", "custom_load": False}
    hub.silence()
    logging.getLogger("timm").setLevel(logging.ERROR)
    try:
        try:
            model = timm.create_model(name, img_size=image_size, **options)
        except TypeError:  # convolutional networks take any size, and no such argument
            model = timm.create_model(name, **options)
        with torch.no_grad():  # many sizes that build do not run
            model.eval()(torch.zeros(1, 3, image_size, image_size))
    except Exception as error:  # timm and the hub's client raise many unrelated types
        if is_out_of_memory(error):
            raise
        unfit = isinstance(error, UNFIT) and not (isinstance(error, OSError) or is_disk_full(error))
        if not (unfit or name.startswith("local-dir:")):
            raise _no_weights(name, error) from error
        cause = (str(error).strip().splitlines() or [repr(error)])[0]
        source = f"{weights} into " if weights else ""
        raise InputError(f"Cannot load {source}{name} at {image_size} px: {cause}") from error
    if weights and pretrained:
        _require_complete(model, name, weights)
    return model


def _require_complete(model: nn.Module, name: str, weights: str | Path) -> None:
    """Without a classifier timm loads leniently, and leaves what the file lacks random."""
    with safe_open(weights, "pt") as file:
        stored = set(file.keys())
    if missing := [key for key, _ in model.named_parameters() if key not in stored]:
        raise InputError(
            f"Cannot load {weights} into {name}: it lacks {len(missing)} tensors, such as "
            f'"{missing[0]}". Check --backbone, and that the tensors have timm\'s names.'
        )


def _published(name: str) -> Path | None:
    """Find weights in the hub's cache, or fetch them. timm would ask the hub first, and wait."""
    try:
        config = timm.models.get_pretrained_cfg(name)
    except RuntimeError:  # not a registered name: loading will say so
        return None
    if not (config and config.hf_hub_id) or config.hf_hub_filename:
        return None
    try:
        return hub.fetch(config.hf_hub_id, "model.safetensors")
    except hub.NoSuchFile:  # timm knows the other names that weights go by
        return None
    except hub.Unavailable as error:
        raise _no_weights(name, error.__cause__ or error) from error


def _no_weights(name: str, cause: BaseException) -> InputError:
    otherwise = ", or fetch its model.safetensors from huggingface.co elsewhere and pass --weights"
    return hub.explain(cause, "weights", name, otherwise)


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
