"""Duplicates, variants, near copies and junk."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps
from sklearn.datasets import load_digits

from labelfix import Review, apply, clean, find_issues
from labelfix.data.grouping import merge_groups
from labelfix.evidence.space import FeatureSpace
from labelfix.issues.near_copies import find_near_copies
from tests.issues.scenes import flags, run_on, scene
from tests.making import as_labels, blobs, labelfix

ALTERATIONS = {
    "mirrored": ImageOps.mirror,
    "flipped": ImageOps.flip,
    "quarter": lambda image: image.rotate(90, expand=True),
    "turned": lambda image: image.rotate(-14, Image.BICUBIC),
    "cropped": lambda i: i.crop((0, i.height // 10, i.width * 4 // 5, i.height * 9 // 10)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.25),
    "grey": ImageOps.grayscale,
}


def dropped(run, *kinds):
    changes = apply(run, dry_run=True, drop=list(kinds)).changes
    return {change.old_path for change in changes if change.action == "drop"}


@pytest.mark.parametrize("size", [(160, 120), (32, 32)])
def test_altered_copies_are_variants_and_leak(tmp_path, size):
    images = {f"test/a/{name}.png": scene(n, size) for n, name in enumerate(ALTERATIONS)}
    looks = {f"a/{name}.jpg": f"test/a/{name}.png" for name in ALTERATIONS}
    images |= {f"a/{n}.jpg": f(images[f"test/a/{n}.png"]) for n, f in ALTERATIONS.items()}
    run = run_on(tmp_path, images | {"test/b/own.png": scene(99, size)}, looks, size)
    expected = dict.fromkeys(looks.values(), "leak") | dict.fromkeys(looks, "variant;leak")
    assert flags(run) == expected
    assert dropped(run, "leaks") == dropped(run, "variants") == set(looks)
    assert not dropped(run, "duplicates")
    report = labelfix("report", run.folder).out
    assert '7 of 8 test images, 100% of class "a"' in report
    assert [found["rows"] for found in run.summary["held_out"].values()] == [8, 1]
    assert "on 1 unleaked row" in report


def test_a_dropped_copy_is_no_longer_a_leak(tmp_path):
    run = run_on(tmp_path, {"a/copy.png": scene(0), "test/a/first.png": scene(0)})
    gate = ["check", run.summary["data"], "--features", tmp_path / "features.npy"]
    gate += ["--fail-on", "leaks", "--max-error-rate", 1]
    assert 'a copy of "test/a/first.png"' in labelfix(*gate).out
    Review(run).decide(run.rows["path"].index("a/copy.png"), None)
    assert labelfix(*gate, "--decisions", run.folder / "review.jsonl").code == 0
    assert flags(clean(config=run.folder / "settings.yaml", out=run.folder)) == {}


def test_the_copy_that_stays_has_the_likeliest_label_and_the_most_real_detail(tmp_path):
    small = scene(2, (32, 32))
    bad = {"a/thumbnail.jpg": scene(0).reduce(2), "a/misfiled.jpg": scene(1)}
    bad["a/enlarged.jpg"] = small.resize((224, 224), Image.BICUBIC)
    bad["a/squeezed.jpg"] = small
    good = {"a/full.jpg": scene(0), "b/filed.png": scene(1), "a/small.png": small}
    run = run_on(tmp_path, bad | good, {"a/misfiled.jpg": "b"})
    assert dropped(run, "duplicates") == set(bad)
    Review(run).decide([run.rows["path"].index(p) for p in ("a/enlarged.jpg", "a/small.png")], "a")
    assert dropped(run, "duplicates") == set(bad) - {"a/enlarged.jpg"}


def test_forms_on_one_template_and_frames_of_a_fixed_camera_are_no_copies(tmp_path):
    images, font = {}, ImageFont.load_default(16)
    for n in range(4):
        images[f"a/form-{n}.png"] = page = Image.new("RGB", (600, 800), "white")
        ImageDraw.Draw(page).rectangle((40, 40, 560, 140), fill="navy")
        ImageDraw.Draw(page).text((400, 600), f"Total 1{n}7.50", "black", font)
        images[f"b/frame-{n}.jpg"] = frame = scene(0, (400, 300))
        ImageDraw.Draw(frame).ellipse((50 + 9 * n, 90, 57 + 9 * n, 97), fill="white")
    assert not any(run_on(tmp_path, images).arrays.copy_groups >= 0)


def test_a_turn_that_makes_another_class_is_no_conflict_but_a_misfiled_mirror_image_is(tmp_path):
    images = {f"c/{n}.png": scene(n) for n in range(8)}
    images |= {f"d/{n}.png": scene(n).rotate(180) for n in range(8)}
    images |= {"a/x.png": scene(50), "b/x.png": ImageOps.mirror(scene(50))}
    run = run_on(tmp_path, images, {"b/x.png": "a"})
    assert flags(run) == {"a/x.png": "conflict", "b/x.png": "variant;conflict"}


def test_junk_is_flagged_by_the_norm_of_the_dataset_and_of_its_class(tmp_path):
    junk = {
        "a/blank.png": Image.new("RGB", (96, 72), "tan"),
        "a/dark.png": scene(1).point(lambda value: value // 20),
        "a/blurry.png": scene(2).filter(ImageFilter.GaussianBlur(5)),
        "a/tiny.png": scene(3).resize((16, 12)),
    }
    night = {f"c/{n}.png": scene(10 + n).point(lambda value: value // 8) for n in range(6)}
    run = run_on(tmp_path, junk | night)
    assert flags(run) == {path: path[2:-4] for path in junk}
    assert dropped(run, "blank", "dark", "blurry", "tiny") == set(junk)


@pytest.mark.parametrize(("copies", "jitter"), [(4, 0.0), (4, 0.05), (30, 0.05)])
def test_rows_far_closer_than_usual_do_not_vouch_for_each_other(copies, jitter):
    features, true, given = blobs(rows=150, spread=1)
    frames = np.repeat(features, copies, axis=0)
    frames += jitter * np.random.default_rng(0).normal(size=frames.shape)
    found = find_issues(np.repeat(given, copies), features=frames)
    assert found.summary["estimated_error_rate"] == pytest.approx(0.1, abs=0.025)
    assert (found.error_probability[np.repeat(true != given, copies)] > 0.5).mean() > 0.85


def test_chains_of_links_make_one_group():
    links = np.array([0, 1, 1, 3, 4]), np.array([4, 1, 2, 3, 2])
    assert merge_groups(*links).tolist() == [0, 0, 0, 3, 0]


def test_a_test_set_that_overlaps_the_training_data_gets_both_figures(tmp_path):
    run = run_on(tmp_path, {"a/x.png": scene(0)})
    (tmp_path / "test/a").mkdir(parents=True)
    ImageOps.mirror(scene(0)).save(tmp_path / "test/a/leaked.jpg")
    scene(1).save(tmp_path / "test/a/own.jpg")
    np.save(tmp_path / "test.npy", np.load(tmp_path / "features.npy")[[40, 1]])
    options = ["--features", tmp_path / "features.npy", "--test-features", tmp_path / "test.npy"]
    options += ["--test", tmp_path / "test", "--out", tmp_path / "dld", "--epochs", 2]
    assert "On 1 unleaked test row" in labelfix("train-dld", run.summary["data"], *options).out


def test_digits_of_eight_pixels_are_not_taken_for_copies():
    digits = load_digits()
    ones = np.flatnonzero(np.isin(digits.target, [0, 1]))
    found = find_issues(digits.target[ones], digits.images[ones], digits.data[ones])
    assert found.summary["flags"]["duplicate"] == found.summary["flags"]["variant"] == 0


def test_a_large_cluster_of_mixed_labels_is_a_kind_of_image_and_no_family():
    features, _, given = blobs(rows=600, noise=0)
    features[:90] = 3 + 0.02 * features[:90]
    space = FeatureSpace(features, as_labels(given))
    assert np.bincount(find_near_copies(space, space.neighbours)).max() <= 8


def test_two_exposures_of_a_still_scene_are_no_copies_but_a_recompressed_one_is(tmp_path):
    still = np.asarray(scene(0, (40, 30)).resize((400, 300), Image.BICUBIC))
    noise = np.random.default_rng(0).normal(0, 2, (3, 300, 400, 1))
    frames = [Image.fromarray(np.uint8(np.clip(still + grain, 0, 255))) for grain in noise]
    images = {f"a/frame-{n}.png": frame for n, frame in enumerate(frames)}
    run = run_on(tmp_path, images | {"a/saved.jpg": frames[0]})
    assert run.rows["duplicate_of"][-4:] == ["", "", "", "a/frame-0.png"]


def test_a_slow_change_does_not_make_its_ends_duplicates(tmp_path):
    images = {f"a/dawn-{n}.png": scene(0).point(lambda v, n=n: v // 2 + 3 * n) for n in range(12)}
    run = run_on(tmp_path, images, dict.fromkeys(list(images)[1:], "a/dawn-0.png"))
    assert len(dropped(run, "duplicates")) <= 6
