"""The default method as clean and check run it: read the inputs, then look once or twice."""

from dataclasses import dataclass, replace
from pathlib import Path

from labelfix.data.class_names import class_words, read_class_names
from labelfix.data.dataset import Dataset
from labelfix.features.image_text.model import ImageTextModel
from labelfix.issues.given_arrays import checked_probabilities
from labelfix.issues.judgement import Judgement
from labelfix.issues.looks import Looks, examine, second_model
from labelfix.issues.prepared import PreparedDataset, require_classes
from labelfix.methods.probe import to_model
from labelfix.pipeline.finishing import prepare
from labelfix.pipeline.inputs import load_features
from labelfix.runs.feature_files import read_array
from labelfix.runs.models import write_model
from labelfix.runs.row_order import require_aligned
from labelfix.settings.clean import CleanSettings
from labelfix.settings.fields import Location
from labelfix.settings.method import MethodSettings


@dataclass(frozen=True)
class Probed[S: CleanSettings]:
    prepared: PreparedDataset
    judgement: Judgement
    settings: S
    """With the models that were used, so that they replay the run."""
    words: dict[str, str]

    def write_model(self, folder: Path) -> None:
        """Probabilities alone leave nothing that could label a new image."""
        if self.prepared.features:
            write_model(folder, to_model(self.prepared, self.judgement))


def probe[S: CleanSettings](dataset: Dataset, settings: S, insist: bool = False) -> Probed[S]:
    """With `insist`, a second model that cannot be had is an error."""
    require_classes(dataset)
    stated, scores = stated_words(dataset, settings.class_names), None
    if file := settings.probabilities:
        values = read_array(Path(file), "classes")
        scores = checked_probabilities(values, dataset, str(file))
        require_aligned(Path(file), values, dataset)
    second = second_model(settings, bool(settings.features or settings.probabilities))
    first, has_features = settings.first(), settings.features or settings.embeds
    features = load_features(dataset, first, settings.features) if has_features else None
    prepared = prepare(dataset, features, settings)
    words = class_words(prepared.labels.classes, stated)
    judgement = examine(
        prepared, Looks(scores, second, settings.effort == "thorough", words, insist)
    )

    used = replace(
        settings, backbone=first.backbone if has_features else None, image_size=first.image_size
    )
    return Probed(prepared, judgement, with_second_look(used, second, judgement), words)


def stated_words(dataset: Dataset, file: Location | None) -> dict[str, str]:
    """Return what --class-names says that each class is."""
    return read_class_names(Path(file), dataset.classes) if file else {}


def with_second_look[S: CleanSettings | MethodSettings](
    settings: S, second: ImageTextModel | None, judgement: Judgement | None = None
) -> S:
    """Name the second model if it counted, so that the saved settings replay the run."""
    if judgement and any("unavailable" in source for source in judgement.judged_by):
        return replace(settings, effort="fast", second_model=None)
    return replace(settings, second_model=second.name) if second else settings
