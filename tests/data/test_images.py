import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from labelfix.data import images
from labelfix.data.images import UnreadableImage, open_image

RAMP = np.tile(np.arange(0, 256, 8, dtype=np.uint8), (24, 1))
GREY = Image.fromarray(RAMP)
COLOUR = Image.fromarray(np.dstack([RAMP, RAMP[:, ::-1], np.full_like(RAMP, 90)]))


def difference(file, expected):
    image = open_image(str(file))
    assert (image.mode, image.size) == ("RGB", expected.size)
    return np.abs(np.asarray(image, int) - np.asarray(expected.convert("RGB"), int)).mean()


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        *((f"a.{kind}", COLOUR, COLOUR) for kind in ("jpg", "png", "webp", "avif", "bmp", "tiff")),
        ("grey.png", GREY, GREY),
        ("palette.png", COLOUR.quantize(), COLOUR),
        ("cmyk.jpg", COLOUR.convert("CMYK"), COLOUR),
        ("16.png", Image.fromarray(RAMP.astype(np.uint16) * 257), GREY),
        ("16.tiff", Image.fromarray(RAMP.astype(np.uint16) * 257), GREY),
        ("big-endian.tiff", Image.fromarray((RAMP.astype(int) * 257).astype(">u2")), GREY),
        ("unit.tiff", Image.fromarray(RAMP.astype(np.float32) / 255), GREY),
        ("float.tiff", Image.fromarray(RAMP.astype(np.float32)), GREY),
        ("signed.tiff", Image.fromarray(RAMP.astype(np.int32) * 10 - 1000), GREY),
        ("pixel.png", COLOUR.resize((1, 1)), COLOUR.resize((1, 1))),
        ("strip.png", GREY.resize((20000, 1)), GREY.resize((20000, 1))),
    ],
)
def test_every_kind_of_image_looks_like_its_plain_twin(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    assert difference(tmp_path / name, expected) < 4


def deep_png(file, values, *more):
    """Pillow writes no colour of 16 bits."""
    height, width, channels = values.shape
    head = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 3: 2, 4: 6}[channels], 0, 0, 0)
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in values)
    file.write_bytes(framed(b"IHDR" + head, *more, b"IDAT" + zlib.compress(lines), b"IEND"))
    return np.asarray(open_image(str(file)), int)


def test_a_deep_value_is_the_same_grey_in_every_image(tmp_path):
    seen = {
        deep_png(tmp_path / "a.png", np.full((1, 2, channels), [[500], [brightest]]))[0, 0, 0]
        for brightest in (500, 1000, 4000, 60000)
        for channels in (1, 3)
    }
    assert len(seen) == 1


@pytest.mark.parametrize("opacity", [[], [np.full_like(RAMP, 65535, int)]])
def test_12_bit_colour_is_bright_and_keeps_its_low_bits(tmp_path, opacity):
    shown = deep_png(tmp_path / "a.png", np.dstack([np.asarray(COLOUR, int) * 16, *opacity]))
    assert shown.mean() > 80
    assert len(set(shown[0, :, 0])) == 32


def test_a_deep_photograph_with_a_colour_space_looks_like_its_twin(tmp_path):
    shown = deep_png(tmp_path / "a.png", np.asarray(COLOUR, int) * 256, b"sRGB\0")
    assert (shown == np.asarray(COLOUR)).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.tiff"])
def test_exif_rotation_is_applied_once(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    COLOUR.save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as stored:
        assert difference(tmp_path / name, ImageOps.exif_transpose(stored)) < 1


def test_a_grey_tiff_that_lies_sideways_is_not_scrambled(tmp_path):
    GREY.save(tmp_path / "a.tiff", tiffinfo={0x0112: 6})
    assert difference(tmp_path / "a.tiff", GREY.transpose(Image.Transpose.ROTATE_270)) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_shows_white(tmp_path, mode):
    Image.new(mode, (4, 4)).save(tmp_path / "a.png", transparency=0 if mode == "P" else None)
    assert difference(tmp_path / "a.png", Image.new("RGB", (4, 4), "white")) == 0


def test_large_or_damaged_metadata_does_not_cost_the_picture(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("history", "x" * 3_000_000, zip=True)
    COLOUR.save(tmp_path / "a.png", pnginfo=text, exif=b"Exif\0\0garbage")
    assert difference(tmp_path / "a.png", COLOUR) == 0


def test_an_animation_gives_its_first_frame(tmp_path):
    COLOUR.save(tmp_path / "a.gif", save_all=True, append_images=[GREY])
    assert difference(tmp_path / "a.gif", COLOUR) < 1


def test_a_large_jpeg_is_decoded_small_but_never_below_the_side(tmp_path):
    COLOUR.resize((1600, 1200)).save(tmp_path / "a.jpg")
    assert open_image(str(tmp_path / "a.jpg"), 224).size == (400, 300)


def test_heic_is_read_with_the_extra(tmp_path):
    pytest.importorskip("pillow_heif").from_pillow(COLOUR).save(tmp_path / "a.heic", quality=95)
    assert difference(tmp_path / "a.heic", COLOUR) < 4


def png_header(side):
    return framed(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT")


def framed(*chunks):
    whole = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(whole)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty file"),
        (b"<!DOCTYPE html><title>404</title>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\0\0\0\x18ftypheic" + bytes(40), r"labelfix\[heic\]"),
        (b"plain words", "not an image"),
        (png_header(13_100), "170 megapixels"),
        (png_header(100_000), "170 megapixels"),
        (None, "missing file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_unreadable_file_has_a_reason(tmp_path, monkeypatch, content, reason):
    monkeypatch.setattr(images, "_formats", lambda: ("JPEG", "PNG"))
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(UnreadableImage, match=reason):
        open_image(str(tmp_path / "a.jpg"))


def test_a_truncated_jpeg_is_not_half_read(tmp_path):
    file = tmp_path / "a.jpg"
    COLOUR.resize((400, 300)).save(file)
    file.write_bytes(file.read_bytes()[:-500])
    with pytest.raises(UnreadableImage, match="truncated"):
        open_image(str(file), 32)
