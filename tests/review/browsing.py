"""Driving the pages as a person would."""

import json
import subprocess
import sys
from dataclasses import astuple

import pytest

from labelfix.runs.decisions import read_decisions

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect


def shows(page, *paths):
    expect(page.locator(".card .path")).to_have_text(list(paths))


def card(page, path):
    return page.locator(".card", has=page.get_by_text(path, exact=True))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def load(page, address=None):
    """Open an address or reload, and wait until the page shows its cards."""
    page.goto(address) if address else page.reload()
    page.wait_for_function("() => document.getElementById('showing').textContent")
    return page


def settled(page):
    page.wait_for_function("() => !document.querySelector('.saving, dialog[open]:not(#detail)')")


def export(page, folder, name="decisions.csv"):
    """Press the key, and take the file from the link that the page clicks to save it."""
    settled(page)
    page.evaluate("""() => {
        window.saved = null;
        URL.createObjectURL = (file) => (file.text().then((text) => (window.saved = text)), "#");
        HTMLAnchorElement.prototype.click = () => {};
        document.activeElement.blur();
    }""")
    press(page, "e")
    page.wait_for_function("() => window.saved")
    (folder / name).write_bytes(page.evaluate("window.saved").encode())
    return sorted(astuple(decision)[:3] for decision in read_decisions(folder / name))


def start_server(run):
    """Return the command's process, which a test can kill, and its address."""
    command = [sys.executable, "-m", "labelfix", "review", run, "--no-browser", "--json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    with process.stdout:
        return process, json.loads(process.stdout.readline())["url"]
