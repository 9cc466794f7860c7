import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/ci/*.yml")), ids=lambda f: f.stem)
def test_the_pinned_libraries_are_ones_that_labelfix_installs_with(example):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = {need.name: need.specifier for need in map(Requirement, project["dependencies"])}
    pins = dict(re.findall(r"([\w-]+)==([\d.]+)", example.read_text()))
    assert "torch" in pins
    assert {name: pin for name, pin in pins.items() if pin not in allowed[name]} == {}
