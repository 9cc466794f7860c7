"""A folder whose rows come from its own tables: Hugging Face's, Roboflow's, or Parquet shards."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from labelfix.data.columns import Columns, Table, read_table
from labelfix.data.dataset import is_held_out, is_split_name
from labelfix.data.embedded import PARQUET, place_of
from labelfix.data.formats import TABLES
from labelfix.data.label_files import without_sidecars
from labelfix.data.layouts import is_backup_name
from labelfix.data.listing import Listing
from labelfix.data.names import some
from labelfix.data.refusals import NoLabels, NoRows
from labelfix.data.tables import list_table, open_table
from labelfix.data.tabular import SAMPLE, require_within_limits
from labelfix.data.walking import Parts, Tree
from labelfix.errors import InputError

TABLE_NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv")
_SHARD = re.compile(r"\d+-of-\d+|^part[-._]\d|^\d+\.")


def own_tables(top: Path, tree: Tree, columns: Columns, labels_required: bool) -> list[Table]:
    """Return the tables that hold the rows. Captions give way to class folders."""
    files = [top.joinpath(*parts) for parts in _metadata(tree)]
    if twice := [f for f, count in Counter(file.parent for file in files).items() if count > 1]:
        rivals = [file.name for file in files if file.parent == twice[0]]
        if sum(_has_labels(twice[0] / name, columns) for name in rivals) > 1:
            raise InputError(f"{twice[0]} has the tables {some(rivals)}. Give one, or keep one.")
        files = [f for f in files if f.parent not in twice or _has_labels(f, columns)]
    homes = {tuple(n for n in parts[:-1] if not is_split_name(n)) for parts in tree.images} - {()}
    if len(homes) > 1 and not any(_has_labels(file, columns) for file in files):
        files = []
    files = files or _shards(top, tree, beside_classes=len(homes) > 1)
    tables: list[Table] = []
    unlabelled: list[InputError] = []
    for file in files:
        try:
            tables.append(open_table(file, columns, labels_required))
        except NoRows:
            if len(files) == 1:
                raise
        except NoLabels as error:  # as a test split may have none
            unlabelled.append(error)
            tables.append(open_table(file, Columns(columns.path, None, columns.group), False))
        require_within_limits(top, sum(len(table.sheet) for table in tables))
    if unlabelled and len(unlabelled) == len(tables):
        raise unlabelled[0]
    return tables


def _metadata(tree: Tree) -> list[Parts]:
    """Pass over a backup's tables, and a stray one deep down that is beside few of the images."""
    tables = [parts for parts in tree.others if parts[-1].lower() in TABLE_NAMES]
    tables = [parts for parts in tables if not any(map(is_backup_name, parts[:-1]))] or tables
    homes = {parts[:-1] for parts in tables}
    if not homes or any(all(map(is_split_name, home)) for home in homes):
        return tables
    covered = sum(any(p[:end] in homes for end in range(len(p))) for p in tree.images)
    return tables if 2 * covered > len(tree.images) or not tree.images else []


def _has_labels(file: Path, columns: Columns) -> bool:
    try:
        read_table(file, columns, labels_required=True, most=SAMPLE)
    except InputError:
        return False
    return True


def _shards(top: Path, tree: Tree, beside_classes: bool) -> list[Path]:
    found = [parts for parts in tree.others if parts[-1].lower().endswith(PARQUET)]
    if not found:
        return []
    from labelfix.data.parquet import read_parquet  # pyarrow is slow to import

    if beside_classes and not any(_SHARD.search(parts[-1]) for parts in found):
        return []
    sheets = {parts: read_parquet(top.joinpath(*parts), most=1) for parts in found}
    shards = [parts for parts in found if sheets[parts].embedded]
    if not shards and not beside_classes:
        shards = [p for p in found if _SHARD.search(p[-1]) or split_of(p) or not tree.images]
    sets = {
        tuple(n for n in parts[:-1] if not is_split_name(n) and "=" not in n) for parts in shards
    }
    if len(sets) > 1:
        names = sorted("/".join(parts) or "." for parts in sets)
        raise InputError(
            f"{top} holds Parquet files in {some(names)}, which may be different versions of the "
            f"dataset. Give one of those folders, such as {top / names[-1]}."
        )
    return [top.joinpath(*parts) for parts in shards if len(sheets[parts])]


def split_of(parts: Parts) -> str:
    """As for Hugging Face, a folder's name gives the split, or else a word of the file's name."""
    words = re.split(r"[-_. ]", parts[-1])
    return next(filter(is_split_name, (*parts[:-1], *words)), "")


def list_tables(
    top: Path, tree: Tree, tables: Sequence[Table], root: Path | None, *required: bool
) -> Listing:
    """Make one listing of them all, with paths from `top`. `required` is as for list_table."""
    whole = Listing(top, skipped=tree.skipped - Counter({"not an image": len(tables)}), tree=tree)
    implied = []
    for table in tables:
        parts = table.sheet.file.relative_to(top).parts
        part, folder = list_table(table, root, *required), parts[:-1]
        if not any(part.found) and not root and parts[-1].lower() not in TABLE_NAMES:
            part, folder = list_table(table, top, *required), ()
        whole.paths += [
            path if place_of(file) and not place_of(path) else "/".join([*folder, path])
            for path, file in zip(part.paths, part.files, strict=True)
        ]
        implied += [split_of(parts)] * len(part.paths)
        whole.splits += part.splits
        whole.tables += part.tables
        whole.files += part.files
        whole.found += part.found
        whole.labels += part.labels
        whole.groups += part.groups
        whole.skipped += part.skipped
    if len(set(whole.paths)) < len(whole.paths):  # shards often reuse their images' names
        for row in (row for row, file in enumerate(whole.files) if place_of(file)):
            whole.paths[row] = Path(whole.files[row]).relative_to(top).as_posix()
    if all(map(is_held_out, implied)) and tables[0].sheet.file.name.lower() not in TABLE_NAMES:
        implied = [""] * len(implied)  # the shards of one split, given to be cleaned alone
    whole.splits = list(map(_first, whole.splits, implied, _splits_in_paths(top, whole)))
    if unlisted := {os.path.join(top, *image) for image in tree.images} - set(whole.files):
        whole.skipped["image that no table lists"] = len(unlisted)
    return whole


def _first(*choices: str) -> str:
    return next(filter(None, choices), "")


def _splits_in_paths(top: Path, listing: Listing) -> list[str]:
    """One table at the top may list train/1.jpg and test/2.jpg."""
    prefix, classes = os.path.join(top, ""), set(listing.labels)
    folders = [
        os.path.dirname(f.removeprefix(prefix)) * f.startswith(prefix) for f in listing.files
    ]
    splits = {
        folder: next((n for n in folder.split(os.sep) if is_split_name(n) and n not in classes), "")
        for folder in set(folders)
    }
    useful = not all(map(is_held_out, splits.values()))
    return [splits[folder] if useful else "" for folder in folders]


def caption_tables(top: Path, tree: Tree, labelling: Sequence[Table]) -> list[Table]:
    """Return the folder's other tables about its images: those with paths and without labels."""
    taken, tables = {table.sheet.file for table in labelling}, []
    for parts in without_sidecars(tree) if tree.others else ():
        file = top.joinpath(*parts)
        if parts[-1].lower().endswith(TABLES) and file not in taken:
            try:
                if not _has_labels(file, Columns()):
                    tables.append(read_table(file, Columns(), labels_required=False))
            except InputError:  # not about images, and named among the files that are not read
                continue
    return [table for table in tables if table.path not in table.sheet.embedded]
