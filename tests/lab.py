"""Storage that a test makes for itself, and takes down again."""

import fcntl
import hashlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import pytest
from support import write_program

from fioscope.bench.places.client.network import why_unreachable

MIB = 2**20
COMMAND = [sys.executable, "-m", "fioscope"]
TRIALS = {
    "losetup": "truncate -s 1M file; loop=$(losetup --find --show --direct-io=on file); losetup --detach $loop",
    "mount": "mkdir point; mount -t tmpfs none point; umount point",
    "swapon": "head -c 1M /dev/zero >file; chmod 600 file; mkswap -q file; swapon file; swapoff file",
    "unshare": "unshare --mount --net ip link add one type veth peer name two",
}


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def need_root():
    if os.geteuid():
        pytest.skip("needs root")


def need_nbd():
    need("nbdkit", "fio")
    if "nbd" not in subprocess.run(["fio", "--enghelp"], capture_output=True, text=True).stdout.split():
        pytest.skip("this fio has no nbd engine")


@cache
def lacking(program):
    """Why a container or a kernel does not allow what the program is for. Where it does, a failure is a failure."""
    if program not in TRIALS:
        return None
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(["sh", "-ec", TRIALS[program]], cwd=folder, capture_output=True, text=True)
    return (done.stderr.strip() or "no reason given") if done.returncode else None


def checksum(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def processes_in(folder):
    """Ids of the fio processes that work in or below this folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "fio\n" and (process / "cwd").readlink().is_relative_to(folder):
                found.append(int(process.name))
        except OSError:
            continue
    return found


class Lab:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack

    def run(self, *arguments, **options):
        """fioscope in a process of its own, as a user without a terminal would call it."""
        need("fio")
        command = [*COMMAND, *map(str, arguments)]
        options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def start(self, *arguments, **options):
        need("fio")
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return self.background([*COMMAND, *arguments], **pipes | options)

    def background(self, command, **options):
        process = self.stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
        self.stack.callback(process.kill)
        return process

    def program(self, name, script):
        """One that comes first in PATH for the rest of the test."""
        write_program(self.folder / "bin" / name, script)
        self.stack.enter_context(pytest.MonkeyPatch.context()).setenv("PATH", str(self.folder / "bin"), os.pathsep)

    def directory(self, name="target"):
        (self.folder / name).mkdir()
        return self.folder / name

    def file(self, name="data.bin", mib=8):
        (self.folder / name).write_bytes(os.urandom(mib * MIB))
        return self.folder / name

    def as_root(self, *command, undo=None, **options):
        need_root()
        need(command[0])
        if lack := lacking(command[0]):
            pytest.skip(f"this machine cannot do {command[0]}: {lack}")
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{command}: {done.stderr}"
        if undo:
            self.stack.callback(subprocess.run, list(map(str, undo)), capture_output=True)
        return done.stdout.strip()

    def loop(self, backing=None, *flags):
        backing = backing or self.file("disk.img", 32)
        # Two workers can be offered the same number, and the loser then has the other's device open for a moment.
        with open(__file__, "rb") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            device = self.as_root("losetup", "--find", "--show", "--direct-io=on", *flags, backing)
        self.stack.callback(self._detach, device, backing)
        return device

    def _detach(self, device, backing):
        # The test may have detached it, and another test taken the number.
        attached = subprocess.run(["losetup", "--associated", backing], capture_output=True, text=True).stdout
        if f"{device}:" in attached:
            subprocess.run(["losetup", "--detach", device], check=True)

    def partitioned_loop(self):
        """The disk, and its two partitions."""
        backing = self.file("disk.img", 32)
        self.as_root("sfdisk", "--quiet", backing, input="label: dos\n,12M\n,12M\n")
        device = self.loop(backing, "--partscan")
        subprocess.run(["partx", "--add", device], capture_output=True)  # for kernels that read no tables
        if not Path(f"{device}p2").exists():
            pytest.skip("this machine makes no nodes for partitions")
        return device, f"{device}p1", f"{device}p2"

    def mount(self, source, *flags, name="mnt"):
        point = self.directory(name)
        self.as_root("mount", *flags, source, point, undo=["umount", "--lazy", point])
        return point

    def ext4(self, device):
        self.as_root("mkfs.ext4", "-q", "-F", "-L", "precious", device)
        return device

    def fio_servers(self, count):
        """The ports of as many fio servers on loopback."""
        need("fio")
        ports = []
        for _ in range(count):
            with socket.create_server(("127.0.0.1", 0)) as free:
                ports.append(free.getsockname()[1])
            self.background(["fio", f"--server=ip:127.0.0.1,{ports[-1]}"], stdout=subprocess.DEVNULL)
            wait_for(lambda: not why_unreachable("127.0.0.1", ports[-1]))
        return ports

    def known_device(self, **settings):
        """The URI of a device that behaves as set; see the plugin for the settings."""
        need("nbdkit")
        if subprocess.run(["nbdkit", "python", "--version"], capture_output=True).returncode:
            pytest.skip("nbdkit's python plugin is not installed")
        plugin = Path(__file__).parent / "analysis/known_device.py"
        return self.nbd("--threads", "64", "python", plugin, *(f"{key}={value}" for key, value in settings.items()))[1]

    def nbd(self, *arguments):
        """An nbdkit server and its URI."""
        need_nbd()
        path = self.folder / "nbd.sock"
        path.unlink(missing_ok=True)
        ready = self.folder / "nbd.pid"
        ready.unlink(missing_ok=True)
        command = ["nbdkit", "--foreground", "--unix", path, "--pidfile", ready, *(arguments or ("memory", "32M"))]
        server = self.background(command, stderr=subprocess.DEVNULL)
        wait_for(ready.exists)
        return server, f"nbd+unix:///?socket={path}"
