"""Time each command and its Python function on made-up inputs, with peak memory. Needs Unix.

    python examples/benchmarks/speed.py all [--folder PHOTOS]
    python examples/benchmarks/speed.py images [--only photos ...] [--peer] [--effort fast]
    python examples/benchmarks/speed.py commands [--rows 100 50000]
    python examples/benchmarks/speed.py scale [--rows 10000] [--classes 1000] [--dimensions 384]

images takes folders through clean, cold and warm, and --folder adds one of yours. commands runs all
the others on small images with features. scale gives clean, or --only other methods, features
alone. all gives the tables of docs/benchmarks.md, in about an hour on two cores.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from labelfix.settings.fields import flag

IMAGES = {  # rows, size, suffix
    "photos": (300, (4000, 3000), "jpg"),
    "crops": (300, (4000, 3000), "jpg"),
    "large-png": (100, (2000, 1500), "png"),
    "thumbnails": (1000, (32, 32), "png"),
    "hundred": (100, (500, 375), "jpg"),
}
METHODS = ["clean", "precorrect", "train-dld"]
NOISE, ADDED = 0.2, 50
SCALES = [(200, 10, 8192), (50_000, 10, 384), (50_000, 10_000, 384), (1_000_000, 1000, 384)]
"""Rows, classes and dimensions."""
CALL = """import time, numpy, labelfix
for _ in range({times}):
    start = time.perf_counter()
    {call}
    print(time.perf_counter() - start)"""
FIND_ISSUES = "labelfix.find_issues(numpy.load('given.npy'), features=numpy.load('features.npy'))"
REVIEW = "r = labelfix.Review('clean'); r.decide(r.next(10)[0], 'class0'); r.next(10)"


def timed(command: Sequence[object], work: Path, allowed: Sequence[int] = (0,)) -> tuple[str, str]:
    """Return the seconds and peak memory as text, and what the command printed."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, command)], cwd=work, stdout=out, stderr=err
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), err.seek(0)
        if os.waitstatus_to_exitcode(status) not in allowed:
            sys.exit(err.read())
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return f"{seconds:9.2f} s {megabytes:7.0f} MB", out.read()


def command(title: str, work: Path, name: str, *arguments: str, **options: object) -> None:
    flags = [flag(key) + ("" if value is True else f"={value}") for key, value in options.items()]
    figures, _ = timed(["-m", "labelfix", name, *arguments, *flags], work, allowed=(0, 3))
    print(f"{title:<44}{figures}", flush=True)


def function(title: str, work: Path, name: str, *arguments: str, **options: object) -> None:
    call = f"labelfix.{name.replace('-', '_')}(*{arguments!r}, **{options!r})"
    python(title, work, call, times=1 if name in ("apply", "undo") else 2)


def python(title: str, work: Path, call: str, times: int = 2) -> None:
    """The second call in one process has nothing to import."""
    code = CALL.format(call=call, times=times)
    figures, printed = timed(["-c", code], work)
    calls = ", ".join(f"{float(line):.2f}" for line in printed.split())
    print(f"{title + ', from Python':<44}{figures}   calls: {calls} s", flush=True)


def write_images(
    folder: Path, rows: int, size: tuple[int, int], suffix: str, seed: int, crops: bool = False
) -> None:
    """Write parts of two photos, a class for each half of each, with a camera's grain.

    Each image is four parts side by side. With `crops` it is one, so that many are cropped copies.
    """
    random, across = np.random.default_rng(seed), 1 if crops else 2
    photos = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    grain, image = Image.effect_noise(size, 40).convert("RGB"), Image.new("RGB", size)
    width, height = (-(-side // across) for side in size)
    for row in range(rows):
        for x, y in np.ndindex(across, across):
            left, top = 320 * (row // 2 % 2) + random.uniform(0, 120), random.uniform(0, 270)
            part = photos[row % 2].resize((width, height), box=(left, top, left + 200, top + 150))
            image.paste(part, (x * width, y * height))
        (folder / f"class{row % 4}").mkdir(parents=True, exist_ok=True)
        file = folder / f"class{row % 4}/{row:06d}.{suffix}"
        Image.blend(image, grain, 0.1).save(file, quality=90, compress_level=1)


def write_features(
    work: Path, paths: Sequence[str], true: np.ndarray, dimensions: int = 384
) -> np.ndarray:
    """Write labels.csv and features.npy: clusters that overlap, and a fifth of labels redrawn."""
    random, classes = np.random.default_rng(0), true.max() + 1
    centres = random.normal(size=(classes, 48))
    spread = random.normal(size=(48, dimensions)).astype("f")
    features = np.lib.format.open_memmap(work / "features.npy", "w+", "f2", (len(true), dimensions))
    for some in np.array_split(np.arange(len(true)), len(true) // 20_000 + 1):
        latent = (centres[true[some]] + random.normal(size=(len(some), 48))).astype("f")
        features[some] = latent @ spread + 3 * random.standard_normal((len(some), dimensions), "f")
    features.flush()
    given = np.where(random.random(len(true)) < NOISE, random.permutation(true), true)
    lines = (f"{path},class{g},class{t}\n" for path, g, t in zip(paths, given, true, strict=True))
    (work / "labels.csv").write_text("path,label,true_label\n" + "".join(lines))
    np.save(work / "given.npy", given)
    return given


def images(work: Path, options: argparse.Namespace) -> None:
    def clean(call: Callable[..., None], title: str, folder: str, effort: str) -> None:
        os.environ["LABELFIX_CACHE_DIR"] = str(work / f"cache-{effort}")
        call(f"  {effort}, {title}", work, "clean", folder, effort=effort)

    print("40 images")
    write_images(work / "first", 40, (64, 64), "png", seed=99)
    for effort in options.effort:
        clean(command, "first use", "first", effort)
    folders = [str(options.folder.absolute())] if options.folder else []
    for seed, (name, (rows, size, suffix)) in enumerate(IMAGES.items()):
        if name in (options.only or IMAGES):
            write_images(work / name, rows, size, suffix, seed, crops=name == "crops")
            folders.append(name)
    for folder in folders:
        print(folder, *IMAGES.get(folder, ()))
        for effort in options.effort:
            for call, title in ((command, "cold"), (command, "warm"), (function, "warm")):
                clean(call, title, folder, effort)
        if options.peer:
            figures, _ = timed([Path(__file__).resolve().with_name("peer.py"), folder], work)
            print(f"{'  timm and cleanlab':<44}{figures}", flush=True)


def check_added(work: Path, rows: int) -> None:
    """Time the gate on a dataset that has grown since its baseline and its last run."""
    lines = (work / "labels.csv").read_text().splitlines(keepends=True)
    features = np.load(work / "features.npy")
    for count, name in ((rows - ADDED, "write_baseline"), (rows, "baseline")):
        (work / "growing.csv").write_text("".join(lines[: 1 + count]))
        np.save(work / f"first-{count}.npy", features[:count])
        options = {"features": f"first-{count}.npy", name: "baseline.txt"}
        title = f"check {flag(name)}, {count:,} rows"
        command(title, work, "check", "growing.csv", **options)


def commands(work: Path, options: argparse.Namespace) -> None:
    command("--help", work, "--help")
    for rows in options.rows or [100, 50_000]:
        here = work / str(rows)
        write_images(here / "images", rows, (32, 32), "png", seed=0)
        paths = [f"images/class{row % 4}/{row:06d}.png" for row in range(rows)]
        write_features(here, paths, np.arange(rows) % 4)
        data = {"features": "features.npy"}
        calls: list[tuple[str, list[str], dict[str, object]]] = [
            *((m, ["labels.csv"], data | {"out": m}) for m in [*METHODS, "train-dulc"]),
            ("check", ["labels.csv"], data),
            ("report", ["clean"], {}),
            ("predict", ["clean", "labels.csv"], data | {"out": "predicted.csv"}),
            ("inject-noise", ["labels.csv"], {"kind": "symmetric", "rate": 0.2, "out": "n.csv"}),
            ("apply", ["clean"], {"in_place": True}),
            ("undo", ["clean"], {}),
        ]
        if not options.only or "check" in options.only:
            check_added(here, rows)
        for call in (command, function):
            for name, arguments, settings in calls:
                if not options.only or name in options.only:
                    call(f"{name}, {rows:,} rows", here, name, *arguments, **settings)
        if not options.only or "clean" in options.only:
            python(f"find_issues, {rows:,} rows", here, FIND_ISSUES)
            python(f"Review, {rows:,} rows", here, REVIEW)


def scale(work: Path, options: argparse.Namespace) -> None:
    asked = [(rows, options.classes, options.dimensions) for rows in options.rows or ()]
    for rows, classes, dimensions in asked or SCALES:
        true = np.arange(rows) % classes
        given = write_features(work, [f"{row}.jpg" for row in range(rows)], true, dimensions)
        for name in options.only or ["clean"]:
            title = f"{name}, {rows:,} x {dimensions:,}, {classes:,} classes"
            command(title, work, name, "labels.csv", features="features.npy", out=name)
            with open(work / name / "labels.csv", encoding="utf-8-sig") as file:
                labels = [line.split(",", 2)[1] for line in file][1:]
            left = np.mean([label != f"class{t}" for label, t in zip(labels, true, strict=True)])
            print(f"  wrong labels: {np.mean(given != true):.2%} before, {left:.2%} after")


def everything(work: Path, options: argparse.Namespace) -> None:
    images(work, argparse.Namespace(**vars(options) | {"peer": True}))
    commands(work, options)
    scale(work, options)


def main() -> None:
    suites = {"all": everything, "images": images, "commands": commands, "scale": scale}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", choices=suites)
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--peer", action="store_true", help="also time timm and cleanlab")
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--dimensions", type=int, default=384)
    parser.add_argument("--folder", type=Path, help="a folder of class folders")
    parser.add_argument("--effort", nargs="+", default=["fast", "auto"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LABELFIX_CACHE_DIR"] = str(Path(folder, "cache"))
        suites[options.suite](Path(folder), options)


if __name__ == "__main__":
    main()
