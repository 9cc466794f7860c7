"""kill -9 before each change to the disk that apply and undo make."""

import errno
import itertools
import os
import signal
import sys
from pathlib import Path

import pytest

import labelfix
from tests.apply.by_hand import make_run, relabel, snapshot
from tests.data.files import write_images

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs a safe fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
CHANGES = {"os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.utime"}


def killed_at(moment, command):
    """Run `command` in a child that dies at that change, and say whether it got so far."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0
    changes = itertools.count()

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in CHANGES) and next(changes) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(hook)
        command()
        os._exit(0)
    finally:
        os._exit(1)


@pytest.fixture(params=["folders", "folders on another disk", "table"])
def run(request, tmp_path, monkeypatch):
    def across_disks(path, target, rename=Path.rename):
        if path.suffix == ".png":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(path, target)

    if "disk" in request.param:
        monkeypatch.setattr(Path, "rename", across_disks)
    names = ["a.png", "b.png"] if request.param == "table" else ["cat/a.png", "dog/b.png"]
    data = write_images(tmp_path / "top/data", *names, "bird/c.png")
    if request.param == "table":
        (data / "metadata.csv").write_text("file_name,label\na.png,cat\nb.png,dog\n")
    verdicts = {names[0]: relabel("fox"), names[1]: {"decision": "drop"}}
    return make_run(data, tmp_path / "run", verdicts)


def contents(folder):
    return {name: entry and entry[0] for name, entry in snapshot(folder).items()}


@pytest.mark.parametrize("victim", ["apply", "undo"])
def test_a_killed_command_can_be_run_again_or_undone(run, victim):
    top = run.parent / "top"
    commands = {
        "apply": lambda: labelfix.apply(run, in_place=True),
        "undo": lambda: labelfix.undo(run),
    }
    before = snapshot(top)
    commands["apply"]()
    after = contents(top / "data")
    commands["undo"]()

    for moment in itertools.count():
        for apply_again in (False, True):
            if victim == "undo":
                commands["apply"]()
            killed = killed_at(moment, commands[victim])
            if apply_again:
                commands["apply"]()
                assert contents(top / "data") == after, moment
            assert commands["undo"]().summary["left_alone"] == []
            assert snapshot(top) == before, moment
        if not killed:
            break
    assert moment > 10


def test_a_killed_copy_is_absent_and_can_be_made_again(run):
    out = run.parent / "out"
    assert killed_at(12, lambda: labelfix.apply(run, to=out))
    assert not out.exists()
    assert labelfix.apply(run, to=out).summary["rows"] > 0
    assert sorted(os.listdir(run.parent)) == ["out", "run", "top"]
