"""precorrect: the first stage of DLD, as a run of its own."""

from labelfix.evidence.given import GivenScores
from labelfix.pipeline import dld_targets
from labelfix.pipeline.default_method import with_second_look
from labelfix.pipeline.finishing import finish, prepare
from labelfix.pipeline.inputs import load_dataset
from labelfix.pipeline.method_judging import choose_looks, judge_method
from labelfix.runs.run import Run
from labelfix.runs.staging import staged
from labelfix.runs.targets import write_targets
from labelfix.settings.dld import PrecorrectSettings
from labelfix.settings.fields import step


@step(PrecorrectSettings)
def precorrect(settings: PrecorrectSettings) -> Run:
    """Sort the rows into clean, noisy and hard, give each its targets, and write a run."""
    with staged(settings.out, "precorrect") as stage:
        settings = dld_targets.inherited(settings)
        dataset = load_dataset(settings)
        needed = not settings.method_only or settings.targets != "vote"
        looks = choose_looks(dataset, settings, needed)
        settings = dld_targets.with_backbone(settings)
        views = dld_targets.load_views(dataset, settings)
        prepared = prepare(dataset, views.plain, settings, views.unreadable)
        settings = dld_targets.with_defaults(settings, prepared.labels)
        votes = dld_targets.gather_votes(prepared, views, settings)
        targets = dld_targets.make_targets(prepared, looks, votes, settings)
        write_targets(stage.folder, targets, dld_targets.origin(prepared.labels, settings))
        columns, summary = dld_targets.describe(targets, prepared.labels, views)
        source = GivenScores("vote in two views", votes.logits, prepared.space)
        judgement = judge_method(prepared, looks, source, settings.method_only)
        settings = with_second_look(settings, looks.second, judgement)
        return finish(stage, prepared, judgement, settings, columns, summary, looks.words)
