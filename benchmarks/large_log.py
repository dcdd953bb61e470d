"""A time chart of a per-I/O latency log in four files, against fio-plot. Needs 5 GB of RAM and 3 GB of disk."""

import sys

from measuring import FIOSCOPE, cost, median_cost, peer, per_io_logs, verdict

small, large = per_io_logs(10**7), per_io_logs(10**8)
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
    verdict("times faster than fio-plot", theirs.seconds / ours.seconds, 45, at_least=True),
    verdict("peak MB, 10M rows", ours.peak_mb, 300),
    verdict("peak MB, 100M rows", tenfold.peak_mb, 300),
    verdict("time of 100M rows over that of 10M", tenfold.seconds / ours.seconds, 11),
]
sys.exit(not all(results))
