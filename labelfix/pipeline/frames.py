"""A data frame as DATA. It is read as the CSV that it would make, and a run keeps that CSV."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from labelfix.data.cells import write_columns
from labelfix.data.dataset import Dataset
from labelfix.errors import InputError
from labelfix.runs.staging import Stage
from labelfix.settings.common import RunSettings
from labelfix.settings.fields import Frame

TABLE = "data.csv"


def read_frame(frame: Frame, read: Callable[[Path], Dataset]) -> Dataset:
    with TemporaryDirectory(prefix="labelfix-") as folder:
        write_columns(file := Path(folder, TABLE), frame_columns(frame.table))
        try:
            return replace(read(file), source=Path(frame))
        except InputError as error:
            raise InputError(str(error).replace(str(file), "The data frame")) from error


def keep_frame[S: RunSettings](
    stage: Stage, settings: S, dataset: Dataset
) -> tuple[S, dict[str, str]]:
    """Save a frame in its run, for apply and --config. Return the settings and summary to match."""
    kept = stage.target / TABLE
    if isinstance(settings.data, Frame):
        write_columns(stage.folder / TABLE, frame_columns(settings.data.table))
        return replace(settings, data=kept, root=dataset.root), {"data": str(kept)}
    if dataset.source == kept and kept.is_file():  # such a run, judged again in its own place
        shutil.copyfile(kept, stage.folder / TABLE)
    return settings, {}


def frame_columns(table: Any) -> dict[str, list[str]]:
    """Return the cells as text. A named index is a column too, as it may hold the paths."""
    if named := [name for name in table.index.names if name and name not in table.columns]:
        table = table.reset_index(named)
    if len(set(map(str, table.columns))) < table.shape[1]:
        raise InputError("The data frame has two columns of one name. Rename or drop one.")
    if table.empty:
        raise InputError("The data frame is empty.")
    columns = {}
    for name, column in table.items():
        first = next(iter(column.dropna()), None)
        encoded = isinstance(first, bytes) or (isinstance(first, dict) and "bytes" in first)
        if encoded or isinstance(first, Image.Image) or getattr(first, "ndim", 0) > 1:
            raise InputError(
                f'The data frame holds images in "{name}", and a run needs files. Drop that '
                "column, or pass it to labelfix.find_issues as images."
            )
        cells = column.convert_dtypes()  # one missing label has made floats of whole numbers
        pairs = zip(cells.astype(object), cells.isna(), strict=True)
        columns[str(name)] = ["" if missing else _cell(value) for value, missing in pairs]
    return columns


def _cell(value: Any) -> str:
    """numpy would print a long vector with a gap in the middle."""
    return str(value.tolist() if hasattr(value, "tolist") else value)
