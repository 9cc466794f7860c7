"""A folder of class folders, with or without split folders above them."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from labelfix.data.columns import Columns, read_table
from labelfix.data.dataset import is_held_out, is_split_name
from labelfix.data.listing import Listing
from labelfix.data.names import as_label, some
from labelfix.data.walking import Parts, Tree
from labelfix.errors import InputError

TABLE_NAMES = ("metadata.csv", "_classes.csv")
_NOT_CLASSES = {"images", "unknown", "unlabeled", "unlabelled", "test"}


def labelling_tables(top: Path, columns: Columns, tree: Tree) -> list[Parts]:
    """Return the tables that Hugging Face and Roboflow export in place of class folders."""
    tables = [
        parts
        for parts in tree.others
        if parts[-1] in TABLE_NAMES and len(parts) <= 2 and all(map(is_split_name, parts[:-1]))
    ]
    if not tables:
        return []
    below = {
        next((name for name in parts[:-1] if not is_split_name(name)), "") for parts in tree.images
    }
    if len(below - {""}) > 1:
        try:
            read_table(top.joinpath(*tables[0]), columns, labels_required=True)
        except InputError:  # captions or notes, beside class folders
            return []
    return tables


def list_folder(top: Path, tree: Tree) -> Listing:
    listing = Listing(top, skipped=Counter(tree.skipped), tree=tree)
    splits = _splits(top, tree.images, listing.notes)
    unlabelled = _unlabelled_folders(splits)
    depth = 1 if splits else 0
    rows = [parts for parts in tree.images if not splits or len(parts) == 1 or parts[0] in splits]
    listing.skipped += Counter({"outside the split folders": len(tree.images) - len(rows)})
    homes = [parts[:-1][: depth + 1] for parts in rows]
    labels = {
        home: as_label(home[depth]) if len(home) > depth and home not in unlabelled else ""
        for home in set(homes)
    }
    prefix = os.path.join(top, "")
    listing.paths = list(map("/".join, rows))
    listing.files = [prefix + path.replace("/", os.sep) for path in listing.paths]
    listing.labels = [labels[home] for home in homes]
    listing.splits = [home[0] if splits and home else "" for home in homes]
    listing.groups = [""] * len(listing.paths)
    listing.found = [True] * len(listing.paths)

    used = {parts[: depth + 1] for parts in tree.images}
    if empty := [f for f in tree.folders if len(f) == depth + 1 and f not in used]:
        listing.skipped["class folder with no images"] = len(empty)
        listing.notes.append(f"No images in {some('/'.join(parts) for parts in empty)}.")
    return listing


def _splits(top: Path, images: list[Parts], notes: list[str]) -> dict[str, set[str]]:
    """Return each split's subfolders, or nothing where the top folders are classes."""
    subfolders: dict[str, set[str]] = defaultdict(set)
    lead: Counter[str] = Counter()  # of images in subfolders over those directly inside
    for parts in images:
        if len(parts) > 1:
            lead[parts[0]] += 1 if len(parts) > 2 else -1
            subfolders[parts[0]].update(parts[1:-1][:1])
    splits = {name: inside for name, inside in subfolders.items() if is_split_name(name)}
    nested = [name for name in splits if lead[name] > 0]
    others = [name for name in subfolders if name not in splits]
    if not nested:
        return {}
    if not others:
        return splits
    uses = Counter(name for split in nested for name in splits[split])
    shared = {name for name, count in uses.items() if count > 1}
    if not shared:
        notes.append(f"{some(nested)} is read as a class, like {some(others)} beside it.")
        return {}
    if alike := [name for name in others if subfolders[name] & shared]:
        raise InputError(
            f"In {top}, {some(splits)} look like splits, but {some(alike)} has the same "
            "subfolders, so they could all be classes. Move it out, or list the images in a CSV "
            "with the columns path, label and split."
        )
    notes.append(f"Left out {some(others)}, which is not a split like {some(splits)}.")
    return splits


def _unlabelled_folders(splits: dict[str, set[str]]) -> set[Parts]:
    """Find the likes of test/images, a folder that is there only to please a data loader."""
    uses = Counter(name for inside in splits.values() for name in inside)
    return {
        (split, name)
        for split, inside in splits.items()
        for name in inside
        if is_held_out(split) and uses[name] == 1 and name.lower() in _NOT_CLASSES
    }
