"""The one door by which a dataset comes in."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from labelfix.data.columns import Columns, multi_label
from labelfix.data.dataset import Dataset, is_held_out, is_split_name
from labelfix.data.folders import labelling_tables, list_folder
from labelfix.data.limits import MAX_CLASSES
from labelfix.data.listing import Listing
from labelfix.data.names import lookalikes, natural_order, some
from labelfix.data.tables import list_table
from labelfix.data.walking import Tree, walk
from labelfix.errors import InputError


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
        raise InputError(f"{source} does not exist. Give a folder of class folders, or a CSV.")
    if root is not None and not os.path.isdir(root):
        raise InputError(f"--root {root} is not a folder.")
    source = Path(os.path.abspath(source))

    def list_rows(file: Path) -> Listing:
        listing = list_table(file, root, columns, labels_required)
        if images_required and not any(listing.found):
            [table] = listing.tables
            raise InputError(
                f'{table.sheet.where(0)}: no file "{listing.paths[0]}" under {listing.root}, nor '
                "any other that the table names. Pass --root with the folder that holds the images."
            )
        return listing

    if not source.is_dir():
        listing = list_rows(source)
    elif tables := labelling_tables(source, columns, tree := walk(str(source))):
        listing = _joined(source, tree, {t[:-1]: list_rows(source.joinpath(*t)) for t in tables})
    elif columns.group or columns.label:
        option = "--group-column" if columns.group else "--label-column"
        raise InputError(f"{option} needs a CSV, and {source} is a folder.")
    else:
        listing = list_folder(source, tree)
        _require_class_folders(source, tree, listing, labels_required)
    return listing


def _joined(top: Path, tree: Tree, parts: dict[tuple[str, ...], Listing]) -> Listing:
    """Make one listing of a folder's own tables, each under the name of its split folder."""
    whole = Listing(top, skipped=tree.skipped - Counter({"not an image": len(parts)}), tree=tree)
    for folder, part in parts.items():
        whole.paths += ["/".join([*folder, path]) for path in part.paths]
        whole.splits += [split or "".join(folder) for split in part.splits]
        whole.tables += part.tables
        whole.files += part.files
        whole.found += part.found
        whole.labels += part.labels
        whole.groups += part.groups
        whole.skipped += part.skipped
    unlisted = {os.path.join(top, *image) for image in tree.images} - set(whole.files)
    whole.skipped += Counter({"image that no table lists": len(unlisted)})
    return whole


def _require_class_folders(top: Path, tree: Tree, listing: Listing, labels_required: bool) -> None:
    tables = [name for name, *below in tree.others if not below and name.lower().endswith(".csv")]
    if not listing.paths:
        hint = f"Did you mean {top / tables[0]}?" if tables else "Give a folder of class folders."
        raise InputError(f"{top} holds no images. {hint}")
    classes = set(listing.labels) - {""}
    if not labels_required or len(classes) > 1:
        return
    if tables:
        raise InputError(
            f"{top} has {'one class folder' if classes else 'no class folders'}. If the labels "
            f"are in a table, such as {some(tables)}, give that file instead of the folder."
        )
    if not classes:
        raise InputError(
            f"{top} holds images but no class folders. Put each class in a folder of its own, "
            "or give a CSV of paths and labels."
        )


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
    if unknown := [name for name in splits if not is_split_name(name) and not is_held_out(name)]:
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
