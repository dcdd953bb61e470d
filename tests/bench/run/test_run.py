"""`fioscope run` on real storage through real fio."""

import json
import os
import zlib
from pathlib import Path

import pytest
from lab import MIB, checksum, need, need_root, wait_for
from pytest import approx
from support import FIXTURES, cli, fio_json, one_point, points, quick_at, run_kinds, series, write, write_program

BRIEF = ("--runtime", "300ms", "--size", "8M", "-o", "out")


def workloads(found):
    return [tuple(point["params"][key] for key in ("rw", "bs", "iodepth", "numjobs")) for point in found]


def job_files(*arguments):
    """The options of each job that a dry run prints, with its command line."""
    call = cli("run", *arguments, "--dry-run")
    assert call.status == 0, call.err
    blocks = [block.strip().splitlines() for block in call.out.split("; ")[1:]]
    return [{"command": lines[0], **dict(line.partition("=")[::2] for line in lines[2:])} for lines in blocks]


def test_quick_on_a_directory_ends_in_a_table_that_agrees_with_fio_and_a_report(lab):
    target = lab.directory()
    kept = checksum(write(target / "mine.txt", "precious"))
    done = lab.run("run", target, *BRIEF)
    assert done.returncode == 0, done.stderr
    assert "Plan: about 12 points, about" in done.stderr and done.stdout.endswith(
        f"Report: {lab.folder}/out/report.html\n"
    )
    assert [checksum(path) for path in target.iterdir()] == [kept]
    found = points("out")
    given = set(workloads([point for point in found if "added_load" not in point["step"]]))
    assert len(given) == 12 and {("read", MIB, 8, 1), ("randwrite", 4096, 32, 1)} < given
    for point in found:
        direction = "write" if "write" in point["params"]["rw"] else "read"
        reported = fio_json(point["source"])["jobs"][0][direction]
        assert [point[direction][key] for key in ("iops", "bw_bytes", "lat_mean_ns", "lat_p99_ns")] == approx(
            [
                reported["iops"],
                reported["bw_bytes"],
                reported["lat_ns"]["mean"],
                reported["lat_ns"]["percentile"]["99.000000"],
            ]
        )
    assert "First look" in Path("out/report.html").read_text()
    lines = done.stdout.splitlines()
    assert len(lines) <= 25 and max(map(len, lines[2:-1])) <= 80 and done.stdout.count("is too short") <= 1
    counts = [line.split("]")[0] for line in done.stderr.splitlines() if line.startswith("[")]
    ran = len(list(Path("out/target").iterdir())) - 1
    assert [count.split("/")[0] for count in counts] == ["[prepare", *(f"[{number + 1}" for number in range(ran))]
    assert (counts[1], counts[-1]) == ("[1/12", f"[{ran}/{ran}")
    assert one_point("out", "--where", "role=prepare")["write"]["io_bytes"] == 8 * MIB


@pytest.mark.full
def test_a_rate_cap_shows_in_the_table_the_series_and_the_progress(lab):
    done = lab.run("run", lab.file(), "--set", "rate_iops=200", "--numjobs", "2", "--runtime", "3s", "-o", "out", "-v")
    assert one_point("out")["read"]["iops"] == approx(400, rel=0.05)
    assert series("out", metric="iops")["whole_run"] == approx(400, rel=0.05)
    assert series("out", metric="clat_p99_ns")["values"]
    assert "now: " in done.stderr and "IOPS" in done.stderr and "s left" in done.stderr and "\x1b" not in done.stderr
    [folder] = Path("out/data.bin").iterdir()
    assert (folder / "fio.json").read_text().count('"fio version"') == 1
    assert 3 <= len((folder / "progress.csv").read_text().splitlines()) <= 6


def test_a_loop_device_is_only_read_unless_writes_are_permitted(lab):
    device = lab.loop()
    before = checksum(device)
    done = lab.run("run", device, "--runtime", "100ms", "-o", "reads")
    assert done.returncode == 0 and "Only reads are measured" in done.stderr
    assert {point["params"]["rw"] for point in points("reads")} == {"read", "randread"} and checksum(device) == before
    assert (
        lab.run("run", device, "--rw", "write,randtrim", "--bs", "1M", *BRIEF, "--destructive", "--yes").returncode == 0
    )
    written, trimmed = points("out")
    assert written["write"]["iops"] > 0 and trimmed["trim"]["iops"] > 0
    assert checksum(device) != before


def test_writes_stay_within_size_and_do_not_compress(lab):
    target = write("zeros.bin", bytes(16 * MIB))
    assert (
        lab.run(
            "run", target, "--rw", "write", "--bs", "128k", "--numjobs", "2", *BRIEF, "--destructive", "--yes"
        ).returncode
        == 0
    )
    data = target.read_bytes()
    assert data[8 * MIB :] == bytes(8 * MIB)
    # On a busy disk, a job may not get through its region. fio's fresh data shrinks by about 1 %, by its seed.
    written = b"".join(data[start : start + 4 * MIB].rstrip(b"\0") for start in (0, 4 * MIB))
    assert len(written) > 200_000 and len(zlib.compress(written, 1)) > 0.97 * len(written)


def test_nbd_with_a_known_delay(lab):
    _, uri = lab.nbd("--filter=delay", "memory", "32M", "rdelay=20ms")
    done = lab.run("run", uri, "--iodepth", "1,4", "--runtime", "1s", "-o", "out")
    assert done.returncode == 0, done.stderr
    for point in points("out"):
        assert 20e6 * 0.99 <= point["read"]["lat_p50_ns"] < 30e6  # a busy machine only adds to the delay
        assert point["read"]["iops"] == approx(
            point["params"]["iodepth"] / point["read"]["lat_mean_ns"] * 1e9, rel=0.15
        )
    assert lab.run("run", uri, "--rw", "write", "-o", "refused").returncode == 3
    assert (
        lab.run("run", uri, "--rw", "write", "--runtime", "200ms", "-o", "w", "--destructive", "--yes").returncode == 0
    )


def test_rounds_interleave_across_points_and_targets(lab):
    targets = [lab.file("a"), f"second={lab.file('b')}"]
    assert (
        lab.run(
            "run", *targets, "--iodepth", "1,2", "--repeat", "2", "--runtime", "50ms", "-o", "out", "--tag", "price=99"
        ).returncode
        == 0
    )
    found = points("out")
    assert [(point["repeat"], point["label"], point["params"]["iodepth"]) for point in found] == [
        (repeat, label, depth) for repeat in (1, 2) for label in ("a", "second") for depth in (1, 2)
    ]
    assert {point["params"]["price"] for point in found} == {99}
    assert len({fio_json(point["source"])["jobs"][0]["job options"]["randseed"] for point in found}) == 8


@pytest.mark.full
def test_parallel_reports_each_target_and_their_sum(lab):
    done = lab.run(
        "run", lab.file("a"), lab.directory("b"), "--parallel", "--set", "rate_iops=300", *BRIEF, "--runtime", "2s"
    )
    assert done.returncode == 0, done.stderr
    found = points("out")
    assert {point["label"]: point["read"]["iops"] for point in found} == approx(
        {"a": 300, "b": 300, "sum": 600}, rel=0.05
    )
    first, second = (fio_json(point["source"])["timestamp_ms"] for point in found[:2])
    assert abs(first - second) < 1500
    assert series("out", "--where", "label=sum", metric="iops")["whole_run"] == approx(600, rel=0.05)


def test_a_sweep_is_the_product_with_each_point_once(lab):
    flags = [
        "--rw",
        "randread,randrw,randread",
        "--bs",
        "4k,4096",
        "--rwmixread",
        "70,30",
        "--set",
        "bssplit=4k/50,8k/50",
    ]
    jobs = job_files(lab.directory(), *flags, "--set", "direct=1", "--set", "buffered=1")[1:]
    assert [(job["rw"], job.get("rwmixread"), job["direct"]) for job in jobs] == [
        (*workload, direct) for workload in (("randread", None), ("randrw", "70"), ("randrw", "30")) for direct in "10"
    ]
    assert {(job["bssplit"], job["iodepth"], job["numjobs"]) for job in jobs} == {("4k/50,8k/50", "1", "1")}


def test_defaults_and_a_dry_run_touches_nothing(lab):
    target = lab.directory()
    fill, read, write_, buffered_read, buffered_write = (
        job_files(target, "--rw", "read,write", "--numjobs", "4", "--bs", "1M")
        + job_files(target, "--rw", "read,write", "--set", "direct=0")[1:]
    )
    assert list(lab.folder.rglob("*")) == [target]
    assert (fill["size"], fill["refill_buffers"], fill["end_fsync"]) == (str(2**30), "1", "1")
    assert ["--readonly" in job["command"] for job in (fill, read, write_, buffered_read)] == [False, True, False, True]
    assert (read["size"], read["offset_increment"], read["direct"], read["ramp_time"]) == (
        str(2**28),
        str(2**28),
        "1",
        "2s",
    )
    assert (buffered_write["refill_buffers"], write_["lat_percentiles"], write_["log_avg_msec"]) == ("1", "1", "500")
    assert (
        buffered_write["end_fsync"] == "1"
        and "ramp_time" not in buffered_write
        and buffered_write["ioengine"] != "libaio"
    )


def test_a_day_of_many_jobs_keeps_its_logs_small(lab):
    [job] = job_files(lab.file(), "--numjobs", "64", "--runtime", "24h")
    assert 86_400_000 / int(job["log_avg_msec"]) * 64 <= 200_000
    assert 86_400_000 / int(job["log_hist_msec"]) * 64 <= 2000


def test_flags_override_a_preset_without_repeating_points(lab):
    jobs = job_files(lab.directory(), "--preset", "quick", "--rw", "randread", "--bs", "8k")[1:]
    assert [(job["bs"], job["iodepth"]) for job in jobs] == [
        ("8192", depth) for depth in ("1", "8", "2", "4", "16", "32")
    ]


@pytest.mark.full
def test_the_closing_fsync_counts_for_buffered_writes(lab):
    need("nbdfuse")
    need_root()
    lab.nbd("--filter=rate", "memory", "16M", "rate=32M", "burstiness=0.05")  # 4 MiB/s
    slow = lab.directory("slow")
    lab.background(["nbdfuse", "--pidfile", "fuse.pid", slow / "disk", "--unix", "nbd.sock"])
    lab.stack.callback(os.system, f"umount --lazy {slow}")
    wait_for(Path("fuse.pid").exists)
    device = lab.loop(slow / "disk")
    flags = ["--rw", "write", "--bs", "1M", "--set", "direct=0", "--set", "invalidate=0", "--destructive", "--yes"]
    assert lab.run("run", device, *flags, *BRIEF).returncode == 0
    assert one_point("out")["write"]["runtime_s"] > 1.5  # 8 MiB at 4 MiB/s


@pytest.mark.parametrize("filesystem", quick_at(["tmpfs", "ramfs"], 0))
def test_where_a_cache_may_answer_each_point_says_so(lab, filesystem):
    done = lab.run("run", lab.mount("none", "-t", filesystem), "--rw", "randread,randwrite", *BRIEF)
    assert done.returncode == 0, done.stderr
    for point in points("out"):
        assert run_kinds(point) in (["cache"], ["cache", "cpu-bound"])  # memory is as fast as the CPU
        assert "--size " in point["caveats"][0]["message"]
    if filesystem == "ramfs":
        assert "refuses direct I/O" in done.stderr and point["params"]["direct"] == 0
    assert "--size " in done.stdout and "--size " in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["/dev/sdzz9"], "does not exist"),
        (["/dev"], "not a block device"),
        (["/dev/null"], "not a directory, a file or a block device"),
        ([""], "is a shell variable not set"),
        ([".", "--size", "900T"], "too little for 900 TiB"),
        ([".", "--rw", "randraed"], "--rw: 'randraed' is not a mode. Did you mean 'randread'?"),
        ([".", "--iodepth", "0"], "from 1 to 65536"),
        ([".", "--set", "runtime=1min"], "fio would misread that"),
        ([".", "./"], "the same target"),
        ([".", "--preset", "quik"], "Did you mean 'quick'?"),
        (["http://example.invalid/"], "is not a target"),
        (
            [".", "--iodepth", ",".join(map(str, range(1, 300))), "--numjobs", ",".join(map(str, range(1, 300)))],
            "the limit is 20,000",
        ),
    ],
)
def test_a_wrong_call_makes_nothing(arguments, words, tmp_path):
    call = cli("run", *arguments, "--dry-run")
    assert call.status == 2 and words in call.err
    assert not list(tmp_path.iterdir()) and not os.path.exists("/dev/sdzz9")


def test_an_existing_result_folder_is_never_overwritten(lab):
    write("out/notes.txt", "mine")
    done = lab.run("run", lab.file(), "--iodepth", "1", *BRIEF)
    assert done.returncode == 2 and "never overwritten" in done.stderr and os.listdir("out") == ["notes.txt"]


def test_without_fio_run_says_how_to_get_it_and_reading_still_works(lab):
    write("r.json", (FIXTURES / "fio-3.33/terse/v3.json").read_text())
    write("bin/apt-get", "").chmod(0o755)
    bare = {**os.environ, "PATH": str(lab.folder / "bin")}
    done = lab.run("run", ".", "--size", "8M", env=bare)
    assert done.returncode == 2 and "Install it with: sudo apt-get install fio" in done.stderr
    assert lab.run("table", "r.json", env=bare).returncode == 0


def test_circumstances_are_kept_and_private_ones_can_be_left_out(lab):
    smart = {
        "model_name": "Acme 9000", "serial_number": "S3CR3T42", "firmware_version": "FW7", "rotation_rate": 0,
        "nvme_smart_health_information_log": {"percentage_used": 3},
    }  # fmt: skip
    answers = [json.dumps({**smart, "temperature": {"current": degrees}}) for degrees in (57, 31)]
    script = f"cd {lab.folder}\n[ -e asked ] && echo '{answers[0]}' || echo '{answers[1]}'\n"
    write_program("bin/smartctl", script + "touch asked\nexit 4")
    target = lab.mount(lab.ext4(lab.loop()), "-o", "noatime", name="disk-S3CR3T42")
    with_smartctl = {**os.environ, "PATH": f"{lab.folder}/bin:{os.environ['PATH']}"}
    assert lab.run("run", target, "--iodepth", "1", *BRIEF, env=with_smartctl).returncode == 0
    page = Path("out/report.html").read_text()
    hostname = f">{os.uname().nodename}</td>"
    for fact in (
        "Acme 9000",
        "S3CR3T42",
        "FW7",
        "ext4",
        "noatime",
        ">31</td>",
        ">57</td>",
        "Wear after",
        os.uname().release,
        "RAM",
        "I/O scheduler",
        hostname,
    ):
        assert fact in page
    assert cli("report", "out", "--anonymous", "-o", "shared.html").status == 0
    shared = Path("shared.html").read_text()
    assert "Acme 9000" in shared and "S3CR3T42" not in shared and hostname not in shared


def test_results_on_the_device_under_test_get_a_warning(lab):
    target = lab.mount(lab.ext4(lab.loop()))
    warned = [
        "saved on the device under test" in cli("run", target, "--size", "4M", "--dry-run", "-o", output).err
        for output in (target / "new/out", "out")
    ]
    assert warned == [True, False]
