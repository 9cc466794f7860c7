"""Write the shell completions from the command line itself: python completions/generate.py

They are plain lists, so that pressing Tab never waits for Python.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from labelfix.cli.app import app

NOTICE = "# Written by `python completions/generate.py`. Do not edit."


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    takes_value: bool
    takes_path: bool
    repeats: bool
    choices: list[str]


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    options: list[Option]


def first_sentence(text: str | None) -> str:
    return re.split(r"\.(?:\s|$)", text or "")[0]


def describe(name: str, command: Any) -> Command:
    context = typer.Context(command)
    options = [
        Option(
            spelling,
            "Show the help" if spelling == "--help" else first_sentence(parameter.help),
            takes_value=not parameter.is_flag,
            takes_path=parameter.metavar == "PATH",
            repeats=parameter.multiple,
            choices=[item.value for item in parameter.shell_complete(context, "") if item.value],
        )
        for parameter in command.get_params(context)
        for spelling in [*parameter.opts, *parameter.secondary_opts]
        if spelling.startswith("--") and not spelling.endswith("-completion")  # Typer's own
    ]
    return Command(name, first_sentence(command.help), options)


def bash(top: Command, commands: list[Command]) -> list[str]:
    def offer(pattern: str, words: list[str]) -> str:
        return f"        {pattern}) words={shlex.quote(' '.join(words))} ;;"

    return [
        "# shellcheck shell=bash",
        NOTICE,
        "_labelfix() {",
        "    local current=${COMP_WORDS[COMP_CWORD]} words=",
        '    case "$COMP_CWORD ${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} $current" in',
        offer("'1 '*", [item.name for item in [*commands, *top.options]]),
        *(
            offer(f"*' {command.name} {option.name} '*", option.choices)
            for command in commands
            for option in command.options
            if option.choices
        ),
        *(offer(f"*' {c.name} '*' -'*", [option.name for option in c.options]) for c in commands),
        "    esac",
        "    # With no word to offer, `-o default` completes file names.",
        "    # shellcheck disable=SC2207",
        '    COMPREPLY=($(compgen -W "$words" -- "$current"))',
        "}",
        "complete -o default -F _labelfix labelfix",
    ]


def zsh(top: Command, commands: list[Command]) -> list[str]:
    def specification(option: Option) -> str:
        text = re.sub(r"[\[\]:\\]", r"\\\g<0>", option.help)
        values = f"({' '.join(option.choices)})" if option.choices else " "
        value = f":value:{'_files' if option.takes_path else values}" * option.takes_value
        return shlex.quote(f"{'*' * option.repeats}{option.name}[{text}]{value}")

    lines = ["#compdef labelfix", NOTICE, "if (( CURRENT == 2 )); then", "    local -a names=("]
    lines += [f"        {shlex.quote(f'{i.name}:{i.help}')}" for i in [*commands, *top.options]]
    lines += ["    )", "    _describe command names", "    return", "fi"]
    lines += ["shift words", "(( CURRENT-- ))", "case $words[1] in"]
    for command in commands:
        lines.append(f"    {command.name}) _arguments \\")
        lines += [f"        {specification(option)} \\" for option in command.options]
        lines.append("        '*:path:_files' ;;")
    return [*lines, "esac"]


def fish(top: Command, commands: list[Command]) -> list[str]:
    def offer(condition: str, *words: str) -> str:
        return shlex.join(["complete", "-c", "labelfix", "-n", condition, *words])

    def offer_option(condition: str, option: Option) -> str:
        value = ["-r" if option.takes_path else "-x"] * option.takes_value
        choices = ["-a", " ".join(option.choices)] * bool(option.choices)
        return offer(condition, "-l", option.name[2:], *value, *choices, "-d", option.help)

    first = "__fish_use_subcommand"
    lines = [NOTICE, *(offer_option(first, option) for option in top.options)]
    for command in commands:
        lines.append(offer(first, "-f", "-a", command.name, "-d", command.help))
        seen = f"__fish_seen_subcommand_from {command.name}"
        lines += [offer_option(seen, option) for option in command.options]
    return lines


def scripts() -> dict[str, str]:
    """Return the text of each file, by its name."""
    group: Any = typer.main.get_command(app)
    top = describe("labelfix", group)
    commands = [describe(name, command) for name, command in group.commands.items()]
    shells = {"labelfix.bash": bash, "_labelfix": zsh, "labelfix.fish": fish}
    return {name: "\n".join(write(top, commands)) + "\n" for name, write in shells.items()}


if __name__ == "__main__":
    for name, script in scripts().items():
        Path(__file__).with_name(name).write_text(script, encoding="utf-8", newline="\n")
