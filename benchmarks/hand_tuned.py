"""The stated set of hand-tuned fio jobs, and how a job of fioscope's is set against the best of them."""

import json
import math
import os
import subprocess
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any, NamedTuple

from measuring import WORK

FOLDER = WORK / "default-run"
MIB = 2**20
SIZE = 1024 * MIB
PATTERNS = {"read": MIB, "randread": 4096, "write": MIB, "randwrite": 4096}
BOUND = 0.95
TURN = {"runtime": "400ms", "ramp_time": "100ms"}
"""Short, since a machine's speed drifts from second to second."""
FEWEST_TURNS, MOST_TURNS = 12, 80


class Tuning(NamedTuple):
    engine: str
    jobs: int = 1
    depth: int = 1
    batch: int = 1
    has_huge_pages: bool = False

    def __str__(self) -> str:
        batches = f" in batches of {self.batch}" if self.batch > 1 else ""
        return f"{self.engine} {self.jobs} x {self.depth}{batches}{' with huge pages' * self.has_huge_pages}"


SINGLE = (Tuning("libaio"), Tuning("io_uring"), Tuning("psync"))
RANDOM = (
    Tuning("libaio", 2, 64, 16),
    Tuning("libaio", 4, 64, 16),
    Tuning("io_uring", 1, 128, 16),
    Tuning("io_uring", 2, 64, 16),
)
SEQUENTIAL = (
    Tuning("libaio", 1, 8),
    Tuning("libaio", 1, 32),
    Tuning("libaio", 1, 32, has_huge_pages=True),
    Tuning("io_uring", 2, 16),
)


class Match(NamedTuple):
    """The IOPS of each turn."""

    ours: list[float]
    theirs: list[float]

    @property
    def _logs(self) -> list[float]:
        return [math.log(own / other) for own, other in zip(self.ours, self.theirs, strict=True)]

    @property
    def ratio(self) -> float:
        return math.exp(fmean(self._logs))

    @property
    def margin(self) -> float:
        """Two standard errors, as a factor."""
        return math.exp(2 * stdev(self._logs) / math.sqrt(len(self.ours)))

    @property
    def is_decided(self) -> bool:
        return len(self.ours) >= FEWEST_TURNS and not BOUND / self.margin < self.ratio < BOUND * self.margin


def fio(*arguments: str | Path, has_huge_pages: bool = False) -> dict[str, Any]:
    command = ["fio", "--output-format=json+", "--eta=never", *arguments]
    variables = {**os.environ, "GLIBC_TUNABLES": f"glibc.malloc.hugetlb={has_huge_pages:d}"}
    text = subprocess.check_output(command, text=True, cwd=FOLDER, env=variables)
    job: dict[str, Any] = json.loads(text[text.rindex('{\n  "fio version"') :])["jobs"][0]
    return job


def iops_of(job: dict[str, Any]) -> float:
    return float(job["read"]["iops"] + job["write"]["iops"])


def by_hand(path: Path, rw: str, tuning: Tuning) -> float:
    """Without logs. Large writes reuse fio's buffers as they are, which is the fastest and compresses by a ninth."""
    options = {"name": "hand", "filename": path, "rw": rw, "bs": PATTERNS[rw], "size": SIZE, "direct": 1, "thread": 1}
    options |= {"ioengine": tuning.engine, "numjobs": tuning.jobs, "iodepth": tuning.depth, "group_reporting": 1}
    options |= {"time_based": 1, **TURN, "randrepeat": 0, "norandommap": 1}
    if tuning.batch > 1:
        options |= {"iodepth_batch": tuning.batch, "iodepth_batch_complete_max": tuning.depth}
    if tuning.engine == "io_uring":
        options |= {"fixedbufs": 1, "registerfiles": 1}
    if rw == "randwrite":
        options["refill_buffers"] = 1
    if not rw.startswith("rand"):
        options |= {"size": SIZE // tuning.jobs, "offset_increment": SIZE // tuning.jobs}
    return iops_of(fio(*(f"--{key}={value}" for key, value in options.items()), has_huge_pages=tuning.has_huge_pages))


def replayed(path: Path, job_file: str) -> dict[str, Any]:
    """As fioscope ran it, with its logs, histograms and status dumps. Only the file and the time are others."""
    own = {"filename": path, **TURN}
    lines = [line for line in job_file.splitlines() if line.partition("=")[0] not in own]
    (FOLDER / "turn.fio").write_text("\n".join([*lines, *(f"{key}={value}" for key, value in own.items())]))
    has_huge_pages = job_file.startswith("# started with glibc.malloc.hugetlb=1")
    return fio("--status-interval=1", "turn.fio", has_huge_pages=has_huge_pages)


def best_tuning(path: Path, rw: str, is_peak: bool) -> Tuning:
    """The slower half drops out after every few turns. These turns only choose, so luck in them favours no side."""
    loaded = RANDOM if rw.startswith("rand") else SEQUENTIAL
    rates: dict[Tuning, list[float]] = {tuning: [] for tuning in (*SINGLE, *loaded * is_peak)}
    while len(rates) > 1:
        for tuning in [*rates] * 4:
            rates[tuning].append(by_hand(path, rw, tuning))
        ranked = sorted(rates, key=lambda tuning: median(rates[tuning]), reverse=True)
        rates = {tuning: rates[tuning] for tuning in ranked[: (len(ranked) + 1) // 2]}
    return next(iter(rates))


def match(path: Path, rw: str, job_files: Sequence[str], tuning: Tuning) -> Match:
    """In turns, until the ratio is clear of the bound. The jobs of several runs go round, and the sides swap places."""
    found, jobs = Match([], []), cycle(job_files)
    while len(found.ours) < MOST_TURNS and not (found.is_decided and len(found.ours) % len(job_files) == 0):
        if ours_first := len(found.ours) % 2:
            found.ours.append(iops_of(replayed(path, next(jobs))))
        found.theirs.append(by_hand(path, rw, tuning))
        if not ours_first:
            found.ours.append(iops_of(replayed(path, next(jobs))))
    return found
