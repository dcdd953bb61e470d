"""The parsers of the three programs, reached from outside."""

import argparse
from functools import cache
from unittest import mock

import click
from support import cli

from fioscope.cli.main import exit_status, fioscope
from fioscope.compat.main import bench_fio_status, fio_plot_status

PROGRAMS = {"fioscope": exit_status, "fio-plot": fio_plot_status, "bench-fio": bench_fio_status}


def click_commands(command=fioscope, name="fioscope"):
    """By their whole names, like `fioscope zfs raidz`."""
    found = {name: command}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            found |= click_commands(command.get_command(context, word), f"{name} {word}")
    return found


@cache
def old_parser(program):
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        cli("-h", program=PROGRAMS[program])
    return print_help.call_args.args[0]


def flags_of(name):
    """Each spelling of a command's flags, with how many values it takes (0, 1, "?" or "+") and its choices."""
    if name not in click_commands():
        return {
            flag: (1 if action.nargs is None else action.nargs, list(action.choices or ()))
            for action in old_parser(name)._actions
            for flag in action.option_strings
        }
    command = click_commands()[name]
    return {
        flag: (0 if option.is_flag else option.nargs, list(getattr(option.type, "choices", ())))
        for option in command.get_params(click.Context(command, **fioscope.context_settings))
        if isinstance(option, click.Option)
        for flag in option.opts + option.secondary_opts
    }


def parse(words):
    """Raises if the program would not take these words. Nothing is run."""
    name = command_name(words)
    arguments = words[len(name.split()) :]
    if name not in click_commands():
        old_parser(name).parse_args(arguments)
        return
    try:
        click_commands()[name].make_context(name, arguments, **fioscope.context_settings)
    except click.exceptions.Exit as ending:  # --help
        assert ending.exit_code == 0


def command_name(words):
    known = click_commands()
    return next((name for length in (3, 2) if (name := " ".join(words[:length])) in known), words[0])
