"""Run a row of the DULC or DLD paper's table: one method, several kinds of noise, several seeds.

    python examples/papers/table_row.py dulc train.csv test.csv work/ \\
        --noise symmetric:0.2 symmetric:0.5 asymmetric:0.4 --class-map cifar10 \\
        -- --config examples/configs/dulc-cifar10.yaml
    python examples/papers/table_row.py dld train.csv test.csv work/ --noise instance:0.4

A noise is KIND:RATE, `none`, or a CSV that already holds noisy labels. What follows -- goes to the
training command. Started again, it keeps finished runs and resumes a stopped one.
"""

import argparse
import hashlib
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

FIGURES = {"Last": "test_accuracy", "Last 10": "test_accuracy_last10", "Best": "test_accuracy_best"}


def labelfix(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, "-m", "labelfix", *map(str, arguments), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def noisy_data(options: argparse.Namespace, noise: str, seed: int) -> Path:
    kind, _, rate = noise.partition(":")
    if kind not in ("symmetric", "asymmetric", "instance"):
        return options.train if noise == "none" else Path(noise)
    extra = {
        "symmetric": ["--include-true-class"] if options.method == "dulc" else [],
        "asymmetric": ["--class-map", options.class_map],
        "instance": [],
    }[kind]
    out = options.work / f"{options.method}-{kind}-{rate}-seed{seed}.csv"
    flags = ["--kind", kind, "--rate", rate, "--seed", seed, "--out", out]
    labelfix("inject-noise", options.train, *flags, *extra)
    return out


def summary(options: argparse.Namespace, noise: str, seed: int, extra: list[str]) -> dict[str, Any]:
    """A run is named for its arguments and the files they name, so a changed one runs afresh."""
    data = noisy_data(options, noise, seed)
    arguments = [*map(str, [data, "--test", options.test, "--seed", seed]), *extra]
    digest = hashlib.sha256(json.dumps(arguments).encode())
    for file in (Path(argument.rpartition("=")[2]) for argument in arguments):
        digest.update(file.read_bytes() if file.is_file() else b"")
    out = options.work / f"{options.method}-seed{seed}-{digest.hexdigest()[:10]}"
    if (out / "summary.json").exists():
        return json.loads((out / "summary.json").read_bytes())
    resume = ["--resume"] if Path(f"{out}.partial").exists() else []
    # A table needs the accuracy alone, so DULC is spared the folds that judge the labels.
    folds = ["--folds", 1] if options.method == "dulc" else []
    return labelfix(f"train-{options.method}", *folds, *arguments, "--out", out, *resume)


def spread(values: list[float]) -> str:
    deviation = f" ± {100 * statistics.stdev(values):.2f}" if len(values) > 1 else ""
    return f"{100 * statistics.mean(values):.2f}{deviation}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("method", choices=["dulc", "dld"])
    for name in ("train", "test", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--noise", nargs="+", default=["none"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--class-map", default="next", help="for asymmetric noise")
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, extra = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    print(f"| Noise | {' | '.join(FIGURES)} |\n{'|---' * (len(FIGURES) + 1)}|", flush=True)
    for noise in options.noise:
        runs = [summary(options, noise, seed, extra) for seed in options.seeds]
        cells = [spread([run[key] for run in runs]) for key in FIGURES.values()]
        print(f"| {noise} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
