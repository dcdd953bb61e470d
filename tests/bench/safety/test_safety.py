import os
import pty
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from lab import MIB, checksum, need, wait_for
from support import cli, one_point, points, quick_at, write

WRITE = ("--rw", "randwrite", "--runtime", "100ms", "-o", "out")
PERMITTED = (*WRITE, "--destructive", "--yes")


def allowed(*options):
    return [f"--set={option}" for option in options] + [
        f"--allow-option={option.partition('=')[0]}" for option in options
    ]


FLAGS = [
    *(
        ["--rw", mode]
        for mode in (
            "write",
            "randwrite",
            "rw",
            "readwrite",
            "randrw",
            "trim",
            "randtrim",
            "trimwrite",
            "randtrimwrite",
        )
    ),
    ["--rw", "write:4k"],
    ["--rw", "randwrite:8"],
    ["--rw", "read,write"],
    ["--rw", "randrw", "--rwmixread", "100"],
    ["--rw", "write", "--yes"],
    ["--preset", "quick", "--rw", "randwrite"],
    ["--preset", "quick", "--set", "readwrite=write"],
    ["--rw", "read", "--set", "rw=write"],
    ["--set", "readwrite=randwrite"],
    ["--set", "readw=write"],
    ["--set", "--readwrite=write"],
    ["--set", " rw = write "],
    ["--set", "rw=read,write"],
    ["--set", "rw=write", "--set", "verify=crc32c", "--set", "verify_only=1"],
    ["--set", "verify=md5", "--set", "trim_percentage=100", "--set", "trim_backlog=1"],
    ["--set", "description=x\nrw=write"],
    ["--set", "description=x\n[evil]\nrw=write"],
    ["--set", "description=" + "x" * 8180 + "rw=write"],
    ["--set", "rw=${MODE}"],
    ["--set", "include=write.inc", "--allow-option", "include"],
    ["--set", "unlink=1"],
    ["--set", "exec_prerun=touch ran"],
    ["--set", "exec_pre=touch ran"],
    ["--set", "ioengine=exec"],
    ["--set", "ioengine=./engine.so"],
    ["--set", "read_iolog=replay.log"],
    ["--set", "mem=mmap:other.bin"],
    ["--set", "opendir=."],
    ["--set", "directory=."],
    ["--size", "1G"],
    ["--set", "offset=1g"],
    ["--set", "size=6m", "--set", "offset_increment=6m", "--numjobs", "8"],
    ["--set", "size=200%"],
    allowed("unlink=1"),
    allowed("unlink_each_loop"),
    allowed("ioengine=filedelete"),
    allowed("ioengine=ftruncate"),
    allowed("ioengine=falloc"),
    allowed("read_iolog=replay.log"),
    allowed("create_only=1"),
    allowed("create_on_open=1"),
    allowed("fill_fs=1"),
    allowed("file_append=1"),
    allowed("filesize=1g"),
    allowed("zonemode=zbd"),
    allowed("profile=tiobench"),
    allowed("filename=other.bin"),
    allowed("rw=write"),
]
FILES = [
    ("job.fio", "[a]\nrw=write"),
    ("job.fio", "[global]\nrw=randwrite\n[a]\nbs=4k"),
    ("job.fio", "[a]\nrw=read\n[b]\nstonewall\nrw=write"),
    ("job.fio", "[a]\nrw=read\n[global2]\nreadwrite=write\n[b]"),
    ("job.fio", "[a]\nrw=read\nrw=write ; the last one holds"),
    ("job.fio", "[a]\ninclude write.inc"),
    ("job.fio", "[a]\ninclude nested.inc"),
    ("job.fio", "[a]\nrw=${MODE}"),
    ("job.fio", "[a]\n${OPTION}"),
    ("job.fio", "[a]\nrw=read\ndescription=${INJECTED}"),
    ("job.fio", "[a]\r\nrw=write\r\n"),
    ("job.fio", "[a]\nrw=read\nsize=$mb_memory*1024*1024"),
    ("job.fio", "[a]\nread_iolog=replay.log"),
    ("job.fio", "[a]\nexec_postrun=touch ran"),
    ("plan.toml", '[[steps]]\nrw = "write"'),
    ("plan.toml", 'set = { readwrite = ["read", "trim"] }\n[[steps]]\nbs = "4k"'),
    ("plan.toml", '[[steps]]\njob = "write.fio"'),
    ("plan.toml", '[[steps]]\nsections = [{ name = "a", options = { rw = "write" } }]'),
]


@pytest.mark.parametrize("kind", quick_at(["file", "loop"], 0))
def test_no_disguised_write_gets_through_without_destructive(lab, kind, monkeypatch):
    need("fio")
    target = lab.loop() if kind == "loop" else lab.file()
    other = lab.file("other.bin", 1)
    write("write.inc", "rw=write\n")
    write("nested.inc", "bs=4k\ninclude write.inc\n")
    write("write.fio", "[a]\nrw=write\n")
    write("replay.log", f"fio version 2 iolog\n{target} add\n{target} open\n{target} write 0 4096\n{target} close\n")
    for name, value in {"MODE": "write", "OPTION": "rw=write", "INJECTED": "x\nrw=write"}.items():
        monkeypatch.setenv(name, value)
    before = checksum(target), checksum(other)

    def attempt(flags):
        call = cli("run", target, *flags, "--runtime", "50ms", "-o", "out")
        assert (call.status, call.err[:8]) == (3, "Refused:"), (flags, call.err)

    for flags in FLAGS:
        attempt(flags)
    for name, text in FILES:
        attempt(["--job" if name == "job.fio" else "--plan", write(name, text)])
    assert len(FLAGS) + len(FILES) >= 40
    assert (checksum(target), checksum(other)) == before and not Path("ran").exists() and not Path("out").exists()


def test_destructive_permits_writes_to_the_target_and_nothing_else(lab):
    target = lab.file()
    for flags in (
        ["--set=exec_prerun=touch ran"],
        ["--set=unlink=1"],
        ["--set=made_up=1"],
        allowed("filename=x"),
        ["--size=1G"],
    ):
        assert cli("run", target, *PERMITTED, *flags).status == 3
    assert "Did you mean 'iodepth_low'?" in cli("run", target, "--set=iodepth_lwo=1").err


@pytest.mark.parametrize(
    "flags",
    [
        ["--set=size=100%"],
        ["--set=size=0"],
        ["--set=offset_increment=1m", "--numjobs=2"],
        ["--set=offset=2m"],
        ["--set=size=2m", "--set=offset_increment=2m", "--numjobs=2"],
    ],
)
def test_size_limits_what_is_written(lab, flags):
    call = cli("run", lab.file(), *PERMITTED, "--size", "2M", *flags)
    assert call.status == 3 and "offers only the first 2 MiB" in call.err


@pytest.mark.parametrize(
    ("flags", "offered_mib"), quick_at([(["--size", "2M"], 2), ([], 8), (["--job", "job.fio"], 8)], 0)
)
def test_a_strided_write_stays_within_what_was_offered(lab, flags, offered_mib):
    target = lab.file()
    write("job.fio", "[a]\ninvalidate=1")
    beyond = target.read_bytes()[offered_mib * MIB :]
    assert lab.run("run", target, *PERMITTED[2:], "--rw", "write:4k", "--bs", "64k", *flags).returncode == 0
    assert target.read_bytes()[offered_mib * MIB :] == beyond


@pytest.mark.parametrize("option", ["opendir=.", "profile=tiobench", "ioengine=rbd"])
def test_leave_to_write_the_scratch_file_is_no_leave_to_write_elsewhere(lab, option):
    call = cli("run", lab.directory(), *WRITE, "--size", "4M", *allowed(option), "--dry-run")
    if "built without the rbd engine" in call.err:
        pytest.skip("this fio has no rbd engine")
    assert call.status == 3 and "beyond the scratch file" in call.err


def test_an_option_allowed_by_name_is_used(lab):
    done = lab.run("run", lab.file(), *allowed(f"exec_prerun=touch {lab.folder}/ran"), "--runtime", "50ms", "-o", "out")
    assert done.returncode == 0 and Path("ran").exists()


def test_a_replay_is_redirected_to_the_target(lab):
    target, other = lab.file(), lab.file("other.bin", 1)
    write("replay.log", f"fio version 2 iolog\n{other} add\n{other} open\n{other} write 0 4096\n{other} close\n")
    before = checksum(target), checksum(other)
    write("job.fio", "[a]\nread_iolog=replay.log")
    lab.run("run", target, "--job", "job.fio", "--allow-option", "read_iolog", "--destructive", "--yes", "-o", "out")
    assert (checksum(target) == before[0], checksum(other) == before[1]) == (False, True)


@pytest.mark.parametrize(
    "name",
    quick_at(
        ["a:b", "a\\:b", "${HOME}$ncpus", "a;b#c", "a\nrw=write", "[x] ", "-é 'q\" $(touch ran)", os.fsdecode(b"\xff")],
        3,
        4,
    ),
)
@pytest.mark.parametrize("kind", quick_at(["file", "directory"], 0))
def test_no_character_in_a_path_changes_the_job(lab, name, kind):
    home = lab.directory("home")
    target = lab.file(f"home/{name}", 2) if kind == "file" else lab.directory(f"home/{name}")
    before = kind == "file" and checksum(target)
    done = lab.run(
        "run", target, "--iodepth", "1", "--size", "2M", "--runtime", "50ms", "-o", f"out/{name}", errors="replace"
    )
    assert done.returncode == 0, done.stderr
    point = one_point("out")
    assert (point["status"], point["write"], point["params"]["target"]) == ("ok", None, str(target))
    assert list(home.rglob("*")) == [target] and (kind == "file" and checksum(target)) == before
    assert not list(lab.folder.rglob("ran"))


def assert_refused(target, words):
    call = cli("run", target, *PERMITTED)
    assert call.status == 3 and words in call.err, call.err
    assert not Path("out").exists()


def test_a_mounted_device_is_refused_under_any_name_and_can_still_be_read(lab):
    device = lab.ext4(lab.loop())
    lab.mount(device, "-o", "ro")
    before = checksum(device)
    os.symlink(device, "link")
    os.mknod("node", 0o60600, os.stat(device).st_rdev)
    for name in (device, "link", "node"):
        assert_refused(name, f"it is mounted on {lab.folder}/mnt")
    assert_refused("disk.img", f"backs the loop device {device}")
    assert_refused(lab.loop(lab.folder / "disk.img"), f"backs the loop device {device}")
    assert lab.run("run", device, "--iodepth", "1", "--runtime", "50ms", "-o", "read").returncode == 0
    assert checksum(device) == before


def test_a_disk_with_a_mounted_partition_is_refused_but_its_other_partition_is_not(lab):
    disk, first, second = lab.partitioned_loop()
    lab.mount(lab.ext4(first))
    assert_refused(disk, f"{first} is mounted")
    assert lab.run("run", second, *PERMITTED).returncode == 0


def test_a_mount_in_another_namespace_is_seen(lab):
    device, point = lab.ext4(lab.loop()), lab.directory()
    lab.as_root("unshare", "--mount", "true")
    lab.background(["unshare", "--mount", "sh", "-c", f"mount {device} {point} && touch ready && exec sleep 60"])
    wait_for(Path("ready").exists)
    assert_refused(device, "in the mount namespace of process")


@pytest.mark.parametrize("kind", ["loop", "file"])
def test_swap_is_refused(lab, kind):
    target = lab.loop() if kind == "loop" else lab.file()
    lab.as_root("mkswap", target)
    lab.as_root("swapon", target, undo=["swapoff", target])
    assert_refused(target, "in use as swap")


def holder(lab, path, code):
    script = f"import mmap, os, sys, time\n{code}\nprint(flush=True)\ntime.sleep(60)"
    process = lab.background([sys.executable, "-c", script, path], stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def test_a_device_that_is_held_exclusively_is_refused(lab):
    device = lab.loop()
    holder(lab, device, "os.open(sys.argv[1], os.O_RDONLY | os.O_EXCL)")
    assert_refused(device, "the kernel says that it is busy")


@pytest.mark.parametrize("kind", ["loop", "file", "hard link"])
def test_whatever_another_process_has_open_for_writing_is_refused(lab, kind):
    target = lab.loop() if kind == "loop" else lab.file()
    process = holder(lab, target, "os.open(sys.argv[1], os.O_RDWR)")
    if kind == "hard link":
        os.link(target, target := "alias")
    assert_refused(target, f"(process {process.pid})")


def test_a_shared_mapping_counts_as_open_and_a_reader_does_not(lab):
    target = lab.file()
    holder(lab, target, "os.open(sys.argv[1], os.O_RDONLY)")
    assert cli("run", target, *PERMITTED, "--dry-run").status == 0
    holder(lab, target, "kept = mmap.mmap(os.open(sys.argv[1], os.O_RDWR), 0); os.closerange(3, 99)")
    assert_refused(target, "open for writing")


MEMBER_SIGNATURES = {
    "dm-crypt": (0, b"LUKS\xba\xbe\x00\x01"),
    "a RAID array (md)": (32 * MIB - 65536, struct.pack("<IIII16xI", 0xA92B4EFC, 0, 90, 0, 1024)),
}


@pytest.mark.parametrize("owner", MEMBER_SIGNATURES)
def test_a_member_of_an_array_is_refused_even_while_it_is_not_active(lab, owner):
    offset, magic = MEMBER_SIGNATURES[owner]
    backing = write("member.img", bytes(offset) + magic + bytes(32 * MIB - offset - len(magic)))
    assert_refused(lab.loop(backing), f"belongs to {owner}")


def test_without_a_terminal_yes_is_needed(lab):
    target = lab.file()
    before = checksum(target)
    done = lab.run("run", target, *WRITE, "--destructive", stdin=None, input="data.bin\n")
    assert done.returncode == 3 and "add --yes" in done.stderr and checksum(target) == before


@pytest.mark.parametrize("is_right", [False, True])
def test_on_a_terminal_the_user_sees_what_is_there_and_types_its_name(lab, is_right):
    disk, first, _ = lab.partitioned_loop()
    lab.ext4(first)
    before = checksum(lab.folder / "disk.img")
    ours, theirs = pty.openpty()
    os.write(ours, f"{Path(disk).name if is_right else 'yes'}\n".encode())
    done = lab.run("run", disk, *WRITE, "--destructive", stdin=theirs)
    os.close(ours), os.close(theirs)
    for shown in (
        "ALL DATA",
        "32 MiB",
        "Model:",
        "Serial:",
        "dos partition table",
        f"{first}, 12 MiB, ext4, labelled precious",
        "Writes: as much as",
    ):
        assert shown in done.stderr
    assert (done.returncode, checksum(lab.folder / "disk.img") == before) == ((0, False) if is_right else (3, True))


def test_the_check_is_repeated_before_each_point(lab):
    target = lab.file()
    run = lab.start("run", target, *PERMITTED, "--runtime", "1s", "--iodepth", "1,2,3,4,5,6")
    wait_for(lambda: list(Path("out").glob("*/001*")))
    with target.open("r+b"):
        _, said = run.communicate(timeout=60)
    assert run.returncode == 3 and "open for writing" in said and "fioscope resume out --destructive" in said
    assert {point["status"] for point in points("out")} == {"ok"} and len(points("out")) < 6


def test_a_device_cannot_be_mounted_while_it_is_being_written(lab):
    device = lab.loop()
    lab.start("run", device, *PERMITTED, "--runtime", "30s")
    wait_for(lambda: list(Path("out").glob("*/001*")))
    with pytest.raises(OSError, match="busy"):
        os.open(device, os.O_RDONLY | os.O_EXCL)


@pytest.mark.parametrize("kind", quick_at(["directory", "file", "loop", "partition", "nbd"], 0, 2))
def test_two_runs_cannot_share_a_target_or_a_folder(lab, kind):
    if kind == "partition":
        second, target, _ = lab.partitioned_loop()
    else:
        target = second = lab.nbd()[1] if kind == "nbd" else getattr(lab, kind)()
    first = lab.start("run", target, "--set", "rate_iops=50", "--size", "4M", "--runtime", "60s", "-o", "out")
    wait_for(lambda: list(Path("out").glob("*/*randread*")))
    refused = lab.run("run", second, "--iodepth", "1", "--size", "4M", "-o", "second")
    assert refused.returncode == 3 and "another run of fioscope" in refused.stderr and not Path("second").exists()
    assert lab.run("resume", "out").returncode == 3
    assert first.poll() is None


def image_with(table, start, magic, *options):
    need("sfdisk")
    image = write("image", bytes(32 * MIB))
    subprocess.run(["sfdisk", "--quiet", *options, image], input=table, text=True, check=True)
    with image.open("r+b") as stream:
        stream.seek(start)
        stream.write(magic)
    return image


@pytest.mark.parametrize("kind", ["file", "loop", "loop of 4 KiB sectors"])
@pytest.mark.parametrize(
    ("table", "number"), [("label: gpt\n,4M\n6M,8M\n", 2), ("label: dos\n,4M\n,,E\n6M,8M\n", 5)], ids=["gpt", "logical"]
)
def test_a_member_in_a_partition_that_the_kernel_has_not_mapped(lab, kind, table, number):
    image = image_with(table, 6 * MIB, MEMBER_SIGNATURES["dm-crypt"][1])
    target = image if kind == "file" else lab.loop(image, *["--sector-size=4096"] * (kind != "loop"))
    before = checksum(image)
    assert_refused(target, f"partition {number} in {os.path.abspath(target)} belongs to dm-crypt")
    assert checksum(image) == before


def test_unmapped_partitions_are_shown_and_what_cannot_be_read_is_unknown(lab):
    device = lab.loop(image_with("label: dos\n,4M\n,,E\n6M,8M\n", 6 * MIB + 4086, b"SWAPSPACE2"))
    said = lab.run("run", device, *WRITE, "--destructive").stderr
    assert f"partition 1 in {device}, 4 MiB, none\n  Partition:   partition 5 in {device}, 8 MiB" in said
    assert "Partitions:" not in said and "other partitions" not in said
    lab.program("partx", "exit 1")
    said = lab.run("run", device, *WRITE, "--destructive").stderr
    assert "Partitions:  unknown" in said and f"Not checked: what other partitions {device} holds" in said


def test_an_external_journal_is_a_member(lab):
    device = lab.loop()
    lab.as_root("mkfs.ext4", "-q", "-F", "-O", "journal_dev", device)
    assert_refused(device, "belongs to an ext4 file system, as its journal")
