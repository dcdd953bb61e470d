"""A place whose system we can ask. All that it does is written here once, over `SystemAccess` and `FileAccess`."""

import errno
import posixpath
import re
import secrets
import stat
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from fioscope.bench.fio.outcome import RunningJob
from fioscope.bench.fio.program import Fio
from fioscope.bench.fio.status import Totals
from fioscope.bench.job.erase import Erase
from fioscope.bench.job.job import Job
from fioscope.bench.places.files import FileAccess, Hold
from fioscope.bench.places.nvme import carry_out, erase_for
from fioscope.bench.places.place import Description, Note, Place, Room, held_by_another
from fioscope.bench.plan.plan import TargetSpec
from fioscope.bench.system.access import FileStatus, SystemAccess
from fioscope.bench.system.block_device import BlockDevice
from fioscope.bench.system.health.smart import read_smart
from fioscope.bench.system.in_use import OtherUsers
from fioscope.bench.system.machine import machine_facts, memory_bytes
from fioscope.bench.system.stack.cgroups import throttle_on
from fioscope.bench.system.stack.network import network_link, servers_of
from fioscope.bench.targets.identity import check_unchanged, scratch_status
from fioscope.bench.targets.kinds.device import Device
from fioscope.bench.targets.kinds.directory import Directory
from fioscope.bench.targets.registry import inspect_target
from fioscope.bench.targets.target import PathTarget, Target
from fioscope.model.errors import RunError, UsageError
from fioscope.model.point import Value
from fioscope.model.storage.drive import Drive
from fioscope.model.storage.stack import stack_facts


class SystemPlace(Place):
    access_advice: ClassVar[str]
    """For a file or a device that this user may not open."""
    scratch_digits: ClassVar[int]

    def __init__(self, name: str, system: SystemAccess, files: FileAccess, scratch_prefix: str) -> None:
        super().__init__(name)
        self.system, self._files, self._scratch_prefix = system, files, scratch_prefix

    @cached_property
    def fio(self) -> Fio:
        return Fio(self.system)

    @abstractmethod
    def start(self, job: Job, target: Target, folder: Path, record: Callable[[Totals], None]) -> RunningJob:
        """fio by itself, without its client. `folder` holds the job file, and gets the logs."""

    def machine_facts(self) -> dict[str, Value]:
        return machine_facts(self.system)

    def memory_bytes(self) -> int | None:
        return memory_bytes(self.system)

    def has_engine(self, name: str) -> bool:
        return self.fio.has_engine(name) if self.dialect.tries_engines else self.fio.lists_engine(name)

    def can_fix_buffers(self) -> bool:
        return self.fio.can_fix_buffers

    def check_engine(self, name: str) -> None:
        self.fio.check_engine(name)

    def inspect(self, spec: TargetSpec) -> Target:
        self.dialect.check_target(spec.path)
        target = inspect_target(spec, self.system).with_contents(self.system)
        if spec.on_hosts == "directory" and not target.is_scratch:
            raise UsageError(f"{spec.path} is not a directory there.")
        return self._as_fio_finds_it(target) if isinstance(target, PathTarget) else target

    def _as_fio_finds_it(self, target: PathTarget) -> PathTarget:
        return replace(
            target,
            fio_name=self._files.name_for_fio(target.io_path),
            allows_direct_io=self._files.allows_direct_io(target.io_path),
        )

    def users(self, target: Target) -> OtherUsers:
        return target.users(self.system)

    def identification(self, target: Target) -> list[tuple[str, str]]:
        return target.identification(self.system)

    def check_access(self, target: Target, is_written: bool) -> None:
        if is_written and target.is_read_only:
            raise UsageError(f"{target.spec.path} is read-only; leave out the workloads that write.")
        if isinstance(target, PathTarget) and not self._files.may_use(target.path, is_written):
            way_out = "Choose a directory that you can write to" if target.is_scratch else self.access_advice
            verb = "written" if is_written else "read"
            raise UsageError(f"{target.spec.path} cannot be {verb} by this user. {way_out}.")

    def room(self, target: Directory) -> Room | None:
        if not (space := self._files.space(target.path)):
            return None
        return Room(*space, sum(status.allocated_bytes for status in self._leftovers(target).values()))

    def _leftovers(self, target: Directory) -> dict[str, FileStatus]:
        pattern = re.compile(rf"{self._scratch_prefix}-[0-9a-f]{{{self.scratch_digits}}}\.tmp")
        names = filter(pattern.fullmatch, self._files.names_starting(target.path, self._scratch_prefix))
        return {
            path: status
            for path in (posixpath.join(target.path, name) for name in names)
            if (status := self.system.status(path)) and stat.S_ISREG(status.mode) and not self.system.link(path)
        }

    def claim(self, target: Target, hold: Hold | None, stack: ExitStack, note: Note) -> Target:
        if not isinstance(target, PathTarget):
            return target
        try:
            if isinstance(target, Directory):
                target = self._with_scratch(target, stack, note)
            elif isinstance(target, Device):
                # Where another host holds it for all, asking the kernel would only find that host's hold.
                target = replace(target, is_held=hold is None or self._hold_device(target, hold, stack))
            elif hold:
                self._files.hold(target.path, "locked", stack)
            return self._as_fio_finds_it(target)
        except OSError as error:
            if error.errno == errno.EBUSY:
                raise held_by_another(target) from error
            raise UsageError(f"{target.spec.path} cannot be used: {error.strerror}.") from error

    def _hold_device(self, target: Device, hold: Hold, stack: ExitStack) -> bool:
        """With the other paths to its disk, and a share of the whole disk. True if it is held exclusively."""
        got = self._files.hold(target.path, hold, stack)
        twins = target.device.twins
        disks = {each.disk for each in (target.device, *twins) if each.disk != each}
        others: dict[BlockDevice, Hold] = {**dict.fromkeys(twins, hold), **dict.fromkeys(disks, "shared")}
        for device, how in others.items():
            try:
                if device.has_node:
                    self._files.hold(device.node, how, stack)
            except OSError as error:  # one that cannot be opened has been listed as not checked
                if error.errno == errno.EBUSY:
                    raise
        return got == "exclusive"

    def _with_scratch(self, target: Directory, stack: ExitStack, note: Note) -> Directory:
        where = f" from {self.name}" if self.name else ""
        for path in self._leftovers(target):
            with ExitStack() as briefly, suppress(FileNotFoundError, PermissionError):
                self._files.hold(path, "scratch", briefly)
                self._files.remove(path)
                note(f"Removed {path}{where}, which a killed run had left.")
        name = f"{self._scratch_prefix}-{secrets.token_hex(self.scratch_digits // 2)}.tmp"
        path, holding = posixpath.join(target.path, name), ExitStack()
        self._files.create(path, holding)
        stack.callback(self._remove_scratch, path, note)
        stack.push(holding)  # it is closed first, since NFS keeps a file that is open
        self._files.empty(path, target.size, allocate=False)  # at its full length, fio will not lay it out by itself
        status = self.system.status(path)
        return replace(target, scratch=path, scratch_inode=status and (status.device, status.inode))

    def _remove_scratch(self, path: str, note: Note) -> None:
        try:
            self._files.remove(path)
        except OSError as error:
            where = f" from {self.name}" if self.name else ""
            note(f"The scratch file {path} could not be removed{where} ({error.strerror}); delete it yourself.")

    def empty_scratch(self, target: Directory) -> None:
        try:
            if scratch_status(target, self.system):  # else the check before the job tells of its loss
                self._files.empty(target.io_path, target.size, allocate=True)
        except OSError as error:
            raise RunError(f"The scratch file {target.scratch} cannot be emptied: {error.strerror}.") from error

    def check_unchanged(self, target: Target) -> None:
        check_unchanged(target, self.system)

    def erase_for(self, target: Target) -> Erase | str:
        return erase_for(target, self.system)

    def erase(self, target: Target, action: Erase) -> str | None:
        return carry_out(action, target.sector_bytes, self.system)

    def describe(self, target: Target) -> Description:
        facts: dict[str, Value] = {"kind": target.kind, "size_bytes": target.size}
        if mount := target.mount:
            facts |= {"filesystem": mount.filesystem, "mount_source": mount.source, "mount_options": mount.options}
        facts |= target.zfs
        stack, device = target.stack(self.system), target.device
        smarts = list(map(read_smart, stack.disks))
        drives = tuple(smart.added_to(disk.drive()) for smart, disk in zip(smarts, stack.disks, strict=True))
        drive = Drive()
        if len(drives) == 1:
            [drive] = drives
            facts |= drive.facts() | smarts[0].state("before")
            facts |= {key: getattr(drive, key) for key in ("logical_sector_bytes", "physical_sector_bytes")}
        elif device:
            drive = Drive(has_write_cache=device.drive().has_write_cache)
            facts["write_cache"] = drive.facts()["write_cache"]
        if device:
            facts |= {"device": device.node, "scheduler": device.scheduler}
        servers = [*servers_of(mount, stack.disks), *filter(None, [target.server])]
        below = drives, stack.layers, network_link(servers, self.system), throttle_on(stack.trunk, self.system)
        return Description(facts | stack_facts(*below), drive, *below)
