"""Calling fioscope in this process, and input for it."""

import contextlib
import io
import json
from pathlib import Path
from typing import NamedTuple

import pytest

from fioscope.cli.main import exit_status

PROJECT = Path(__file__).resolve().parent.parent
FIXTURES = PROJECT / "tests" / "fixtures"
SHARED = PROJECT.parent / "shared"
VERSIONS = ("fio-3.33", "fio-3.41")

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the folder of shared samples is not beside the project")
each_version = pytest.mark.parametrize("made", [FIXTURES / version for version in VERSIONS], ids=VERSIONS)


def quick_at(cases, *places):
    """The cases of a test, of which only those at these places run without --full."""
    return [
        pytest.param(*(case if type(case) is tuple else [case]), marks=[pytest.mark.full] * (place not in places))
        for place, case in enumerate(cases)
    ]


class Call(NamedTuple):
    status: int
    out: str
    err: str


def cli(*arguments, program=exit_status):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = program(list(map(str, arguments)))
    return Call(status, out.getvalue(), err.getvalue())


def document(*arguments):
    call = cli(*arguments, "--format", "json")
    assert call.status == 0, call.err
    return json.loads(call.out)


def points(*arguments):
    return document("table", *arguments)["points"]


def one_point(*arguments):
    [point] = points(*arguments)
    return point


def series(*arguments, metric, direction="read"):
    found = document("series", *arguments, "--metric", f"{direction}.{metric}")["series"]
    assert len(found) == 1, [each["point"] for each in found]
    return found[0]


def near(right, tolerance):
    """`approx` that expects None where the right value is unknown."""
    if isinstance(right, dict):
        return {key: near(value, tolerance) for key, value in right.items()}
    return None if right is None else pytest.approx(right, rel=tolerance)


def kinds(item):
    return [caveat["kind"] for caveat in item["caveats"]]


def reading_kinds(item):
    """Of the doubts about how it was read. Samples are short and small, which the rules would add to each."""
    by_rules = (
        "too-short",
        "too-small",
        "cache",
        "no-storage",
        "rate-cap",
        "depth-not-reached",
        "other-io",
        "cpu-bound",
    )
    return [kind for kind in kinds(item) if kind not in by_rules]


def run_kinds(item):
    """Of the doubts about a run of ours. Those of the tests are short, small, often paced, and share a disk."""
    return [kind for kind in kinds(item) if kind not in ("too-short", "too-small", "rate-cap", "other-io")]


def fio_json(path):
    """fio's last document, read without any code of ours."""
    text = Path(path).read_text()
    return json.JSONDecoder().raw_decode(text[("\n" + text).rindex("\n{\n") :])[0]


def log_rows(path):
    return [[int(field, 0) for field in line.split(",")] for line in Path(path).read_text().splitlines()]


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_program(path, script):
    write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)


def write_log(path, rows):
    return write(path, "".join(", ".join(map(str, row)) + "\n" for row in rows))


def job(name="job", iops=1000, seconds=10, lat_ns=1e6, bs=4096, options=None, direction="read", **fields):
    """An entry of a report with figures chosen by the test."""
    ios = round(iops * seconds)
    latency = {"min": lat_ns / 2, "max": lat_ns * 2, "mean": lat_ns, "stddev": lat_ns / 10, "N": ios}
    figures = {"io_bytes": ios * bs, "io_kbytes": ios * bs // 1024, "runtime": round(seconds * 1000), "total_ios": ios}
    return {
        "jobname": name,
        "groupid": 0,
        "error": 0,
        "job options": {"rw": f"rand{direction}", "bs": str(bs), **(options or {})},
        direction: {**figures, "iops": iops, "lat_ns": latency},
        **fields,
    }


def write_report(path, *jobs, version="fio-3.33", **fields):
    return write(path, json.dumps({"fio version": version, **fields, "jobs": jobs or [job()]}, indent=2) + "\n")
