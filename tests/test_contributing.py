"""The examples in CONTRIBUTING.md, applied to a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import PROJECT, job, write, write_report


def extended(*arguments):
    command = [sys.executable, "-m", "fioscope", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": "src"})
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_addition_is_one_file_and_one_line():
    shutil.copytree(PROJECT / "src", "src")
    blocks = re.findall(r"```(\w+)\n# (src/\S+)\n(.*?)```", (PROJECT / "CONTRIBUTING.md").read_text(), re.DOTALL)
    for language, path, text in blocks:
        if language == "diff":
            above, added = (f"{line[1:]}\n" for line in text.splitlines())
            text = Path(path).read_text().replace(above, above + added)
        write(path, text)

    write("disk.txt", " Timing buffered disk reads: 600 MB in  3.00 seconds = 200.00 MB/sec\n")
    assert json.loads(extended("table", "disk.txt", "--format", "json"))["points"][0]["read"]["bw_bytes"] == 200 * 2**20
    write_report("odd/fio.json", job(bs=1000))
    assert "1000 bytes are no whole pages" in extended("explain", "odd")
    extended("plot", "volume", "odd", "-o", "volume.html")
    assert "9.54 MiB" in Path("volume.html").read_text()  # 10,000 I/Os of 1,000 bytes
    assert "Pages of 16 KiB" in extended("presets")
