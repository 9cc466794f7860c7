"""A Hugging Face dataset's README.md, whose header load_dataset trusts over the files."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labelfix.data.columns import Table
from labelfix.data.names import as_label, listed_classes
from labelfix.data.own_tables import split_of
from labelfix.data.tabular import Edits

_HEADER = re.compile(rb"(\W*?---\r?\n)(.*?\n)---", re.DOTALL)


def revised_card(top: Path, edited: Sequence[tuple[Table, Edits]]) -> tuple[Path, bytes] | None:
    """Return the card with the new class names and sizes of splits, where either changes."""
    card = top / "README.md"
    if not edited or not card.is_file() or not (header := _HEADER.match(card.read_bytes())):
        return None
    import yaml

    try:
        about = yaml.safe_load(header[2])
        before, info = repr(about), about["dataset_info"]
        _revise(info[0] if isinstance(info, list) and len(info) == 1 else info, top, edited)
    except (yaml.YAMLError, LookupError, TypeError, AttributeError):  # not one that datasets wrote
        return None
    if repr(about) == before:
        return None
    text = yaml.safe_dump(about, sort_keys=False, allow_unicode=True).encode()
    return card, header[1] + text + header.string[header.end(2) :]


def _revise(info: dict[str, Any], top: Path, edited: Sequence[tuple[Table, Edits]]) -> None:
    dropped, labels = Counter[str](), {}
    for table, edits in edited:
        dropped[split_of(table.sheet.file.relative_to(top).parts) or "train"] += len(edits.dropped)
        if table.label is not None:
            labels[table.sheet.names[table.label]] = edits
    for split in info.get("splits", []):
        split["num_examples"] -= dropped[split["name"]]
    for feature in info.get("features", []):
        if feature["name"] in labels and "class_label" in str(feature.get("dtype")):
            holder, edits = feature["dtype"]["class_label"], labels[feature["name"]]
            stored = holder["names"]
            old = [
                as_label(str(n)) for n in (stored.values() if isinstance(stored, dict) else stored)
            ]
            if (new := listed_classes(old, edits.renames, edits.classes)) != old:
                holder["names"] = {str(number): name for number, name in enumerate(new)}
