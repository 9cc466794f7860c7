"""Fine-tuning a transformer's last blocks alone, on tokens that the others make only once."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from labelfix.progress import progress
from labelfix.shortages import writing_to
from labelfix.training.augmentation import View
from labelfix.training.pixels import Pixels

STRONG_SHARE = 0.5
"""Of the patches, in a strong view."""


def block_work(backbone: str, size: int) -> list[int]:
    """Return each block's multiplications for one image, roughly.

    There are none unless the timm model is a plain transformer with a class token.
    """
    from timm.models.vision_transformer import Block, VisionTransformer

    from labelfix.features.backbone import create_backbone

    vit: Any = create_backbone(backbone, None, size, pretrained=False)
    is_plain = type(vit) is VisionTransformer and type(vit.blocks[-1]) is Block
    if not (is_plain and vit.global_pool == "token"):
        return []
    tokens = vit.num_prefix_tokens + vit.patch_embed.num_patches
    return [tokens * sum(map(Tensor.numel, block.parameters())) for block in vit.blocks]


class LastBlocks(nn.Module):
    """Tokens in, and the features of the `whole` encoder out."""

    def __init__(self, whole: Any, count: int) -> None:
        super().__init__()
        self.whole, self.count = whole.requires_grad_(False), count
        for part in (self.vit.blocks[-count:], self.vit.norm, self.vit.fc_norm):
            part.requires_grad_()

    @property
    def vit(self) -> Any:
        return self.whole[-1]

    def tokens(self, images: Tensor) -> Tensor:
        """Return the (rows, tokens, width) output of the frozen blocks."""
        vit = self.vit
        patches = vit.patch_embed(self.whole[0](images))
        return vit.blocks[: -self.count](vit.norm_pre(vit._pos_embed(patches)))

    def forward(self, tokens: Tensor) -> Tensor:
        vit, last = self.vit, self.vit.blocks[-1]
        tokens = vit.blocks[-self.count : -1](tokens.float())
        # Only the class token is read after the last attention, which spares most of that block.
        token = tokens[:, :1] + last.ls1(last.attn(last.norm1(tokens))[:, :1])
        token = token + last.ls2(last.mlp(last.norm2(token)))
        return vit.forward_head(vit.norm(token))


class Tokens:
    """Each image's tokens, dealt out as Pixels deals images. The strong view drops patches.

    They wait in a temporary file, which the system keeps in memory as far as there is room.
    """

    @torch.no_grad()
    def __init__(self, pixels: Pixels, blocks: LastBlocks) -> None:
        self.device, self.prefix = pixels.device, blocks.vit.num_prefix_tokens
        self.rows_per_pass = pixels.rows_per_pass
        blocks.to(self.device).eval()
        batches = pixels.batches(torch.arange(len(pixels)), self.rows_per_pass, ["plain"])
        with (
            writing_to(tempfile.gettempdir()),
            tempfile.TemporaryFile() as file,
            progress("Running the frozen blocks", len(pixels), "images") as advance,
        ):
            for (images,) in batches:
                tokens = blocks.tokens(images).bfloat16().cpu()
                file.write(tokens.view(torch.int16).numpy().tobytes())
                advance(len(tokens))
            file.flush()
            self.values = np.memmap(file, np.int16, "r", shape=(len(pixels), *tokens.shape[1:]))

    def __len__(self) -> int:
        return len(self.values)

    def batches(self, rows: Tensor, size: int, views: Sequence[View]) -> Iterator[Sequence[Tensor]]:
        for some in rows.split(size):
            plain = torch.from_numpy(self.values[some.numpy()]).view(torch.bfloat16).to(self.device)
            yield [self._thinned(plain) if view == "strong" else plain for view in views]

    def _thinned(self, tokens: Tensor) -> Tensor:
        draws = torch.rand(tokens.shape[:2])
        draws[:, : self.prefix] = torch.arange(-self.prefix, 0)
        count = self.prefix + max(1, round(STRONG_SHARE * (tokens.shape[1] - self.prefix)))
        kept = draws.argsort(1)[:, :count, None].to(self.device)
        return tokens.take_along_dim(kept, 1)
