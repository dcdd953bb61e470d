"""A time chart of a per-I/O latency log in four files, against fio-plot. Needs 5 GB of RAM and 3 GB of disk."""

import subprocess
import sys
from pathlib import Path

from measuring import FIOSCOPE, WORK, cost, median_cost, peer, verdict


def logs(rows: int) -> Path:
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


small, large = logs(10**7), logs(10**8)
ours = median_cost([FIOSCOPE, "plot", "time", small, "-o", "ours.png"])
chart = ["-T", "t", "-r", "randread", "-g", "-t", "lat", "-d", "1", "-n", "4", "-o", "peer.png"]
theirs = cost([peer(), "-i", small, *chart], watch_memory=True)
tenfold = median_cost([FIOSCOPE, "plot", "time", large, "-o", "ours.png"], runs=3)
for name, (seconds, peak) in (
    ("fio-plot, 10M rows", theirs),
    ("fioscope, 10M rows", ours),
    ("fioscope, 100M rows", tenfold),
):
    print(f"{name}: {seconds:.2f} s, {peak:.0f} MB")
results = [
    verdict("times faster than fio-plot", theirs.seconds / ours.seconds, 30, at_least=True),
    verdict("peak MB, 10M rows", ours.peak_mb, 300),
    verdict("peak MB, 100M rows", tenfold.peak_mb, 300),
    verdict("time of 100M rows over that of 10M", tenfold.seconds / ours.seconds, 11),
]
sys.exit(not all(results))
