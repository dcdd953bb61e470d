"""One bar chart and the report against fio-plot; how soon the report can be used; and that long logs do not grow it."""

import shutil
import statistics
import sys
import time
from itertools import islice
from pathlib import Path

from measuring import FIOSCOPE, WORK, alternating, cost, peer, per_io_logs, verdict
from playwright.sync_api import sync_playwright

DRIVES = Path(__file__).resolve().parents[2] / "shared/corpus/fio-plot/benchmark_data/SERVER/IBM_M1015"
if not DRIVES.is_dir():
    sys.exit(f"This needs fio-plot's sample data in {DRIVES}.")


def seconds_until_usable(page: Path) -> float:
    """From opening the file until every panel of the first chart is drawn and the page answers again."""
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(9):
            tab = browser.new_page()
            start = time.perf_counter()
            tab.goto(f"{page.as_uri()}#chart-1")
            tab.wait_for_selector("#chart-1:not([aria-busy]) .plot .trace")
            times.append(time.perf_counter() - start)
            tab.close()
    return statistics.median(times)


def report_mb(*paths: Path) -> float:
    cost([FIOSCOPE, "report", *paths, "-o", "report.html"])
    return (WORK / "report.html").stat().st_size / 1e6


def thinned(logs: Path) -> Path:
    """The same run with every tenth row."""
    folder = WORK / "thinned"
    folder.mkdir(exist_ok=True)
    for log in logs.glob("*.log"):
        with log.open("rb") as rows, (folder / log.name).open("wb") as kept:
            kept.writelines(islice(rows, 0, None, 10))
    return folder


drive = DRIVES / "SAMSUNG_PM883"
theirs, bars, report = alternating(
    [peer(), "-i", drive, "-T", "t", "-r", "randread", "-l", "-o", "peer.png"],
    [FIOSCOPE, "plot", "bars", drive, "--where", "rw=randread", "--where", "numjobs=1", "-o", "ours.png"],
    [FIOSCOPE, "report", DRIVES, "-o", "report.html"],
    runs=15,
)
print(f"fio-plot's bar chart {theirs:.2f} s, ours {bars:.2f} s, the report {report:.2f} s")
sparse, short, long = map(report_mb, (thinned(per_io_logs(10**7)), per_io_logs(10**7), per_io_logs(10**8)))
print(f"the report of 1M rows {sparse:.3f} MB, of 10M in that time {short:.3f} MB, of 100M in longer {long:.3f} MB")
results = [
    verdict("a bar chart, in fio-plot's", bars / theirs, 0.9),
    verdict("the report, in fio-plot's bar charts", report / theirs, 2),
    verdict("the report's MB", report_mb(DRIVES), 8),
    verdict("seconds until it is usable", seconds_until_usable(WORK / "report.html"), 2),
    verdict("its size with ten times the rows in the same time", short / sparse, 1.02),
    # A window's length is a round number, so a run of another length has up to 2.5 times more or fewer of them.
    verdict("its size with ten times the rows in ten times the time", long / short, 1.1),
]
sys.exit(not all(results))
