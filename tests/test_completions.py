import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "completions"
LINES = {"ch": "check", "check --base": "--baseline", "check --fail-on l": "leaks"}


def shell(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"no {name} on PATH")
    return subprocess.run([name, *arguments], cwd=FOLDER, capture_output=True, text=True)


def test_the_completions_are_current():
    for name, script in runpy.run_path(str(FOLDER / "generate.py"))["scripts"]().items():
        stored = (FOLDER / name).read_text(encoding="utf-8")
        assert stored == script, "Run: python completions/generate.py"


@pytest.mark.parametrize(("typed", "word"), [*LINES.items(), ("check --baseline fi", "")])
def test_bash_completes_commands_options_and_choices_and_leaves_paths_alone(typed, word):
    words = f"COMP_WORDS=(labelfix {typed}); COMP_CWORD={len(typed.split())}"
    script = f'source ./labelfix.bash; {words}; _labelfix; echo "${{COMPREPLY[@]}}"'
    assert shell("bash", "-c", script).stdout.strip() == word


@pytest.mark.parametrize(("typed", "word"), LINES.items())
def test_fish_completes_commands_options_and_choices(typed, word):
    script = f"source labelfix.fish; complete -C 'labelfix {typed}'"
    assert shell("fish", "--no-config", "-c", script).stdout.split()[0] == word


def test_zsh_parses_its_completion():
    assert shell("zsh", "-n", "_labelfix").returncode == 0
