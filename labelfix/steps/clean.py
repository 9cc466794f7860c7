from labelfix.runs.models import write_model
from labelfix.runs.run import Run
from labelfix.runs.staging import staged
from labelfix.settings.clean import CleanSettings
from labelfix.settings.fields import step
from labelfix.steps.inputs import load_dataset, load_features
from labelfix.steps.judging import finish, require_classes, study
from labelfix.steps.probing import probe


@step(CleanSettings)
def clean(settings: CleanSettings) -> Run:
    """Find and correct wrong labels, and write a run."""
    with staged(settings.out, "clean") as stage:
        dataset = load_dataset(settings)
        require_classes(dataset)
        studied = study(dataset, load_features(dataset, settings, settings.features), settings)
        probed = probe(studied)
        write_model(stage.folder, probed.model())
        return finish(stage, studied, probed.judgement, settings)
