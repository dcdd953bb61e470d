"""Calling our `fio-plot` and `bench-fio`, and the page that describes the originals."""

import re
import shlex
from pathlib import Path
from unittest import mock

from lab import need
from support import SHARED, cli, fio_json

from fioscope.compat.main import bench_fio_status, fio_plot_status


def fio_plot(words):
    return cli(*shlex.split(words), program=fio_plot_status)


def plotted(words, may_fail=False):
    """The chart that it would save."""
    with mock.patch("fioscope.report.output.save_chart", return_value="") as save:
        call = fio_plot(words)
    assert call.status == 0 or may_fail, call.out + call.err
    return save.call_args and save.call_args.args[0]


def rows_of(chart):
    """The table below it, by the name of each row."""
    [table] = chart.tables
    return {entry.cells[0]: dict(zip(table.headings, entry.cells, strict=True)) for entry in table.entries}


def bench_fio(words, status=0):
    need("fio")
    call = cli(*shlex.split(words), program=bench_fio_status)
    assert call.status == status, call.out + call.err
    return call


def tree(folder, pattern="*"):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob(pattern) if path.is_file())


def options_in(report):
    return fio_json(report)["jobs"][0]["job options"]


def flags_on_the_page(command):
    """Every spelling in the first column of its tables."""
    page = (SHARED / "reference/fio-plot-interface.md").read_text()
    section = page.split(f"## {command} flags")[1].split("\n## ")[0]
    firsts = (line.split("|")[1] for line in section.splitlines() if line.startswith("| `"))
    return {flag for cell in firsts for flag in re.findall(r"`(-[\w-]+)`", cell)}


def as_ini(words, flags, section):
    """The same call as an INI file."""
    keys = {name: flag.key for flag in flags for name in flag.names.split()}
    settings = {}
    for word in shlex.split(words):
        if word in keys:
            values = settings[keys[word]] = []
        else:
            values.append(word.replace("%", "%%"))
    return f"[{section}]\n" + "".join(f"{key} = {', '.join(values) or 'True'}\n" for key, values in settings.items())
