import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "labelfix"
LAYERS = [
    "settings", "data", "noise", "features", "training", "evidence", "inference", "issues",
    "methods", "runs", "apply", "report", "gate", "review", "pipeline", "commands", "cli",
]  # fmt: skip


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "a relative import would get past this test"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


def test_every_form_of_import_is_seen():
    source = "import labelfix.a\nfrom labelfix import b\ndef f():\n from labelfix.c import d"
    assert list(imports(source)) == ["labelfix.a", "labelfix.b", "labelfix.c.d"]


@pytest.mark.parametrize("folder", sorted(f.parent.name for f in PACKAGE.glob("*/__init__.py")))
def test_imports_point_one_way(folder):
    imported = {
        name.split(".")[1]
        for file in (PACKAGE / folder).rglob("*.py")
        for name in imports(file.read_text(encoding="utf-8"))
        if name.startswith("labelfix.")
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


def test_the_folders_apply_and_report_do_not_hide_their_functions():
    code = (
        "import labelfix.apply.plan, labelfix.report.page; from labelfix import apply, report;"
        "assert callable(apply) and callable(report) and callable(labelfix.apply)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
