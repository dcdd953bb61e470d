"""The default run against hand-tuned fio, on this machine's disk and on a loop device in RAM, in alternating turns.

Usage: default_run.py [ROUNDS]. Also timed: the run itself, how closely it repeats, and what its logs cost.
The loop device needs root.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median, pstdev, stdev
from typing import Any, NamedTuple

from hand_tuned import BOUND, FOLDER, PATTERNS, SIZE, best_tuning, fio, iops_of, match, replayed
from measuring import FIOSCOPE, verdict

LONGEST_S = 45
DISK_ROUNDS, RAM_ROUNDS = 12, 5
"""A spread needs more runs than a median."""
STEADY_PLAN = 'format = 1\nruntime = "4s"\n' + "".join(
    f'[[steps]]\nrw = "{rw}"\nbs = {PATTERNS[rw]}\niodepth = {depths}\n'
    for rw, depths in (("read", [1, 8]), ("randread", [1, 2, 4, 8, 16, 32]), ("write", [1, 8]), ("randwrite", [1, 32]))
)
"""The same workloads for 4 s each, without added load: the yardstick for how closely a run repeats."""
REPORTING = ("write_", "log_", "lat_percentiles", "bwavgtime", "iopsavgtime")
NOT_FOR_NULL = ("ioengine", "fixedbufs", "registerfiles", "filename", "numjobs")


class Run(NamedTuple):
    points: dict[tuple[str, str], dict[str, Any]]
    """By pattern and load."""
    seconds: float


def run(*arguments: str | Path) -> Run:
    output = FOLDER / "out"
    shutil.rmtree(output, ignore_errors=True)
    began = time.monotonic()
    subprocess.run([FIOSCOPE, "run", *arguments, "-o", output], check=True, capture_output=True)
    seconds = time.monotonic() - began
    table = subprocess.run([FIOSCOPE, "table", output, "--format", "json"], check=True, capture_output=True)
    measured, points = json.loads(table.stdout)["points"], {}
    for rw in PATTERNS:
        own = [with_job(point) for point in measured if point["params"]["rw"] == rw]
        points[rw, "depth 1"], points[rw, "peak"] = own[0], max(own, key=iops)
    return Run(points, seconds)


def with_job(point: dict[str, Any]) -> dict[str, Any]:
    return point | {"job": Path(point["source"]).with_name("job.fio").read_text()}


def iops(point: dict[str, Any]) -> float:
    return float(point["total"]["iops"])


def spread(runs: Sequence[Run]) -> float:
    """The standard deviation over the runs as a share of the mean, averaged over the figures."""
    figures = ([iops(each.points[key]) for each in runs] for key in runs[0].points)
    return fmean(stdev(values) / fmean(values) for values in figures)


def spread_error(runs: Sequence[Run], steady: Sequence[Run]) -> float:
    """The standard error of the ratio of their spreads, from leaving out one round at a time."""
    ratios = [
        spread([*runs[:at], *runs[at + 1 :]]) / spread([*steady[:at], *steady[at + 1 :]]) for at in range(len(runs))
    ]
    return pstdev(ratios) * math.sqrt(len(runs) - 1)


def reporting_cost(point: dict[str, Any], path: Path) -> float:
    """Of the CPU time of an I/O at that point, the share that logs, histograms and status dumps take.

    Their time is measured on fio's null engine, where it is not lost in the noise of a device.
    """
    lines = [line for line in point["job"].splitlines() if not line.startswith(NOT_FOR_NULL)]
    lines.append("ioengine=null")
    whole, bare = FOLDER / "whole.fio", FOLDER / "bare.fio"
    whole.write_text("\n".join(lines))
    bare.write_text("\n".join(line for line in lines if not line.startswith(REPORTING)))
    added_ns, cpu_ns = [], []
    for _ in range(11):  # in turns, since both follow the machine's speed
        added_ns.append(1e9 / iops_of(fio("--status-interval=1", whole)) - 1e9 / iops_of(fio(bare)))
        report = replayed(path, point["job"])
        cores = (report["usr_cpu"] + report["sys_cpu"]) / 100 * point["params"]["numjobs"]
        cpu_ns.append(1e9 * cores / iops_of(report))
    added, cpu = median(added_ns), median(cpu_ns)
    print(f"  at {iops(point):,.0f} IOPS, an I/O takes {cpu:,.0f} ns of CPU time, and reporting {added:.0f} ns")
    return float(added / cpu)


def compared(name: str, target: Sequence[str | Path], path: Path, rounds: int, with_steady: bool) -> list[bool]:
    runs, steady = [], []
    for _ in range(rounds):
        runs.append(run(*target))
        if with_steady:
            steady.append(run(*target, "--plan", FOLDER / "steady.toml"))
    times = [each.seconds for each in runs]
    met = [verdict(f"{name}: seconds, {min(times):.0f} to {max(times):.0f}", median(times), LONGEST_S)]
    if steady:
        what = f"  spread of {spread(runs):.1%}, over {spread(steady):.1%} with 4 s a point"
        what += f", give or take {2 * spread_error(runs, steady):.2f}" if rounds > 2 else ""
        met.append(verdict(what, spread(runs) / spread(steady), 1))
    fastest = max((point for each in runs for point in each.points.values()), key=iops)
    met.append(verdict("  share of reporting", reporting_cost(fastest, path), 0.03))
    for rw, load in runs[0].points:
        points, best = [each.points[rw, load] for each in runs], best_tuning(path, rw, load == "peak")
        found = match(path, rw, [point["job"] for point in points], best)
        print(f"  {rw}, {load}: the runs gave {_ranged(list(map(iops, points)))}")
        what = f"    {len(found.ours)} turns: {median(found.ours):,.0f} against {median(found.theirs):,.0f} of {best}"
        met.append(verdict(f"{what}, give or take {found.margin - 1:.0%}", found.ratio, BOUND, at_least=True))
    return met


def _ranged(values: Sequence[float]) -> str:
    return f"{median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def filled(path: Path) -> Path:
    fio(
        "--name=fill",
        f"--filename={path}",
        f"--size={SIZE}",
        "--rw=write",
        "--bs=1m",
        "--refill_buffers",
        "--end_fsync=1",
    )
    return path


@contextmanager
def ram_device() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        command = ["losetup", "--find", "--show", str(filled(Path(folder, "ram.img")))]
        device = subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
        try:
            yield Path(device)
        finally:
            subprocess.run(["losetup", "--detach", device], check=True)


def main() -> int:
    on_disk, in_ram = [int(sys.argv[1])] * 2 if sys.argv[1:] else (DISK_ROUNDS, RAM_ROUNDS)
    (FOLDER / "target").mkdir(parents=True, exist_ok=True)
    (FOLDER / "steady.toml").write_text(STEADY_PLAN)
    met = compared("Disk", [FOLDER / "target"], filled(FOLDER / "hand.bin"), on_disk, with_steady=True)
    (FOLDER / "hand.bin").unlink()
    if os.geteuid():
        sys.exit("The loop device needs root.")
    with ram_device() as device:
        met += compared("RAM", [device, "--destructive", "--yes"], device, in_ram, with_steady=False)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
