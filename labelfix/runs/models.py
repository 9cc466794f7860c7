"""A run's model: one safetensors file that carries its classes and preprocessing."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from labelfix.errors import InputError
from labelfix.features.vectors import Extractor
from labelfix.methods.model import Model
from labelfix.versions import require_known

FORMAT = 1
MODEL = "model.safetensors"


def write_model(folder: Path, model: Model) -> None:
    header = {"format": FORMAT} | {k: v for k, v in vars(model).items() if k != "tensors"}
    tensors = {name: np.asarray(tensor, order="C") for name, tensor in model.tensors.items()}
    metadata = {"labelfix": json.dumps(header, default=asdict)}
    (folder / MODEL).write_bytes(save(tensors, metadata=metadata))


def read_model(folder: Path) -> Model:
    file = folder / MODEL
    if not file.exists():
        raise InputError(
            f"{folder} holds no model. Use a run of clean, train-dld or train-dulc "
            "that had images or features to learn from."
        )
    try:
        with safe_open(file, "np") as stored:
            header = json.loads((stored.metadata() or {})["labelfix"])
            require_known(header.pop("format"), FORMAT, file)
            header["extractor"] = header["extractor"] and Extractor(**header["extractor"])
            names = stored.keys()
            return Model(**header, tensors={name: stored.get_tensor(name) for name in names})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged or not a labelfix model. Train again.") from error
