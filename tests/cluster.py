"""Hosts for a test: network namespaces with a real sshd or fio server each, around a namespace for fioscope."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from lab import COMMAND, need, wait_for
from support import write_program

SSHD = """
ListenAddress {address}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
SetEnv PATH={folder}/{address}:{path}
"""
SSH = """
Host node?
  HostKeyAlias lab
Host *
  IdentityFile {folder}/key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known_hosts
  KexAlgorithms curve25519-sha256
"""


class Namespace:
    def __init__(self, lab):
        lab.as_root("unshare", "--net", "true")
        self.pid = lab.background(["unshare", "--net", "sleep", "600"]).pid
        own = os.readlink("/proc/self/ns/net")
        self.name = wait_for(lambda: (name := os.readlink(f"/proc/{self.pid}/ns/net")) != own and name)
        self.enter = ["nsenter", f"--net=/proc/{self.pid}/ns/net"]
        lab.stack.callback(self.kill)

    def processes(self, *names):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_named = not names or (process / "comm").read_text().strip() in names
                if is_named and os.readlink(process / "ns/net") == self.name:
                    found.append(int(process.name))
        return found

    def kill(self, *names, number=signal.SIGKILL):
        for pid in self.processes(*names):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def listens(self):
        return " 0A " in Path(f"/proc/{self.pid}/net/tcp").read_text()


class Cluster:
    """Host N has the address 10.77.N.2, and the name nodeN in the SSH configuration."""

    def __init__(self, lab, count=3):
        need("fio", "ip", "nsenter")
        self.lab, self.folder = lab, lab.directory("cluster")
        self.hub = Namespace(lab)
        self.nodes = {number: Namespace(lab) for number in range(1, count + 1)}
        self.environment = {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}"}
        for number, node in self.nodes.items():
            near = f"link add to{number} type veth peer name eth0 netns {node.pid}\n"
            near += f"address add 10.77.{number}.1/24 dev to{number}\nlink set to{number} up\n"
            lab.as_root(*self.hub.enter, "ip", "-batch", "-", input=near)
            far = f"address add 10.77.{number}.2/24 dev eth0\nlink set eth0 up\n"
            lab.as_root(*node.enter, "ip", "-batch", "-", input=far)

    def fio_servers(self):
        return [flag for number in self.nodes for flag in self.fio_server(number)]

    def fio_server(self, number):
        node, address = self.nodes[number], f"10.77.{number}.2"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.lab.background([*node.enter, "fio", f"--server=ip:{address},8765"], cwd=self.folder, **quiet)
        wait_for(node.listens)
        return "--host", f"fio://{address}"

    def ssh_servers(self):
        need("sshd", "ssh", "ssh-keygen")
        os.makedirs("/run/sshd", exist_ok=True)
        for key in ("key", "host_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True)
        (self.folder / "known_hosts").write_text(f"lab {(self.folder / 'host_key.pub').read_text()}")
        names = "".join(f"Host node{number}\n  HostName 10.77.{number}.2\n" for number in self.nodes)
        (self.folder / "config").write_text(names + SSH.format(folder=self.folder))
        # ssh finds the user's configuration through the password file, so it is given this one by name.
        self.program("ssh", f'exec {shutil.which("ssh")} -F {self.folder}/config "$@"')
        return [flag for number in self.nodes for flag in self.ssh_server(number)]

    def ssh_server(self, number, *options):
        node, address = self.nodes[number], f"10.77.{number}.2"
        config = self.folder / f"sshd{number}"
        config.write_text(SSHD.format(address=address, folder=self.folder, path=os.environ["PATH"]))
        command = [*node.enter, shutil.which("sshd"), "-D", "-e", "-f", config, *(f"-o{each}" for each in options)]
        self.lab.background(command, stderr=subprocess.DEVNULL)
        wait_for(node.listens)
        return "--host", f"ssh://node{number}"

    def restart_ssh(self, number, *options):
        self.nodes[number].kill("sshd")
        wait_for(lambda: not self.nodes[number].listens())
        self.ssh_server(number, *options)

    def program(self, name, script):
        """One that comes first in fioscope's PATH, or, as `ADDRESS/NAME`, in that host's."""
        write_program(self.folder / name, script)

    def reach_from_here(self, monkeypatch):
        """So that this process can log in, and not only one in the hub's namespace."""
        self.program("ssh", f'exec {" ".join(self.hub.enter)} {shutil.which("ssh")} -F {self.folder}/config "$@"')
        monkeypatch.setenv("PATH", self.environment["PATH"])

    def start(self, *arguments):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return self.lab.background([*self.hub.enter, *COMMAND, *arguments], env=self.environment, **pipes)

    def run(self, *arguments):
        return finished(self.start(*arguments))

    def running(self, *names):
        return [pid for node in self.nodes.values() for pid in node.processes(*names)]


def finished(process):
    output, errors = process.communicate(timeout=240)
    assert "Traceback" not in errors, errors
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
