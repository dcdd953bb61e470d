"""The step that measures one pattern at the depths given, and then adds load for as long as the rate grows."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from fioscope.analysis.methods.added_load import Load, Reading, best_probe, heavier_loads, may_give_more, next_load
from fioscope.bench.job.job import Workload
from fioscope.bench.plan.steps.sweep import Ground, Results, Step, StepResult, Sweep
from fioscope.model.point import Point
from fioscope.model.units import KIB, MIB
from fioscope.model.views.peaks import ADDED, DEEPEST, MORE_LOAD
from fioscope.model.workload import BATCH_KEYS, TIME_KEYS
from fioscope.readers.fio.options import LOG_OPTIONS, fio_size

_LARGEST_SMALL_BLOCK = 64 * KIB
_MOST_JOBS = 16
_LEAST_REGION = 4 * MIB
_ENOUGH_IOS = 1000
_TURNS = 100
"""Of its whole queue in the shortest time. With fewer, filling the queue would lower the rate of a brief run."""
_BRIEF_SHARE, _BRIEF_IOS = 0.15, 250
"""Of the shortest time, and the fewest I/Os, for a depth that only lies on the way."""
_PROBE_NOTES = {"trial": "probe"}
_PROBE_S, _LONGEST_PROBE_S = 0.3, 1.0
_PROBE_RAMP_S = 0.1
"""For large blocks, whose buffers take a while to touch for the first time."""
_PROBED_TURNS = 10
"""How often a probe should go through its whole queue."""


class _Replay(NamedTuple):
    ran: list[Workload]
    following: Workload | None
    best: Reading | None = None
    """At the end, the probe whose load was measured."""


class _Added(NamedTuple):
    probes: list[Reading] | None
    """None while they may still be made."""
    best: Reading | None
    peak: Reading | None = None
    """The best probe's load, measured in full."""


@dataclass(frozen=True)
class Climb(Sweep):
    kind: ClassVar[str] = "climb"
    is_adaptive: ClassVar[bool] = True
    shortest_s: float | None = None
    """With it, `runtime` is only for slow drives: points after the first get the time for enough I/Os."""
    most_jobs: int = _MOST_JOBS
    has_other_engine: bool = True
    first_round: Results | None = None

    def as_given(self) -> Sweep:
        """Without added load."""
        own: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(Sweep)}
        return Sweep(**own)

    def on(self, ground: Ground) -> Self:
        """A network target has its own engine, and its server may take only one client."""
        most_jobs = 1 if ground.is_network else max(1, min(_MOST_JOBS, ground.span // _LEAST_REGION))
        return replace(self, most_jobs=most_jobs, has_other_engine=not ground.is_network)

    def again(self, first_round: Results) -> Self:
        return replace(self, first_round=first_round)

    def outline(self) -> Sequence[Workload]:
        return [self._given_timed(workload, None, False) for workload in self._given]

    def longest_outline(self) -> Sequence[Workload]:
        if self.first_round is None:
            loads = [load._replace(on_other_engine=self._tries_other_engine) for load in self._heavier]
            added = [*(self._probe(load, None) for load in loads), *map(self._peak, loads[-1:])]
        else:
            added = [self._peak(best.load)] if (best := self._best_of_first_round) else []
        brief = self._given_timed(self._given[-1], None, bool(added))
        return [*self._given, *added, *[brief] * self._is_cut_short(brief)]

    def next_workload(self, results: Results) -> Workload | None:
        return self._replayed(results).following

    def remarks(self, results: Results) -> Mapping[int, StepResult]:
        ran, following, best = self._replayed(results)
        if following:
            return {}
        measured = {at: each.notes for at, each in enumerate(ran) if not _PROBE_NOTES.items() <= each.notes.items()}
        remarks = {}
        if best or len(measured) < len(ran):
            for at, notes in measured.items():
                note = "gave more" if best and ADDED not in notes else "gave no more"
                remarks[at] = StepResult("measure", {MORE_LOAD: note})
        superseded = [at for at, notes in measured.items() if DEEPEST in notes][:-1]
        return remarks | dict.fromkeys(superseded, StepResult("probe", _PROBE_NOTES))

    def _replayed(self, results: Results) -> _Replay:
        steps = self._course()
        ran = [next(steps)]
        try:
            for points in results:
                ran.append(steps.send(points))
        except StopIteration as end:
            return _Replay(ran, None, end.value)
        return _Replay(ran[:-1], ran[-1])

    def _course(self) -> Generator[Workload, Sequence[Point], Reading | None]:
        """Returns the probe whose load was measured."""
        best = self._best_of_first_round
        may_probe = self.first_round is None and bool(self._heavier)
        readings: list[Reading] = []
        for workload in self._given:
            timed = self._given_timed(workload, readings[-1] if readings else None, may_probe or best is not None)
            readings += filter(None, [_reading(_load_of(workload), (yield timed))])
        if len(readings) < len(self._given):  # left out on this target, or failed
            return None
        deepest = readings[-1]
        added = yield from self._load_added(_Added(None if may_probe else [], best), readings)
        # The highest figure must not rest on a brief run.
        if self._is_cut_short(timed) and not (added.peak and added.peak.iops > deepest.iops):
            in_full = _reading(deepest.load, (yield self._timed(workload, deepest)))
            # A hiccup in the brief run may have hidden that the rate still grows, or a burst what the probes gained.
            if in_full and not added.best:
                added = yield from self._load_added(added, [*readings[:-1], in_full], must_grow=True)
        return added.best

    def _load_added(
        self, known: _Added, given: Sequence[Reading], must_grow: bool = False
    ) -> Generator[Workload, Sequence[Point], _Added]:
        """Probes, chooses and measures, as far as that is not known."""
        probes = known.probes
        if probes is None and may_give_more(given, self._block_bytes):
            probes = yield from self._probed(given[-1])
        best = known.best or best_probe(given[-1], probes or [], must_grow)
        peak = best and _reading(best.load, (yield self._timed(self._peak(best.load), best)))
        return _Added(probes, best, peak)

    def _probed(self, start: Reading) -> Generator[Workload, Sequence[Point], list[Reading]]:
        """Returns none if one of them fails."""
        probes: list[Reading] = []
        while load := next_load(start, probes, self._heavier, self._tries_other_engine):
            expected_iops = max(each.iops for each in (start, *probes))
            if not (reading := _reading(load, (yield self._probe(load, expected_iops)))):
                return []
            probes.append(reading)
        return probes

    @property
    def _best_of_first_round(self) -> Reading | None:
        if self.first_round is None:
            return None
        return replace(self, first_round=None)._replayed(self.first_round).best

    @cached_property
    def _given(self) -> list[Workload]:
        cells = [cell._replace(wants_huge_pages=not self._has_small_blocks) for cell in self.cells]
        cells.sort(key=lambda cell: _load_of(cell).in_flight)
        if self._tries_other_engine and _load_of(cells[0]).in_flight == 1:
            cells[0] = cells[0]._replace(needs_no_queue=True)
        return [*cells[:-1], cells[-1]._replace(notes={**cells[-1].notes, DEEPEST: 1})]

    @property
    def _block_bytes(self) -> int:
        return fio_size(self.cells[0].options["bs"]) or MIB

    @property
    def _has_small_blocks(self) -> bool:
        return self._block_bytes <= _LARGEST_SMALL_BLOCK

    @property
    def _tries_other_engine(self) -> bool:
        """Large blocks make too few system calls for the engine to matter."""
        return self.has_other_engine and self._has_small_blocks and "ioengine" not in self.axes

    @property
    def _heavier(self) -> list[Load]:
        return heavier_loads(_load_of(self._given[-1]), self._has_small_blocks, self.most_jobs)

    def _given_timed(self, workload: Workload, before: Reading | None, may_add_load: bool) -> Workload:
        """Those between the ends only lie on the way. On a fast drive the deepest may too, unless it is judged."""
        if workload is self._given[0] or not self.shortest_s:
            return self._timed(workload, before)
        if workload is not self._given[-1]:
            return self._timed(workload, before, is_brief=True)
        needed_ios = max(_ENOUGH_IOS, _TURNS * _load_of(workload).in_flight)
        is_fast = before is None or before.iops * self.shortest_s >= needed_ios
        return self._timed(workload, before, is_brief=is_fast and may_add_load and not workload.require)

    def _timed(self, workload: Workload, before: Reading | None, is_brief: bool = False) -> Workload:
        if not self.shortest_s or not workload.runtime_s:
            return workload
        least, most, ios = self.shortest_s, workload.runtime_s, _ENOUGH_IOS
        if is_brief:
            least, most, ios = _BRIEF_SHARE * least, least, _BRIEF_IOS
        seconds = round(min(most, max(least, ios / before.iops if before else 0)), 2)
        workload = workload._replace(runtime_s=seconds, notes={**workload.notes, "chosen": " ".join(TIME_KEYS)})
        if seconds >= self.shortest_s:
            return workload
        # In so short a time, the I/Os that fio leaves uncounted after a ramp would show.
        return workload._replace(ramp_s=0, expect=(*workload.expect, "too-short"))

    def _is_cut_short(self, deepest: Workload) -> bool:
        return (deepest.runtime_s or 0) < (self._timed(self._given[-1], None).runtime_s or 0)

    def _with_load(self, load: Load) -> Workload:
        """What the plan requires is of the depths that it names."""
        deepest = self._given[-1]
        options = {**deepest.options, "iodepth": str(load.depth), "numjobs": str(load.jobs)}
        if load.batch > 1:
            options |= dict(zip(BATCH_KEYS, (str(load.batch), str(load.depth)), strict=True))
        notes = {key: value for key, value in deepest.notes.items() if key != DEEPEST}
        return deepest._replace(
            options=options,
            notes=notes,
            require=(),
            on_other_engine=load.on_other_engine,
            saves_cpu=self._has_small_blocks,
            needs_no_queue=False,
        )

    def _peak(self, load: Load) -> Workload:
        """Of our logs, that of latency takes the most from each I/O, and the histogram log tells the same."""
        workload = self._with_load(load)
        return workload._replace(notes={**workload.notes, ADDED: 1}, unlogged=("lat",))

    def _probe(self, load: Load, expected_iops: float | None) -> Workload:
        workload = self._with_load(load)
        needed_s = _PROBED_TURNS * load.in_flight / expected_iops if expected_iops else 0
        seconds = round(min(_LONGEST_PROBE_S, max(_PROBE_S, needed_s)), 2)
        return workload._replace(
            role="probe",
            runtime_s=min(seconds, workload.runtime_s or seconds),
            ramp_s=0 if self._has_small_blocks else _PROBE_RAMP_S,
            floor_s=None,
            unlogged=tuple(LOG_OPTIONS),
            expect=(*workload.expect, "too-short", "ramp"),
            notes={**workload.notes, **_PROBE_NOTES},
        )


def without_added_load(steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple(step.as_given() if isinstance(step, Climb) else step for step in steps)


def _load_of(workload: Workload) -> Load:
    return Load(int(workload.options["iodepth"]), int(workload.options["numjobs"]))


def _reading(load: Load, points: Sequence[Point]) -> Reading | None:
    total = points[0].total if points else None
    if not total or not total.iops:
        return None
    cpu = max((part.cpu_percent or 0 for part in points[0].parts), default=0) / 100
    submitting = ((total.slat and total.slat.mean_ns) or 0) / 1e9 * total.iops / load.jobs
    return Reading(load, total.iops, (total.lat and total.lat.mean_ns) or 0, max(cpu, submitting))
