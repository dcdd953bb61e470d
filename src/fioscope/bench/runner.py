"""Runs a plan's batches one after another, and commits each to the result folder."""

import errno
import os
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

from fioscope.bench.claims import empty_scratch
from fioscope.bench.compose import FILL
from fioscope.bench.drive_state import ending_caveats, not_discarded
from fioscope.bench.folder import ResultFolder, point_folder
from fioscope.bench.forecast import Forecast
from fioscope.bench.preflight import Preflight, Turn, refusal, usage_of
from fioscope.bench.preparation import Discard, Fill
from fioscope.bench.process import FioProcess, supervise
from fioscope.bench.rehearsal import REHEARSED
from fioscope.bench.safety import overwrites, refusals
from fioscope.bench.schedule import Slot, step_key
from fioscope.bench.status import Live
from fioscope.bench.steps import Remark
from fioscope.bench.stop_signals import StopSignals
from fioscope.bench.target import Target, inspect_target
from fioscope.bench.verdict import Verdict, as_discard, judge
from fioscope.model.errors import RunError, UnsafeError, UsageError
from fioscope.model.point import Caveat, Point, Role, Value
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
    hang_timeout_s: float
    outcome: Outcome = field(default_factory=Outcome)
    _filled: set[int] = field(default_factory=set)
    _spoiled: set[int] = field(default_factory=set)
    _blocked: set[tuple[int, int, int]] = field(default_factory=set)
    """Repeat, target and step, where something that the step builds on has failed."""
    _passed: int = 0

    @cached_property
    def _results(self) -> dict[str, Sequence[Point]]:
        return dict(self.checked.finished)

    @cached_property
    def _forecast(self) -> Forecast:
        return Forecast(self.checked)

    def run(self) -> Outcome:
        try:
            self._retire_stale()
            for slots in self.checked.schedule.batches(self._results, self._conclude):
                if not all(slot.key in self._results for slot in slots):
                    self._measure(slots)
                if self.outcome.interrupted:
                    break
        except OSError as error:
            way_out = "Free some space there" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Put that right"
            raise RunError(f"Results cannot be saved in {self.folder.path}: {error.strerror}. {way_out}.") from error
        return self.outcome

    def _retire_stale(self) -> None:
        """With the rest of their steps, since rounds that start again may end sooner."""
        steps = set(map(step_key, self.checked.stale))
        if stale := [each for key, each in self.folder.manifest.attempts.items() if step_key(key) in steps]:
            for attempt in stale:
                self.folder.set_aside(attempt)
            self.folder.record({"event": "stale", "keys": [attempt.key for attempt in stale]})

    def _conclude(self, remarks: Sequence[tuple[Slot, Remark]]) -> None:
        attempts = []
        for slot, (role, notes, caveats) in remarks:
            attempt = self.folder.manifest.attempts.get(slot.key)
            is_sound = self._results.get(slot.key) and (
                self._may_run(slot) or not self.checked.plan.steps[slot.step].is_unbroken
            )
            if attempt and is_sound and not notes.items() <= attempt.step.items():
                marks = self._marks(role)
                attempts.append({"key": slot.key, **marks, "step": marks["step"] | dict(notes), "caveats": caveats})
        if attempts:
            self.folder.record({"event": "conclusion", "attempts": attempts})

    def _marks(self, role: Role) -> dict[str, Any]:
        """A rehearsal's points all have that role, and note the one that they would have had."""
        return (
            {"role": "rehearsal", "step": {"role": role}} if self.checked.plan.rehearsal else {"role": role, "step": {}}
        )

    def _may_run(self, slot: Slot) -> bool:
        return slot.target not in self._spoiled and slot.place[:3] not in self._blocked

    def _measure(self, slots: Sequence[Slot]) -> None:
        for slot in filter(self._may_run, slots):
            if self.targets[slot.target].kind == "directory":
                self._ready_scratch(slot)
        self._passed += 1
        if all(map(self._may_run, slots)):
            self._idle(slots)
        self._run(slots)

    def _ready_scratch(self, slot: Slot) -> None:
        if slot.workload.is_fresh:
            self._filled.discard(slot.target)
            empty_scratch(self.targets[slot.target])
        elif slot.target not in self._filled:
            self._filled.add(slot.target)
            if not self.checked.fills(slot):
                self._run([Slot(1, slot.target, _FILL_STEP, 0, FILL)])

    def _idle(self, slots: Sequence[Slot]) -> None:
        pause_s = max(slot.workload.pause_s for slot in slots)
        position, end = Position(f"idle for {format_duration(pause_s)}", None, 0), time.monotonic() + pause_s
        while (left_s := end - time.monotonic()) > 0 and not self.signals.count:
            self.observer.running(
                position, [], *self._forecast.left(slots[0], left_s + (slots[0].workload.runtime_s or 0))
            )
            time.sleep(min(left_s, 0.1))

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
        if not all(map(self._may_run, slots)) or not all(map(self._is_still_safe, turns)):
            self.outcome.skipped += sum(slot.step != _FILL_STEP for slot in slots)
            self._blocked.update(slot.place[:3] for slot in slots)
            return
        position = self._position(turns)
        with ExitStack() as stack:
            folders = self._begin(turns)
            processes = [self._start(turn, folder, stack) for turn, folder in zip(turns, folders, strict=True)]
            warned: set[int] = set()
            supervise(processes, partial(self._tick, position, slots[0], processes, warned))
        verdicts = [
            as_discard(judge(process)) if slot.workload.is_discard else judge(process)
            for slot, process in zip(slots, processes, strict=True)
        ]
        self._commit(turns, folders, processes, verdicts)
        self.outcome.interrupted = any(process.was_stopped and not process.is_hung for process in processes)
        self.observer.finished(position, verdicts)
        for slot, verdict in zip(slots, verdicts, strict=True):
            self._results[slot.key] = verdict.points if verdict.status == "ok" else ()
            if verdict.status != "ok" and not self.outcome.interrupted:
                self.outcome.failed += 1
                self._stop_dependents(slot, verdict)

    def _stop_dependents(self, slot: Slot, verdict: Verdict) -> None:
        if verdict.spoils_target or slot.step == _FILL_STEP:
            self._spoiled.add(slot.target)
            return
        steps, schedule = self.checked.plan.steps, self.checked.schedule
        if steps[slot.step].is_adaptive:
            self._blocked.add(slot.place[:3])
        if steps[slot.step].prepares or steps[slot.step].is_unbroken:
            later = [number for number in range(len(steps)) if slot.step in schedule.since_discard(number)]
            self._blocked.update((slot.repeat, slot.target, number) for number in later)
            self._filled.discard(slot.target)
            self.observer.warn(
                f"Step {slot.step + 1} ({steps[slot.step].kind}) failed, so what builds on it is not run."
            )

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

    def _purpose(self, slot: Slot) -> str | None:
        """The word for a job that only prepares."""
        if slot.step == _FILL_STEP:
            return "fill"
        step = self.checked.plan.steps[slot.step]
        return step.kind if isinstance(step, Discard | Fill) else None

    def _position(self, turns: Sequence[Turn]) -> Position:
        slot, job = turns[0]
        is_fill, workload = slot.step == _FILL_STEP, slot.workload
        swept = [key for key in ("rw_suffix", *workload.options) if key not in CORE_KEYS]
        words = describe(job.params, (*CORE_KEYS, *swept, *["offset"] * bool(workload.sample)))
        if is_fill or workload.is_discard:
            words = "filling the scratch file" if is_fill else "discard"
        elif aim := self._purpose(slot) or workload.notes.get("trial") or (job.role == "prepare" and "not scored"):
            words = f"{aim}: {words}"
        if len(self.targets) > 1 and len(turns) == 1:
            words = f"{self.targets[slot.target].spec.label or self.folder.manifest.targets[slot.target].name}: {words}"
        if (self.checked.plan.repeat > 1 or workload.turn[1] > 1) and not is_fill:
            words += f", round {slot.run_number}"
        return Position(words, None if is_fill else self._passed, self._passed + self._forecast.batches_after(slot))

    def _begin(self, turns: Sequence[Turn]) -> list[str]:
        manifest = self.folder.manifest
        attempts: list[Mapping[str, Any]] = []
        for slot, job in turns:
            if earlier := manifest.attempts.get(slot.key):
                self.folder.set_aside(earlier)
            name = point_folder(manifest.starts + 1, job, slot.run_number, self._purpose(slot))
            marks = self._marks(job.role)
            attempts.append(
                {
                    "key": slot.key,
                    "folder": f"{manifest.targets[slot.target].name}/{name}",
                    "target": slot.target,
                    "role": marks["role"],
                    "repeat": slot.run_number,
                    "seed": job.sections[0].options.get("randseed"),
                    "params": job.params,
                    "caveats": [*self._state_caveats(slot), *job.caveats],
                    "expect": slot.workload.expect,
                    "step": self._step_notes(slot) | marks["step"],
                }
            )
        self.folder.record({"event": "start", "attempts": attempts})
        return [attempt["folder"] for attempt in attempts]

    def _step_notes(self, slot: Slot) -> dict[str, Value]:
        if slot.step == _FILL_STEP:
            return {}
        kind = self.checked.plan.steps[slot.step].kind
        return {"number": slot.step + 1, "kind": kind, "repeat": slot.repeat, **slot.workload.notes}

    def _state_caveats(self, slot: Slot) -> list[Caveat]:
        caveats = [REHEARSED] if self.checked.plan.rehearsal else []
        if slot.step == _FILL_STEP or slot.workload.role == "prepare":
            return caveats
        first, target = self.checked.schedule.since_discard(slot.step).start, self.targets[slot.target]
        discarded = self._results.get(slot._replace(step=first, position=0).key)
        if isinstance(self.checked.plan.steps[first], Discard) and not discarded and not target.spec.read_only:
            caveats.append(not_discarded(target))
        return caveats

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

    def _tick(self, position: Position, slot: Slot, processes: Sequence[FioProcess], warned: set[int]) -> None:
        if all(process.has_settled for process in processes):
            for process in processes:
                process.end_as_settled()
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
        live = [process.live for process in processes if process.live]
        self.observer.running(position, live, *self._forecast.while_running(slot, processes[0]))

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
                {
                    "key": slot.key,
                    "status": end.status,
                    "message": end.message,
                    "caveats": list(ending_caveats(self.checked.schedule, slot, job, end)),
                    **({"step": {"ended": end.ended}} if end.ended else {}),
                    **({"skipped": True} if end.is_skipped else {}),
                }
                for (slot, job), end in zip(turns, ends, strict=True)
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
