"""Which models look at the images."""

from dataclasses import dataclass
from typing import Literal

from labelfix.errors import InputError
from labelfix.settings.common import DEFAULT_BACKBONE, DEFAULT_SECOND_MODEL, BackboneSettings
from labelfix.settings.fields import option

Effort = Literal["fast", "auto", "thorough"]
IMAGE_SIZES = {"fast": 112, "auto": 140, "thorough": BackboneSettings.image_size}
"""For the default backbone. Under auto, the second model sees the doubtful images in full."""


@dataclass(frozen=True)
class LookSettings(BackboneSettings):
    effort: Effort = option(
        "auto",
        "fast uses one model, on small images. auto also shows the doubtful images and a sample "
        "to a second model, unless you chose the features yourself. thorough shows both models "
        "every image, at full size.",
    )
    second_model: str | None = option(
        None,
        "The open_clip model of the second look: hf-hub:OWNER/NAME, local-dir:FOLDER or "
        "ARCHITECTURE:TAG. By default SigLIP B/16.",
    )
    backbone: str | None = option(  # type: ignore[assignment]
        None, "The timm model that turns images into features. By default DINOv2-S."
    )
    image_size: int | None = option(  # type: ignore[assignment]
        None,
        "The size in pixels at which the backbone sees images. By default 112, 140 or 224, by "
        "--effort, and 224 with --backbone or --weights.",
        least=8,
        most=2048,
    )

    def first(self) -> BackboneSettings:
        # Not every other backbone runs at another size, and a chosen one gets no second look.
        is_quick = self.effort == "fast" and self.backbone in (None, DEFAULT_BACKBONE)
        is_usual = is_quick or not (self.backbone or self.weights)
        return BackboneSettings(
            device=self.device,
            backbone=self.backbone or DEFAULT_BACKBONE,
            weights=self.weights,
            image_size=self.image_size or IMAGE_SIZES[self.effort if is_usual else "thorough"],
            runtime=self.runtime,
        )

    def second(self, own_evidence: bool) -> str | None:
        """Name the second model, if any. `own_evidence` is features or probabilities."""
        if self.effort == "fast":
            if self.second_model:
                raise InputError("--effort fast takes no second look. Leave out --second-model.")
            return None
        chosen = own_evidence or self.backbone or self.weights
        wanted = self.effort == "thorough" or not chosen
        return self.second_model or (DEFAULT_SECOND_MODEL if wanted else None)
