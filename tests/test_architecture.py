import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "labelfix"
MAY_IMPORT = {"cli": {"cli", "__main__.py"}, "steps": {"steps", "cli", "__init__.py"}}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    importers = {
        file.relative_to(PACKAGE).parts[0]
        for file in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(f"labelfix.{layer}")
    }
    assert importers <= MAY_IMPORT[layer]


def test_light_commands_never_import_torch():
    code = (
        "import sys, labelfix, labelfix.cli.app; assert 'numpy' not in sys.modules;"
        "labelfix.report, labelfix.apply, labelfix.undo, labelfix.clean, labelfix.check;"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
