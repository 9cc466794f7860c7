from collections import Counter

import numpy as np
import pytest

from labelfix.data.reading import read_dataset
from labelfix.noise.class_maps import class_map
from tests.data.files import write_images
from tests.making import blobs, labelfix, read_rows, write_blobs, write_rows

CIFAR10 = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def table(folder, classes, each=100):
    rows = [(f"{name}/{number}.png", name) for name in classes for number in range(each)]
    return write_rows(folder / "labels.csv", [("path", "label"), *rows])


def inject(data, kind, rate, *options):
    out = data.parent / "work/noisy.csv"
    result = labelfix(
        "inject-noise", data, "--kind", kind, "--rate", rate, "--out", out, *options, "--json"
    )
    assert result.code == 0, result.err
    rows = read_rows(out)
    flips = Counter((r["true_label"], r["label"]) for r in rows if r["true_label"] != r["label"])
    assert result.json["flipped"] == flips.total()
    return rows, flips, result.json


def test_symmetric_noise_flips_the_rate_to_every_other_class(tmp_path):
    _, flips, summary = inject(table(tmp_path, "abc", 500), "symmetric", 0.4)
    assert summary["achieved_rate"] == 0.4
    assert len(flips) == 6
    assert all(70 < count < 130 for count in flips.values())


def test_drawing_the_true_class_too_leaves_fewer_wrong(tmp_path):
    _, _, summary = inject(table(tmp_path, CIFAR10, 300), "symmetric", 0.9, "--include-true-class")
    assert summary["achieved_rate"] == pytest.approx(0.81, abs=0.02)


def test_the_seed_fixes_the_noise(tmp_path):
    data = table(tmp_path, "abc")
    first, again, other = (inject(data, "symmetric", 0.4, "--seed", s)[0] for s in (1, 1, 2))
    assert first == again != other


def test_asymmetric_noise_goes_to_the_next_class_in_natural_order(tmp_path):
    flips = inject(table(tmp_path, ["1", "10", "2"]), "asymmetric", 0.3)[1]
    assert flips == {("1", "2"): 30, ("2", "10"): 30, ("10", "1"): 30}


@pytest.mark.parametrize("classes", [CIFAR10, [n.title() for n in CIFAR10], list("0123456789")])
def test_the_cifar10_map_works_by_name_and_by_number(tmp_path, classes):
    _, flips, summary = inject(
        table(tmp_path, classes), "asymmetric", 0.4, "--class-map", "cifar10"
    )
    pairs = [(9, 1), (2, 0), (4, 7), (3, 5), (5, 3)]
    assert flips == {(classes[a], classes[b]): 40 for a, b in pairs}
    assert summary["achieved_rate"] == 0.2


def test_the_cifar100_map_circles_within_each_superclass():
    targets = class_map("cifar100", [str(number) for number in range(100)])
    assert sorted(targets.values()) == list(range(100))
    assert [targets[mammal] for mammal in (4, 30, 55, 72, 95)] == [30, 55, 72, 95, 4]


@pytest.mark.parametrize("header", [[], [("from", "to")], [("source", "target")]])
def test_a_map_comes_from_a_file(tmp_path, header):
    file = write_rows(tmp_path / "map.csv", [*header, ("a", "c"), ("c", "b")])
    flips = inject(table(tmp_path, "abc"), "asymmetric", 0.1, "--class-map", file)[1]
    assert flips == {("a", "c"): 10, ("c", "b"): 10}


def test_instance_noise_flips_the_rows_nearest_another_class_to_that_class(tmp_path):
    options = {"rows": 600, "classes": 4, "noise": 0, "spread": 2}
    data, file = write_blobs(tmp_path, **options)
    rows, _, summary = inject(data, "instance", 0.2, "--features", file)
    features, true, _ = blobs(**options)
    centres = np.stack([features[true == c].mean(axis=0) for c in range(4)])
    distances = np.square(features[:, None] - centres).sum(axis=2)
    own = distances[np.arange(600), true]
    distances[np.arange(600), true] = np.inf
    noisy = np.array([int(row["label"][1:]) for row in rows])
    flipped, margins = noisy != true, distances.min(axis=1) - own
    assert summary["achieved_rate"] == 0.2
    assert (margins[flipped] < np.quantile(margins, 0.3)).mean() > 0.9
    assert (noisy == distances.argmin(axis=1))[flipped].mean() > 0.85


def test_only_training_rows_get_noise_and_the_table_works_from_where_it_lies(tmp_path):
    names = [f"{s}/{c}/{n}.png" for s in ("train", "val", "test") for c in "ab" for n in range(2)]
    data = write_images(tmp_path / "data", *names, "test/loose.png")
    before = read_dataset(data)
    rows = inject(data, "symmetric", 1)[0]
    assert list(rows[0]) == ["path", "label", "true_label", "split"]
    assert all((r["label"] != r["true_label"]) == (r["split"] == "train") for r in rows)
    assert read_dataset(tmp_path / "work/noisy.csv").hashes == before.hashes
    assert read_dataset(data) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "labels.csv"], "the dataset itself"),
        (["--out", "notes.csv"], "did not write it"),
        (["--rate", "40"], "between 0 and 1"),
        (["--class-map", "cifar10"], 'names "airplane"'),
        (["--class-map", "absent"], "next, cifar10, cifar100 or a file"),
        (["--include-true-class"], "goes with --kind symmetric"),
        (["--kind", "instance"], "--root"),
    ],
)
def test_bad_options_are_explained(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "notes.csv", [("mine",)])
    usual = ["--kind", "asymmetric", "--rate", "0.4", "--out", "noisy.csv"]
    result = labelfix("inject-noise", table(tmp_path, "ab"), *usual, *options)
    assert (result.code, message in result.err) == (2, True), result.err
    assert not (tmp_path / "noisy.csv").exists()
