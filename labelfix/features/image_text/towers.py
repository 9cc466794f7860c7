"""Loading an open_clip model's two towers."""

import json
import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import open_clip
import torch
from safetensors import SafetensorError
from torch import nn

from labelfix.errors import InputError
from labelfix.features.image_text.files import CONFIG, WEIGHTS, ModelFiles
from labelfix.progress import progress
from labelfix.shortages import is_out_of_memory

TEXTS_PER_BATCH = 16


def image_tower(files: ModelFiles) -> nn.Module:
    """Return the tower, which carries its mean and deviation as a timm backbone does."""
    tower = _load(files).visual
    tower.pretrained_cfg = {name: tower.preprocess_cfg[name] for name in ("mean", "std")}
    return tower


def embed_texts(files: ModelFiles, texts: Sequence[str], device: str) -> np.ndarray:
    """Return (texts, dimensions) vectors, whose length is the model's inverse temperature."""
    tokenize, model, parts = _tokenizer(files), _load(files).to(device), []
    with progress("Reading the class names", len(texts), "phrases") as advance, torch.no_grad():
        for start in range(0, len(texts), TEXTS_PER_BATCH):
            tokens = tokenize(list(texts[start : start + TEXTS_PER_BATCH])).to(device)
            parts.append(model.encode_text(tokens, normalize=True).cpu().numpy())
            advance(len(tokens))
    return np.concatenate(parts) * model.logit_scale.exp().item()


def _load(files: ModelFiles) -> Any:
    logging.getLogger("open_clip").setLevel(logging.ERROR)
    weights = files.file(WEIGHTS)
    try:
        model = _build(f"local-dir:{files.file(CONFIG).parent}")
        open_clip.load_checkpoint(model, str(weights))
    except (SafetensorError, RuntimeError, ImportError, KeyError, TypeError, ValueError) as error:
        if is_out_of_memory(error):
            raise
        cause = (str(error).strip().splitlines() or [repr(error)])[0]
        raise InputError(f"Cannot load {files.name} from {weights}: {cause}") from error
    return model.eval()


def _build(name: str) -> Any:
    """Spare the seconds that random weights take, where the file will replace every tensor."""
    with torch.device("meta"):
        model = open_clip.create_model(name, load_weights=False, device="meta")
    if set(dict(model.named_buffers())) <= set(model.state_dict()):
        return model.to_empty(device="cpu")
    return open_clip.create_model(name, load_weights=False)


def _tokenizer(files: ModelFiles) -> Callable[[list[str]], torch.Tensor]:
    """open_clip would load all of transformers to read a tokenizer.json."""
    text = files.config["model_cfg"]["text_cfg"]
    if "hf_tokenizer_name" not in text:
        return open_clip.get_tokenizer(f"local-dir:{files.file(CONFIG).parent}")
    from tokenizers import Tokenizer

    length = text.get("context_length", open_clip.tokenizer.DEFAULT_CONTEXT_LENGTH)
    # tokenizers 1.0 changed its methods, and transformers needs an earlier one. Both read this.
    cut = {"max_length": length, "direction": "Right", "strategy": "LongestFirst", "stride": 0}
    described = json.loads(files.file("tokenizer.json").read_bytes())
    tokenizer: Any = Tokenizer.from_str(
        json.dumps(described | {"truncation": cut, "padding": None})
    )
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    pad = json.loads(files.file("tokenizer_config.json").read_bytes())["pad_token"]
    padding = [tokenizer.token_to_id(pad if isinstance(pad, str) else pad["content"])] * length
    cleaning = text.get("tokenizer_kwargs", {}).get("clean", "whitespace")
    clean = open_clip.tokenizer.get_clean_fn(cleaning)
    return lambda texts: torch.tensor(
        [[*tokenizer.encode(clean(one)).ids, *padding][:length] for one in texts]
    )
