"""The real hub client, against a small server on this machine."""

import errno
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import numpy as np
import pytest
import timm
import torch
from huggingface_hub import constants, hf_hub_download
from safetensors.torch import save

from labelfix.features.backbone import create_backbone
from tests.making import labelfix, write_colours

OLD, NEW = "a" * 40, "b" * 40
CONFIG = {"architecture": "test_vit", "pretrained_cfg": {"input_size": [3, 160, 160]}}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.seen.append((self.path, self.headers["User-Agent"]))
        revision, _, name = self.path.removeprefix("/us/tiny/resolve/").partition("/")
        commit = self.server.main if revision == "main" else revision
        content = self.server.commits.get(commit, {}).get(name, b"")
        self.send_response(self.server.fault or (200 if content else 404))
        self.send_header("Content-Length", str(len(content)))
        if content and not self.server.fault:
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        elif not self.server.fault:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.seen, server.main, server.fault, server.commits = [], OLD, None, {}
    for seed, commit in enumerate([OLD, NEW]):
        torch.manual_seed(seed)
        weights = save(timm.create_model("test_vit", num_classes=0).state_dict())
        config = json.dumps(CONFIG).encode()
        server.commits[commit] = {"config.json": config, "model.safetensors": weights}
    address = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setenv("LABELFIX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    write_colours(tmp_path / "photos", each=2)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def extract(name="us/tiny"):
    options = ["--backbone", f"hf-hub:{name}", "--image-size", 32, "--runtime", "float32"]
    return labelfix("extract-features", "photos", "--out", "f.npy", *options)


def vectors(name="us/tiny"):
    result = extract(name)
    assert result.code == 0, result.err
    return np.load("f.npy")


def test_vectors_of_two_revisions_never_mix(hub, tmp_path):
    old = vectors()
    hub.main = NEW
    write_colours(tmp_path / "photos", each=4)
    assert np.array_equal(vectors(), vectors(f"us/tiny@{OLD}"))
    hf_hub_download("us/tiny", "config.json")  # another program brings the local copy up to date
    new = vectors()
    assert np.array_equal(new, vectors(f"us/tiny@{NEW}"))
    assert not set(map(bytes, new)) & set(map(bytes, old))


@pytest.mark.parametrize("load", [vectors, lambda: create_backbone("hf-hub:us/tiny", None, 32)])
def test_the_hub_is_asked_for_files_and_told_nothing(hub, load):
    load()
    paths, agents = zip(*hub.seen, strict=True)
    assert {path.rpartition("/")[2] for path in paths} == {"config.json", "model.safetensors"}
    assert not any("torch/" in agent or "agent/" in agent for agent in agents)


def test_a_wrong_name_a_network_fault_and_a_full_disk_are_told_apart(hub, tmp_path):
    mistyped = extract("us/tiyn").err
    assert "spelling" in mistyped
    assert "network" not in mistyped
    full = OSError(errno.ENOSPC, "No space left on device")
    with mock.patch("huggingface_hub.file_download.http_get", side_effect=full):
        assert f"{tmp_path / 'hub'} is full" in extract().err
    hub.fault = 403
    assert "refused (403)" in extract().err
    hub.fault = 503
    with mock.patch("time.sleep"):
        assert "Check the network" in extract().err
    close = labelfix("extract-features", "photos", "--out", "f.npy", "--backbone", "resnet_18")
    assert 'Did you mean "resnet18"' in close.err
