"""`--help` and the table of one file, against fio-plot's help."""

import sys
from pathlib import Path

from measuring import FIOSCOPE, WORK, alternating, peer, verdict

REPORT = Path(__file__).resolve().parents[1] / "tests/fixtures/format-1/ssd/002-randread-4k-d1-j1/fio.json"
WORK.mkdir(exist_ok=True)
(WORK / "one.json").write_bytes(REPORT.read_bytes())
theirs, python, usage, table = alternating(
    [peer(), "-h"], [sys.executable, "-c", ""], [FIOSCOPE, "--help"], [FIOSCOPE, "table", "one.json"], runs=15
)
print(f"fio-plot -h {theirs:.3f} s, Python alone {python:.3f} s, --help {usage:.3f} s, table {table:.3f} s")
results = [
    verdict("--help, in fio-plot's", usage / theirs, 0.4),
    verdict("a table, in fio-plot's help", table / theirs, 0.4),
]
sys.exit(not all(results))
