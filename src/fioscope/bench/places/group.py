"""All places of a run. Hosts are asked at the same time, and their problems are told together."""

import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from operator import methodcaller
from pathlib import Path
from typing import TypeVar

from fioscope.bench.fio.outcome import RunningJob
from fioscope.bench.fio.process import fio_arguments
from fioscope.bench.fio.program import Fio
from fioscope.bench.fio.status import Totals
from fioscope.bench.job.job import JobSet
from fioscope.bench.places.bare_server import BareServerPlace
from fioscope.bench.places.client.outcome import judge_hosts
from fioscope.bench.places.client.process import ClientProcess, client_arguments
from fioscope.bench.places.client.server import FioServer
from fioscope.bench.places.files import Hold
from fioscope.bench.places.kubernetes.place import PodPlace
from fioscope.bench.places.kubernetes.pods import Pods
from fioscope.bench.places.local.place import LocalPlace
from fioscope.bench.places.place import Note, Place
from fioscope.bench.places.ssh.place import SshPlace
from fioscope.bench.places.system_place import SystemPlace
from fioscope.bench.plan.address import Address, result_names
from fioscope.bench.plan.plan import TargetSpec
from fioscope.bench.system.access import LocalAccess
from fioscope.bench.system.differences import Dialect
from fioscope.bench.system.in_use import OtherUsers
from fioscope.bench.targets.kinds.device import Device
from fioscope.bench.targets.kinds.directory import Directory
from fioscope.bench.targets.target import Target
from fioscope.bench.targets.target_set import Share, TargetSet
from fioscope.model.errors import FioscopeError, RunError, UnsafeError, UsageError
from fioscope.model.text import listed
from fioscope.model.workload import group_by

_AT_ONCE = 32
_PLAIN_FOLDER = re.compile(r"[\w./+-]{1,60}", re.ASCII)
"""A socket's path has about 100 bytes, and ssh -L splits at colons."""

Result = TypeVar("Result")


def needs_client(hosts: Sequence[Address]) -> bool:
    """Whether fio's client/server mode drives them. This machine, or one host over SSH, runs fio by itself."""
    return len(hosts) > 1 or any(host.scheme == "fio" for host in hosts)


class Places:
    def __init__(self, hosts: Sequence[Address], pods: Pods | None = None) -> None:
        """Without hosts, this machine is the one place. `pods` are those that the hosts stand for."""
        self._pods = pods
        self._client = Fio(LocalAccess()) if needs_client(hosts) else None
        if self._client:
            self._client.require()
            _allow_descriptors(8 * len(hosts) + 256)
        self._folder = _socket_folder() if hosts else ""
        places = [self._place(*each) for each in zip(hosts, result_names(hosts), range(len(hosts)), strict=True)]
        self.by_name = {place.name: place for place in places or [LocalPlace()]}
        self.close = weakref.finalize(self, _close, places, self._folder, pods)

    def _place(self, address: Address, name: str, number: int) -> Place:
        if self._pods:
            return PodPlace(self._pods, number + 1, address, self._client)
        if address.scheme == "ssh":
            return SshPlace(address, name, os.path.join(self._folder, str(number)), self._client)
        assert self._client
        return BareServerPlace(address, name, self._client)

    @property
    def lone(self) -> SystemPlace | None:
        """The one place, if it runs fio by itself."""
        place = next(iter(self.by_name.values()))
        return place if isinstance(place, SystemPlace) and not self._client else None

    @property
    def dialect(self) -> Dialect:
        return next(iter(self.by_name.values())).dialect

    @property
    def fio(self) -> Fio:
        """The one that writes the reports."""
        fio = self.lone.fio if self.lone else self._client
        assert fio
        return fio

    def each(self, work: Callable[[Place], Result]) -> list[Result]:
        def attempt(place: Place) -> Result | FioscopeError:
            try:
                return work(place)
            except FioscopeError as error:
                if not place.name:
                    raise
                return error

        if len(self.by_name) == 1:  # without a thread, so that Ctrl-C ends the wait
            answers = list(map(attempt, self.by_name.values()))
        else:
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                answers = list(pool.map(attempt, self.by_name.values()))
        named = zip(self.by_name, answers, strict=True)
        if errors := {name: answer for name, answer in named if isinstance(answer, FioscopeError)}:
            raise _together(errors, len(answers))
        return [answer for answer in answers if not isinstance(answer, FioscopeError)]

    def each_share(self, target: TargetSet, work: Callable[[Place, Target], Result]) -> list[Result]:
        parts = {share.host: share.target for share in target.shares}
        return self.each(lambda place: work(place, parts[place.name]))

    def inspect(self, specs: Sequence[TargetSpec]) -> list[TargetSet]:
        """Connects."""
        if self._pods:
            self._pods.start()
        numbers = {name: number for number, name in enumerate(self.by_name, start=1)}

        def inspect(place: Place) -> list[Share]:
            own = [_on_host(spec, place.name, numbers[place.name]) if place.name else spec for spec in specs]
            place.connect()
            return [Share(place.name, place.inspect(spec)) for spec in own]

        by_target = zip(*self.each(inspect), strict=True)
        return [_joined(spec, shares) for spec, shares in zip(specs, by_target, strict=True)]

    def divided(self, target: TargetSet, size: int | None) -> TargetSet:
        """With a region for each host, if they may share it. `size` is from --size."""
        if len(target.shares) == 1:
            return target
        is_separate = target.spec.on_hosts == "separate" or len({each.target.spec.path for each in target.shares}) > 1
        keys = self.each_share(
            target, lambda place, part: part.storage_key(place.boot) or (place.name if is_separate else None)
        )
        return target.divided(keys, size)

    def best_engine(self, direct: bool) -> str:
        """One that works in every place."""
        engines = self.dialect.engines(direct)
        return next((name for name in engines if all(self.each(methodcaller("has_engine", name)))), "psync")

    def can_fix_buffers(self) -> bool:
        return all(self.each(methodcaller("can_fix_buffers")))

    def memory_bytes(self) -> int | None:
        """Of the place with the most, whose cache is hardest to outrun. None if one does not tell."""
        sizes = self.each(lambda place: place.memory_bytes())
        return max(filter(None, sizes)) if all(sizes) else None

    def users(self, target: TargetSet) -> OtherUsers:
        """A use on any host counts, also on one that sits this point out."""
        kernels = {place.boot: threading.Lock() for place in self.by_name.values()}

        def users(place: Place, part: Target) -> OtherUsers:
            with kernels[place.boot]:  # each opens a device exclusively for a moment, and would find the other there
                return place.users(part)

        found = self.each_share(target, users)
        if target.is_local:
            return found[0]
        return OtherUsers(*(_by_hosts(list(self.by_name), facts) for facts in zip(*found, strict=True)))

    @contextmanager
    def claimed(self, target: TargetSet, is_overwritten: bool, note: Note) -> Iterator[TargetSet]:
        stacks = {name: ExitStack() for name in self.by_name}
        hold: Hold = "exclusive" if is_overwritten else "locked"
        holders = self._holders(target)
        notes: list[str] = []

        def claim(place: Place, part: Target) -> Target:
            return place.claim(part, hold if place.name in holders else None, stacks[place.name], notes.append)

        with ExitStack() as stack:
            stack.callback(lambda: list(map(note, notes)))
            stack.callback(self.each, lambda place: stacks[place.name].close())
            parts = self.each_share(target, claim)
            while notes:
                note(notes.pop(0))
            yield target.with_targets(parts)

    def _holders(self, target: TargetSet) -> set[str]:
        """Hosts that share a file, or a kernel's device, would refuse each other. So the first holds it for all."""

        def shared_by(share: Share) -> object:
            if not share.region:
                return share.host
            return (self.by_name[share.host].boot, share.target.path) if isinstance(share.target, Device) else None

        return {sharing[0].host for sharing in group_by(target.shares, shared_by).values()}

    def empty_scratch(self, target: TargetSet) -> None:
        self.each_share(target, lambda place, part: isinstance(part, Directory) and place.empty_scratch(part))

    def check_unchanged(self, target: TargetSet) -> None:
        self.each_share(target, lambda place, part: place.check_unchanged(part))

    def fio_arguments(self, jobs: JobSet, heartbeat: int | None) -> list[str]:
        return fio_arguments(jobs.first) if self.lone else client_arguments(jobs, self._servers, heartbeat)

    def start(
        self, jobs: JobSet, target: TargetSet, folder: Path, record: Callable[[Totals], None], heartbeat: int | None
    ) -> RunningJob:
        """Only a lone place has progress to record, and only the others need a heartbeat."""
        if lone := self.lone:
            return self.each_share(target, lambda _, part: lone.start(jobs.first, part, folder, record))[0]
        process = ClientProcess(jobs, target.first, folder, self._servers, self._folder, heartbeat)
        return RunningJob(process, lambda: judge_hosts(process))

    @property
    def _servers(self) -> dict[str, FioServer]:
        return {name: place.server for name, place in self.by_name.items() if place.server}


def _socket_folder() -> str:
    """For this end of each connection, where only this user can reach it."""
    usual = tempfile.gettempdir()
    return tempfile.mkdtemp(prefix="fioscope-", dir=usual if _PLAIN_FOLDER.fullmatch(usual) else "/tmp")


def _on_host(spec: TargetSpec, name: str, number: int) -> TargetSpec:
    return replace(spec, path=spec.path.replace("{host}", name).replace("{n}", str(number)))


def _joined(spec: TargetSpec, shares: tuple[Share, ...]) -> TargetSet:
    directories = [share.host for share in shares if share.target.is_scratch]
    if 0 < len(directories) < len(shares):
        raise UsageError(f"{spec.path} is a directory on {listed(directories)}, and not on the other hosts.")
    return TargetSet(spec if shares[0].host else shares[0].target.spec, shares)


def _by_hosts(hosts: Sequence[str], facts: Sequence[Sequence[str]]) -> tuple[str, ...]:
    pairs = [(host, fact) for host, own in zip(hosts, facts, strict=True) for fact in own]
    grouped = group_by(pairs, lambda pair: pair[1])
    return tuple(f"on {listed([host for host, _ in found])}, {fact}" for fact, found in grouped.items())


def _together(errors: dict[str, FioscopeError], asked: int) -> FioscopeError:
    """Of the gravest kind among them. Hosts with the same problem share a line."""
    kinds = (UnsafeError, RunError, UsageError)
    kind = next((kind for kind in kinds if any(isinstance(error, kind) for error in errors.values())), RunError)
    lines = [
        f"{listed(names, 8)}: {problem}" for problem, names in group_by(errors, lambda name: str(errors[name])).items()
    ]
    if len(errors) == 1:
        return kind(lines[0])
    return kind(f"{len(errors)} of {asked} hosts have a problem:" + "".join(f"\n- {line}" for line in lines))


def _close(places: Sequence[Place], folder: str, pods: Pods | None) -> None:
    try:
        for place in places:
            place.hang_up()
        for place in places:
            place.close()
    finally:
        if pods:
            pods.close()
    if folder:
        shutil.rmtree(folder, ignore_errors=True)


def _allow_descriptors(count: int) -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
