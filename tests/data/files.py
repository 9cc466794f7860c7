"""Tiny image files, each with content of its own, and tables of them."""

import csv
import hashlib
import io
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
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


def write_table(file, rows):
    """Write dictionaries in the form that the file's name calls for."""
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), file)
    elif file.suffix == ".jsonl":
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif file.suffix == ".txt":
        file.write_text("".join(" ".join(map(str, row.values())) + "\n" for row in rows))
    else:
        lines = [rows[0], *(row.values() for row in rows)]
        file.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return file


def read_table(file):
    if file.suffix == ".parquet":
        return pq.read_table(file).to_pylist()
    lines = file.read_text().splitlines()
    return list(map(json.loads, lines) if file.suffix == ".jsonl" else csv.DictReader(lines))


def write_shard(file, names, labels, classes=("cat", "dog", "fox"), content=picture, **options):
    """Write images and a ClassLabel as Hugging Face's datasets does."""
    features = {"image": {"_type": "Image"}, "label": {"names": classes, "_type": "ClassLabel"}}
    table = pa.table(
        {"image": [{"bytes": content(name), "path": name} for name in names], "label": labels},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, file, **options)
    return file


def class_names(shard):
    about = json.loads(pq.read_schema(shard).metadata[b"huggingface"])
    return about["info"]["features"]["label"]["names"]
