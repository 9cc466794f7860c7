"""The default method as clean and check run it: read the inputs, then look once or twice."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from labelfix.data.class_names import class_words, read_class_names
from labelfix.data.dataset import Dataset
from labelfix.issues.arrays import checked_probabilities
from labelfix.issues.judgement import Judgement
from labelfix.issues.looks import Looks, examine, second_model
from labelfix.issues.study import Study, require_classes
from labelfix.methods.probe import to_model
from labelfix.runs.feature_files import read_array
from labelfix.runs.models import write_model
from labelfix.settings.clean import CleanSettings
from labelfix.steps.inputs import load_features
from labelfix.steps.judging import study

S = TypeVar("S", bound=CleanSettings)


@dataclass(frozen=True)
class Probed(Generic[S]):
    study: Study
    judgement: Judgement
    settings: S
    """With the models that were used, so that they replay the run."""
    words: dict[str, str]

    def write_model(self, folder: Path) -> None:
        """Probabilities alone leave nothing that could label a new image."""
        if self.study.features:
            write_model(folder, to_model(self.study, self.judgement))


def probe(dataset: Dataset, settings: S, insist: bool = False) -> Probed[S]:
    """With `insist`, a second model that cannot be had is an error."""
    require_classes(dataset)
    file, scores = settings.class_names, None
    stated = read_class_names(Path(file), dataset.classes) if file else {}
    if file := settings.probabilities:
        scores = checked_probabilities(read_array(Path(file), "classes"), dataset, str(file))
    second = second_model(settings, bool(settings.features or settings.probabilities))
    first, has_features = settings.first(), settings.features or settings.embeds
    features = load_features(dataset, first, settings.features) if has_features else None
    studied = study(dataset, features, settings)
    words = class_words(studied.labels.classes, stated)
    judgement = examine(
        studied, Looks(scores, second, settings.effort == "thorough", words, insist)
    )

    used = replace(settings, backbone=first.backbone if has_features else None)
    if any("unavailable" in source for source in judgement.judged_by):
        used = replace(used, effort="fast", second_model=None)
    elif second:
        used = replace(used, second_model=second.name)
    return Probed(studied, judgement, used, words)
