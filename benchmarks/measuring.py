"""What the benchmarks share: a place to work, the peer, and a stopwatch that also watches memory."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

WORK = Path(__file__).resolve().parent / ".work"
FIOSCOPE = str(Path(sys.executable).with_name("fioscope"))
PEER_RELEASE = "fio-plot==1.1.21"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # both sides run from compiled modules, as after an install


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def peer() -> str:
    """fio-plot from PyPI, in an environment of its own."""
    environment = WORK / "peer"
    if not (environment / "bin/fio-plot").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", PEER_RELEASE], check=True)
    return str(environment / "bin/fio-plot")


def resident_mb(process: int) -> float:
    """Summed over the process and all below it. Shared pages count once for each, so this errs high."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
        return pages * 4096 / 1e6 + sum(resident_mb(int(child)) for child in children)
    return 0.0


def cost(command: list[str | Path], watch_memory: bool = False) -> Cost:
    peak, start = 0.0, time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=WORK) as process:
        while watch_memory and process.poll() is None:
            peak = max(peak, resident_mb(process.pid))
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} ended with status {process.returncode}")
    return Cost(time.perf_counter() - start, peak)


def median_cost(command: list[str | Path], runs: int = 5) -> Cost:
    """Memory is taken from a first run, which also warms the caches; watching it would slow the timed ones."""
    peak = cost(command, watch_memory=True).peak_mb
    return Cost(statistics.median(cost(command).seconds for _ in range(runs)), peak)


def alternating(*commands: list[str | Path], runs: int = 7) -> list[float]:
    """Median seconds of each. Taking turns, they share the machine's moods; a first round warms the caches."""
    rounds = [[cost(command).seconds for command in commands] for _ in range(runs + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def per_io_logs(rows: int) -> Path:
    """A latency log with a row per I/O, as fio writes it for four jobs."""
    folder = WORK / f"rows-{rows}"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        job = ["--name=j", "--ioengine=null", "--size=1t", "--rw=randread", "--norandommap", "--numjobs=4"]
        logging = ["--write_lat_log=randread-iodepth-1-numjobs-4", "--disable_clat=1", "--disable_slat=1"]
        subprocess.run(
            ["fio", *job, f"--number_ios={rows // 4}", *logging], cwd=folder, check=True, capture_output=True
        )
        (folder / "done").touch()
    return folder


def verdict(what: str, value: float, bound: float, at_least: bool = False) -> bool:
    is_met = value >= bound if at_least else value <= bound
    print(f"{what}: {value:.3g} ({'at least' if at_least else 'at most'} {bound:g}: {'met' if is_met else 'MISSED'})")
    return is_met
