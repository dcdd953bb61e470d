"""Runs a plan's batches one after another, and commits each to the result folder."""

import errno
import os
import secrets
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

from fioscope.bench.briefing import expected_seconds
from fioscope.bench.compose import FILL
from fioscope.bench.folder import ResultFolder, point_folder
from fioscope.bench.preflight import Preflight, Turn, refusal, usage_of
from fioscope.bench.process import FioProcess, supervise
from fioscope.bench.safety import overwrites, refusals
from fioscope.bench.schedule import Slot, batches
from fioscope.bench.status import Live
from fioscope.bench.stop_signals import StopSignals
from fioscope.bench.target import Target, inspect_target
from fioscope.bench.verdict import Verdict, judge
from fioscope.model.errors import RunError, UnsafeError, UsageError
from fioscope.model.point import Point
from fioscope.model.units import format_duration
from fioscope.model.workload import CORE_KEYS, describe

_STALL_WARNING_S = 15.0
_FILL_STEP = -1


class Position(NamedTuple):
    description: str
    number: int | None
    """Among the batches that measure; None while preparing."""
    total: int


class Observer(Protocol):
    def note(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...

    def running(self, position: Position, live: Sequence[Live], share_done: float, seconds_left: float) -> None: ...

    def finished(self, position: Position, verdicts: Sequence[Verdict]) -> None: ...


@dataclass
class Outcome:
    failed: int = 0
    skipped: int = 0
    interrupted: bool = False


@dataclass
class Runner:
    checked: Preflight
    targets: Sequence[Target]
    """As claimed."""
    folder: ResultFolder
    observer: Observer
    signals: StopSignals
    results: dict[str, Sequence[Point]]
    """By slot key; at the start, those of an earlier run into this folder."""
    hang_timeout_s: float
    outcome: Outcome = field(default_factory=Outcome)
    _filled: set[int] = field(default_factory=set)
    _spoiled: set[int] = field(default_factory=set)
    _passed: int = 0
    _seconds_left: float = 0

    def run(self) -> Outcome:
        self._seconds_left = expected_seconds(self.checked.batches)
        try:
            for slots in batches(self.checked.plan, lambda slot: self.results.get(slot.key, ())):
                if not all(slot.key in self.results for slot in slots):
                    self._measure(slots)
                if self.outcome.interrupted:
                    break
        except OSError as error:
            way_out = "Free some space there" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Put that right"
            raise RunError(f"Results cannot be saved in {self.folder.path}: {error.strerror}. {way_out}.") from error
        return self.outcome

    def _measure(self, slots: Sequence[Slot]) -> None:
        for slot in slots:
            is_unfilled = (
                self.targets[slot.target].kind == "directory" and slot.target not in self._filled | self._spoiled
            )
            if is_unfilled:
                self._filled.add(slot.target)
                self._run([Slot(1, slot.target, _FILL_STEP, 0, FILL)])
        self._passed += 1
        self._run(slots)
        self._seconds_left -= expected_seconds(self.checked.batches[self._passed - 1 : self._passed])

    def _run(self, slots: Sequence[Slot]) -> None:
        if self.signals.count:
            self.outcome.interrupted = True
            return
        composer = self.checked.composer
        turns = [
            Turn(slot, composer.job(slot.workload, self.targets[slot.target], secrets.randbelow(2**31) + 1))
            for slot in slots
        ]
        # Targets that are loaded together are measured together or not at all.
        if not self._spoiled.isdisjoint(slot.target for slot in slots) or not all(map(self._is_still_safe, turns)):
            self.outcome.skipped += sum(slot.step != _FILL_STEP for slot in slots)
            return
        position = self._position(turns)
        with ExitStack() as stack:
            folders = self._begin(turns)
            processes = [self._start(turn, folder, stack) for turn, folder in zip(turns, folders, strict=True)]
            warned: set[int] = set()
            supervise(processes, partial(self._tick, position, processes, warned))
        verdicts = list(map(judge, processes))
        self._commit(turns, folders, processes, verdicts)
        self.outcome.interrupted = any(process.was_stopped and not process.is_hung for process in processes)
        self.observer.finished(position, verdicts)
        for (slot, _), verdict in zip(turns, verdicts, strict=True):
            self.results[slot.key] = verdict.points
            self.outcome.failed += verdict.status != "ok" and not self.outcome.interrupted
            if verdict.spoils_target or (verdict.status != "ok" and slot.step == _FILL_STEP):
                self._spoiled.add(slot.target)

    def _is_still_safe(self, turn: Turn) -> bool:
        """False if the target has gone. Raises if it has been swapped, or taken into use."""
        target, host = self.targets[turn.slot.target], self.checked.host
        try:
            now = inspect_target(target.spec, host)
            if target.scratch and not _is_same_file(target):
                raise RunError(f"The scratch file {target.scratch} has been removed or changed.")
        except (UsageError, RunError) as error:
            self.observer.warn(str(error))
            self._spoiled.add(turn.slot.target)
            return False
        if (now.identity, now.path) != (target.identity, target.path):
            raise UnsafeError(f"{target.spec.path} is no longer the target that this run began on.")
        usage = usage_of(target, host) if overwrites(turn.job, target) else None
        if reasons := refusals(turn.job, target, usage, self.checked.permissions):
            raise refusal(reasons)
        return True

    def _position(self, turns: Sequence[Turn]) -> Position:
        slot, job = turns[0]
        is_fill = slot.step == _FILL_STEP
        swept = [key for key in ("rw_suffix", *slot.workload.options) if key not in CORE_KEYS]
        words = "filling the scratch file" if is_fill else describe(job.params, (*CORE_KEYS, *swept))
        if len(self.targets) > 1 and len(turns) == 1:
            words = f"{self.targets[slot.target].spec.label or self.folder.manifest.targets[slot.target].name}: {words}"
        if self.checked.plan.repeat > 1 and not is_fill:
            words += f", round {slot.repeat}"
        return Position(words, None if is_fill else self._passed, len(self.checked.batches))

    def _begin(self, turns: Sequence[Turn]) -> list[str]:
        manifest = self.folder.manifest
        attempts: list[Mapping[str, Any]] = []
        for slot, job in turns:
            if earlier := manifest.attempts.get(slot.key):
                self.folder.set_aside(earlier)
            name = point_folder(manifest.starts + 1, job, slot.repeat)
            attempts.append(
                {
                    "key": slot.key,
                    "folder": f"{manifest.targets[slot.target].name}/{name}",
                    "target": slot.target,
                    "role": job.role,
                    "repeat": slot.repeat,
                    "seed": job.sections[0].options.get("randseed"),
                    "params": job.params,
                    "caveats": job.caveats,
                    "expect": slot.workload.expect,
                }
            )
        self.folder.record({"event": "start", "attempts": attempts})
        return [attempt["folder"] for attempt in attempts]

    def _start(self, turn: Turn, folder: str, stack: ExitStack) -> FioProcess:
        path, target = self.folder.begin(folder, turn.job), self.targets[turn.slot.target]
        try:
            process = FioProcess(
                self.checked.fio.require(), turn.job, target, path, partial(self.folder.add_progress, folder)
            )
        except OSError as error:
            raise RunError(f"fio cannot be started: {error.strerror}.") from error
        stack.callback(process.close)
        return process

    def _tick(self, position: Position, processes: Sequence[FioProcess], warned: set[int]) -> None:
        for process in (process for process in processes if not process.is_over):
            if self.signals.count:
                process.stop()
            if self.signals.count > 1:
                process.kill()
            process.watch(self.hang_timeout_s)
            if process.idle_s > _STALL_WARNING_S and process.pid not in warned:
                warned.add(process.pid)
                self.observer.warn(
                    f"No I/O has completed for {format_duration(process.idle_s)}: fio is flushing, or hung."
                )
        spent_s = max(min(process.elapsed_s, process.job.expected_s or 0) for process in processes)
        left_s, whole_s = max(0.0, self._seconds_left - spent_s), self._whole_s
        self.observer.running(
            position, [process.live for process in processes if process.live], 1 - left_s / whole_s, left_s
        )

    @cached_property
    def _whole_s(self) -> float:
        return expected_seconds(self.checked.batches) or 1.0

    def _commit(
        self,
        turns: Sequence[Turn],
        folders: Sequence[str],
        processes: Sequence[FioProcess],
        verdicts: Sequence[Verdict],
    ) -> None:
        def commit(ends: Sequence[Verdict]) -> None:
            for folder, process in zip(folders, processes, strict=True):
                self.folder.save(folder, process.stream.output, process.stderr)
            attempts = [
                {"key": turn.slot.key, "status": end.status, "message": end.message}
                for turn, end in zip(turns, ends, strict=True)
            ]
            self.folder.record({"event": "end", "attempts": attempts})

        try:
            commit(verdicts)
        except OSError as error:
            self.folder.release_reserve()
            message = f"Its logs may be cut off ({error.strerror}); `fioscope resume` measures this point again."
            commit(
                [
                    verdict if verdict.status == "failed" else Verdict("incomplete", message=message)
                    for verdict in verdicts
                ]
            )
            raise


def _is_same_file(target: Target) -> bool:
    try:
        named, held = os.lstat(target.io_path), os.fstat(target.descriptor or -1)
    except OSError:
        return False
    return os.path.samestat(named, held) and named.st_size >= target.size
