"""What a run is about to do, in words."""

from collections.abc import Iterator, Sequence

from fioscope.bench.circumstances import identification
from fioscope.bench.extent import in_bytes, last_byte_used
from fioscope.bench.job import Job
from fioscope.bench.known_options import why_it_writes
from fioscope.bench.preflight import Preflight, Turn
from fioscope.bench.target import Target
from fioscope.model.units import counted, format_duration, format_size
from fioscope.model.workload import MIXED_MODES, describe, group_by
from fioscope.readers.fio_options import is_on, mode_of, whole_number

START_UP_S = 0.3
"""What fio takes to start and to end."""
_EXAMPLE_RATE = 500e6
_LISTED_WORKLOADS = 10


def expected_seconds(batches: Sequence[Sequence[Turn]]) -> float:
    """Jobs that run until they have done their size count for nothing."""
    return sum(max(turn.job.expected_s or 0 for turn in batch) + START_UP_S for batch in batches)


def plan_summary(checked: Preflight) -> str:
    plan = checked.plan
    turns = [turn for batch in checked.batches for turn in batch]
    lines = [plan.description] if plan.description else []
    length = f"about {format_duration(expected_seconds(checked.batches))}"
    if unknown := sum(turn.job.expected_s is None for turn in turns):
        length = (
            "as long as their sizes take"
            if unknown == len(turns)
            else f"{length} and {counted(unknown, 'job')} of unknown length"
        )
    rounds = f" in {plan.repeat} rounds" if plan.repeat > 1 else ""
    together = ", on all targets at once" if plan.parallel and len(plan.targets) > 1 else ""
    lines.append(f"Plan: {counted(len(turns), 'point')}{rounds}{together}, {length}.")
    families = group_by((turn.job.params for turn in turns), lambda params: describe(params, ("rw", "bs", "rwmixread")))
    for name, members in list(families.items())[:_LISTED_WORKLOADS]:
        depths, jobs = (
            ", ".join(dict.fromkeys(str(params[key] or "mixed") for params in members))
            for key in ("iodepth", "numjobs")
        )
        lines.append(f"  {name or 'mixed jobs'}: depth {depths}; jobs {jobs}")
    if len(families) > _LISTED_WORKLOADS:
        lines.append(f"  and {len(families) - _LISTED_WORKLOADS} more")
    for index, target in enumerate(checked.targets):
        if jobs_on_it := checked.jobs_on(index):
            lines += _target_lines(target, jobs_on_it)
    return "\n".join(lines)


def _target_lines(target: Target, jobs: Sequence[Job]) -> Iterator[str]:
    size, written = format_size(target.size), _amount_written(target, jobs)
    if target.kind == "directory":
        yield (
            f"Target: {target.spec.path}, through a scratch file of {size} that is filled first and removed afterwards."
        )
        yield f"  Writes: {size} to fill it{f', then {written}' if written else ''}."
    else:
        yield f"Target: {target.spec.path} ({'NBD export' if target.kind == 'nbd' else target.kind}, {size})."
        yield f"  Writes: {written or 'none'}."


def _amount_written(target: Target, jobs: Sequence[Job]) -> str | None:
    fixed, seconds = 0, 0.0
    for job in jobs:
        writing = [section for section in job.sections if why_it_writes(section.options)]
        timed = [section for section in writing if is_on(section.options, "time_based") and section.seconds("runtime")]
        seconds += max((section.seconds("runtime") + section.seconds("ramp_time") for section in timed), default=0)
        for section in (section for section in writing if section not in timed):
            options = section.options
            size = in_bytes(options, "io_size", target.size) or in_bytes(options, "size", target.size) or target.size
            reads = (
                (whole_number(options.get("rwmixread", "50")) or 0)
                if mode_of(options.get("rw", "")) in MIXED_MODES
                else 0
            )
            fixed += size * section.jobs * (whole_number(options.get("loops", "1")) or 1) * (100 - reads) // 100
    amounts = [f"up to {format_size(fixed)}"] if fixed else []
    if seconds:
        amounts.append(
            f"as much as it takes in {format_duration(seconds)} ({format_size(round(seconds * _EXAMPLE_RATE))} at "
            "500 MB/s)"
        )
    return " and ".join(amounts) or None


def overwrite_warning(checked: Preflight, index: int) -> str:
    target = checked.targets[index]
    sections = [section for job in checked.jobs_on(index) for section in job.sections if why_it_writes(section.options)]
    end = max(last_byte_used(section, target.size) for section in sections)
    part = "ALL DATA" if end > 0.99 * target.size else f"The data in the first {format_size(end)}"
    rows = [*identification(target), *(("Not checked", fact) for fact in checked.usage[index].unknown)]
    return "\n".join(
        [f"{part} of this target will be destroyed:", *(f"  {name + ':':<13}{value}" for name, value in rows)]
    )
