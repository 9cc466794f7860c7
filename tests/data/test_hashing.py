import hashlib
import os
from types import SimpleNamespace

from labelfix.data import hashing


def test_only_changed_files_are_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(hashing, "SETTLED_NS", -(10**9))
    same, changed = tmp_path / "same", tmp_path / "changed"
    same.write_bytes(b"1")
    changed.write_bytes(b"2")
    hashing.hash_files([str(same), str(changed)])
    changed.write_bytes(b"3")
    os.utime(changed, (1, 1))

    read, hash_file = [], hashing.hash_file
    monkeypatch.setattr(hashing, "hash_file", lambda file: read.append(file) or hash_file(file))
    hashes = hashing.hash_files([str(same), str(changed), str(tmp_path), "", "absent"])
    assert hashes == [
        hashlib.sha256(b"1").hexdigest(),
        hashlib.sha256(b"3").hexdigest(),
        "",
        "",
        "",
    ]
    assert read == [str(changed)]


def test_an_edit_is_seen_on_windows_whose_ctime_is_the_time_of_creation(tmp_path, monkeypatch):
    file = tmp_path / "file"
    file.write_bytes(b"1")
    os.utime(file, (1, 1))
    created = os.stat(file)
    windows = SimpleNamespace(stat=lambda _: created, path=os.path)
    monkeypatch.setattr(hashing, "SETTLED_NS", -(10**9))
    monkeypatch.setattr(hashing, "os", windows)
    monkeypatch.setattr(hashing, "sys", SimpleNamespace(platform="win32"))
    hashing.hash_files([str(file)])
    file.write_bytes(b"2")
    assert hashing.hash_files([str(file)]) == [hashlib.sha256(b"2").hexdigest()]


def test_an_edit_that_keeps_the_size_and_date_is_seen(tmp_path):
    file = tmp_path / "file"
    for content in (b"1", b"2"):
        file.write_bytes(content)
        os.utime(file, (1, 1))
        assert hashing.hash_files([str(file)]) == [hashlib.sha256(content).hexdigest()]
