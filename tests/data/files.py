"""Tiny image files, each with content of its own."""

import hashlib
import io
import os

from PIL import Image


def picture(name):
    stream = io.BytesIO()
    pixels = hashlib.sha256(os.fsencode(name)).digest()[:12]
    Image.frombytes("RGB", (2, 2), pixels).save(stream, "PNG")
    return stream.getvalue()


def write_images(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(picture(name))
    return folder
