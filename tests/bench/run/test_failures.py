import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from lab import COMMAND, MIB, need, need_nbd, processes_in, wait_for
from support import FIXTURES, cli, one_point, points, quick_at


def errors(text):
    return [line for line in text.splitlines() if line.startswith(("Error", "Refused"))]


def test_a_failed_point_is_recorded_with_fios_words_and_the_sweep_goes_on(lab):
    done = lab.run("run", lab.loop(), "--bs", "1000,4k", "--runtime", "100ms", "-o", "out")
    failed, sound = points("out")
    assert (done.returncode, failed["status"], failed["read"], sound["status"]) == (1, "failed", None, "ok")
    assert "Invalid argument" in failed["caveats"][0]["message"] and "multiples of the sector size" in done.stderr
    assert errors(done.stderr) == ["Error: 1 point failed. To run what is missing: fioscope resume out"]
    assert Path("out/report.html").exists()


def test_an_option_that_fio_rejects(lab):
    done = lab.run("run", lab.file(), "--set", "fadvise_hint=banana", "-o", "out")
    point = one_point("out")
    assert (done.returncode, point["status"], point["params"]["rw"]) == (1, "failed", "randread")
    assert "fadvise_hint" in point["caveats"][0]["message"]


def test_an_unknown_engine_is_one_clear_message(lab):
    done = lab.run("run", lab.file(), "--set", "ioengine=libiao", "--iodepth", "1,2,4", "-o", "out")
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1 and "Did you mean 'libaio'?" in done.stderr


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("exit 0", "fio wrote no report"),
        (
            "echo 'fio: disk appears mounted' >&2; sed -E 's/(io_bytes|iops)\" : [0-9.]+/\\1\" : 0/' {report}",
            "disk appears mounted",
        ),
        ("cat {report}", "fio stopped after 1 s of 30 s"),
        ("cat {report}; kill -SEGV $$", "Segmentation fault"),
    ],
    ids=["silent", "all zeros", "early", "crash"],
)
def test_a_failure_is_caught_whatever_fios_exit_status(lab, script, words):
    script = script.format(report=FIXTURES / "fio-3.33/terse/v3.json")
    lab.program("fio", f'case "$*" in *job.fio) {script} ;; *) exec {shutil.which("fio")} "$@" ;; esac')
    done = lab.run("run", lab.file(), "--iodepth", "1", "-o", "out")
    point = one_point("out")
    assert (done.returncode, point["status"], point["total"]) == (1, "failed", None) and words in point["caveats"][0][
        "message"
    ]


def test_a_target_that_fills_up_is_one_clear_message(lab):
    small = lab.mount("none", "-t", "tmpfs", "-o", "size=4m")
    with open(small / "sparse", "wb") as sparse:
        sparse.truncate(64 * MIB)
    done = lab.run(
        "run", small / "sparse", "--rw", "write", "--iodepth", "1,2,4", "--destructive", "--yes", "-o", "out"
    )
    assert done.returncode == 1 and done.stderr.count("The disk is full") == 1
    assert errors(done.stderr)[0].startswith("Error: 1 point failed, 2 points not run.")


def test_a_full_results_disk_loses_nothing_and_resumes(lab):
    small, target = lab.mount("none", "-t", "tmpfs", "-o", "size=400k"), lab.directory()
    depths = ",".join(map(str, range(1, 11)))
    done = lab.run("run", target, "--iodepth", depths, "--runtime", "100ms", "--size", "4M", "-o", small / "out")
    assert done.returncode == 1 and errors(done.stderr) == [
        f"Error: Results cannot be saved in {small}/out: No space left on device. Free some space there."
    ]
    assert 1 <= [point["status"] for point in points(small / "out")].count("ok") < 10 and not list(target.iterdir())
    lab.as_root("mount", "-o", "remount,size=20m", small)
    assert lab.run("resume", small / "out").returncode == 0
    assert [(point["params"]["iodepth"], point["status"]) for point in points(small / "out")] == [
        (depth, "ok") for depth in range(1, 11)
    ]


def running_on_nbd(lab, *flags):
    server, uri = lab.nbd()
    run = lab.start("run", uri, "--iodepth", "4,8", "--runtime", "3s", "--set", "rate_iops=500", "-o", "out", *flags)
    wait_for(lambda: [path for path in Path("out").glob("*/001*/progress.csv") if path.read_text().count("\n") > 1])
    return server, run


@pytest.mark.full
def test_a_vanishing_nbd_server_is_one_clear_message_and_resumes(lab):
    server, run = running_on_nbd(lab)
    server.kill()
    _, said = run.communicate(timeout=60)
    assert run.returncode == 1 and said.count("NBD server has gone") == 1 and len(errors(said)) == 1
    assert one_point("out")["status"] == "failed" and not processes_in(lab.folder)
    assert "cannot be reached" in lab.run("resume", "out").stderr
    lab.nbd()
    assert lab.run("resume", "out").returncode == 0
    assert [point["status"] for point in points("out")] == ["ok", "ok"]


@pytest.mark.full
def test_a_hung_fio_is_reported_and_ended(lab):
    server, run = running_on_nbd(lab, "--hang-timeout", "2s")
    server.send_signal(signal.SIGSTOP)
    _, said = run.communicate(timeout=90)
    assert run.returncode == 1 and "fio hung: no I/O completed" in said
    assert one_point("out")["status"] == "failed" and not processes_in(lab.folder)


def test_io_errors_fail_the_point(lab):
    _, uri = lab.nbd("--filter=error", "memory", "32M", "error-pread=EIO", "error-pread-rate=5%")
    done = lab.run("run", uri, "--iodepth", "1", "--runtime", "2s", "-o", "out")
    assert (done.returncode, one_point("out")["status"]) == (
        1,
        "failed",
    ) and "The storage reports errors" in done.stderr


@pytest.mark.full
def test_a_fio_that_someone_else_kills_leaves_an_incomplete_point_and_no_jobs(lab):
    run = lab.start("run", lab.file(), "--numjobs", "3,1", "--set", "rate_iops=50", "--runtime", "3s", "-o", "out")
    wait_for(lambda: [path for path in Path("out").glob("*/001*/progress.csv") if path.read_text().count("\n") > 1])
    [fio] = processes_in(lab.folder / "out")
    os.kill(fio, signal.SIGKILL)
    run.communicate(timeout=60)
    assert (run.returncode, [point["status"] for point in points("out")]) == (1, ["incomplete", "ok"])
    assert not processes_in(lab.folder)


def test_a_failure_that_another_attempt_would_hide_is_not_told_to_resume(lab):
    done = lab.run("run", lab.file(), "--set=verify=md5", "--runtime", "100ms", "-o", "out")
    assert done.returncode == 1 and "not what this job wrote" in errors(done.stderr)[0] and "resume" not in done.stderr


@pytest.mark.parametrize("closed", quick_at(["<&-", ">&-", "2>&-", "<&- >&- 2>&-"], 3))
def test_a_run_needs_none_of_its_standard_streams(lab, closed):
    need("fio")
    command = shlex.join([*COMMAND, "run", str(lab.file()), "--iodepth", "1", "--runtime", "50ms", "-o", "out"])
    done = subprocess.run(["sh", "-c", f"{command} {closed}"], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, one_point("out")["status"]) == (0, False, "ok")
    table = shlex.join([*COMMAND, "table", "-"])
    assert "Traceback" not in subprocess.getoutput(f"exec </dev/null; {table} {closed}; {table} out {closed}")


def test_only_a_directory_is_suggested_for_a_missing_target(lab):
    lab.directory("photos"), lab.file("disk1.img", 1)
    assert "Did you mean 'photos'?" in cli("run", "phtos").err
    for name in ("disk2.img", "/dev/nul"):
        assert "does not exist" in (said := cli("run", name).err) and "Did you mean" not in said


@pytest.mark.full
@pytest.mark.parametrize("kind", ["raw", "vhdx"])
def test_an_export_that_needs_aligned_io(lab, kind):
    need_nbd(), need("qemu-nbd", "qemu-img")
    subprocess.run(["qemu-img", "create", "-q", "-f", kind, "disk", "16M"], check=True)
    lab.background(["qemu-nbd", "--persistent", "--shared=4", f"--socket={lab.folder}/sock", "--pid-file=pid", "disk"])
    wait_for(Path("pid").exists)
    done = lab.run("run", f"nbd+unix:///?socket={lab.folder}/sock", "--iodepth", "1", "--runtime", "50ms", "-o", "out")
    assert done.returncode == 0 and one_point("out")["params"]["size"] == 16 * MIB, done.stderr
