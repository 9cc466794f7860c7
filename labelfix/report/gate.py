"""The gate's outcome, from its summary: in the terminal, as JUnit XML and as Markdown."""

import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from labelfix.progress import printable
from labelfix.report import wording
from labelfix.report.console import one_line, print_line, text
from labelfix.runs.run import REPORT

HEADLINES = {"passed": "Passed", "failed": "Failed", "undecided": "Could not judge"}
MARKS = {"passed": ("ok", "green"), "failed": ("FAIL", "red"), "undecided": ("??", "yellow")}
NOTED = ("leaks", "conflicts", "outliers")
"""Checks whose rows are listed even where they do not fail the build."""
MOST_PRINTED = 50
MOST_IN_FILES = 200
_PUNCTUATION = r"[^\w /-]|_"
_MARKUP = r"[\\`*_\[\]<>|&~$#@]|:(?=/)|(?<=www)\."

Summary = Mapping[str, Any]


def print_gate(summary: Summary) -> None:
    gate = summary["gate"]
    headline = text(HEADLINES[gate["status"]], f"bold {MARKS[gate['status']][1]}")
    print_line(headline, f": {wording.nearby(summary['data'])}, {_scope(summary)}.")
    for check in gate["checks"]:
        is_noted = check["status"] == "passed" and check["findings"] and check["name"] in NOTED
        mark, colour = ("note", "yellow") if is_noted else MARKS[check["status"]]
        print_line(text(f" {mark:<5}", colour), f"{check['name']}: {check['message']}")
        if check["status"] != "passed" or is_noted:
            # What a change brought in is the author's to fix, so more of it is listed.
            for line in _finding_lines(check, MOST_PRINTED if gate["new_rows"] else 5):
                print_line(f"        {line}")
    for remark in _remarks(summary):
        print_line(remark)
    if gate["status"] == "undecided" and summary["separation"]["grade"] == "poor":
        print_line(f"Try other features, such as --backbone {wording.LARGER_BACKBONE}.")
    if "run" in summary:
        print_line("Pictures: ", text(wording.nearby(f"{summary['run']}/{REPORT}"), "cyan"))
    elif gate["status"] == "failed":
        print_line("Add --out RUN to see the pictures. --decisions CSV waives a false alarm.")
    if gate["baseline_written"]:
        print_line(f"Wrote the baseline {wording.nearby(gate['baseline_written'])}.")


def junit(summary: Summary) -> str:
    """Return a test case for each check: a failure where it failed, an error where undecided."""
    checks = summary["gate"]["checks"]
    statuses = [check["status"] for check in checks]
    counts = {
        "tests": str(len(checks)),
        "failures": str(statuses.count("failed")),
        "errors": str(statuses.count("undecided")),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="labelfix check")
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname="labelfix", name=check["name"])
        tag = {"failed": "failure", "undecided": "error"}.get(check["status"])
        message = {"message": printable(check["message"])} if tag else {}
        body = ElementTree.SubElement(case, tag or "system-out", message)
        body.text = printable("\n".join([check["message"], *_finding_lines(check, MOST_IN_FILES)]))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def markdown(summary: Summary) -> str:
    gate = summary["gate"]
    lines = [f"## labelfix: {HEADLINES[gate['status']].lower()}", ""]
    lines += [f"{_literal(wording.nearby(summary['data']))}: {_scope(summary)}.", ""]
    lines += ["| Check | Result | Why |", "|---|---|---|"]
    for check in gate["checks"]:
        result = "passed" if check["status"] == "passed" else f"**{check['status']}**"
        lines.append(f"| {check['name']} | {result} | {_prose(check['message'])} |")
    for check in gate["checks"]:
        if check["status"] == "passed" or not (findings := check["findings"]):
            continue
        lines += ["", f"### {check['name'].capitalize()}", ""]
        lines += ["| Path | Given | Problem | Chance it is wrong |", "|---|---|---|--:|"]
        for finding in findings[:MOST_IN_FILES]:
            other = finding["suggested_label"]
            cells = (
                _literal(finding["path"]),
                _literal(finding["given_label"]),
                f"looks like {_literal(other)}" if other else _prose(finding["problem"]),
                wording.percent(finding["error_probability"]),
            )
            lines.append(f"| {' | '.join(cells)} |")
        if len(findings) > MOST_IN_FILES:
            lines += ["", _rest(len(findings) - MOST_IN_FILES)]
    for remark in _remarks(summary):
        lines += ["", _prose(remark)]
    return "\n".join(lines) + "\n"


def _scope(summary: Summary) -> str:
    rows, new = wording.counted(summary["rows"], "row"), summary["gate"]["new_rows"]
    return rows if new is None else f"{rows}, {new:,} of them new since the baseline"


def _remarks(summary: Summary) -> list[str]:
    gate, remarks = summary["gate"], wording.remarks({**summary, "leaks": []})  # a check says it
    if gate["new_rows"] == summary["rows"]:
        remarks.append("No row is in the baseline. Was it written for other data, or other files?")
    # The whole dataset's rate is said once: here, unless a check has judged it.
    judged = gate["new_rows"] is None and any(c["name"] == "error rate" for c in gate["checks"])
    if not judged and gate["status"] != "undecided":
        rate, interval = wording.estimate(summary)
        remarks.append(f"Estimated wrong labels in the whole dataset: {rate} ({interval}).")
    if sources := wording.judged_by(summary):
        remarks.append(f"Judged by: {sources}.")
    return remarks


def _finding_lines(check: Summary, most: int) -> list[str]:
    findings = check["findings"]
    lines = [
        f"{f['path']}: given {f['given_label'] or 'no label'}; {f['problem']}"
        for f in findings[:most]
    ]
    return lines + [_rest(len(findings) - most)] * (len(findings) > most)


def _rest(count: int) -> str:
    return f"... and {count:,} more, which --json lists."


def _literal(name: str) -> str:
    """Return a name as code, in which not even a URL or an @name comes alive."""
    if re.fullmatch(r"[\w ./:@+,=()-]+", name):
        return f"`{name}`"
    return f"<code>{_entities(name, _PUNCTUATION)}</code>" if name else ""


def _prose(sentence: str) -> str:
    """Return a message of ours, in which users' text stands in double quotes."""
    parts = re.split(r'"([^"]*)"', sentence)
    return "".join(_literal(p) if i % 2 else _entities(p, _MARKUP) for i, p in enumerate(parts))


def _entities(words: str, pattern: str) -> str:
    return re.sub(pattern, lambda match: f"&#{ord(match[0])};", one_line(words))
