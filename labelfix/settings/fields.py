"""Declaring settings, and resolving them: defaults, then a YAML file, then arguments."""

import dataclasses
import difflib
import functools
import inspect
import math
import os
import reprlib
import sys
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

from labelfix.cache import remove_stale
from labelfix.errors import InputError
from labelfix.shortages import needing_memory

Location = str | Path | os.PathLike[str]
"""A path, or a Run. Once resolved it is a Path; wrap it in Path() to tell the type checker."""


@dataclasses.dataclass(frozen=True, eq=False)
class Frame:
    """A pandas data frame given as DATA. As a path it is only a name, for messages."""

    table: Any

    def __fspath__(self) -> str:
        return "the data frame"

    __str__ = __fspath__


def argument(help: str) -> Any:
    """Declare a positional argument."""
    return dataclasses.field(kw_only=False, metadata={"help": help})


def option(
    default: Any,
    help: str,
    *,
    least: float | None = None,
    most: float | None = None,
    saved: bool = True,
) -> Any:
    """Declare an option. Pass dataclasses.MISSING as the default of a required one.

    `saved=False` keeps it out of a run's settings.yaml, for options that shape no answer.
    """
    metadata = {"help": help, "least": least, "most": most, "saved": saved}
    return dataclasses.field(default=default, kw_only=True, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def shape(annotation: Any) -> tuple[Any, bool]:
    """Return a field's plain type (Path for a Location), and whether it holds several."""
    if get_origin(annotation) in (Union, types.UnionType):
        members = [member for member in get_args(annotation) if member is not type(None)]
        return (Path, False) if Path in members else shape(members[0])
    if get_origin(annotation) is None or get_origin(annotation) is Literal:
        return annotation, False
    return shape(get_args(annotation)[0])[0], True


def step[**P, S, R](settings: Callable[P, S]) -> Callable[[Callable[[S], R]], Callable[P, R]]:
    """Give a function of one settings object the signature of that object's constructor."""

    def decorate(function: Callable[[S], R]) -> Callable[P, R]:
        signature = inspect.signature(settings)

        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            resolved = resolve(settings, signature.bind_partial(*args, **kwargs).arguments)
            with needing_memory():
                result = function(resolved)
            remove_stale()
            return result

        returns = inspect.signature(function).return_annotation
        call.__signature__ = signature.replace(return_annotation=returns)  # type: ignore[attr-defined]
        return call

    return decorate


def resolve(settings: Any, given: Mapping[str, Any]) -> Any:
    """Build a settings dataclass from `given`, over the file that its `config` names."""
    fields = {field.name: field for field in dataclasses.fields(settings)}
    values = _read_config(Path(given["config"]), fields) if given.get("config") else {}
    for name, value in given.items():
        values[name] = _convert(fields[name], value, flag(name), Path())
    for name, field in fields.items():
        if name not in values and field.default is dataclasses.MISSING:
            missing = flag(name) if field.kw_only else name.upper()
            raise InputError(f"{missing} is required: {field.metadata['help']}")
    return settings(**values)


def as_saved(settings: Any) -> dict[str, Any]:
    """Return the settings as plain values that --config replays from any directory."""

    def plain(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return [plain(item) for item in value]
        return os.path.abspath(value) if isinstance(value, Path) else value

    saved = [field for field in dataclasses.fields(settings) if field.metadata.get("saved", True)]
    return {field.name: plain(getattr(settings, field.name)) for field in saved}


def _read_config(file: Path, fields: Mapping[str, dataclasses.Field[Any]]) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(file.read_bytes()) or {}
    except OSError as error:
        raise InputError(f"Cannot read the config {file}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{file} must hold lines of the form `setting: value`.")
    values = {}
    for key, value in content.items():
        name = str(key).strip().lstrip("-").lower().replace("-", "_")
        if name not in fields:
            close = difflib.get_close_matches(name, fields, n=1)
            hint = f'Did you mean "{close[0]}"?' if close else f"It knows {', '.join(fields)}."
            raise InputError(f'{file}: this command has no setting "{key}". {hint}')
        values[name] = _convert(fields[name], value, f'{file}: "{key}"', file.parent)
    return values


def _convert(field: dataclasses.Field[Any], value: Any, where: str, base: Path) -> Any:
    if value is None and field.default is None:
        return None
    kind, several = shape(field.type)
    if not several:
        return _convert_one(field, kind, value, where, base)
    items = value if isinstance(value, list | tuple) else [value]
    if kind not in (Path, str):
        items = [part for item in items for part in str(item).split(",")]
    return tuple(_convert_one(field, kind, item, where, base) for item in items)


def _convert_one(
    field: dataclasses.Field[Any], kind: Any, value: Any, where: str, base: Path
) -> Any:
    def refuse(expected: str) -> InputError:
        return InputError(f"{where} must be {expected}, not {reprlib.repr(value)}.")

    if kind is Path:
        pandas = sys.modules.get("pandas")
        if field.name == "data" and pandas and isinstance(value, pandas.DataFrame):
            return Frame(value)
        if not isinstance(value, str | os.PathLike) or value == "":
            raise refuse("a path or a pandas data frame" if field.name == "data" else "a path")
        return base / os.path.expanduser(value)
    if kind is bool:
        if not isinstance(value, bool):
            raise refuse("true or false")
        return value
    if get_origin(kind) is Literal:
        if (word := str(value).strip().lower()) not in get_args(kind):
            raise refuse("one of " + ", ".join(get_args(kind)))
        return word
    if kind is str:
        if not isinstance(value, str | int):
            raise refuse("text")
        return str(value)
    try:
        number = float(str(value))  # through text: YAML reads 1e-3 as a string
    except ValueError:
        raise refuse("a number") from None
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise refuse("a whole number" if kind is int else "a number")
    least, most = field.metadata.get("least"), field.metadata.get("most")
    if (least is not None and number < least) or (most is not None and number > most):
        raise refuse(f"at least {least}" if most is None else f"between {least} and {most}")
    return kind(number)
