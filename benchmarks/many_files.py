"""A CSV table of 10,000 JSON reports, against a process that only calls json.load on each."""

import json
import random
import statistics
import sys
from pathlib import Path

from measuring import FIOSCOPE, WORK, cost, verdict

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/fio-3.33"
BARE = (
    "import json, pathlib, sys\nfor path in pathlib.Path(sys.argv[1]).glob('*/*.json'):\n    with path.open() as "
    "file: json.load(file)"
)
SAMPLES = {"one job": "dumps/out.json", "read and write": "terse/v3.json", "json+ of two jobs": "per-io/out.json"}


def reports(name: str) -> Path:
    """Copies of a real report, each with figures and a depth of its own."""
    text = (FIXTURES / SAMPLES[name]).read_text()
    report, generator = json.loads(text[("\n" + text).rindex("\n{\n") :]), random.Random(1)
    folder = WORK / f"files-{name.replace(' ', '-')}"
    for number in range(10_000):
        for job in report["jobs"]:
            job["latency_depth"] = number % 100 + 1
            job["job options"]["iodepth"] = str(job["latency_depth"])
            job["read"]["lat_ns"]["mean"] = round(generator.uniform(1e5, 1e6), 6)
        path = folder / f"drive{number // 100}/randread-{number % 100 + 1}-1.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(report, indent=2, separators=(",", " : ")))
    return folder


results = []
for sample in SAMPLES:
    files = reports(sample)
    commands = [sys.executable, "-c", BARE, files], [FIOSCOPE, "table", files, "--format", "csv"]
    rounds = [[cost(command).seconds for command in commands] for _ in range(5)]
    bare, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"{sample}: json.load {bare:.2f} s, fioscope {ours:.2f} s")
    results.append(verdict("time over that of json.load", ours / bare, 3))
sys.exit(not all(results))
