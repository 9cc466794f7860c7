"""Check each of labelfix's CUDA paths against the CPU, and time a DULC epoch.

    python examples/benchmarks/gpu.py DATA [--weights FILE] [--only NAME ...]
    python examples/benchmarks/gpu.py --tiny

DATA is a folder of class folders, such as CIFAR-10. The checks use a sample of it, and the timings
all of it. --tiny runs the checks on the CPU, on made-up images, to keep this script working.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import peer
import timm
import torch
from epoch_speed import VIEWS, EpochTimer
from PIL import Image
from safetensors.torch import save_file

import labelfix
from labelfix.data.cells import write_columns
from labelfix.data.reading import read_dataset
from labelfix.features.devices import pick_device
from labelfix.features.neighbours import nearest
from labelfix.methods.dulc.objective import Dulc
from labelfix.settings.common import DEFAULT_BACKBONE, DEFAULT_SECOND_MODEL
from labelfix.training.pixels import Pixels
from labelfix.training.plan import fastest_precision

ROWS, FEW_ROWS = 2048, 128
ON_PIXELS = ["dulc-fine-tune", "dulc-last-blocks", "dulc-scratch"]
RUNS = ["clean", "second-look", "precorrect", "dld", "dld-encoder", "dulc-head", *ON_PIXELS]
NOT_TINY = ["speed", "second-look", "epoch-compiled"]


@dataclass
class Result:
    passed: bool
    detail: str
    reference: float | None = None
    """Seconds on the CPU, with a DataLoader, or of the peer."""
    seconds: float | None = None


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


class Bench:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.work, self.tiny = work, options.tiny
        self.devices = {"reference": "cpu", "tested": "cpu" if self.tiny else options.device}
        self.device = pick_device(self.devices["tested"])
        self.backbone = {name: getattr(options, name) for name in ("backbone", "weights")}
        self.side, self.second_model = options.image_size, options.second_model
        self.dataset = read_dataset(options.data)
        self.timer = EpochTimer(self.dataset, self.device, options.batch_size, self.tiny)
        order = np.random.default_rng(0).permutation(len(self.dataset))
        self.sample, self.few = (
            self._noisy("sample", order[:ROWS]),
            self._noisy("few", order[:FEW_ROWS]),
        )
        self.files = [self.dataset.files[row] for row in order[:ROWS]]
        self.runs: dict[tuple[str, str], tuple[Any, float]] = {}

    def _noisy(self, name: str, rows: np.ndarray) -> Path:
        columns = {"path": self.dataset.files, "label": self.dataset.labels}
        table, noisy = self.work / f"{name}.csv", self.work / f"{name}-noisy.csv"
        write_columns(table, {key: [cells[row] for row in rows] for key, cells in columns.items()})
        labelfix.inject_noise(table, kind="symmetric", rate=0.2, out=noisy)
        return noisy

    def extract(self, table: Path, side: str) -> tuple[Any, Path]:
        out = self.work / f"{table.stem}-{side}.npy"
        runtime = "float32" if self.devices[side] == "cpu" else "auto"
        options = {"device": self.devices[side], "runtime": runtime, "image_size": self.side}
        with mock.patch.dict(os.environ, LABELFIX_CACHE_DIR=str(out.with_suffix(".cache"))):
            return labelfix.extract_features(table, out=out, **options, **self.backbone), out

    @cached_property
    def features(self) -> Path:
        try:
            return self.extract(self.sample, "tested")[1]
        except Exception:
            traceback.print_exc()
            print("The other checks go on with features from the CPU.", flush=True)
            return self.extract(self.sample, "reference")[1]

    def command(self, name: str, side: str) -> Callable[..., Any]:
        options: dict[str, Any] = {
            "device": self.devices[side],
            "out": self.work / f"{name}-{side}",
        }
        precision = {"precision": "float32"} if self.devices[side] == "cpu" else {}
        if name == "second-look":
            options |= self.backbone | {"second_model": self.second_model, "effort": "thorough"}
            return partial(labelfix.clean, self.few, **options)
        if name in ("dulc-fine-tune", "dulc-last-blocks"):
            options |= self.backbone | precision | {"image_size": min(self.side, 112), "epochs": 2}
            options["last_blocks"] = 2 if name == "dulc-last-blocks" else 0
            return partial(labelfix.train_dulc, self.few, batch_size=32, **options)
        if name in ("dulc-scratch", "resume"):
            options |= precision | {"from_scratch": True, "image_size": 32, "epochs": 2}
            options |= {"width": 8, "mixup": 1, "contrastive_weight": 0.025, "batch_size": 128}
            return partial(labelfix.train_dulc, self.sample, test=self.few, **options)
        options["features"] = self.features
        if name in ("dld", "dulc-head") and self.tiny:
            options["epochs"] = 3
        if name == "dld-encoder":
            options |= precision | {"image_encoder": True, "encoder": "resnet10t", "epochs": 1}
            options |= {"encoder_size": 32, "batch_size": 128}
        steps = {"clean": "clean", "precorrect": "precorrect", "dulc-head": "train_dulc"}
        return partial(getattr(labelfix, steps.get(name, "train_dld")), self.sample, **options)

    def run(self, name: str, side: str) -> tuple[Any, float]:
        if (name, side) not in self.runs:
            self.runs[name, side] = timed(self.command(name, side))
        return self.runs[name, side]

    def check_extraction(self) -> Result:
        (ours, seconds), (theirs, reference) = (
            timed(partial(self.extract, self.few, side)) for side in ("tested", "reference")
        )
        pair = (torch.from_numpy(found.vectors).float() for found, _ in (ours, theirs))
        cosine = float(torch.cosine_similarity(*pair).min())
        return Result(cosine >= 0.99, f"least cosine {cosine:.4f}", reference, seconds)

    def check_speed(self) -> Result:
        """Time all of DATA with nothing cached: the peer's extraction, ours, and then clean."""
        data, device = self.dataset.source, self.devices["tested"]
        _, reference = timed(partial(peer.features_of, str(data)))
        _, seconds = timed(partial(self.extract, data, "tested"))
        detail = f"{reference / seconds:.1f}x the peer's extraction"
        for effort, second in {"fast": None, "auto": self.second_model}.items():
            with mock.patch.dict(os.environ, LABELFIX_CACHE_DIR=str(self.work / effort)):
                options = {"device": device, "out": self.work / "whole", "second_model": second}
                clean = partial(labelfix.clean, data, effort=effort, **options, **self.backbone)
                detail += f"; clean --effort {effort} takes {timed(clean)[1]:.1f} s"
        return Result(True, detail, reference, seconds)

    def check_neighbours(self) -> Result:
        vectors = np.load(self.features)
        search = partial(nearest, vectors, 20, among=np.ones(len(vectors), bool))
        ours, seconds = timed(partial(search, device=self.devices["tested"]))
        theirs, reference = timed(search)
        same = (ours.rows[:, :, None] == theirs.rows[:, None]).any(2).mean()
        return Result(same >= 0.98, f"{same:.2%} of neighbours agree", reference, seconds)

    def check_augmentation(self) -> Result:
        """Both devices draw alike, so resident and streamed views must match the CPU's."""
        views = []
        for device, resident in (
            (torch.device("cpu"), True),
            (self.device, True),
            (self.device, False),
        ):
            pixels = Pixels(self.files, VIEWS, device, resident)
            torch.manual_seed(0)
            (batch,) = pixels.batches(torch.arange(len(pixels)), len(pixels), ["weak", "strong"])
            views.append(torch.cat(list(batch)).cpu().int())
        same = min(float(((view - views[0]).abs() <= 1).float().mean()) for view in views[1:])
        return Result(same >= 0.99, f"{same:.2%} of values within one level")

    def check_run(self, name: str) -> Result:
        """Runs on features must suggest the same labels. Short ones on pixels must learn alike."""
        (ours, seconds), (theirs, reference) = (self.run(name, s) for s in ("tested", "reference"))
        same = np.mean(np.equal(ours.rows["suggested_label"], theirs.rows["suggested_label"]))
        passed, detail = same >= 0.95, f"{same:.2%} of suggestions agree"
        if ours.epochs:
            loss, expected = ours.epochs[-1]["loss"], theirs.epochs[-1]["loss"]
            detail += f"; loss {loss:.4f} against {expected:.4f}"
            if name in ON_PIXELS:
                passed = abs(loss / expected - 1) <= 0.1
        return Result(passed, detail, reference, seconds)

    def check_resume(self) -> Result:
        command = self.command("resume", "tested")
        with mock.patch.object(Dulc, "figures", side_effect=[{}, KeyboardInterrupt]):
            try:
                command()
            except KeyboardInterrupt:
                resumed = True
            else:
                resumed = False
        loss = command(resume=True).epochs[-1]["loss"]
        expected = self.run("dulc-scratch", "tested")[0].epochs[-1]["loss"]
        passed = resumed and abs(loss / expected - 1) <= 0.02
        return Result(passed, f"loss {loss:.4f} against {expected:.4f} left alone")

    def check_predict(self) -> Result:
        """The models trained on the device must predict alike on both."""
        worst = {}
        for name in ("dld", "dulc-head", *ON_PIXELS):
            data, features = (self.few, None) if name in ON_PIXELS else (self.sample, self.features)
            predict = partial(labelfix.predict, self.run(name, "tested")[0].folder, data)
            ours, theirs = (
                predict(features=features, device=device, out=self.work / "predicted.csv")
                for device in self.devices.values()
            )
            worst[name] = np.abs(ours.confidences - theirs.confidences).max()
        name = max(worst, key=worst.__getitem__)
        return Result(worst[name] <= 0.02, f"confidences within {worst[name]:.4f} ({name})")

    @cached_property
    def plain_epoch(self) -> float:
        return self.timer.seconds(self.timer.loader, "float32")

    def check_epoch(self, compiled: bool = False, loader: bool = False) -> Result:
        """Time an epoch beside the plain one: float32, uncompiled, a DataLoader and PIL."""
        source = self.timer.loader if loader else self.timer.batched
        seconds = self.timer.seconds(source, fastest_precision(self.device), compiled)
        detail = (
            f"{len(self.dataset):,} rows, {self.plain_epoch / seconds:.1f}x the plain epoch's speed"
        )
        return Result(True, detail, self.plain_epoch, seconds)


CHECKS: dict[str, Callable[[Bench], Result]] = {
    "extract-features": Bench.check_extraction,
    "speed": Bench.check_speed,
    "neighbours": Bench.check_neighbours,
    "augmentation": Bench.check_augmentation,
    **{name: partial(Bench.check_run, name=name) for name in RUNS},
    "resume": Bench.check_resume,
    "predict": Bench.check_predict,
    "epoch": Bench.check_epoch,
    "epoch-loader-bfloat16": partial(Bench.check_epoch, loader=True),
    "epoch-compiled": partial(Bench.check_epoch, compiled=True),
}


def make_tiny(options: argparse.Namespace, work: Path) -> None:
    """Point the options at three classes of coloured noise and a small random backbone."""
    options.data, options.weights = work / "colours", work / "tiny.safetensors"
    options.backbone, options.image_size, options.batch_size = "test_vit", 32, 16
    for number, pixels in enumerate(np.random.default_rng(0).integers(0, 90, (48, 32, 32, 3))):
        pixels[..., number % 3] += 150
        (folder := options.data / f"class{number % 3}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    torch.manual_seed(0)
    save_file(timm.create_model("test_vit", num_classes=0).state_dict(), options.weights)


def line(name: str, result: Result) -> str:
    times = "".join(f"{t:>11.2f}" if t else " " * 11 for t in (result.reference, result.seconds))
    return f"{name:<22}{'ok' if result.passed else 'FAILED':<7}{times}  {result.detail}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=CHECKS, metavar="NAME", help=" ".join(CHECKS))
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--device", default="cuda", choices=["cuda", "mps", "cpu"])
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--weights", type=Path, help="the backbone's .safetensors file")
    parser.add_argument("--second-model", default=DEFAULT_SECOND_MODEL, help="or local-dir:FOLDER")
    parser.add_argument("--image-size", type=int, default=224)
    parser.add_argument("--batch-size", type=int, default=512, help="of the timed epochs")
    options = parser.parse_args()
    if not (options.data or options.tiny):
        parser.error("give DATA or --tiny")
    names = options.only or [n for n in CHECKS if not (options.tiny and n in NOT_TINY)]
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LABELFIX_CACHE_DIR"] = str(Path(folder) / "cache")
        if options.tiny:
            make_tiny(options, Path(folder))
        try:
            bench = Bench(options, Path(folder))
        except labelfix.InputError as error:
            parser.error(str(error))
        for name in names:
            try:
                results[name] = CHECKS[name](bench)
            except Exception as error:
                traceback.print_exc()
                results[name] = Result(False, repr(error)[:100])
            print(line(name, results[name]), flush=True)
    device = torch.cuda.get_device_name() if bench.device.type == "cuda" else bench.device
    print(f"\n{device}, torch {torch.__version__}. The reference is the CPU or the plain way.")
    print(f"{'Check':<22}{'Result':<7}{'Reference s':>11}{'Device s':>11}")
    print("\n".join(line(name, result) for name, result in results.items()))
    return 0 if all(result.passed for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
