"""The time that fioscope adds to each point, against a bare loop that gives fio the same job files."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from measuring import FIOSCOPE, WORK, verdict

POINTS = 30


def seconds_per_point(reports: list[Path]) -> float:
    """From fio's own clock: the time from the first report to the last."""
    stamps = [json.loads(text[text.index("{") :])["timestamp_ms"] for text in map(Path.read_text, reports)]
    return (stamps[-1] - stamps[0]) / 1000 / (len(stamps) - 1)


WORK.mkdir(exist_ok=True)
target, results = WORK / "target.bin", []
target.write_bytes(os.urandom(2**26))
for name, flags in (("reading a file", []), ("writing a file", ["--rw", "randwrite", "--destructive", "--yes"])):
    shutil.rmtree(folder := WORK / "points", ignore_errors=True)
    depths = ",".join(map(str, range(1, POINTS + 1)))
    command = [FIOSCOPE, "run", target, "--iodepth", depths, "--runtime", "200ms", "-o", folder, *flags]
    subprocess.run(command, check=True, capture_output=True)
    points = sorted(folder.glob("target.bin/*"))
    for point in points:
        subprocess.run(["fio", "--output-format=json+", "--output=bare.json", "job.fio"], cwd=point, check=True)
    ours, bare = (seconds_per_point([point / report for point in points]) for report in ("fio.json", "bare.json"))
    print(f"{name}: fio alone {bare:.3f} s a point, fioscope {ours:.3f} s ({ours / bare:.2f} times)")
    results.append(verdict("seconds added to each point", ours - bare, 0.3))
sys.exit(not all(results))
