"""Turning a settings dataclass into a Typer command, with one way to fail."""

import dataclasses
import inspect
import json
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from labelfix.settings.fields import flag, shape

_METAVARS = {Path: "PATH", str: "TEXT", int: "N", float: "NUMBER"}


@dataclasses.dataclass(frozen=True)
class Command:
    """`name` with underscores is the step. Its result has a `summary`, which --json prints."""

    name: str
    help: str
    settings: Any
    show: Callable[[Any], None]
    exit_code: Callable[[Any], int] = lambda result: 0

    def add_to(self, app: typer.Typer) -> None:
        def run(context: typer.Context, as_json: bool, **values: Any) -> None:
            sources = {name: context.get_parameter_source(name) for name in values}
            typed = {n: values[n] for n, s in sources.items() if s and s.name == "COMMANDLINE"}
            step = self.name.replace("-", "_")
            result = getattr(import_module(f"labelfix.commands.{step}"), step)(**typed)
            try:
                if as_json:
                    print(json.dumps(result.summary, allow_nan=False))
                else:
                    self.show(result)
                sys.stdout.flush()
            except (BrokenPipeError, SystemExit):  # Rich answers a closed pipe with SystemExit
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(self.exit_code(result))

        # A command's own settings are declared last, and are the ones to read first.
        classes = list(self.settings.__mro__)
        owners = {name: cls for cls in classes for name in inspect.get_annotations(cls)}
        fields = sorted(
            dataclasses.fields(self.settings),
            key=lambda field: classes.index(owners[field.name]) if field.kw_only else -1,
        )
        as_json = typer.Option(False, "--json", help="Print one JSON object and nothing else.")
        parameters = [
            _keyword("context", typer.Context, inspect.Parameter.empty),
            *map(_parameter, fields),
            _keyword("as_json", bool, as_json),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(self.name, help=self.help, short_help=self.help.split(".")[0] + ".")(run)


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)


def _parameter(field: dataclasses.Field[Any]) -> inspect.Parameter:
    """Values are checked when the settings are resolved, as those from YAML and Python are."""
    kind, several = shape(field.type)
    text = field.metadata["help"]
    if not field.kw_only:
        argument = typer.Argument(None, help=text, metavar=field.name.upper(), show_default=False)
        return _keyword(field.name, kind, argument)
    if field.default is dataclasses.MISSING:
        text += " Required."
    default = None if several or field.default is dataclasses.MISSING else field.default
    if default is not None and kind in (int, float):
        default = str(default)
    name = flag(field.name)
    if kind is bool and field.metadata["saved"]:  # a flag must be able to overrule a config
        name += f"/--no-{name[2:]}"
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    if choices:
        text += f" One of: {', '.join(choices)}."
    option = typer.Option(
        default,
        name,
        help=text,
        metavar="NAME" if choices else _METAVARS.get(kind),
        autocompletion=(lambda: list(choices)) if choices else None,
        show_default=default is not None and default is not False,
    )
    plain: Any = kind if kind in (bool, Path) else str
    return _keyword(field.name, list[plain] if several else plain, option)
