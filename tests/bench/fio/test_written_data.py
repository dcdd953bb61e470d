"""What a write leaves on the device must neither compress nor deduplicate."""

import secrets
import shutil
import subprocess
from pathlib import Path

import pytest
from lab import MIB, need
from pytest import approx
from support import document, job, kinds, one_point, quick_at, write_report

WRITE = ("--destructive", "--yes", "--runtime", "400ms", "--ramp", "0", "-o", "out")


def written(lab, *flags):
    need("zstd")
    device = lab.loop(lab.file(f"{secrets.token_hex(4)}.bin"))
    before = Path(device).read_bytes()
    done = lab.run("run", device, *flags, *WRITE)
    assert done.returncode == 0, done.stderr
    after = Path(device).read_bytes()
    blocks = [
        after[at : at + 4096] for at in range(0, len(after), 4096) if after[at : at + 4096] != before[at : at + 4096]
    ]
    assert len(blocks) >= 512
    return blocks


def ratio(blocks, record):
    data = b"".join(blocks)
    records = [data[at : at + record] for at in range(0, len(data), record)]
    return len(data) / sum(
        len(subprocess.run(["zstd", "-c"], input=each, capture_output=True).stdout) for each in records
    )


CASES = [
    ("write", "1M", "1", "1"),
    ("randwrite", "4k", "32", "2"),
    ("write", "1M", "4", "2"),
    ("randwrite", "2M", "1", "1"),
    ("write", "128k", "1", "1"),
    ("write", "512k", "8", "1"),
    ("rw", "1M", "1", "1"),
]


@pytest.mark.parametrize(("rw", "bs", "depth", "jobs"), quick_at(CASES, 0, 1))
def test_the_data_is_incompressible_and_unique(lab, rw, bs, depth, jobs):
    is_reused = bs.endswith("M") and rw != "rw"
    most = 512 / (512 - 24) if is_reused else 1.02  # fio stamps 24 bytes into each 512
    # About one in 13 of fio's buffers has poor low bits in each word, and a run that reuses it keeps them.
    for _ in range(4 if is_reused else 1):
        shutil.rmtree("out", ignore_errors=True)
        blocks = written(lab, "--rw", rw, "--bs", bs, "--iodepth", depth, "--numjobs", jobs)
        assert ("refill_buffers" not in one_point("out")["params"]) == is_reused
        assert len(set(blocks)) == len(blocks)
        if (worst := max(ratio(blocks, 128 * 1024), ratio(blocks, MIB))) < most:
            break
    assert worst < most


@pytest.mark.full
def test_fio_s_own_buffers_would_compress(lab):
    assert ratio(written(lab, "--rw", "write", "--bs", "1M", "--set", "refill_buffers=0"), MIB) > 1.1
    assert "clocksource" not in one_point("out")["params"]


def test_a_server_gets_fresh_data_whatever_the_block_size(lab):
    done = lab.run("run", lab.nbd()[1], "--rw", "write", "--bs", "1M", "--destructive", "--dry-run")
    assert "refill_buffers=1" in done.stdout and "clocksource" not in done.stdout


def doubts_of(**options):
    """1,000 writes a second of 0.6 ms each leave 40 % of the time unaccounted for."""
    options = {"direct": "1", "iodepth": "1", "ioengine": "libaio", "refill_buffers": "1", **options}
    write_report("a.json", job(iops=1000, lat_ns=6e5, bs=MIB, direction="write", options=options))
    return one_point("a.json")


def test_the_drive_s_own_rate_stands_beside_one_that_making_data_has_lowered():
    [message] = [each["message"] for each in doubts_of()["caveats"] if each["kind"] == "making-data"]
    assert "40 % of the time" in message and f"{MIB / 6e-4 / 1e9:.2f} GB/s" in message
    assert document("table", "a.json")["points"][0]["write"]["iops"] == approx(1000)


@pytest.mark.parametrize("option", [{"thinktime": "400"}, {"direct": "0"}, {"iodepth": "2"}, {"refill_buffers": "0"}])
def test_another_gap_is_not_blamed_on_the_data(option):
    assert "making-data" not in kinds(doubts_of(**option))
