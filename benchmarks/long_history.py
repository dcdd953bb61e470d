"""`history` of 1,000 and of 10,000 runs of 12 points, in CPU time, so that other load matters little.

The runs are plain JSON reports, and then fioscope's own result folders with their logs. They are kept in 4 GB of
/dev/shm, since a page cache may hold on to the short history and not to the long one.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from measuring import FIOSCOPE, WORK, Cost, verdict

SAMPLE = Path(__file__).resolve().parent.parent / "tests/fixtures/fio-3.33/dumps/out.json"
START_S, APART_S = 1_500_000_000, 6 * 3600
DEPTHS = range(1, 13)

Share = Callable[[], float]
"""Draws a point's rate, as a share of the usual one."""


@cache
def report_in(path: Path) -> dict[str, Any]:
    text = path.read_text()
    report: dict[str, Any] = json.loads(text[("\n" + text).rindex("\n{\n") :])
    return report


def varied(report: dict[str, Any], time_s: int, factor: float, **changes: Any) -> bytes:
    """A real report of reads, at another time and with another rate."""
    [job] = report["jobs"]
    usual = job["read"]
    ios = round(usual["total_ios"] * factor)
    size = ios * usual["io_bytes"] // max(1, usual["total_ios"])
    read = {**usual, "total_ios": ios, "io_bytes": size, "io_kbytes": size // 1024}
    read |= {key: usual[key] * factor for key in ("iops", "bw", "bw_bytes")}
    moved = {**report, "timestamp": time_s, "timestamp_ms": 1000 * time_s, "jobs": [{**job, "read": read, **changes}]}
    return orjson.dumps(moved, option=orjson.OPT_INDENT_2)


def plain_reports(folder: Path, time_s: int, share: Share) -> None:
    report = report_in(SAMPLE)
    folder.mkdir()
    for depth in DEPTHS:
        options = {**report["jobs"][0]["job options"], "iodepth": str(depth)}
        changes = {"latency_depth": depth, "job options": options}
        (folder / f"randread-{depth}.json").write_bytes(varied(report, time_s + 60 * depth, 1000 * share(), **changes))


@cache
def real_run(room: Path) -> Path:
    folder = room / "real"
    WORK.mkdir(exist_ok=True)
    workload = ["--rw", "randread", "--iodepth", ",".join(map(str, DEPTHS)), "--runtime", "2s", "--size", "256M"]
    subprocess.run([FIOSCOPE, "run", WORK, *workload, "-o", folder], check=True, capture_output=True)
    return folder


def result_folder(folder: Path, time_s: int, share: Share) -> None:
    """Files that do not differ from night to night are hard links."""
    real = real_run(folder.parent.parent)
    shutil.copytree(real, folder, copy_function=os.link, ignore=shutil.ignore_patterns("fio.json", "manifest.jsonl"))
    opening, _, events = (real / "manifest.jsonl").read_text().partition("\n")
    run = json.loads(opening)
    run["system"]["started"] = str(datetime.fromtimestamp(time_s, UTC))
    (folder / "manifest.jsonl").write_text(f"{json.dumps(run)}\n{events}")
    for number, path in enumerate(sorted(real.glob("*/*/fio.json")), 1):
        report = report_in(path)
        options = {**report["jobs"][0]["job options"], "randseed": str(time_s + number), "filename": f"{time_s}.tmp"}
        text = varied(report, time_s + 60 * number, share(), **{"job options": options})
        (folder / path.relative_to(real)).write_bytes(text)


def nights(room: Path, write_run: Callable[[Path, int, Share], None], runs: int) -> Path:
    """With 4 % noise, and a drop after two thirds."""
    folder, generator = room / str(runs), random.Random(1)
    folder.mkdir()
    for run in range(runs):
        time_s, level = START_S + run * APART_S, 1 if run < 2 * runs // 3 else 0.85
        name = f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d-%H%M}"
        write_run(folder / name, time_s, lambda level=level: level * generator.gauss(1, 0.04))
    return folder


def measured(folder: Path, runs: int) -> Cost:
    with subprocess.Popen([FIOSCOPE, "history", folder, "--format", "json"], stdout=subprocess.PIPE) as process:
        changes = json.load(process.stdout)["changes"]
        usage = os.wait4(process.pid, 0)[2]
    if [change["index"] for change in changes] != [2 * runs // 3] * len(DEPTHS):
        sys.exit(f"{folder}: the drop was not found, or not alone: {[change['index'] for change in changes]}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def verdicts(write_run: Callable[[Path, int, Share], None]) -> list[bool]:
    """The short history is read ten times around the long one, so that both meet the same moods of the machine."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as room:
        few, many = (nights(Path(room), write_run, runs) for runs in (1000, 10_000))
        costs = [measured(few, 1000) for _ in range(5)]
        long = measured(many, 10_000)
        costs += [measured(few, 1000) for _ in range(5)]
    short = Cost(sum(cost.seconds for cost in costs) / len(costs), max(cost.peak_mb for cost in costs))
    print(f"{write_run.__name__}: 10,000 runs take {long.seconds:.1f} s and {long.peak_mb:,.0f} MB")
    return [
        verdict("  seconds for 1,000 runs", short.seconds, 10),
        verdict("  MB for 1,000 runs", short.peak_mb, 300),
        verdict("  ten times the runs, times as long", long.seconds / short.seconds, 11),
    ]


if __name__ == "__main__":
    sys.exit(not all([*verdicts(plain_reports), *verdicts(result_folder)]))
