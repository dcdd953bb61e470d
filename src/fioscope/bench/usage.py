"""Finds out who else is using a device or a file."""

import os
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fioscope.bench.block_device import BlockDevice
from fioscope.bench.host import FileStatus, Host
from fioscope.bench.mounts import device_number, parse_mountinfo, unescaped

_MEMBER_SIGNATURES = {
    "LVM2_member": "LVM",
    "LVM1_member": "LVM",
    "zfs_member": "a ZFS pool",
    "crypto_LUKS": "dm-crypt",
    "ceph_bluestore": "Ceph",
    "bcache": "bcache",
    "VMFS_volume_member": "VMFS",
}
_LISTED_PROCESSES = 3

_Key = tuple[int | None, int]
"""A file's device and inode; for a block device, None and its number."""


class Usage(NamedTuple):
    uses: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    """What could not be checked."""


def _key(status: FileStatus | None) -> _Key | None:
    if status is None:
        return None
    return (None, status.special_device) if stat.S_ISBLK(status.mode) else (status.device, status.inode)


def file_usage(host: Host, path: str) -> Usage:
    inquiry = _Inquiry(host, {key: "it" for key in [_key(host.status(path))] if key})
    inquiry.check_files(own_loop=None)
    # sysfs names a backing file by one path, which may be gone or belong to another namespace.
    attached = host.run(["losetup", "--list", "--noheadings", "--output", "NAME", "--associated", path])
    if attached and not attached.status:
        inquiry.uses += [f"it backs the loop device {name}" for name in attached.text.split()]
    return inquiry.result()


def device_usage(device: BlockDevice, path: str, is_held_by_us: bool) -> Usage:
    host = device.host
    names: dict[_Key, str] = {(None, each.number): "it" if each == device else each.node for each in device.overlapping}
    if (backing := device.backing_file) and (key := _key(host.status(backing))):
        names[key] = f"its backing file {backing}"
    inquiry = _Inquiry(host, names)
    inquiry.check_mounts()
    inquiry.check_files(own_loop=device.disk.name)
    for each in device.overlapping:
        inquiry.check_holders(each, path if each == device else None)
    if not is_held_by_us and not inquiry.uses:
        is_busy = host.is_busy(path)
        if is_busy:
            inquiry.uses.append("the kernel says that it is busy: a file system, a pool or another program holds it")
        elif is_busy is None:
            inquiry.unknown.append("whether the kernel holds it (it cannot be opened)")
    return inquiry.result()


class _Inquiry:
    def __init__(self, host: Host, names: dict[_Key, str]) -> None:
        self.host, self.names = host, names
        self.uses: list[str] = []
        self.unknown: list[str] = []
        self.processes = [name for name in host.names("/proc") or () if name.isdigit()]

    def result(self) -> Usage:
        return Usage(tuple(dict.fromkeys(self.uses)), tuple(dict.fromkeys(self.unknown)))

    def _name(self, path: str) -> str | None:
        key = _key(self.host.status(path))
        return self.names.get(key) if key else None

    def check_mounts(self) -> None:
        seen = set()
        for process in ("self", *self.processes):
            namespace = self.host.link(f"/proc/{process}/ns/mnt") or process
            table = None if namespace in seen else self.host.read(f"/proc/{process}/mountinfo")
            if table is None and process == "self":
                self.unknown.append("whether it is mounted (the mount table cannot be read)")
            if table is None or table in seen:
                continue
            seen |= {namespace, table}
            for mount in parse_mountinfo(table):
                # btrfs shows a number of its own, so look at the source too.
                name = self.names.get((None, mount.device or 0)) or (
                    mount.source.startswith("/dev/") and self._name(mount.source)
                )
                if name and not any(use.startswith(f"{name} is mounted") for use in self.uses):
                    elsewhere = "" if process == "self" else f" in the mount namespace of process {process}"
                    self.uses.append(f"{name} is mounted on {mount.point}{elsewhere}")

    def check_holders(self, device: BlockDevice, node: str | None) -> None:
        name = self.names[None, device.number]
        for holder in self.host.names(f"{device.folder}/holders") or ():
            upper = BlockDevice(self.host, f"{device.folder}/holders/{holder}")
            owner = (upper.attribute("dm/uuid") or "").partition("-")[0]
            kind = {"LVM": "LVM", "CRYPT": "dm-crypt"}.get(owner, "md" if holder.startswith("md") else "another device")
            self.uses.append(f"{name} is held by {kind} ({upper.attribute('dm/name') or holder})")
        signature = device.signature(node)
        if signature is None:
            self.unknown.append(f"whether {device.node} belongs to LVM, md, ZFS or dm-crypt (blkid gave no answer)")
            return
        # A member that is not active just now still holds a part of someone's array or pool.
        for found in signature.get("TYPE", "").split():
            if owner := "a RAID array (md)" if found.endswith("raid_member") else _MEMBER_SIGNATURES.get(found, ""):
                self.uses.append(
                    f"{name} belongs to {owner}; if that is no longer so, `wipefs -a {device.node}` frees it"
                )

    def check_files(self, own_loop: str | None) -> None:
        swaps = self.host.read("/proc/swaps")
        if swaps is None and not self.processes:
            self.unknown.append("whether it is used as swap (there is no /proc)")
        for line in (swaps or "").split("\n")[1:]:
            if name := self._name(unescaped(line.partition(" ")[0].partition("\t")[0])):
                self.uses.append(f"{name} is in use as swap")
        for loop in self.host.names("/sys/block") or ():
            backing = self.host.read(f"/sys/block/{loop}/loop/backing_file") if loop != own_loop else None
            if backing and (name := self._name(backing)):
                self.uses.append(f"{name} backs the loop device /dev/{loop}")
        self._check_writers()

    def _check_writers(self) -> None:
        if not self.processes:
            self.unknown.append("whether another program has it open (there is no /proc)")
        writers = []
        for process in self.processes:
            if process == self.host.own_process:
                continue
            descriptors = self.host.names(f"/proc/{process}/fdinfo")
            if descriptors is None and self.host.status(f"/proc/{process}"):
                self.unknown.append("whether the processes that this user may not inspect have it open")
            if descriptors is not None and (name := next(self._written_by(process, descriptors), None)):
                writers.append(
                    f"{name} is open for writing in {self.host.read(f'/proc/{process}/comm')} (process {process})"
                )
        self.uses += writers[:_LISTED_PROCESSES]

    def _written_by(self, process: str, descriptors: Sequence[str]) -> Iterator[str]:
        for descriptor in descriptors:
            if not (self.host.link(f"/proc/{process}/fd/{descriptor}") or "").startswith("/"):
                continue  # a socket or a pipe
            flags = (self.host.read(f"/proc/{process}/fdinfo/{descriptor}") or "").partition("flags:")[2].split()
            if flags and int(flags[0], 8) & os.O_ACCMODE and (name := self._name(f"/proc/{process}/fd/{descriptor}")):
                yield name
        # A shared mapping goes on writing after its descriptor is closed.
        if any(device is not None for device, _ in self.names):
            for line in (self.host.read(f"/proc/{process}/maps") or "").split("\n"):
                if " rw-s " in line:
                    number, inode = line.split()[3:5]
                    decimal = ":".join(str(int(part, 16)) for part in number.split(":"))
                    if name := self.names.get((device_number(decimal), int(inode))):
                        yield name
