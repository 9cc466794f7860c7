"""The one door by which a dataset comes in."""

import os
import re
from collections import defaultdict
from pathlib import Path

from labelfix.data.columns import Columns
from labelfix.data.dataset import Dataset, has_split_word
from labelfix.data.folders import list_folder
from labelfix.data.label_files import advice_on_label_files
from labelfix.data.limits import MAX_CLASSES
from labelfix.data.listing import Listing
from labelfix.data.names import lookalikes, natural_order, some
from labelfix.data.own_tables import caption_tables, list_tables, own_tables
from labelfix.data.refusals import made_of_classes, multi_label
from labelfix.data.tables import list_table, open_table
from labelfix.data.walking import Tree, walk
from labelfix.errors import InputError

_CAPTION_KEYS = ("text", "caption", "captions", "prompt", "description", "alttext")


def read_dataset(
    source: Path,
    *,
    root: Path | None = None,
    path_column: str | None = None,
    label_column: str | None = None,
    group_column: str | None = None,
    group_regex: str | None = None,
    labels_required: bool = True,
    images_required: bool = True,
) -> Dataset:
    """Read a folder of class folders or a table. docs/inputs.md lists the forms they may take."""
    if group_column and group_regex:
        raise InputError("Give --group-column or --group-regex, not both.")
    columns = Columns(path_column, label_column, group_column)
    listing = list_dataset(source, root, columns, labels_required, images_required)
    source = Path(os.path.abspath(source))
    classes = natural_order(listing.labels)
    if labels_required and not classes:
        raise InputError(f"{source} has no labels. Is --label-column right?")
    if labels_required and len(classes) > MAX_CLASSES:
        raise InputError(f"{source} has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    if group_regex:
        listing.groups = _groups(listing.paths, group_regex)
    notes = [*listing.notes, *_remarks(source, listing, classes, labels_required)]
    notes += _unread(source, listing) if labels_required else []
    return Dataset(
        source=source,
        root=listing.root,
        paths=listing.paths,
        files=listing.files,
        labels=listing.labels,
        splits=listing.splits,
        hashes=listing.hashes(),
        groups=listing.groups,
        classes=classes,
        skipped=dict(sorted(listing.skipped.items())),
        notes=tuple(notes),
    )


def list_dataset(
    source: Path, root: Path | None, columns: Columns, labels_required: bool, images_required: bool
) -> Listing:
    """Find the rows without reading the images."""
    if not os.path.exists(source):
        raise InputError(f"{source} does not exist. Give a folder of class folders, or a table.")
    if root is not None and not os.path.isdir(root):
        raise InputError(f"--root {root} is not a folder.")
    source = Path(os.path.abspath(source))

    if not source.is_dir():
        table = open_table(source, columns, labels_required)
        listing = list_table(table, root, labels_required, images_required)
    elif tables := own_tables(source, tree := walk(str(source)), columns, labels_required):
        listing = list_tables(source, tree, tables, root, labels_required, images_required)
    elif columns.group or columns.label:
        option = "--group-column" if columns.group else "--label-column"
        raise InputError(f"{option} needs a table, and {source} is a folder.")
    else:
        listing = list_folder(source, tree)
        _require_class_folders(source, tree, listing, labels_required)
    if images_required and not any(listing.found):
        raise InputError(
            f'{listing.tables[0].sheet.where(0)}: no file "{listing.paths[0]}" under '
            f"{root or listing.root}, nor any other that the table names. Pass --root with the "
            "folder that holds the images."
        )
    return listing


def _require_class_folders(top: Path, tree: Tree, listing: Listing, labels_required: bool) -> None:
    classes = set(listing.labels) - {""}
    if listing.paths and not labels_required:
        return
    if joined := made_of_classes(classes):
        name, parts = next(iter(joined.items()))
        raise InputError(
            f'In {top}, the folder "{name}" has the labels {some(parts)}. This is a multi-label '
            "dataset, and labelfix needs one class for each image. Move those images out."
        )
    if len(classes) > 1:
        return
    advice = advice_on_label_files(top, tree, (), sole=True)
    if not listing.paths:
        raise InputError(f"{top} holds no images. {advice or 'Give a folder of class folders.'}")
    if advice or not classes:
        splits = natural_order(listing.splits)
        found = "one class folder" if classes else "no class folders"
        found += f", only the splits {some(splits)}" if splits and not classes else ""
        usual = "Put each class in a folder of its own, or give a CSV of paths and labels."
        raise InputError(f"{top} holds images but {found}. {advice or usual}")


def _unread(top: Path, listing: Listing) -> list[str]:
    """Point out a file that may hold other labels than those that were read."""
    if not listing.tree or not listing.tree.others:
        return []
    others = caption_tables(top, listing.tree, listing.tables)
    tables = [*listing.tables, *(table for table in others if table.sheet.find(_CAPTION_KEYS))]
    advice = advice_on_label_files(top, listing.tree, {t.sheet.file for t in tables}, sole=False)
    read = some(t.sheet.file.name for t in listing.tables) or "the folders' names"
    return [f"The labels come from {read} alone. {advice}"] if advice else []


def _groups(paths: list[str], regex: str) -> list[str]:
    """A group is what the pattern's parentheses capture or, without any, its whole match."""
    try:
        pattern = re.compile(regex)
    except re.error as error:
        raise InputError(f"--group-regex is not a regular expression: {error}.") from error
    matches = map(pattern.search, paths)
    groups = ["/".join(filter(None, m.groups() or [m[0]])) if m else "" for m in matches]
    if not any(groups):
        raise InputError(f"--group-regex matches none of the paths, such as {some(paths[:1])}.")
    return groups


def _remarks(source: Path, listing: Listing, classes: list[str], labelled: bool) -> list[str]:
    notes = [
        f"The classes {some(names)} differ only in case, and are kept apart."
        for names in lookalikes(classes)
    ]
    splits = natural_order(listing.splits)
    if unknown := [name for name in splits if not has_split_word(name)]:
        notes.append(
            f"Rows of the split {some(unknown)} count as training rows, unlike val or test."
        )
    if any(listing.found) and not all(listing.found):
        missing = [p for p, there in zip(listing.paths, listing.found, strict=True) if not there]
        notes.append(f"No file for {some(missing)}.")
    if labelled and (unlabelled := listing.labels.count("")):
        example = listing.paths[listing.labels.index("")]
        notes.append(f"Images with no label: {unlabelled:,}, such as {some([example])}.")
    if len(set(listing.files)) < len(listing.files):
        rows = defaultdict(list)
        for row, file in enumerate(listing.files):
            rows[file].append(row)
        repeats = [same for same in rows.values() if len(same) > 1]
        given = [natural_order(listing.labels[row] for row in same) for same in repeats]
        several = [labels for labels in given if len(labels) > 1]
        if labelled and len(several) > max(2, len(rows) / 4):
            raise multi_label(str(source), several[0])
        notes.append(f"Listed more than once: {some(listing.paths[same[0]] for same in repeats)}.")
    return notes
