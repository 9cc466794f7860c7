"""Who the server answers, and with what."""

import http.client
import json
import socket

import pytest

from tests.making import labelfix
from tests.report.handmade import draw, pets, row, write_run


def ask(server, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.summary["port"])
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        answer = response.status, response.read()
    connection.close()
    return answer


@pytest.fixture
def server(serve, tmp_path):
    rows = draw(pets(), tmp_path / "data")
    (tmp_path / "data/notes.txt").write_text("private")
    return serve(write_run(tmp_path / "run", [*rows, row("notes.txt", "cat", sha256="ab")]), True)


def test_it_listens_on_loopback_and_needs_its_token(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"
    assert ask(server, f"/{server.token}/")[0] == 200
    for path in ("/", "/other/", f"/{server.token[:-1]}/", "/%C3%A9/"):
        assert ask(server, path)[0] == 403


def test_the_address_that_a_browser_is_started_with_works_once(server):
    [ticket] = server.tickets
    assert [ask(server, f"/{ticket}/")[0] for _ in range(2)] == [307, 403]


def test_other_hosts_and_origins_are_refused_and_a_tunnel_is_not(server):
    path, body = f"/{server.token}/state", {"run": server.views.run.stamp, "revision": 0}
    assert ask(server, path, body, Host="localhost:9", Origin="http://localhost:9")[0] == 200
    assert ask(server, path, body, Host="example.test")[0] == 400
    for origin in ("http://example.test", "http://127.0.0.1:9", "null"):
        assert ask(server, path, body, Origin=origin)[0] == 403


def test_only_the_runs_images_are_served(server, tmp_path):
    pictures = f"/{server.token}/pictures/{server.views.run.stamp}"
    assert ask(server, f"{pictures}/0/full")[1].startswith(b"\x89PNG")
    (tmp_path / "data/b.png").write_bytes((tmp_path / "data/a.png").read_bytes())
    for path in ("1/full", "8/full", "9/full", "-1/full", "../../labels.csv"):
        assert ask(server, f"{pictures}/{path}")[0] in (404, 405)


@pytest.mark.parametrize("change", [{"row": 99, "label": "cat"}, {"row": 0, "label": " "}, {}])
def test_a_bad_request_decides_nothing(server, change):
    body = {"run": server.views.run.stamp, "revision": 0, "changes": [change]}
    assert ask(server, f"/{server.token}/decide", body)[0] == 400
    assert not server.views.review.decisions


def test_a_port_in_use_and_a_folder_that_is_no_run_are_explained(tmp_path):
    run = write_run(tmp_path / "run", pets()).folder
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = labelfix("review", run, "--port", taken.getsockname()[1])
    assert (result.code, "Leave --port out" in result.err) == (2, True)
    assert "is not a run" in labelfix("review", tmp_path).err
