import os
import runpy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import typer

from labelfix.cli.app import app
from tests.making import labelfix, write_blobs

ROOT = Path(__file__).parents[2]
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("command", COMMANDS)
def test_json_is_one_object_on_failure_too(command):
    for arguments in ([], ["--no-such-option"]):
        result = labelfix(command, "--json", *arguments)
        assert result.code == result.json["exit_code"] == 2
        assert result.json["error"]


def test_a_bad_number_is_refused_in_the_words_of_a_config():
    result = labelfix("check", "data", "--max-error-rate", "2%")
    assert result.err == "Error: --max-error-rate must be a number, not '2%'.\n"


def test_our_own_fault_exits_one(tmp_path):
    with mock.patch("labelfix.commands.clean.load_dataset", side_effect=ZeroDivisionError):
        assert labelfix("clean", tmp_path, "--out", tmp_path / "run").code == 1


def test_a_name_cannot_steer_the_terminal(tmp_path):
    assert "\x1b" not in labelfix("clean", "\x1b[2J", "--out", tmp_path / "run").err


def test_a_closed_pipe_is_quiet_and_keeps_the_exit_code(tmp_path):
    table, features = write_blobs(tmp_path)
    reader, writer = os.pipe()
    os.close(reader)
    for command, code in [(["clean", "--out", tmp_path / "run"], 0), (["check"], 3)]:
        words = [sys.executable, "-m", "labelfix", *command, table, "--features", features]
        done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (code, b"")


def test_the_manual_of_commands_is_current():
    manual = runpy.run_path(str(ROOT / "docs/commands.py"))["manual"]()
    assert (ROOT / "docs/commands.md").read_text(encoding="utf-8") == manual
