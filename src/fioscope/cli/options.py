"""Helpers for declaring and parsing options."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fioscope.model.errors import UsageError

Command = Callable[..., Any]
Parsed = TypeVar("Parsed")


def parsed(flag: str, text: str | None, parse: Callable[[str], Parsed]) -> Parsed | None:
    try:
        return None if text is None else parse(text)
    except UsageError as error:
        raise UsageError(f"--{flag}: {error}") from error


def with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command
