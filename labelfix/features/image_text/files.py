"""Where an open_clip model's files are. Finding them needs neither open_clip nor torch."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from labelfix.errors import InputError
from labelfix.features import hub

CONFIG = "open_clip_config.json"
WEIGHTS = "open_clip_model.safetensors"
HOW = "Name an open_clip model: hf-hub:OWNER/NAME, local-dir:FOLDER or ARCHITECTURE:TAG."


@dataclass(frozen=True)
class ModelFiles:
    name: str
    """hf-hub:OWNER/NAME or local-dir:FOLDER."""

    def file(self, name: str) -> Path:
        scheme, _, place = self.name.partition(":")
        if scheme == "hf-hub":
            return hub.fetch(place, name)
        if not Path(place, name).is_file():
            raise hub.NoSuchFile(f"There is no {name} in {place}.")
        return Path(place, name)

    @cached_property
    def config(self) -> dict[str, Any]:
        """open_clip's description, with the towers under `model_cfg`."""
        try:
            config = json.loads(self.file(CONFIG).read_bytes())
            towers = set(config["model_cfg"])
        except hub.NoSuchFile as error:
            raise InputError(
                f"{self.name} is not an open_clip model with a text tower. {error} {HOW}"
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.file(CONFIG)} is damaged. Fetch it again.") from error
        if not {"vision_cfg", "text_cfg"} <= towers:
            raise InputError(f"{self.name} lacks an image tower or a text tower. {HOW}")
        return dict(config)

    @property
    def image_size(self) -> int:
        size = self.config["model_cfg"]["vision_cfg"].get("image_size", 224)
        return int(size if isinstance(size, int) else size[0])

    @cached_property
    def identity(self) -> str:
        """Names the weights: by the hub's revision, or by their content."""
        if self.name.startswith("hf-hub:"):
            return f"{self.name} {self.file(CONFIG).parent.name}"
        with self.file(WEIGHTS).open("rb") as content:
            return f"{self.config} {hashlib.file_digest(content, 'sha256').hexdigest()}"


def locate(name: str) -> ModelFiles:
    scheme, _, place = name.partition(":")
    if scheme == "local-dir":
        return ModelFiles(f"local-dir:{Path(place).expanduser().absolute()}")
    return ModelFiles(name if scheme == "hf-hub" else _on_the_hub(scheme, place))


@cache
def _on_the_hub(architecture: str, tag: str) -> str:
    import open_clip

    repository = open_clip.get_pretrained_cfg(architecture, tag).get("hf_hub")
    if not repository:
        name = f"{architecture}:{tag}".rstrip(":")
        raise InputError(f'open_clip has no model with a text tower called "{name}". {HOW}')
    return "hf-hub:" + "/".join(repository.split("/")[:2])
