"""Plant altered copies among a folder's images, and count how many each tool finds.

    python examples/benchmarks/copies.py PHOTOS WORK [--each 30] [--peers]

PHOTOS holds class folders. --peers needs `pip install cleanvision imagededup`.
"""

import argparse
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageEnhance, ImageOps

import labelfix

Change = Callable[[Image.Image, random.Random], Image.Image]
Groups = dict[str, set[str]]
"""For each file name, the others that a tool takes for its copies."""


def cropped(image: Image.Image, chance: random.Random) -> Image.Image:
    width, height = (round(side * chance.uniform(0.8, 0.9)) for side in image.size)
    left, top = chance.randint(0, image.width - width), chance.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def recoloured(image: Image.Image, chance: random.Random) -> Image.Image:
    for change in (ImageEnhance.Color, ImageEnhance.Contrast, ImageEnhance.Brightness):
        image = change(image).enhance(1 + chance.choice([-1, 1]) * chance.uniform(0.1, 0.3))
    return image


CHANGES: dict[str, Change] = {
    "resized": lambda i, c: ImageOps.scale(i, c.choice([0.5, 0.7] if i.width > 99 else [2, 7])),
    "mirrored": lambda i, c: c.choice([ImageOps.mirror, ImageOps.flip])(i),
    "quarter": lambda i, c: i.rotate(c.choice([90, 180, 270]), expand=True),
    "cropped": cropped,
    "turned": lambda i, c: i.rotate(c.choice([-1, 1]) * c.uniform(3, 15), Image.Resampling.BICUBIC),
    "recoloured": recoloured,
}


def plant(photos: Path, work: Path, each: int) -> None:
    """Name the copy of NAME `KIND~NAME.jpg`."""
    shutil.copytree(photos, work)
    chance, files = random.Random(0), sorted(work.glob("*/*"))
    for number, file in enumerate(chance.sample(files, min(each * len(CHANGES), len(files)))):
        kind = list(CHANGES)[number % len(CHANGES)]
        copy = CHANGES[kind](Image.open(file).convert("RGB"), chance)
        copy.save(file.with_name(f"{kind}~{file.name}.jpg"), quality=90)


def as_groups(sets: list[list[str]]) -> Groups:
    names = [{Path(path).name for path in paths} for paths in sets]
    return {name: group - {name} for group in names for name in group}


def by_labelfix(work: Path) -> Groups:
    run = labelfix.clean(work, out=f"{work}-run", effort="fast", image_size=224)
    sets: dict[int, list[str]] = {}
    for path, group in zip(run.rows["path"], run.arrays.copy_groups.tolist(), strict=True):
        sets.setdefault(group, []).append(path)
    return as_groups([paths for group, paths in sets.items() if group >= 0])


def by_cleanvision(work: Path) -> Groups:
    from cleanvision import Imagelab

    lab, kinds = Imagelab(str(work), verbose=False), ("near_duplicates", "exact_duplicates")
    lab.find_issues({kind: {} for kind in kinds}, n_jobs=1, verbose=False)
    return as_groups([paths for kind in kinds for paths in lab.info[kind]["sets"]])


def by_imagededup(work: Path) -> Groups:
    from imagededup.methods import PHash

    found = PHash(verbose=False).find_duplicates(str(work), recursive=True, num_enc_workers=0)
    return {Path(path).name: {Path(o).name for o in others} for path, others in found.items()}


def original(name: str) -> str:
    return name.partition("~")[2].removesuffix(".jpg") or name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--each", type=int, default=30)
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    if not args.work.exists():
        plant(args.photos, args.work, args.each)
    names = [file.name for file in args.work.glob("*/*")]
    for tool in [by_labelfix, *[by_cleanvision, by_imagededup] * args.peers]:
        start, found, cells = time.perf_counter(), tool(args.work), []
        for kind in CHANGES:
            hits = [original(n) in found.get(n, ()) for n in names if n.startswith(f"{kind}~")]
            cells.append(f"{kind} {sum(hits) / len(hits):.0%}")
        others = sum(any(original(o) != original(n) for o in found.get(n, ())) for n in names)
        cells += [f"other rows paired {others} of {len(names)}"]
        print(tool.__name__[3:], *cells, f"{time.perf_counter() - start:.0f} s", sep=", ")


if __name__ == "__main__":
    main()
