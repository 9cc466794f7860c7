"""The example scripts and CI jobs, run on a tiny backbone."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from labelfix.issues.result_cache import LIBRARIES
from tests.making import labelfix, read_rows, tiny_backbone, write_colours, write_rows

EXAMPLES = Path(__file__).parents[1] / "examples"
RELAY = r"""
labelfix() { printf '%s\0' "$@" >ask; { read -r code; cat; } <answer; return "$code"; }
export -f labelfix
trap ': >ask' EXIT
"$@"
"""
pytestmark = pytest.mark.skipif(os.name != "posix", reason="the scripts need a Unix shell")


@pytest.fixture
def backbone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tiny_backbone(tmp_path)


def script(name, *arguments):
    """Run a script whose `labelfix` is served by this process, which has imported torch once."""
    os.mkfifo("ask")
    os.mkfifo("answer")
    with open("printed", "w") as printed:
        words = ["bash", "-c", RELAY, "-", EXAMPLES / name, *arguments]
        process = subprocess.Popen(words, stdout=printed)
    while asked := Path("ask").read_text():
        result = labelfix(*asked.split("\0")[:-1])
        print(result.err)
        Path("answer").write_text(f"{result.code}\n{result.out}")
    assert process.wait() == 0
    return Path("printed").read_text()


def test_a_folder_is_cleaned_from_start_to_finish(tmp_path, backbone):
    write_colours(tmp_path / "my photos", each=40)
    (tmp_path / "my work").mkdir()
    write_rows("my work/decisions.csv", [("path", "action"), ("red/red-9.png", "drop")])
    script("clean-folder.sh", "my photos", "my work", *backbone)
    cleaned = list((tmp_path / "my work/cleaned-1").glob("*/*.png"))
    assert len(cleaned) == 119
    assert sum(not file.name.startswith(file.parent.name) for file in cleaned) <= 1
    assert len((tmp_path / "my work/baseline.txt").read_text().splitlines()) == 120


@pytest.mark.skipif(not shutil.which("jq"), reason="no jq on PATH")
def test_the_pipeline_goes_through_all_seven_steps(tmp_path, backbone, monkeypatch):
    monkeypatch.setenv("EPOCHS", "5")
    write_colours(tmp_path / "photos", each=40, flipped=0)
    write_colours(tmp_path / "new", each=2, flipped=0, seed=1)
    lines = script("pipeline.sh", "photos", "new", "work", *backbone).splitlines()
    assert len(lines) == 7
    truth = json.loads(lines[-1])
    assert (truth["rows"], truth["given_error_rate"]) == (120, 0.4)
    assert len(read_rows("work/predicted.csv")) == 6


def github(job):
    job = job["jobs"]["check"]
    kept = [step["with"]["path"] for step in job["steps"] if "cache/" in step.get("uses", "")]
    return [step.get("run", "") for step in job["steps"]], job["env"], kept


def gitlab(job):
    return job["labels"]["script"], job["labels"]["variables"], job["labels"]["cache"]["paths"]


@pytest.mark.parametrize(("name", "read"), [("github-actions", github), ("gitlab-ci", gitlab)])
def test_a_ci_job_runs_the_gate_and_keeps_the_cache(tmp_path, backbone, monkeypatch, name, read):
    lines, variables, kept = read(yaml.safe_load((EXAMPLES / f"ci/{name}.yml").read_text()))
    monkeypatch.setenv("CI_PROJECT_DIR", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    monkeypatch.setenv("LABELFIX_CACHE_DIR", os.path.expandvars(variables["LABELFIX_CACHE_DIR"]))
    (gate,) = (shlex.split(os.path.expandvars(x))[1:] for x in lines if x.startswith("labelfix"))
    write_colours(tmp_path / "data", each=40, flipped=0)
    labelfix("check", "data", "--write-baseline", "labelfix-baseline.txt", *backbone)
    assert labelfix(*gate, *backbone).code == 0
    for number in range(5):
        os.rename(f"data/red/red-{number}.png", f"data/blue/red-{number}.png")
    assert labelfix(*gate, *backbone).code == 3
    assert (tmp_path / "labelfix-run/report.html").exists()
    assert len(set(kept)) == 1
    assert list((tmp_path / kept[0]).rglob("*.sqlite"))


@pytest.mark.parametrize("name", ["github-actions", "gitlab-ci"])
def test_a_ci_job_pins_all_that_keys_the_cache(name):
    text = (EXAMPLES / f"ci/{name}.yml").read_text()
    assert all(f" {library}==" in text for library in ("pillow", "openvino", *LIBRARIES))
