"""A vision transformer that skips work its class token hardly needs."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

KEPT = 5 / 8
"""Keeping half is a little faster, but leaves a tenth more wrong labels than float32."""
FEWEST_MERGED = 200
"""With fewer patches than this, each is worth keeping."""


class TokenMergingViT(nn.Module):
    """Halfway up, some patches merge into their likes. The last block serves one token.

    Merging any earlier moves the features several times as far for little more speed.
    """

    def __init__(self, vit: Any) -> None:
        super().__init__()
        self.vit, self.pretrained_cfg = vit, vit.pretrained_cfg

    def forward(self, images: Tensor) -> Tensor:
        vit: Any = self.vit
        tokens = vit.norm_pre(vit._pos_embed(vit.patch_embed(images)))
        log_sizes = None
        for number, block in enumerate(vit.blocks, start=1):
            attention = block.attn
            stacked = attention.qkv(block.norm1(tokens)).unflatten(2, (3, attention.num_heads, -1))
            queries, keys, values = stacked.permute(2, 0, 3, 1, 4).unbind(0)
            if number == len(vit.blocks):
                queries, tokens = queries[:, :, :1], tokens[:, :1]
            mixed = functional.scaled_dot_product_attention(queries, keys, values, log_sizes)
            tokens = tokens + block.ls1(attention.proj(mixed.transpose(1, 2).flatten(2)))
            if number == len(vit.blocks) // 2 and tokens.shape[1] > FEWEST_MERGED:
                interest = (queries[:, :, :1] @ keys.transpose(-1, -2) * attention.scale).softmax(
                    dim=-1
                )
                tokens, log_sizes = _merge(tokens, keys, interest.mean(dim=1)[:, 0, 1:])
            tokens = tokens + block.ls2(block.mlp(block.norm2(tokens)))
        return vit.norm(tokens)[:, 0]


def _merge(tokens: Tensor, keys: Tensor, interest: Tensor) -> tuple[Tensor, Tensor]:
    """Keep the patches that lead a crowd or interest the class token, and average in the rest.

    Returns the tokens, and the attention bias by which a merged one counts for all its patches.
    """
    looks = functional.normalize(keys.transpose(1, 2).flatten(2)[:, 1:], dim=-1)
    alike = looks @ looks.transpose(-1, -2)
    crowd = alike.clamp(min=0).pow(4).sum(dim=-1)
    lead = 1 - torch.where(crowd[:, None] > crowd[:, :, None], alike, -1.0).amax(dim=-1)
    kept = (lead * interest.sqrt()).topk(int(KEPT * alike.shape[1])).indices
    # One image at a time, and no argmax: OpenVINO is ten times slower at the general forms.
    to_kept = alike.index_select(1, kept[0])
    members = (to_kept == to_kept.amax(dim=1, keepdim=True)).float()
    members = members / members.sum(dim=1, keepdim=True)
    sizes = members.sum(dim=-1).clamp(min=1e-3)
    merged = torch.cat([tokens[:, :1], members / sizes[..., None] @ tokens[:, 1:]], dim=1)
    return merged, functional.pad(sizes.log(), (1, 0))[:, None, None]
