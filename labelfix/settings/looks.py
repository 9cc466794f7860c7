"""Which models look at the images."""

from dataclasses import dataclass
from typing import Literal

from labelfix.errors import InputError
from labelfix.settings.common import DEFAULT_BACKBONE, DEFAULT_SECOND_MODEL, BackboneSettings
from labelfix.settings.fields import option

Effort = Literal["fast", "auto", "thorough"]
QUICK_SIZE = 112


@dataclass(frozen=True)
class LookSettings(BackboneSettings):
    effort: Effort = option(
        "auto",
        "fast is one look at small images. thorough shows every image to a second model too. "
        "auto shows it the doubtful images and a sample, unless you chose the features yourself.",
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
        "The side of the square the backbone sees. By default 224, or 112 with --effort fast.",
        least=8,
        most=2048,
    )

    def first(self) -> BackboneSettings:
        # Not every other backbone runs at another size.
        is_quick = self.effort == "fast" and self.backbone in (None, DEFAULT_BACKBONE)
        return BackboneSettings(
            device=self.device,
            backbone=self.backbone or DEFAULT_BACKBONE,
            weights=self.weights,
            image_size=self.image_size or (QUICK_SIZE if is_quick else BackboneSettings.image_size),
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
