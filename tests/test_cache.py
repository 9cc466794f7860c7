import os
import sqlite3
import time
from contextlib import closing

import pytest

from labelfix.cache import Store, remove_stale
from tests.making import labelfix, write_blobs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))


def aged(file, days):
    os.utime(file, (time.time() - days * 86400,) * 2)
    return file


def stored(recipe, days):
    store = Store("features", recipe)
    store.put({"key": b"value"})
    return aged(store.file, days)


def test_only_our_own_long_unused_files_are_removed(tmp_path):
    stale, recent, read = stored("stale", 100), stored("recent", 80), stored("read", 100)
    assert dict(Store("features", "read").get(["key"]))
    theirs, text = (stale.with_name(f"features-{digit * 16}.sqlite") for digit in "01")
    with closing(sqlite3.connect(theirs)) as database:
        database.execute("CREATE TABLE entries (name TEXT)")
    text.write_text("not a database" * 100)
    others = [aged(theirs, 500), aged(text, 500)]
    table, features = write_blobs(tmp_path, rows=60)
    labelfix("clean", table, "--features", features, "--out", tmp_path / "run")
    assert set(stale.parent.glob("features-*")) == {recent, read, *others}


def test_a_long_absence_costs_nothing():
    files = [stored("first look", 400), stored("second look", 401)]
    remove_stale()
    assert all(file.exists() for file in files)
