"""Makes the whole job for a workload on a target. docs/reference/running.md gives the reason for each default."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from fioscope.analysis.methods.examination.probes import MEDIUM_ERRORS
from fioscope.bench.fio.cache_doubts import cache_doubts
from fioscope.bench.fio.pacing import paced, with_load_chosen
from fioscope.bench.fio.program import FIXED_BUFFERS
from fioscope.bench.fio.reporting import reported, seed_doubts, without_logs
from fioscope.bench.fio.values import check_figures
from fioscope.bench.fio.write_data import DATA_OPTIONS, data_options
from fioscope.bench.job.action import Effect
from fioscope.bench.job.extent import EXTENT_KEYS, depends_on_range, held_to_size, in_bytes, reach
from fioscope.bench.job.job import NEW_PATTERN, Job, JobSet, Options, Section, Workload
from fioscope.bench.job.known_options import SIDE_FILE_OPTIONS, TARGET_OPTIONS, why_it_writes
from fioscope.bench.job.regions import in_own_regions, moved_into
from fioscope.bench.job.rehearsal import in_miniature
from fioscope.bench.system.differences import Circumstances, Dialect
from fioscope.bench.targets.target import NetworkTarget, Target
from fioscope.bench.targets.target_set import Share, TargetSet
from fioscope.model.doubts import Doubt
from fioscope.model.errors import UsageError
from fioscope.model.units import GIB, MIB, format_size
from fioscope.model.workload import MIXED_MODES
from fioscope.readers.fio.options import LOG_OPTIONS, STREAM, fio_seconds, fio_size, is_on, mode_of, whole_number

DEFAULT_RUNTIME_S = 30.0
DEFAULT_SCRATCH_BYTES = GIB
FILL = Workload(
    {"rw": "write", "bs": str(MIB), "iodepth": "8"},
    role="prepare",
    passes=1,
    effect=Effect.WRITE,
    wants_huge_pages=True,
)

_LONGEST_RAMP_S = 2.0
_LOG_INTERVALS_BY_SIZE = ((4 * GIB, 250), (256 * GIB, 500), (math.inf, 1000))
_LARGEST_SAMPLE = 128 * MIB
_DISCARD_BLOCK = 64 * MIB
_LARGEST_SEED = 2**31
_REPLACED_BY = {"bs": ("bsrange", "bssplit")}


@dataclass(frozen=True)
class Composer:
    best_engine: Callable[[bool], str]
    """Given whether I/O is direct."""
    size: int | None
    memory_bytes: int | None
    rehearsal_s: float | None = None
    """In a rehearsal, how long each job may run."""
    is_verbatim: bool = False
    fio_release: tuple[int, int] | None = None
    dialect: Dialect = field(default_factory=Dialect)
    can_fix_buffers: Callable[[], bool] | None = None

    def jobs(self, workload: Workload, target: TargetSet, seed: int) -> JobSet:
        """Each host has a seed of its own, or all would write the same data."""
        shares, jobs = target.shares[: workload.hosts], {}
        for number, share in enumerate(shares):
            part = share.own_part
            if part.allows_direct_io and not target.allows_direct_io:
                part = replace(part, allows_direct_io=False)
            composer = replace(self, size=part.size) if self.size and share.region else self
            loaded = with_load_chosen(workload, len(shares), self._engine(workload, part))
            job = paced(composer._job(loaded, part, (seed + number - 1) % _LARGEST_SEED + 1), loaded, len(shares))
            if part.contended and workload.writes and share.region and len(shares) > 1:
                job = job._replace(caveats=(*job.caveats, part.contended))
            jobs[share.host] = _within_share(job, share)
        return JobSet(jobs)

    def _job(self, workload: Workload, target: Target, seed: int) -> Job:
        if workload.sections:
            sections = tuple(self._own_sections(workload, target))
        elif workload.effect == Effect.DISCARD:
            sections = tuple(self._discarding(target))
        elif workload.beside:
            sections = tuple(self._streams(workload, target))
        elif workload.stretches:
            sections = tuple(self._stretches(workload, target, seed))
        else:
            options = self._tuned(workload, target)
            sections = (Section(_job_name(mode_of(options["rw"])), options),)
        if expects_errors := "io-errors" in workload.expect:
            sections = tuple(Section(name, _going_on(options)) for name, options in sections)
        if self.rehearsal_s:
            sections = tuple(in_miniature(section, target.size, self.rehearsal_s) for section in sections)
        jobs = sum(section.jobs for section in sections)
        if not self.is_verbatim:
            sections = tuple(
                Section(name, reported(options, seed, jobs, self.fio_release)) for name, options in sections
            )
        translated = [(name, *self.dialect.translated(_confined(options, target))) for name, options in sections]
        sections = tuple(Section(name, options) for name, options, _ in translated)
        is_probe = workload.stretches and workload.role != "measure"
        is_over_at_once = workload.sample or is_probe  # before the first window of a log
        if unlogged := LOG_OPTIONS if is_over_at_once else workload.unlogged:
            sections = tuple(without_logs(section, workload.options, unlogged) for section in sections)
        for section in sections:
            check_figures(section, target)
        caveats: list[Doubt] = []
        if workload.role != "prepare":
            caveats += cache_doubts(sections, target, self.memory_bytes)
            fits_in_memory = self._span(target) < 2 * (self.memory_bytes or math.inf)
            caveats += self.dialect.doubts(sections, Circumstances(self.fio_release, fits_in_memory))
            caveats += [] if self.is_verbatim else seed_doubts(sections, self.fio_release)
        floor_s = None if self.rehearsal_s or workload.passes else workload.floor_s
        return Job(
            sections,
            workload.role,
            tuple(dict.fromkeys(caveats)),
            floor_s,
            workload.effect,
            expects_errors=expects_errors,
            changes=tuple(change for _, _, changes in translated for change in changes),
            environment=self.dialect.huge_page_variables if workload.wants_huge_pages else (),
        )

    def scratch_size(self, workloads: Sequence[Workload]) -> int:
        """Large enough for every job, in whole MiB so that the fill covers it."""
        usual = self.size or DEFAULT_SCRATCH_BYTES
        ends = []
        for workload in workloads:
            own = in_own_regions(self._overridden(workload), usual)[workload.stage.start : workload.stage.stop]
            for section in own or [Section("", workload.options)]:
                is_sized = not section.options.get("size", "%").endswith("%")
                ends.append((is_sized and reach(section, usual)) or usual)
        return math.ceil(max(ends, default=usual) / MIB) * MIB

    def _engine(self, workload: Workload, target: Target) -> str:
        """Empty where the target or a job file decides."""
        if isinstance(target, NetworkTarget) or workload.sections:
            return ""
        is_usual = _is_direct(workload, target) and not workload.on_other_engine
        single = self.dialect.single_io_engine if workload.needs_no_queue else None
        return workload.options.get("ioengine") or workload.engine or single or self.best_engine(is_usual)

    def _tuned(self, workload: Workload, target: Target) -> dict[str, str]:
        asked, direct = workload.options, _is_direct(workload, target)
        is_write = why_it_writes({"rw": asked["rw"]}) is not None
        options = {key: value for key, value in asked.items() if key in ("rw", "bs", "iodepth", "numjobs")}
        if not isinstance(target, NetworkTarget):
            options |= {"ioengine": self._engine(workload, target), "direct": str(int(direct))}
        elif workload.engine:
            raise UsageError(
                f"This test needs the {workload.engine} engine, which cannot reach an {target.noun}; "
                "name a directory, a file or a block device."
            )
        elif target.takes_direct:
            options["direct"] = str(int(direct))
        if workload.saves_cpu:
            options |= self._cpu_savers(options)
        if mode_of(asked["rw"]) in MIXED_MODES:
            options["rwmixread"] = "50"
        if is_write:
            options |= data_options(workload, target)
            options |= {"end_fsync": "1"} if not direct or workload.role == "prepare" else {}
        if workload is FILL:  # of the whole scratch file, which a job's own size can make larger than --size
            return options | {"size": str(target.size), "group_reporting": "1"}
        if workload.passes:
            return _overlaid(options | self._passes(workload, target) | {"group_reporting": "1"}, asked)

        runtime_s = fio_seconds(asked.get("runtime")) or workload.runtime_s or DEFAULT_RUNTIME_S
        # What a ramp left in the page cache would be flushed on the measurement's time.
        # Its end would also forgive a fixed load its backlog.
        usual_ramp_s = 0 if (is_write and not direct) or workload.rate else min(_LONGEST_RAMP_S, runtime_s / 10)
        options |= _timing(runtime_s, usual_ramp_s if workload.ramp_s is None else workload.ramp_s)
        return _overlaid(options | self._ranges(asked, target) | {"group_reporting": "1"}, asked)

    def _cpu_savers(self, options: Options) -> Options:
        """For an added load of small blocks, where fio's own work for each I/O is often the limit."""
        savers = {"norandommap": "1"} if options["rw"].startswith("rand") else {}
        can_fix = options.get("ioengine") == "io_uring" and self.can_fix_buffers and self.can_fix_buffers()
        return savers | FIXED_BUFFERS if can_fix else savers

    def _streams(self, workload: Workload, target: Target) -> Iterator[Section]:
        """Each has an equal part of the range, and all start and end together."""
        count = 1 + len(workload.beside)
        if not (length := self._span(target) // count // MIB * MIB):
            raise UsageError(f"{format_size(self._span(target))} is too small for {count} streams; raise --size.")
        composer, part = replace(self, size=length), replace(target, size=length)
        streams = [composer._tuned(workload, part)]
        timing: Options = {key: streams[0][key] for key in ("runtime", "ramp_time") if key in streams[0]}
        for options, engine in workload.beside:
            own = Workload({**options, **timing}, ramp_s=0, engine=None if isinstance(part, NetworkTarget) else engine)
            streams.append(composer._tuned(own._replace(beside=workload.beside), part))
        for number, options in enumerate(streams):
            section = Section(
                _job_name(mode_of(options["rw"])) + f"-{number + 1}",
                {**options, "new_group": "1", "description": f"{STREAM}{number + 1}"},
            )
            yield moved_into(range(number * length, (number + 1) * length), section)

    def _passes(self, workload: Workload, target: Target) -> dict[str, str]:
        """For a job that ends when it has done its size. A ramp would hide the start, which is part of the answer."""
        asked, passes = workload.options, workload.passes or 1
        options = self._sample(workload, target) if workload.sample else self._ranges(asked, target)
        size = in_bytes({**options, **asked}, "size", target.size) or target.size
        jobs = whole_number(asked.get("numjobs", "1")) or 1
        if asked["rw"].startswith("rand"):  # the jobs share the range, and so the work
            options["io_size"] = str(max(size * passes // jobs, fio_size(asked["bs"]) or 1))
        elif passes > 1:
            options["loops"] = str(passes)
        if workload.runtime_s:
            options["runtime"] = _time(workload.runtime_s)
        if workload.ramp_s:
            options["ramp_time"] = _time(workload.ramp_s)
        interval = next(interval for most, interval in _LOG_INTERVALS_BY_SIZE if size * passes <= most)
        return options | {"log_avg_msec": str(interval)}

    def _span(self, target: Target) -> int:
        return min(self.size or target.size, target.size)

    def _sample(self, workload: Workload, target: Target) -> dict[str, str]:
        """The first sample starts at the first sector, and the last ends within a block of the last."""
        index, count = workload.sample or (0, 2)
        block, span = fio_size(workload.options["bs"]) or MIB, self._span(target)
        jobs = whole_number(workload.options.get("numjobs", "1")) or 1
        size = max(1, min(span // count, _LARGEST_SAMPLE) // jobs // block) * block
        offset = max(0, span - size * jobs) * index // (count - 1) // block * block
        return {"offset": str(offset), "size": str(size)} | ({"offset_increment": str(size)} if jobs > 1 else {})

    def _stretches(self, workload: Workload, target: Target, seed: int) -> Iterator[Section]:
        """Each is reported by itself."""
        common = self._tuned(workload, target)
        common = {key: value for key, value in common.items() if key not in ("group_reporting", *DATA_OPTIONS)}
        for number, own in enumerate(workload.stretches, 1):
            options = common | dict(own)
            if workload.writes and "verify_pattern" in options:
                options["verify_pattern"] = options["verify_pattern"].replace(NEW_PATTERN, f"{NEW_PATTERN}{seed:08x}")
            yield Section(f"{common['rw']}-{number}", options)

    def _discarding(self, target: Target) -> Iterator[Section]:
        """fio does whole blocks only, so a second job takes what is left at the end."""
        span = self._span(target) // target.sector_bytes * target.sector_bytes
        whole = span // _DISCARD_BLOCK * _DISCARD_BLOCK
        engine = {} if isinstance(target, NetworkTarget) else {"ioengine": "psync", "direct": "1"}
        for name, offset, size in (("discard", 0, whole), ("discard-end", whole, span - whole)):
            if size:
                extent = {"bs": str(min(size, _DISCARD_BLOCK)), "offset": str(offset), "size": str(size)}
                yield Section(name, {"rw": "trim", **engine, **extent})

    def _ranges(self, asked: Options, target: Target) -> dict[str, str]:
        """Sequential jobs get a region each, or they would read each other's blocks from a cache."""
        if asked.keys() & {"size", "offset_increment"}:
            return {"size": str(self.size)} if self.size and not target.is_scratch else {}
        offset = in_bytes(asked, "offset", target.size) or 0
        span = max(0, target.size - offset) if target.is_scratch or not self.size else self.size
        span = min(span, self.size or span)
        jobs = whole_number(asked.get("numjobs", "1")) or 1
        if jobs == 1 or asked["rw"].startswith("rand"):
            return {"size": str(span)} if span else {}
        block = fio_size(asked["bs"]) or MIB
        region = span // jobs // block * block
        if not region:
            raise UsageError(
                f"{format_size(span)} is too small for {jobs} sequential jobs of {format_size(block)} blocks; "
                "raise --size."
            )
        return {"size": str(region), "offset_increment": str(region)}

    def _overridden(self, workload: Workload) -> list[Section]:
        """A job file's sections, with what flags and the plan change in them."""
        changes = {"size": str(self.size)} if self.size else {}
        if workload.runtime_s:
            changes |= _timing(workload.runtime_s, 0)
        if workload.ramp_s is not None:
            changes["ramp_time"] = _time(workload.ramp_s)
        # At a low rate, a job's size could take days.
        length = {"runtime": _time(DEFAULT_RUNTIME_S)} if workload.rate or workload.stream_rates else {}
        return [
            Section(name, _overlaid({**length, **options, **changes}, workload.options))
            for name, options in workload.sections
        ]

    def _own_sections(self, workload: Workload, target: Target) -> Iterator[Section]:
        sections = self._overridden(workload)
        if target.is_scratch:
            sections = in_own_regions(sections, self.size or DEFAULT_SCRATCH_BYTES)
        names = {section.name for section in workload.running}
        dropped = {*_giving_way(target), "stonewall", "name"} - workload.options.keys()
        for name, given in sections[workload.stage.start : workload.stage.stop]:
            options = {key: value for key, value in given.items() if key not in dropped}
            if (awaited := options.pop("wait_for", None)) in names:  # else it ran in an earlier stage
                options["wait_for"] = _job_name(awaited or "")
            if options.get("new_group") == "":  # before 3.39, fio leaves a flag without a value out of its report
                options["new_group"] = "1"
            yield Section(_job_name(name), options)


def _is_direct(workload: Workload, target: Target) -> bool:
    return is_on(workload.options, "direct") if "direct" in workload.options else target.allows_direct_io


def _going_on(options: Options) -> Options:
    """After an error, unless the job says otherwise. By itself fio does not go on after a bad sector's ENODATA."""
    if "continue_on_error" in options:
        return options
    errors = ":".join(map(str, MEDIUM_ERRORS))
    return {**options, "continue_on_error": "all", "ignore_error": f"{errors},{errors}"}


def _giving_way(target: Target) -> set[str]:
    """A job file's options that the target makes pointless."""
    return {*TARGET_OPTIONS, *target.unused_options}


def replaced_options(workload: Workload, target: Target) -> list[str]:
    """The user's options that give way to the target and the result folder."""
    gives_way = _giving_way(target) - {"unlink"}
    own = [key for section in workload.sections for key in section.options if key in gives_way | SIDE_FILE_OPTIONS]
    return list(dict.fromkeys([*own, *(key for key in workload.options if key in SIDE_FILE_OPTIONS)]))


def _job_name(name: str) -> str:
    return re.sub(r"^global|^$|[^\w.+-]", "_", name, flags=re.ASCII)[:100]


def _overlaid(options: Options, asked: Options) -> dict[str, str]:
    dropped = {other for key in asked for other in _REPLACED_BY.get(key, ())}
    return {key: value for key, value in options.items() if key not in dropped} | dict(asked)


def _time(seconds: float) -> str:
    milliseconds = round(seconds * 1000)
    return f"{milliseconds // 1000}s" if milliseconds % 1000 == 0 else f"{milliseconds}ms"


def _timing(runtime_s: float, ramp_s: float) -> dict[str, str]:
    return {"time_based": "1", "runtime": _time(runtime_s)} | ({"ramp_time": _time(ramp_s)} if ramp_s else {})


def _confined(given: Options, target: Target) -> dict[str, str]:
    """Add the target, and what keeps fio to it."""
    options = target.fio_options | dict(given)
    # Plain bytes, so that the range which is checked is the range which fio uses.
    options |= {
        key: str(size)
        for key in EXTENT_KEYS
        if key in given and (size := in_bytes(given, key, target.size)) is not None
    }
    if "read_iolog" in options:  # fio runs in the point's folder
        options["read_iolog"] = os.path.abspath(options["read_iolog"])
        options.setdefault("replay_redirect", target.replay_name)
    # As threads, the jobs end with fio. As processes they would outlive a SIGKILL.
    return options | {"allow_file_create": options.get("allow_file_create", "0"), "thread": "1"}


def _within_share(job: Job, share: Share) -> Job:
    whole = share.target.size
    if share.target.is_scratch:  # all of a scratch file is ours
        return job
    if share.region:
        held = [held_to_size(moved_into(share.region, section), whole) for section in job.sections]
    else:
        held = [held_to_size(section, whole) if depends_on_range(section) else section for section in job.sections]
    return job._replace(sections=tuple(held))
