"""A folder of class folders, with or without wrappers and split folders above them."""

import os
from collections import Counter
from pathlib import Path

from labelfix.data.dataset import is_held_out
from labelfix.data.layouts import Layout, find_layout, is_unlabelled_name
from labelfix.data.listing import Listing
from labelfix.data.names import as_label, some
from labelfix.data.walking import Parts, Tree


def list_folder(top: Path, tree: Tree) -> Listing:
    layout = find_layout(top, tree.images)
    listing = Listing(top, skipped=Counter(tree.skipped), notes=layout.notes, tree=tree)
    places = {folder: _place(folder, layout) for folder in {parts[:-1] for parts in tree.images}}
    prefix = os.path.join(top, "")
    for parts in tree.images:
        if not (place := places[parts[:-1]]):
            listing.skipped["outside the split folders"] += 1
            continue
        listing.paths.append("/".join(parts))
        listing.files.append(prefix + os.sep.join(parts))
        listing.labels.append(place[0])
        listing.splits.append(place[1])
        listing.homes.append(place[2])
    listing.groups = [""] * len(listing.paths)
    listing.found = [True] * len(listing.paths)

    used = {folder[: len(home) + 1] for folder in places for home in layout.homes}
    empty = [f for f in tree.folders if f and f[:-1] in layout.homes and f not in used]
    if empty := [parts for parts in empty if not is_unlabelled_name(parts[-1])]:
        listing.skipped["class folder with no images"] = len(empty)
        listing.notes.append(f"No images in {some('/'.join(parts) for parts in empty)}.")
    return listing


def _place(folder: Parts, layout: Layout) -> tuple[str, str, Parts | None] | None:
    """Return the label, split and home of a folder's images, or None if they are no rows."""
    if any(folder[: len(parts)] == parts for parts in layout.left_out):
        return None
    for home, split in layout.homes.items():
        depth = len(home)
        if folder[:depth] == home:
            if len(folder) == depth or folder[: depth + 1] in layout.unlabelled:
                return "", split, home
            if layout.splits_below:
                split = "".join(folder[depth + 1 : depth + 2])
            return as_label(folder[depth]), split, home
    for home, split in layout.homes.items():  # between a split and its classes
        if split and folder[: home.index(split) + 1] == home[: home.index(split) + 1]:
            return "", split, home
    # Above the splits, only an image that is marked as unlabelled can join the training rows.
    training = [home for home, split in layout.homes.items() if not is_held_out(split)]
    joins = any(map(is_unlabelled_name, folder)) or not any(layout.homes.values())
    return "", "", training[0] if joins and len(training) == 1 else None
