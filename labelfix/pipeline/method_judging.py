"""A method's scores as one more source of evidence, beside the frozen models of clean."""

from labelfix.data.dataset import Dataset
from labelfix.evidence.source import Source
from labelfix.issues.judgement import Judgement, judge
from labelfix.issues.looks import Looks, examine, second_model
from labelfix.issues.prepared import PreparedDataset
from labelfix.pipeline.default_method import stated_words
from labelfix.settings.looks import LookSettings
from labelfix.settings.method import MethodSettings


def choose_looks(dataset: Dataset, settings: MethodSettings, needed: bool = True) -> Looks:
    """Return what clean would judge by, from settings whose backbone is None unless it was chosen.

    Without `needed` there is no second look. Wrong names are refused here, before any long work.
    """
    as_clean = LookSettings(
        device=settings.device,
        backbone=settings.backbone,
        weights=settings.weights,
        runtime=settings.runtime or "auto",
        effort=settings.effort or "auto",
        second_model=settings.second_model,
    )
    second = second_model(as_clean, bool(settings.features)) if needed else None
    words = stated_words(dataset, settings.class_names)
    return Looks(second=second, thorough=settings.effort == "thorough", words=words)


def judge_method(prepared: PreparedDataset, looks: Looks, source: Source, alone: bool) -> Judgement:
    return judge(prepared, [source]) if alone else examine(prepared, looks, source)
