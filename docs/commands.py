"""Write commands.md from the command line itself: python docs/commands.py"""

from collections import Counter
from pathlib import Path
from typing import Any

import typer

from labelfix.cli.app import app

SHARED_BY = 3
INTRODUCTION = """\
<!-- Written by `python docs/commands.py`. Do not edit. -->
# Commands

Settings come from the defaults, then `--config FILE.yaml`, then flags. A config's keys are the
options' names, and its paths are relative to it. A run's `settings.yaml` is such a file.

Results go to stdout, and progress and warnings to stderr. With `--json`, stdout is one JSON object,
which on failure holds `error` and `exit_code`.

| Exit code | Meaning |
|---|---|
| 0 | Done |
| 1 | A fault in labelfix |
| 2 | Bad input, or `check` could not judge |
| 3 | The gate failed |
| 130 | Interrupted |

Each command is a typed function with the same arguments. It raises `labelfix.InputError` for bad
input, and its result has the `summary` that `--json` prints.

```python
import labelfix

run = labelfix.clean("photos", out="run")
print(run.summary["estimated_error_rate"], run.rows["verdict"][:5])
```

[python.md](python.md) describes `labelfix.find_issues`, which takes arrays and writes no run.
"""
HEAD = ["", "| Option | Default | Meaning |", "|---|---|---|"]


def row(parameter: Any) -> str:
    is_option = parameter.opts[0].startswith("--")
    names = parameter.opts + parameter.secondary_opts if is_option else [parameter.name.upper()]
    default = "" if parameter.default is None or parameter.default is False else parameter.default
    return f"| {', '.join(f'`{name}`' for name in names)} | {default} | {parameter.help} |"


def manual() -> str:
    commands = typer.main.get_command(app).commands
    uses = Counter(row(p) for command in commands.values() for p in command.params)
    shared = [line for line, count in uses.items() if count >= SHARED_BY and "| `--" in line[:5]]
    lines = [INTRODUCTION, "## Shared options", *HEAD, *shared]
    for name, command in commands.items():
        own = [row(p) for p in command.params if row(p) not in shared]
        also = ", ".join(f"`{p.opts[0]}`" for p in command.params if row(p) in shared)
        lines += ["", f"## {name}", "", command.help, *HEAD, *own, "", f"Shared: {also}."]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(manual(), encoding="utf-8")
