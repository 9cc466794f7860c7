import pytest

from labelfix import InputError
from labelfix.settings.clean import CleanSettings
from labelfix.settings.fields import resolve
from labelfix.settings.train_dulc import DulcSettings


def test_arguments_beat_the_file_which_beats_the_defaults(tmp_path):
    (config := tmp_path / "c.yaml").write_text("Learning-Rate: 1e-3\nseed: 4\nfeatures: f.npy\n")
    settings = resolve(DulcSettings, {"data": "d", "config": config, "seed": 0})
    assert (settings.learning_rate, settings.seed, settings.device) == (0.001, 0, "auto")
    assert settings.features == tmp_path / "f.npy"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bakbone: x", 'Did you mean "backbone"'),
        ("seed: many", '"seed" must be a number'),
        ("seed: 1.5", "a whole number"),
        ("image_size: 0", "between 8 and 2048"),
        ("device: tpu", "one of auto, cpu"),
        ("- a list", "setting: value"),
        ("seed: [", "not valid YAML"),
    ],
)
def test_a_bad_config_is_named(tmp_path, text, message):
    (config := tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        resolve(CleanSettings, {"data": "d", "config": config})
