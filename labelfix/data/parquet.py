"""Parquet, with paths or with images as Hugging Face embeds them. It is never read whole."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from labelfix.data.limits import MAX_TABLE_BYTES
from labelfix.data.names import as_label, listed_classes
from labelfix.data.tabular import (
    SAMPLE,
    Edits,
    Sheet,
    as_number,
    as_text,
    require_within_limits,
    shaped_like,
)
from labelfix.errors import InputError

BATCH_BYTES = 16 << 20
_FEATURES = b"huggingface"
_CODECS = {"UNCOMPRESSED": "NONE"}


@contextmanager
def opened(file: str | Path) -> Iterator[pq.ParquetFile]:
    """Without these two options, pyarrow fetches a row group whole, however large it is."""
    with (
        open(file, "rb") as stream,
        pq.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20) as parquet,
    ):
        yield parquet


def batches(
    parquet: pq.ParquetFile, columns: list[str] | None = None, groups: Sequence[int] | None = None
) -> Iterator[pa.RecordBatch]:
    for group in range(parquet.num_row_groups) if groups is None else groups:
        about = parquet.metadata.row_group(group)
        rows = max(1, about.num_rows * BATCH_BYTES // max(about.total_byte_size, BATCH_BYTES))
        yield from parquet.iter_batches(rows, [group], columns, use_threads=False)


def images_in(parquet: pq.ParquetFile, column: str, group: int) -> Iterator[bytes]:
    """Yield the content of each image of a row group, which is empty where a row has none."""
    for batch in batches(parquet, [column], [group]):
        for value in batch.column(0):
            content = value.as_py()
            yield (content["bytes"] if isinstance(content, dict) else content) or b""


@contextmanager
def _reading(file: Path) -> Iterator[pq.ParquetFile]:
    try:
        with opened(file) as parquet:
            yield parquet
    except (pa.ArrowException, OSError, ValueError) as error:
        if getattr(error, "errno", None):  # the disk's fault, and not the file's
            raise
        raise InputError(
            f"{file} is not a whole Parquet file ({str(error).splitlines()[0]}). Fetch it again; "
            "in a Git clone, with git lfs pull."
        ) from error


@dataclass(frozen=True)
class ParquetSheet(Sheet):
    schema: pa.Schema

    @property
    def embedded(self) -> list[int]:
        def holds_bytes(kind: pa.DataType) -> bool:
            if pa.types.is_struct(kind):
                return "bytes" in kind.names and holds_bytes(kind["bytes"].type)
            return kind in (pa.binary(), pa.large_binary(), pa.binary_view())

        return [index for index, kind in enumerate(self.schema.types) if holds_bytes(kind)]

    def class_names(self, index: int) -> list[str]:
        """The names behind the numbers of a ClassLabel."""
        return [
            as_label(str(name)) for name in self._feature(self._about(), index).get("names", [])
        ]

    def _about(self) -> dict[str, Any]:
        return dict(json.loads((self.schema.metadata or {}).get(_FEATURES, "{}")))

    def _feature(self, about: dict[str, Any], index: int) -> dict[str, Any]:
        feature = about.get("info", {}).get("features", {}).get(self.schema.names[index], {})
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return feature if feature.get("_type") == "ClassLabel" else {}

    def _cells(self, index: int, numbers: list[int]) -> list[str]:
        name, kind = self.schema.names[index], self.schema.types[index]
        if index in self.embedded:
            if not pa.types.is_struct(kind) or "path" not in kind.names:
                return [""] * len(numbers)
            name += ".path"
        cells: list[str] = []
        size, last = 0, max(numbers, default=0)
        with _reading(self.file) as parquet:
            names = self.class_names(index)
            for batch in parquet.iter_batches(min(max(last, 1), 20 * SAMPLE), columns=[name]):
                if (size := size + batch.nbytes) > MAX_TABLE_BYTES:
                    raise InputError(
                        f'{self.file}: the column "{name}" is larger than '
                        f"{MAX_TABLE_BYTES >> 30} GB. Use the table in parts."
                    )
                for value in batch.column(0).to_pylist():
                    cells.append(as_text(self._named(value, names, len(cells)) if names else value))
                if len(cells) >= last:
                    break
        return [cells[number - 1] for number in numbers]

    def _named(self, value: Any, names: list[str], row: int) -> Any:
        if isinstance(value, list):
            return [self._named(item, names, row) for item in value]
        if not isinstance(value, int | float):
            return value
        if value >= len(names):
            raise InputError(
                f"{self.file}, row {row + 1}: the label is {value}, and only {len(names)} classes "
                "have names. Save the dataset again with a ClassLabel that names them all."
            )
        return names[int(value)] if value >= 0 else None

    def is_changed_by(self, edits: Edits) -> bool:
        return super().is_changed_by(edits) or not self._schema(edits).equals(self.schema, True)

    def write(self, target: Path, edits: Edits) -> None:
        if not self.is_changed_by(edits):
            shutil.copyfile(self.file, target)
            return
        with _reading(self.file) as parquet:
            codec = parquet.metadata.row_group(0).column(0).compression
        schema = self._schema(edits)
        with pq.ParquetWriter(target, schema, compression=_CODECS.get(codec, codec)) as writer:
            for numbers, batch in self._batches(schema, edits):
                writer.write_batch(batch.filter([n not in edits.dropped for n in numbers]))
            for other, rows in edits.added:
                assert isinstance(other, ParquetSheet)
                for numbers, batch in other._batches(schema, rows):
                    writer.write_batch(batch.filter([n in rows.cells for n in numbers]))

    def fits(self, other: Sheet) -> bool:
        return isinstance(other, ParquetSheet) and self.schema.equals(other.schema)

    def _batches(self, schema: pa.Schema, edits: Edits) -> Iterator[tuple[range, pa.RecordBatch]]:
        kept = [index for index in range(self.width) if edits.columns.get(index, "") is not None]
        edited = {index for cells in edits.cells.values() for index in cells} | {edits.label}
        start = 1
        with _reading(self.file) as parquet:
            for batch in batches(parquet):
                numbers = range(start, start := start + batch.num_rows)
                columns = [
                    self._edited(batch.column(index), index, numbers, kind, edits)
                    if index in edited
                    else batch.column(index)
                    for index, kind in zip(kept, schema.types, strict=True)
                ]
                yield numbers, pa.record_batch(columns, schema=schema)

    def _schema(self, edits: Edits) -> pa.Schema:
        fields, about = list(self.schema), self._about()
        features = about.get("info", {}).get("features", {})
        if (label := edits.label) is not None:
            if names := self.class_names(label):
                if (new := _listed(names, edits)) != names:
                    self._feature(about, label)["names"] = new
                    self._feature(about, label).pop("num_classes", None)
            elif not _holds(fields[label].type, edits.classes):
                listed = _element(fields[label].type) != fields[label].type
                kind = pa.list_(pa.string()) if listed else pa.string()
                fields[label] = fields[label].with_type(kind)
                features.pop(fields[label].name, None)  # datasets then goes by the type
        for index, name in edits.columns.items():
            features.pop(fields[index].name, None)
            fields[index] = name and fields[index].with_name(name)
        metadata = dict(self.schema.metadata or {})
        if about != self._about():
            metadata[_FEATURES] = json.dumps(about)
        if edits.columns or fields != list(self.schema):
            metadata.pop(b"pandas", None)  # it would cast the columns back
        return pa.schema([field for field in fields if field is not None], metadata or None)

    def _edited(
        self, column: pa.Array, index: int, numbers: range, kind: pa.DataType, edits: Edits
    ) -> pa.Array:
        names = self.class_names(index)
        ids = {name: number for number, name in enumerate(_listed(names, edits))} if names else {}
        element, values = _element(kind), column.to_pylist()
        everywhere = kind != column.type or list(ids) != names
        for at, (number, old) in enumerate(zip(numbers, values, strict=True)):
            text = edits.cells.get(number, {}).get(index)
            if text is None and everywhere and number not in edits.dropped:
                text = as_text(self._named(old, names, number - 1) if names else old)
            if text:
                value = text if _is_text(element) else ids[text] if names else as_number(text)
                values[at] = shaped_like([] if _is_list(kind) else old, value)
            elif kind != column.type:
                values[at] = None
        if not pa.types.is_dictionary(kind) or index != edits.label:
            return pa.array(values, kind)
        # A pandas category keeps its order and its unused classes.
        order = [*_listed(column.dictionary.to_pylist(), edits), *values]
        codes = {name: code for code, name in enumerate(dict.fromkeys(filter(None, order)))}
        indices = pa.array(list(map(codes.get, values)), kind.index_type)
        dictionary = pa.array(list(codes), kind.value_type)
        return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=kind.ordered)


def read_parquet(file: Path, most: int | None = None) -> ParquetSheet:
    with _reading(file) as parquet:
        schema, rows = parquet.schema_arrow, parquet.metadata.num_rows
    require_within_limits(file, rows, len(schema))
    numbers = list(range(1, min(rows, most or rows) + 1))
    return ParquetSheet(file, tuple(schema.names), len(schema), numbers, Counter(), schema)


def _listed(names: list[str], edits: Edits) -> list[str]:
    return listed_classes(names, edits.renames, edits.classes)


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_nested(kind) and not pa.types.is_struct(kind))


def _element(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if _is_list(kind) else kind


def _is_text(kind: pa.DataType) -> bool:
    types = pa.types
    return not (types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))


def _holds(kind: pa.DataType, classes: Sequence[str]) -> bool:
    """Whether a column of this type can hold every class, each spelled as it is."""
    kind = _element(kind)
    values = [name if _is_text(kind) else as_number(name) for name in classes]
    try:
        return list(map(as_text, pa.array(values, kind).to_pylist())) == list(classes)
    except (pa.ArrowException, OverflowError):
        return False
