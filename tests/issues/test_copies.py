import io

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from sklearn.datasets import load_sample_image

from labelfix.features.views import thumbnail
from labelfix.issues.copies import find_copies, first_of


def test_resized_and_recompressed_copies_are_found_and_lookalikes_are_not():
    photo = Image.fromarray(load_sample_image("china.jpg"))
    scene = photo.crop((0, 0, 400, 300))
    Image.Image.save(scene, saved := io.BytesIO(), "JPEG", quality=60)
    blanks = [Image.new("RGB", (64, 64), shade) for shade in ("white", "snow")]
    images = [scene, scene.resize((200, 150)), Image.open(saved), photo.crop((12, 9, 412, 309))]
    greys = np.stack([np.frombuffer(thumbnail(image), np.uint8) for image in images + blanks])
    assert find_copies(list("abcdef"), greys, "cpu").tolist() == [0, 0, 0, 3, 4, 5]


def test_another_colour_or_a_scratch_makes_another_picture():
    grey = Image.fromarray(load_sample_image("china.jpg")).convert("L")
    red, green = (ImageOps.colorize(grey, "black", "white", mid) for mid in ("#c83c3c", "#328c32"))
    scratched = red.copy()
    ImageDraw.Draw(scratched).line((400, 40, 460, 80), fill="black", width=3)
    small = [np.frombuffer(thumbnail(image), np.uint8) for image in (red, green, scratched, red)]
    assert find_copies(list("abcd"), np.stack(small), "cpu").tolist() == [0, 1, 2, 0]


def test_chains_of_links_make_one_family():
    assert first_of(np.array([0, 1, 1, 3, 4]), np.array([4, 1, 2, 3, 2])).tolist() == [
        0,
        0,
        0,
        3,
        0,
    ]
