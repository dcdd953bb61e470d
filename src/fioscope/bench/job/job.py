"""A workload is what a plan asks for; a job is the whole of what fio is given for it."""

from collections.abc import Mapping
from typing import NamedTuple

from fioscope.bench.job.action import Effect
from fioscope.bench.job.rate import Rate
from fioscope.model.doubts import Doubt
from fioscope.model.point import NO_PARAMS, Params, Role, Value, common_params
from fioscope.readers.fio.options import fio_seconds, stream_of, whole_number
from fioscope.readers.fio.params import entry_params
from fioscope.readers.fio.report import Entry

Options = Mapping[str, str]
"""fio options under their canonical names. A flag's value is empty."""

LOG_PREFIX = "fio"
NEW_PATTERN = "0xf105c09e"
"""As a pattern to write, it gets the job's seed added, so that no earlier data can pass for this job's."""


class Section(NamedTuple):
    name: str
    options: Options

    @property
    def jobs(self) -> int:
        return whole_number(self.options.get("numjobs", "1")) or 1

    def seconds(self, key: str) -> float:
        return fio_seconds(self.options.get(key)) or 0.0


class Stream(NamedTuple):
    """I/O that runs beside a step's own."""

    options: Options
    engine: str | None = None


class Workload(NamedTuple):
    options: Options
    """From flags or a plan. They override everything else."""
    sections: tuple[Section, ...] = ()
    """All those of the user's own job file, which gets none of our tuning."""
    stage: range = range(0)
    """Which of them run now, at once."""
    runtime_s: float | None = None
    ramp_s: float | None = None
    role: Role = "measure"
    expect: tuple[str, ...] = ()
    """Kinds of finding that are intended."""
    require: tuple[str, ...] = ()
    floor_s: float | None = None
    """From then on it may end once its rate has settled, and `runtime_s` is the ceiling."""
    passes: int | None = None
    """It covers its range this many times, and `runtime_s` only caps that."""
    sample: tuple[int, int] | None = None
    """Which of how many places, spread from the start of the target to its end."""
    is_fresh: bool = False
    """In a directory, it starts on an empty scratch file."""
    engine: str | None = None
    """One that the method prescribes."""
    pause_s: float = 0.0
    """Idle time before it."""
    turn: tuple[int, int] = (1, 1)
    """Its run number among those of the same workload in its step, and the most there can be."""
    effect: Effect = Effect.READ
    """As its step declares it. A job that would do more is refused."""
    is_optional: bool = False
    """Left out on a target whose sectors are larger than its blocks."""
    notes: Params = NO_PARAMS
    """Kept with its points, for the summary."""
    hosts: int | None = None
    """How many of the plan's hosts take part; None for all."""
    rate: Rate | None = None
    stream_rates: Mapping[str, Rate] | None = None
    """Those of single sections, by name."""
    beside: tuple[Stream, ...] = ()
    stretches: tuple[Options, ...] = ()
    """The range and further options of each job, where its step chooses them."""
    unlogged: tuple[str, ...] = ()
    """Kinds of log that would cost more than they tell."""
    on_other_engine: bool = False
    """It takes io_uring, or the next best, where libaio is usual."""
    saves_cpu: bool = False
    """It may take the options that lessen fio's own work for each I/O."""
    needs_no_queue: bool = False
    """It may use the engine that costs least for one I/O at a time."""
    wants_huge_pages: bool = False
    """For its buffers, so that a large block reaches the driver in one piece."""

    @property
    def running(self) -> tuple[Section, ...]:
        return self.sections[self.stage.start : self.stage.stop]

    @property
    def writes(self) -> bool:
        return self.effect != Effect.READ


class Job(NamedTuple):
    sections: tuple[Section, ...]
    role: Role = "measure"
    caveats: tuple[Doubt, ...] = ()
    floor_s: float | None = None
    effect: Effect = Effect.READ
    offered: Params = NO_PARAMS
    """Its fixed load, over all hosts."""
    expects_errors: bool = False
    """Bad places and wrong data are its results, and no failure."""
    changes: tuple[str, ...] = ()
    """What the operating system has made it do otherwise than was asked."""
    environment: tuple[tuple[str, str], ...] = ()
    """Variables that hold lists with colons, each with the entry that fio gets after the user's own."""

    def text(self) -> str:
        """Each section is whole, with no [global], so that fio's report records its options truly."""
        # Not with ";", which begins the next job in a dry run's output.
        lines = [f"# started with {entry} in {name}" for name, entry in self.environment]
        for name, options in self.sections:
            lines += [f"[{name}]", *(f"{key}={value}" if value else key for key, value in options.items()), ""]
        return "\n".join(lines)

    @property
    def expected_s(self) -> float | None:
        """None if a section runs until it has done its size."""
        if not all(section.seconds("runtime") for section in self.sections):
            return None
        return max(sum(map(section.seconds, ("startdelay", "ramp_time", "runtime"))) for section in self.sections)

    @property
    def params(self) -> dict[str, Value]:
        """As a reader would give them, for a point of which fio has left no report."""
        own = self.sections[:1] if stream_of(self.sections[0].options) else self.sections
        entries = ((Entry(each.name, 0, 0, {}, each.options, each.options), each.jobs) for each in own)
        params = common_params([entry_params(entry, jobs)[0] for entry, jobs in entries])
        return params | {"numjobs": sum(section.jobs for section in own), **self.offered}


class JobSet(NamedTuple):
    """One workload as the jobs of all hosts that take part. This machine's host name is empty."""

    by_host: Mapping[str, Job]

    @property
    def first(self) -> Job:
        """The others differ only in their target, range and seed."""
        return next(iter(self.by_host.values()))

    @property
    def caveats(self) -> tuple[Doubt, ...]:
        return tuple(dict.fromkeys(caveat for job in self.by_host.values() for caveat in job.caveats))

    @property
    def params(self) -> dict[str, Value]:
        return self.first.params | {"hosts": len(self.by_host)}
