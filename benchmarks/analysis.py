"""`explain` on the bandwidth log of 24 hours of writing, at 1 s: a cliff, a later drop, stalls and noise."""

import json
import subprocess
import sys

import numpy as np
from measuring import FIOSCOPE, WORK, median_cost, verdict

seconds = np.arange(1, 86_401)
levels = np.select([seconds <= 46, seconds <= 2700], [440e3, 98e3], 60e3) * (seconds % 514 > 1)
rates = levels * np.random.default_rng(1).normal(1, 0.05, len(seconds))
log = WORK / "day/write_bw.1.log"
log.parent.mkdir(parents=True, exist_ok=True)
log.write_text("".join(f"{at * 1000}, {rate:.0f}, 1, 0, 0\n" for at, rate in zip(seconds, rates, strict=True) if rate))

found = json.loads(subprocess.run([FIOSCOPE, "explain", log, "--format=json"], capture_output=True, check=True).stdout)
print("found:", ", ".join(finding["kind"] for finding in found["findings"]))
whole, reading = (
    median_cost([FIOSCOPE, *command, log]).seconds for command in (["explain"], ["series", "--window=1h"])
)
print(f"explain {whole:.2f} s, {whole / reading:.2f} times the {reading:.2f} s of only reading the log")
sys.exit(not verdict("seconds for the whole command", whole, 1))
