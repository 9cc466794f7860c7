"""Rich output in which users' text stays text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from labelfix.progress import printable
from labelfix.report.wording import Advice

COLOURS = {
    "keep": "green",
    "relabel": "red",
    "review": "yellow",
    "unchecked": "dim",
    "good": "green",
    "fair": "yellow",
    "poor": "red",
}


def one_line(words: str) -> str:
    return printable(words).replace("\n", "\\n")


def text(words: str, style: str = "") -> Text:
    """Return one line that Rich reads no markup in, and the terminal no control codes."""
    return Text(one_line(words), style=style)


def print_line(*parts: Text | str) -> None:
    """Print without hard breaks, so that a path or a command can be copied whole."""
    line = Text.assemble(*(text(part) if isinstance(part, str) else part for part in parts))
    Console().print(line, soft_wrap=True)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Text | str]]) -> None:
    """Print a table unless it is empty. A heading that starts with > is aligned right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim", collapse_padding=True)
    for heading in headings:
        right = heading.startswith(">")
        table.add_column(
            text(heading.removeprefix(">")), justify="right" if right else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in row))
    if table.row_count:
        print_heading(title)
        # In a pipe or a log no cell is folded, so that a path can be found whole.
        Console(width=None if Console().is_terminal else 100_000).print(table)


def print_heading(title: str) -> None:
    print_line()
    print_line(text(title, "bold"))


def print_advice(advice: Iterable[Advice]) -> None:
    for item in advice:
        print_line(f" {item.purpose}:")
        print_line("   ", text(item.command, "cyan"))
