import os
import shutil
import threading

import pytest

from labelfix import Review
from labelfix.report.page import write_page
from labelfix.review.server import Server
from labelfix.runs.run import read_run
from tests.report.handmade import write_run

PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "firefox": ["firefox", "firefox-esr"],
}


@pytest.fixture(scope="session")
def browser():
    """Chromium, or with BROWSER_UNDER_TEST=firefox the system's own Firefox.

    Later releases of Playwright than 1.58 send Firefox ESR 153 a command that it lacks.
    """
    name = os.environ.get("BROWSER_UNDER_TEST", "chromium")
    if not (program := next(filter(None, map(shutil.which, PROGRAMS[name])), None)):
        pytest.skip(f"no {name} on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        channel = "moz-firefox" if name == "firefox" else None
        launched = getattr(driver, name).launch(executable_path=program, channel=channel)
        yield launched
        launched.close()


@pytest.fixture
def tab(browser):
    """A script error, or a request to anywhere but the page's own server, fails the test."""
    context, faults = browser.new_context(viewport={"width": 1400, "height": 1100}), []
    context.set_default_timeout(10_000)
    own = ("data:", "blob:", "file:", "http://127.0.0.1:")
    page = context.new_page()
    page.on("pageerror", lambda error: error.message == "refused" or faults.append(error))
    page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    yield page
    context.close()
    assert not faults


@pytest.fixture
def serve():
    running = []

    def serve(run, browser=False):
        server = Server(Review(run), 0, browser)
        thread = threading.Thread(target=server.uvicorn.run, args=[[server.socket]])
        thread.start()
        running.append((server, thread))
        return server

    yield serve
    for server, thread in running:
        server.uvicorn.should_exit = True
        thread.join()


def visitor(tab, folder, address):
    from tests.review.browsing import load  # which skips where Playwright is missing

    def visit(rows=None, **summary):
        """Open the page of these rows or, without any, of the run that is there."""
        run = read_run(folder) if rows is None else write_run(folder, rows, **summary)
        return load(tab, address(run))

    return visit


@pytest.fixture
def report(tab, tmp_path):
    def address(run):
        write_page(run, run.folder / "report.html")
        return (run.folder / "report.html").as_uri()

    return visitor(tab, tmp_path / "run", address)


@pytest.fixture
def served(tab, tmp_path, serve):
    return visitor(tab, tmp_path / "run", lambda run: serve(run).summary["url"])


@pytest.fixture(params=["report", "served"])
def visit(request):
    return request.getfixturevalue(request.param)
