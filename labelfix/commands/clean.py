from labelfix.pipeline.default_method import probe
from labelfix.pipeline.finishing import finish
from labelfix.pipeline.inputs import load_dataset
from labelfix.runs.run import Run
from labelfix.runs.staging import staged
from labelfix.settings.clean import CleanSettings
from labelfix.settings.fields import step


@step(CleanSettings)
def clean(settings: CleanSettings) -> Run:
    """Find and correct wrong labels, and write a run."""
    with staged(settings.out, "clean") as stage:
        probed = probe(load_dataset(settings, settings.embeds), settings)
        probed.write_model(stage.folder)
        return finish(stage, probed.prepared, probed.judgement, probed.settings, words=probed.words)
