"""precorrect: the first stage of DLD, as a run of its own."""

from labelfix.evidence.given import GivenScores
from labelfix.issues.judging import judge
from labelfix.runs.run import Run
from labelfix.runs.staging import staged
from labelfix.runs.targets import write_targets
from labelfix.settings.dld import PrecorrectSettings
from labelfix.settings.fields import step
from labelfix.steps import precorrecting as pre
from labelfix.steps.fallback import or_clean
from labelfix.steps.inputs import load_dataset
from labelfix.steps.judging import finish, study


@step(PrecorrectSettings)
def precorrect(settings: PrecorrectSettings) -> Run:
    """Sort the rows into clean, noisy and hard, give each its targets, and write a run."""
    with staged(settings.out, "precorrect") as stage:
        settings = pre.inherited(settings)
        dataset = load_dataset(settings)
        views = pre.load_views(dataset, settings)
        studied = study(dataset, views.plain, settings, views.unreadable)
        settings = pre.with_defaults(settings, studied.labels)
        votes = pre.gather_votes(studied, views, settings)
        targets = pre.make_targets(studied, votes, settings)
        write_targets(stage.folder, targets, pre.origin(studied.labels, settings))
        columns, summary = pre.describe(targets, studied.labels, views)
        source = GivenScores("vote in two views", votes.logits, studied.space)
        judgement = or_clean(studied, judge(studied, [source]))
        return finish(stage, studied, judgement, settings, columns, summary)
