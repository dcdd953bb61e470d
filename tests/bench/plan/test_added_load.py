"""The default run adds load while the rate grows, and its peaks can be set against those of other runs."""

import json
import shutil
from pathlib import Path

import pytest
from cluster import Cluster
from lab import need, need_root
from nights import day, entry, recorded
from pytest import approx
from support import cli, document, points, quick_at, write

from fioscope.analysis.methods.added_load import Load, Reading, best_probe, heavier_loads, may_give_more, next_load

CLIMB = {"number": 1, "kind": "climb"}
OWN_TUNABLE = "glibc.malloc.arena_max=4"
PLAN = 'runtime = "1s"\nramp = "0"\n[[steps]]\nkind = "climb"\nrw = "randread"\niodepth = [1, 32]\n'


def modelled(load, drive_iops, core_iops=100_000, service_s=80e-6, cores=16, engine_gain=1.2):
    """The least of what the drive, the cores and Little's law allow."""
    by_cpu = (
        core_iops
        * min(load.jobs, cores)
        * (1.5 if load.batch > 1 else 1)
        * (engine_gain if load.on_other_engine else 1)
    )
    iops = min(drive_iops, by_cpu, load.in_flight / service_s)
    return Reading(load, iops, load.in_flight / iops * 1e9, iops / by_cpu)


def climbed(**drive):
    given = [modelled(Load(depth), **drive) for depth in (1, 16, 32)]
    if not may_give_more(given, 4096):
        return given[-1], 0
    probes = []
    while load := next_load(given[-1], probes, heavier_loads(Load(32), True, 16), True):
        probes.append(modelled(load, **drive))
    return best_probe(given[-1], probes) or given[-1], len(probes)


@pytest.mark.parametrize(
    ("drive", "most"),
    [
        ({"drive_iops": 1_000_000}, 1_000_000),
        ({"drive_iops": 250_000}, 250_000),
        ({"drive_iops": 1_000_000, "cores": 2}, 2 * 100_000 * 1.5 * 1.2),
        ({"drive_iops": 256_000, "service_s": 2e-3}, 256_000),
    ],
)
def test_the_climb_reaches_what_the_drive_or_the_cores_allow(drive, most):
    best, probes = climbed(**drive)
    assert best.iops == approx(most) and probes <= 5


def test_an_engine_that_does_worse_is_given_up():
    best, _ = climbed(drive_iops=500_000, engine_gain=0.2)
    assert best.iops == approx(500_000) and not best.load.on_other_engine


@pytest.mark.parametrize("drive", [{"drive_iops": 180, "service_s": 8e-3}, {"drive_iops": 3000, "service_s": 1e-3}])
def test_a_disk_and_a_capped_volume_get_no_probes(drive):
    best, probes = climbed(**drive)
    assert (best.load, probes) == (Load(32), 0)


@pytest.mark.parametrize(("iops", "is_probed"), [(950, True), (520, True), (270, False)])
def test_a_flat_bandwidth_is_probed_only_above_that_of_a_hard_disk(iops, is_probed):
    given = [Reading(Load(depth), iops, depth / iops * 1e9, 0.1) for depth in (1, 8)]
    assert may_give_more(given, 2**20) == is_probed


@pytest.mark.parametrize(
    ("over_ssh", "own"), quick_at([(over_ssh, own) for over_ssh in (False, True) for own in ("", OWN_TUNABLE)], 1)
)
def test_only_a_climb_of_large_blocks_starts_fio_with_huge_pages(lab, monkeypatch, over_ssh, own):
    seen = lab.folder / "seen"
    noting = f'[ -f job.fio ] && echo $(grep -E "^(bs|iodepth)=" job.fio) "[$GLIBC_TUNABLES]" >>{seen}'
    lab.program("fio", f'{noting}\nexec {shutil.which("fio")} "$@"')
    monkeypatch.setenv("GLIBC_TUNABLES", "" if over_ssh else own)
    steps = (f'[[steps]]\nkind = "climb"\nrw = "read"\nbs = "{bs}"\niodepth = 1\n' for bs in ("1M", "4k"))
    plan = write("plan.toml", 'runtime = "200ms"\n[[steps]]\nrw = "read"\nbs = "1M"\niodepth = 1\n' + "".join(steps))
    runner, host = lab, ()
    if over_ssh:
        host = (runner := Cluster(lab, 1)).ssh_servers()
        runner.program("login", f'GLIBC_TUNABLES={own} exec sh -c "$SSH_ORIGINAL_COMMAND"')
        runner.restart_ssh(1, f"ForceCommand={runner.folder}/login")
    done = runner.run("run", lab.file(), *host, "--plan", plan, "-o", "out")
    assert done.returncode == 0, done.stderr
    first, *later = (line.split() for line in seen.read_text().splitlines())
    assert first == ["bs=1048576", "iodepth=1", f"[{own}]"]
    both = f"{own}:glibc.malloc.hugetlb=1".lstrip(":")
    assert {(bs, tunables) for bs, _, tunables in later} == {("bs=1048576", f"[{both}]"), ("bs=4096", f"[{own}]")}


def test_only_a_climb_s_single_small_reads_go_without_a_queue(lab):
    plan = write("plan.toml", PLAN.replace('"1s"', '"200ms"') + '[[steps]]\nrw = "randread"\nbs = "8k"\n')
    assert lab.run("run", lab.file(), "--plan", plan, "-o", "out").returncode == 0
    first, *others = (point["params"]["ioengine"] for point in points("out"))
    assert first == "psync" and len(others) >= 2 and "psync" not in others


@pytest.mark.parametrize("may_lock", [True, False])
def test_buffers_are_fixed_only_where_memory_may_be_locked(lab, may_lock):
    need("prlimit", "setpriv")
    need_root()
    if not may_lock:
        unprivileged = "prlimit --memlock=262144 setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock"
        lab.program("fio", f'exec {unprivileged} {shutil.which("fio")} "$@"')
    plan = write("plan.toml", PLAN.replace('"1s"', '"200ms"').replace("[1, 32]", "2"))
    assert lab.run("run", lab.file(), "--plan", plan, "-o", "out").returncode == 0
    probes = points("out", "--where", "role=probe")
    if probes[0]["params"]["ioengine"] != "io_uring":
        pytest.skip("io_uring is not allowed here")
    assert ("fixedbufs" in probes[0]["params"]) == may_lock and all(each["status"] == "ok" for each in probes)
    assert "fixedbufs" not in points("out")[0]["params"]


def ran(lab, uri, *flags):
    done = lab.run("run", uri, "--plan", write("plan.toml", PLAN), "-o", "out", *flags)
    assert done.returncode == 0, done.stderr
    return [(point["params"]["iodepth"], point["read"]["iops"]) for point in points("out")]


def test_a_device_that_serves_64_at_once_is_measured_at_its_peak(lab):
    found = ran(lab, lab.known_device(places=64, service=0.05))
    assert [depth for depth, _ in found[:2]] == [1, 32] and found[1][1] == approx(32 / 0.05, rel=0.15)
    assert len(found) == 3 and found[2][0] > 64 and found[2][1] == approx(64 / 0.05, rel=0.15)
    assert ["norandommap" in point["params"] for point in points("out")] == [False, False, True]
    assert "Nothing is missing" in lab.run("resume", "out").stderr


@pytest.mark.parametrize(("places", "count"), quick_at([(16, 2), (36, 3)], 1))
def test_the_highest_figure_comes_from_a_run_of_full_length(lab, places, count):
    # The points are long, so that it counts as a fast drive on a busy machine too.
    plan = PLAN.replace('"1s"', '"5s"').replace("[1, 32]", '[16, 20]\nshortest = "4s"')
    done = lab.run(
        "run", lab.known_device(places=places, service=0.012), "--plan", write("plan.toml", plan), "-o", "out"
    )
    assert done.returncode == 0, done.stderr
    found = points("out")
    assert len(found) == count and [found[at]["read"]["runtime_s"] for at in (0, -1)] == approx([4, 4], abs=0.25)
    deepest = [point for point in (*points("out", "--where", "role=probe"), *found) if point["params"]["iodepth"] == 20]
    assert deepest[0]["read"]["runtime_s"] == approx(0.6, abs=0.25)
    assert found[-1]["read"]["iops"] == approx(places / 0.012, rel=0.2)
    assert "Nothing is missing" in lab.run("resume", "out").stderr


@pytest.mark.full
@pytest.mark.parametrize("slowness", [0.25, 2])
def test_a_burst_or_a_hiccup_in_the_brief_run_does_not_hide_the_peak(lab, slowness):
    # The device has another speed during the second point, which is the brief one.
    # The points are long, so that it counts as a fast drive on a busy machine too.
    schedule = f"{slowness} if count('{Path.cwd()}/out/*/0*') == 2 else 1"
    device = lab.known_device(places=32, service=0.032, schedule=schedule)
    plan = write("plan.toml", PLAN.replace('"1s"', '"6s"').replace("[1, 32]", '[12, 16]\nshortest = "6s"'))
    assert lab.run("run", device, "--plan", plan, "-o", "out").returncode == 0
    found = points("out")
    assert points("out", "--where", "role=probe")[0]["read"]["runtime_s"] == approx(0.9, abs=0.3)
    assert [point["read"]["iops"] for point in found] == approx([12 / 0.032, 16 / 0.032, 32 / 0.032], rel=0.25)
    assert "Nothing is missing" in lab.run("resume", "out").stderr


@pytest.mark.full
def test_a_slow_device_gets_no_more_load(lab):
    assert len(ran(lab, lab.known_device(places=2, service=0.02))) == 2
    assert cli("table", "out", "--where", "role=probe").status == 2


@pytest.mark.full
def test_later_rounds_repeat_the_load_that_the_first_found(lab):
    depths = [depth for depth, _ in ran(lab, lab.known_device(places=64, service=0.05), "--repeat", "2")]
    assert len(depths) == 6 and depths[:3] == depths[3:]
    assert {point["repeat"] for point in points("out", "--where", "role=probe")} == {1}


@pytest.mark.full
def test_a_climb_resumes_among_its_probes(lab):
    uri = lab.known_device(places=64, service=0.05)
    ran(lab, uri)
    lines = Path("out/manifest.jsonl").read_text().splitlines(keepends=True)
    ends = [number for number, line in enumerate(lines) if json.loads(line)["event"] == "end"]
    write("out/manifest.jsonl", "".join(lines[: ends[2] + 1]))
    for later in sorted(Path("out").glob("*/0*"))[3:]:
        shutil.rmtree(later)
    assert lab.run("resume", "out").returncode == 0
    assert [point["step"].get("added_load") for point in points("out")] == [None, None, 1]


@pytest.mark.parametrize("flags", [("--iodepth", "4"), ("--set", "ioengine=psync"), ("--rate", "100"), ("--rehearse",)])
def test_what_the_user_spells_out_runs_as_given(lab, flags):
    assert "while the rate grows" in cli("run", lab.directory(), "--preset", "quick", "--dry-run").err
    call = cli("run", "target", "--preset", "quick", *flags, "--dry-run")
    assert call.status == 0 and "while the rate grows" not in call.err.rpartition("Rehearsal:")[2]


def test_a_climb_is_of_one_pattern(lab):
    call = cli("run", lab.directory(), "--plan", write("plan.toml", PLAN + 'bs = ["4k", "8k"]\n'), "--dry-run")
    assert call.status == 2 and "give each value a step of its own" in call.err


def climb_recorded(folder, night, entries, attempts):
    recorded(Path(folder), night, entries)
    lines = list(map(json.loads, Path(folder, "manifest.jsonl").read_text().splitlines()))
    for line, attempt in zip(lines[1::2], attempts, strict=False):
        line["attempts"][0] |= attempt
    write(Path(folder, "manifest.jsonl"), "".join(json.dumps(line) + "\n" for line in lines))
    return folder


def with_peak(folder, night=0, peak=None):
    """A run with 80,000 IOPS at depth 32, and `peak` as the depth and IOPS of an added load."""
    entries = [entry(("read", 4096, depth, iops), 1) for depth, iops in filter(None, [(32, 80_000), peak])]
    return climb_recorded(folder, night, entries, [{"step": CLIMB | {mark: 1}} for mark in ("deepest", "added_load")])


def self_timed(folder, night, *runtimes):
    """Repeats of one depth, for times that the climb chose."""
    entries = [entry(("read", 4096, 32, 80_000), 1, runtime=runtime) for runtime in runtimes]
    step = CLIMB | {"chosen": "runtime ramp_time"}
    return climb_recorded(folder, night, entries, [{"repeat": at + 1, "step": step} for at in range(len(entries))])


def test_times_that_a_climb_chose_make_no_workloads_of_their_own():
    for night in range(24):
        self_timed(f"nights/{day(night)}", night, ("500ms", "2s")[night % 2])
    assert "24 runs of 1 workload" in cli("history", "nights").out
    sides = self_timed("base", 0, "2370ms", "2410ms", "2s"), self_timed("other", 1, "2s", "2s", "2390ms")
    assert document("compare", *sides)["unpaired"] == []


def test_peaks_at_different_loads_are_compared_by_their_rate_alone():
    base, same = with_peak("base", peak=(128, 160_000)), with_peak("same", peak=(512, 160_000))
    assert cli("check", same, "--baseline", base).status == 0
    assert document("compare", base, same)["unpaired"] == []


def test_a_peak_that_is_gone_is_a_regression():
    call = cli("check", with_peak("capped"), "--baseline", with_peak("base", peak=(128, 160_000)))
    assert call.status == 1 and "fell 50.0 %" in call.out and "at its peak" in call.out


def test_a_latency_requirement_is_not_held_against_added_load():
    run = with_peak("run", peak=(512, 160_000))  # 0.4 ms at depth 32, and 3.2 ms at the peak
    assert cli("check", run, "--require", "read.lat_mean_ns < 1ms").status == 0
    assert cli("check", run, "--require", "read.lat_mean_ns < 1ms", "--where", "iodepth=512").status == 1


def test_a_history_follows_the_peak_whatever_load_gave_it():
    for night in range(24):
        peak = ((128, 256, 512)[night % 3], 160_000 + 500 * (night % 4)) if night < 14 else None
        with_peak(f"nights/{day(night)}", night, peak)
    [change] = document("history", "nights")["changes"]
    assert (change["index"], change["params"]["peak"], change["change"]) == (14, 1, approx(-0.5, abs=0.01))
