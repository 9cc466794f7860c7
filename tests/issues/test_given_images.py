"""find_issues on images that are in memory."""

import io
import tempfile

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms
from torchvision.datasets import ImageFolder

from labelfix import InputError, clean, find_issues
from labelfix.data.images import open_image
from labelfix.issues.given_images import as_files
from tests.making import tiny_backbone, write_colours

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 12, 10, 3), dtype=np.uint8)
PIXELS[1] //= 4  # a dark image must stay dark
TENSOR = torch.from_numpy(PIXELS).permute(0, 3, 1, 2)
NORMALISE = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Endless(torch.utils.data.Dataset):
    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, row):
        return {"image": self.items[row % len(self)], "label": 0}


def seen(images, folder, rows=4):
    return [np.asarray(open_image(file)) for file in as_files(images, rows, folder)[0]]


def hugging_face(files, labels):
    datasets = pytest.importorskip("datasets")
    kinds = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["Sky", "leaf", "rose"])}
    columns = {"image": [{"bytes": f.read_bytes(), "path": f.name} for f in files], "label": labels}
    return datasets.Dataset.from_dict(columns, datasets.Features(kinds))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    options = {"backbone": "test_vit", "weights": tiny_backbone(folder)[-1], "image_size": 32}
    return write_colours(folder / "photos"), options | {"runtime": "float32"}


@pytest.mark.parametrize("form", ["array", "pillow", "opened", "ImageFolder", "Hugging Face"])
def test_every_form_gives_the_commands_verdicts(tmp_path, monkeypatch, photos, form):
    folder, options = photos
    run = clean(folder, out=tmp_path / "run", **options)
    files, labels = [folder / path for path in run.rows["path"]], run.rows["given_label"]
    array = np.stack([np.asarray(Image.open(file)) for file in files])
    dataset = ImageFolder(folder, transforms.ToTensor())
    order = [[path for path, _ in dataset.samples].index(str(file)) for file in files]
    images = {
        "array": lambda: array,
        "pillow": lambda: list(map(Image.fromarray, array)),
        "opened": lambda: map(Image.open, files),
        "ImageFolder": lambda: torch.utils.data.Subset(dataset, order),
        "Hugging Face": lambda: hugging_face(files, [0] * 60)["image"],
    }[form]()
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    found = find_issues(labels, images, **options)
    assert "relabel" in found.verdict
    for name in ("label", "verdict", "suggested_label", "flags"):
        assert getattr(found, name).tolist() == run.rows[name]
    written = np.array(run.rows["error_probability"], float)
    np.testing.assert_allclose(found.error_probability, written, atol=1e-12)
    assert not list((tmp_path / "temporary").glob("labelfix*"))


@pytest.mark.parametrize(
    "images",
    [
        TENSOR,
        PIXELS / 255,
        PIXELS.astype(np.float32),
        PIXELS.astype(np.uint16) * 16,
        PIXELS.tolist(),
        PIXELS / 127.5 - 1,
        NORMALISE(TENSOR / 255),
        torch.utils.data.TensorDataset(NORMALISE(TENSOR / 255), torch.zeros(4)),
        Endless(TENSOR),
        np.concatenate([PIXELS, np.full_like(PIXELS[..., :1], 255)], axis=3),
    ],
)
def test_any_order_and_scale_gives_the_same_pixels(tmp_path, images):
    assert np.abs(np.array(seen(images, tmp_path), int) - PIXELS).max() <= 1


def test_a_stream_that_reuses_its_buffer_keeps_each_image(tmp_path):
    def frames(buffer):
        for pixels in PIXELS:
            buffer[:] = pixels
            yield buffer

    for kind in (np.uint8, float):
        assert np.array_equal(seen(frames(np.zeros(PIXELS.shape[1:], kind)), tmp_path), PIXELS)


def test_greys_of_a_small_range_are_stretched_together(tmp_path):
    found = seen(np.array([4.0, 16.0]).reshape(2, 1, 1).repeat(8, 1).repeat(8, 2), tmp_path, 2)
    assert [image[0, 0].tolist() for image in found] == [[64] * 3, [255] * 3]


def test_an_opened_image_counts_as_it_now_is(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(PIXELS[0]).save(file := tmp_path / "sideways.jpg", exif=exif)
    loaded, painted = Image.open(file), Image.open(file)
    loaded.load()
    painted.paste("red", (0, 0, 10, 12))
    upright, red, printed = seen([loaded, painted, loaded.convert("CMYK")], tmp_path, 3)
    assert np.array_equal(upright, open_image(str(file)))
    assert np.array_equal(printed, upright)
    assert (red == (255, 0, 0)).all()


def test_missing_and_damaged_images_are_unreadable_rows(photos):
    folder, options = photos
    files = sorted(folder.glob("*/*.png"))
    cut = files[0].read_bytes()[:200]
    images = [None, cut, Image.open(io.BytesIO(cut)), *files[3:]]
    found = find_issues([file.parent.name for file in files], images, **options)
    assert np.flatnonzero(found.flags == "unreadable").tolist() == [0, 1, 2]


def test_a_class_label_column_brings_its_names_and_its_unlabelled_rows(photos):
    folder, options = photos
    files = sorted(folder.glob("*/*.png"))
    table = hugging_face(files, [-1, *[0] * 19, *[1] * 20, *[2] * 20]).with_format("torch")
    found = find_issues(table["label"], table, **options)
    assert found.summary["class_names"] == {"0": "sky", "1": "leaf", "2": "rose"}
    assert (found.verdict[0], found.label[0], found.suggested_label[0]) == ("unchecked", -1, 0)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (PIXELS[:3], "3 rows and labels has 4"),
        (iter(PIXELS[:3]), "3 rows and labels has 4"),
        (iter([*PIXELS, *PIXELS]), "more rows than the 4"),
        (np.zeros((4, 384)), "Pass embeddings as features"),
        (np.zeros((4, 8, 8, 7)), "1, 3 or 4 channels"),
        (np.full((4, 8, 8), np.nan), "index 0 holds NaN"),
        ([1, 2, 3, 4], "this int is no image"),
        ([None] * 4, "nothing that can be read"),
        (5, "images is one int"),
    ],
)
def test_what_is_no_image_is_refused(images, message):
    with pytest.raises(InputError, match=message):
        find_issues([0, 1, 0, 1], images)
