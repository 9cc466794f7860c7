"""What a second model and the class names add, with models whose view of each row is known."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from labelfix import tuning
from labelfix.data.dataset import Dataset
from labelfix.features.neighbours import unit
from labelfix.features.vectors import Features
from labelfix.issues.decisions import Decisions
from labelfix.issues.looks import Looks, examine
from labelfix.issues.prepared import PreparedDataset
from labelfix.issues.quality import find_junk
from tests.making import as_labels, blobs


@dataclass
class Model:
    """Sees each row's true class through noise of its own. Class c's name means `names[c]`."""

    true: np.ndarray
    spread: float = 0.5
    names: list | None = None
    name = "known"

    def __post_init__(self):
        random = np.random.default_rng(99)
        self.centres = random.normal(size=(40, 32))
        self.images = self.centres[self.true] + self.spread * random.normal(
            size=(len(self.true), 32)
        )

    def embed_images(self, files):
        return {key: self.images[int(row)] for key, row in files.items()}

    def embed_names(self, words):
        return 10 * unit(self.centres[self.names or list(map(int, words))])


def judge(features, given, model=None, thorough=True):
    labels, rows = as_labels(given), list(map(str, range(len(given))))
    hashes, none = [hashlib.sha256(row.encode()).hexdigest() for row in rows], [""] * len(rows)
    texts = list(map(str, given))
    dataset = Dataset(Path("rows"), Path(), rows, rows, texts, none, hashes, none, labels.classes)
    facts = (Decisions(), {}, *[labels.families] * 3, find_junk(None, labels.given), "cpu", 0)
    prepared = PreparedDataset(dataset, Features(features), labels, *facts)
    return examine(prepared, Looks(second=model, thorough=thorough))


def left(judgement, true):
    return np.mean(judgement.suggested != true)


def weight(judgement, name):
    return next(entry["weight"] for entry in judgement.judged_by if entry["source"] == name)


def test_a_second_model_finds_what_the_first_cannot():
    features, true, given = blobs(rows=600, classes=5, noise=0.2, spread=3)
    assert left(judge(features, given), true) > 0.1
    assert left(judge(features, given, Model(true, names=[20, 21, 22, 23, 24])), true) < 0.01


def test_names_carry_a_small_dataset(monkeypatch):
    features, true, given = blobs(rows=72, classes=12, noise=0.3, spread=4)
    model = Model(true, spread=2)
    with_names = left(judge(features, given, model), true)
    monkeypatch.setattr(tuning, "NAMES_ROWS", 1e-9)
    assert with_names < left(judge(features, given, model), true) - 0.04


@pytest.mark.parametrize(
    "names",
    [[20, 21, 22, 23, 24, 25], [1, 2, 3, 4, 5, 0], [0, 3, 4, 5, 1, 2], [7] * 6],
    ids=["meaningless", "all misleading", "all but one misleading", "all alike"],
)
def test_names_that_say_nothing_or_mislead_cost_nothing(names):
    features, true, given = blobs(rows=180, classes=6, noise=0.15, spread=1.5)
    judgement = judge(features, given, Model(true, spread=1, names=names))
    assert weight(judgement, "class names") < 0.02
    assert left(judgement, true) < 0.02


def test_misleading_names_do_harm_without_the_trust_in_them(monkeypatch):
    features, true, given = blobs(rows=90, classes=6, noise=0.15, spread=1.5)
    model = Model(true, spread=1, names=[0, 1, 4, 5, 3, 2])
    assert left(judge(features, given, model), true) < 0.04
    monkeypatch.setattr(tuning, "TRUST_POWER", 0)
    assert left(judge(features, given, model), true) > 0.08


def test_two_swapped_folders_are_named_and_put_right():
    features, true, _ = blobs(rows=600, classes=6)
    given = np.where(true < 2, 1 - true, true)
    assert judge(features, given).error_rate < 0.01
    judgement = judge(features, given, Model(true))
    assert judgement.error_rate == pytest.approx(1 / 3, abs=0.01)
    assert ((judgement.verdicts == "relabel") == (given != true)).all()
    assert left(judgement, true) == 0
    assert '100 images labelled "1" match the name "0"' in " ".join(judgement.notes)


def test_a_class_that_mostly_carries_another_label_is_put_right():
    features, true, _ = blobs(rows=600, classes=6)
    given = np.where((true == 0) & (np.random.default_rng(1).random(600) < 0.75), 1, true)
    judgement = judge(features, given, Model(true))
    assert left(judgement, true) == 0
    assert len(judgement.notes) == 1


def test_with_two_classes_a_swap_is_told_but_not_made():
    features, true, _ = blobs(rows=200, classes=2)
    judgement = judge(features, 1 - true, Model(true))
    assert set(judgement.verdicts) == {"keep"}
    assert "may mislead" in judgement.notes[0]


def test_names_that_the_model_can_hardly_tell_apart_swap_nothing(monkeypatch):
    features, true, _ = blobs(rows=600, classes=6)
    model = Model(true)
    between, step = model.centres[:2].mean(axis=0), 0.05 * (model.centres[1] - model.centres[0])
    model.centres[:2] = between + step, between - step
    assert set(judge(features, true, model).verdicts) == {"keep"}
    monkeypatch.setattr(tuning, "NAMES_LIKELY", 0.5)
    monkeypatch.setattr(tuning, "NAMES_SURE", 0.5)
    assert left(judge(features, true, model), true) > 0.3


def test_auto_looks_at_few_rows_for_most_of_the_gain_and_the_same_estimate():
    features, true, given = blobs(rows=3000, classes=6, noise=0.1, spread=1.6)
    model = Model(true, spread=1.3)
    first, auto, whole = (judge(features, given, *a) for a in [(), (model, False), (model,)])
    assert auto.judged_by[-1]["rows"] < 1200
    assert left(auto, true) - left(whole, true) < 0.4 * (left(first, true) - left(whole, true))
    assert auto.error_rate == pytest.approx(whole.error_rate, abs=0.005)


def test_auto_looks_at_all_of_a_small_dataset_and_at_more_where_it_is_needed():
    def seen(**options):
        features, true, given = blobs(classes=4, **options)
        return judge(features, given, Model(true), False).judged_by[-1]["rows"] / len(true)

    assert seen(rows=300) == 1
    easy = seen(rows=2400, noise=0.02)
    assert easy < 0.2
    assert seen(rows=2400, noise=0.4) > 2 * easy
    assert seen(rows=2400, noise=0.02, spread=4) > 2 * easy
