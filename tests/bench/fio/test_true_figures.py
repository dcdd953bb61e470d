"""Ways in which a run could end well with figures that are false."""

import json
import os
import shutil
import sys
from itertools import combinations
from pathlib import Path

import pytest
from lab import MIB, need, wait_for
from pytest import approx
from support import cli, document, fio_json, kinds, log_rows, one_point, points, quick_at, series, write

from fioscope.bench.plan.plan import TargetSpec
from fioscope.bench.system.access import LocalAccess
from fioscope.bench.system.health.smart import read_smart
from fioscope.bench.targets.registry import inspect_target


def pretend_version(lab, version):
    need("fio")
    lab.program("fio", f'[ "$1" != --version ] || exec echo fio-{version}\nexec {shutil.which("fio")} "$@"')


@pytest.mark.parametrize("source", quick_at([[], ["--job", "job.fio"]], 0), ids=["flags", "job file"])
def test_no_point_revisits_the_blocks_of_another(lab, source):
    write("job.fio", "[a]\nrw=randread")
    logged = ("--set=log_offset=1", "--set=log_avg_msec=0", "--set=number_ios=40", "--set=time_based=0", "--ramp=0")
    done = lab.run("run", lab.file(mib=32), *source, "--iodepth", "1,2", "--repeat", "2", *logged, "-o", "out")
    assert done.returncode == 0, done.stderr
    offsets = [{row[4] for row in log_rows(path)[:40]} for path in Path("out").glob("*/*/fio_lat.1.log")]
    # Of 8,192 blocks, two draws of 40 share 0.2 on average.
    assert list(map(len, offsets)) == [40] * 4 and max(len(one & other) for one, other in combinations(offsets, 2)) < 8


@pytest.mark.full
@pytest.mark.parametrize(("version", "is_doubted"), [("3.34", True), ("3.35", False)])
def test_offsets_that_the_user_made_repeat_are_a_caveat(lab, version, is_doubted):
    pretend_version(lab, version)
    assert lab.run("run", lab.file(), "--set=randrepeat=1", "--runtime=50ms", "-o", "out").returncode == 0
    assert ("same-offsets" in kinds(one_point("out"))) is is_doubted


@pytest.mark.parametrize("fate", quick_at(["cut short", "removed"], 0))
def test_the_last_point_fails_if_its_target_goes_while_it_runs(lab, fate):
    target = lab.file()
    run = lab.start("run", target, "--iodepth=1", "--set=rate_iops=500", "--runtime=3s", "--ramp=0", "-o", "out")
    wait_for(lambda: [path for path in Path("out").glob("*/001*/progress.csv") if path.read_text().count("\n") > 1])
    os.truncate(target, 7 * MIB) if fate == "cut short" else target.unlink()
    run.communicate(timeout=60)
    point = one_point("out")
    assert (run.returncode, point["status"], point["read"]) == (1, "failed", None)


def test_errors_that_fio_was_told_to_pass_over_are_never_silent(lab):
    _, uri = lab.nbd("--filter=error", "memory", "32M", "error-pread=EIO", "error-pread-rate=0.5%")
    lab.run("run", uri, "--iodepth=1", "--set=continue_on_error=read", "--runtime=1s", "--ramp=0", "-o", "out")
    errors = fio_json(next(Path("out").glob("*/*/fio.json")))["jobs"][0]["total_err"]
    assert errors and f"after {errors:,} I/O error" in str(one_point("out")["caveats"])


@pytest.mark.parametrize("option", quick_at(["log_compression=1m", "log_store_compressed=1"], 0))
def test_our_logs_hold_rates_even_if_compression_is_asked_for(lab, option):
    done = lab.run("run", lab.file(), f"--set={option}", "--set=rate_iops=200", "--runtime=2s", "-o", "out")
    assert done.returncode == 0 and "not compressed" in done.stderr
    values = [value for value in series("out", metric="iops")["values"] if value is not None]
    assert sum(values) / len(values) == approx(200, rel=0.25)


def etcd_options(lab):
    assert cli("run", lab.directory(), "--preset", "etcd", "--size", "230000", "-o", "out").status == 0
    return fio_json(next(Path("out").glob("*/*/fio.json")))["jobs"][0]["job options"]


@pytest.mark.full
@pytest.mark.parametrize(("version", "is_set"), [("3.17", False), ("3.18", True)])
def test_an_old_fio_keeps_its_percentiles_of_syncs(lab, version, is_set):
    pretend_version(lab, version)
    assert ("lat_percentiles" in etcd_options(lab)) is is_set
    assert points("out")[0]["sync"]["lat_p99_ns"]


@pytest.mark.full
def test_on_macos_etcd_syncs_with_the_call_that_flushes_the_drive(lab, monkeypatch):
    need("fio")
    import fioscope.cli.commands.report  # noqa: F401  (its libraries must not load for another system)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        call = cli("run", lab.directory(), "--preset", "etcd", "--dry-run")
    assert "\nfsync=1\n" in call.out and "fdatasync=" not in call.out
    plan = write("plan.toml", cli("presets", "etcd").out.replace("fdatasync =", "fsync ="))
    assert lab.run("run", "target", "--plan", plan, "--size", "230000", "-o", "out").returncode == 0
    assert "of fsync calls" in document("explain", "out")["summaries"][0]["headline"]


def attribute(number, name, value):
    return {"ata_smart_attributes": {"table": [{"id": number, "name": name, "value": value}]}}


@pytest.mark.parametrize(
    ("report", "facts"),
    [
        (attribute(230, "Media_Wearout_Indicator", 1), {"wear_before_percent": 1}),
        (attribute(230, "Media_Wearout_Indicator", 100), {}),
        (attribute(233, "Media_Wearout_Indicator", 97), {"wear_before_percent": 3}),
        (attribute(177, "Wear_Leveling_Count", 88), {"wear_before_percent": 12}),
        (attribute(177, "Wear_Leveling_Count", 0) | {"in_smartctl_database": False}, {}),
        ({"smart_support": {"available": False}, "temperature": {"current": 0}}, {}),
        ({"temperature": {"current": -273}}, {}),
        ({"temperature": {"current": 38}}, {"temperature_before_c": 38}),
    ],
)
def test_wear_and_temperature_are_what_the_drive_means_or_unknown(lab, report, facts):
    lab.program("smartctl", f"echo '{json.dumps(report)}'")
    target = inspect_target(TargetSpec(lab.loop()), LocalAccess())
    assert read_smart(target.device).state("before") == facts
