"""The labelfix command: its subcommands, and the one place where errors become exit codes."""

import io
import json
import os
import sys
import traceback
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from labelfix import __version__
from labelfix.errors import InputError
from labelfix.progress import printable
from labelfix.shortages import is_disk_full

COMMANDS = (
    "clean", "review", "report", "apply", "undo", "check",
    "train_dulc", "precorrect", "train_dld", "predict", "extract_features", "inject_noise",
)  # fmt: skip
OUR_FAULT, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    name="labelfix",
    help="Find and fix wrong labels in image datasets. Start with: labelfix clean FOLDER",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in COMMANDS:
    import_module(f"labelfix.cli.{module}").COMMAND.add_to(app)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if context.invoked_subcommand is None:
        print(f"labelfix {__version__}" if version else context.get_help())


def _fail(message: str, code: int) -> NoReturn:
    print(printable(f"Error: {message}" if code == BAD_INPUT else message), file=sys.stderr)
    if "--json" in sys.argv[1:]:
        print(json.dumps({"error": message, "exit_code": code}))
    sys.exit(code)


def main() -> NoReturn:
    # numpy, SciPy and faiss each bring an OpenBLAS, whose idle threads would spin against the rest.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = app(prog_name="labelfix", standalone_mode=False) or 0
        if code == INTERRUPTED:  # Typer turns KeyboardInterrupt into this code
            raise KeyboardInterrupt
    except InputError as error:
        _fail(str(error), BAD_INPUT)
    except KeyboardInterrupt:
        _fail("Interrupted.", INTERRUPTED)
    except OSError as error:
        full = is_disk_full(error)
        file = (full and error.filename2) or error.filename  # a copy names its source first
        where = f"{file}: " if file else ""
        advice = " Make room on that disk, or write to another." if full else ""
        _fail(f"{where}{error.strerror or error}.{advice}", BAD_INPUT)
    except MemoryError:
        _fail("Out of memory. Try fewer rows or a machine with more.", BAD_INPUT)
    except Exception as error:
        if hasattr(error, "format_message"):  # a usage error from Typer's private copy of Click
            _fail(f"{error.format_message()} See --help.", BAD_INPUT)
        traceback.print_exc()
        _fail(f"This is a fault in labelfix, not in your data: {error!r}", OUR_FAULT)
    sys.exit(code)
