import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "labelfix"
LAYERS = [
    "settings", "data", "noise", "features", "training", "evidence", "inference", "issues",
    "methods", "runs", "rendering", "applying", "gate", "review", "steps", "cli",
]  # fmt: skip


@pytest.mark.parametrize("folder", sorted(f.parent.name for f in PACKAGE.glob("*/__init__.py")))
def test_imports_point_one_way(folder):
    imported = {
        node.module.split(".")[1]
        for file in (PACKAGE / folder).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("labelfix.")
    }
    assert not imported & set(LAYERS[LAYERS.index(folder) + 1 :])


def test_light_commands_never_import_torch():
    code = (
        "import sys, labelfix, labelfix.cli.app; assert 'numpy' not in sys.modules;"
        "labelfix.report, labelfix.apply, labelfix.undo, labelfix.clean, labelfix.check;"
        "labelfix.find_issues;"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
