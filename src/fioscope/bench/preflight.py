"""Everything that can be found out, and refused, before anything is touched."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from fioscope.bench.circumstances import memory_bytes
from fioscope.bench.claims import leftover_scratch_files
from fioscope.bench.compose import Composer, replaced_options
from fioscope.bench.fio import Fio
from fioscope.bench.host import Host
from fioscope.bench.job import Job, Workload
from fioscope.bench.known_options import SIDE_FILE_OPTIONS
from fioscope.bench.plan import Plan, TargetSpec
from fioscope.bench.safety import Permissions, overwrites, refusals
from fioscope.bench.schedule import Slot, outline
from fioscope.bench.steps import MOST_POINTS
from fioscope.bench.target import Target, allows_direct_io, inspect_target
from fioscope.bench.usage import Usage, device_usage, file_usage
from fioscope.model.errors import UnsafeError, UsageError
from fioscope.model.units import MIB, format_size, short_size
from fioscope.model.workload import group_by

_SPARE_BYTES = 256 * MIB
_LISTED_REFUSALS = 8


class Turn(NamedTuple):
    """One job on one target."""

    slot: Slot
    job: Job


@dataclass
class Preflight:
    plan: Plan
    """With every choice made, so that it repeats this run."""
    targets: list[Target]
    permissions: Permissions
    host: Host
    fio: Fio
    composer: Composer
    batches: list[list[Turn]] = field(default_factory=list)
    """What is expected to run; the turns of a batch run at once."""
    usage: dict[int, Usage] = field(default_factory=dict)
    """For each target that will be overwritten, by its index."""
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def jobs_on(self, index: int) -> list[Job]:
        return [turn.job for batch in self.batches for turn in batch if turn.slot.target == index]


def preflight(plan: Plan, permissions: Permissions, host: Host, done: Collection[str] = ()) -> Preflight:
    """`done` holds the keys of slots that need not run again."""
    if not plan.targets:
        raise UsageError(
            "Name a target: a directory, a file, a block device or an NBD URI. For example: fioscope run ."
        )
    fio = Fio(host)
    composer = Composer(fio.best_engine, plan.size, memory_bytes(host))
    workloads = [workload for step in plan.steps for workload in step.outline()]
    if (count := len(workloads) * len(plan.targets) * plan.repeat) > MOST_POINTS:
        raise UsageError(f"That plan has {count:,} points, and the limit is {MOST_POINTS:,}; split it.")
    scratch_size = composer.scratch_size(workloads)
    targets = [_fitted(inspect_target(spec, host), plan, permissions, scratch_size) for spec in plan.targets]
    for alike in group_by(targets, lambda target: tuple(target.identity.items())).values():
        if len(alike) > 1:
            raise UsageError(
                f"{alike[0].spec.path} and {alike[1].spec.path} are the same target; to measure it twice, use --repeat."
            )
    asked, plan = plan, replace(plan, targets=tuple(target.spec for target in targets), writes_optional=False)
    checked = Preflight(plan, targets, permissions, host, fio, composer)

    for slots in outline(plan):
        if not all(slot.key in done for slot in slots):
            checked.batches.append([Turn(slot, composer.job(slot.workload, targets[slot.target], 1)) for slot in slots])
    if not checked.batches and not done:
        raise UsageError("Every workload of the plan writes, and no target may be written; see --destructive.")
    for engine in {
        section.options.get("ioengine", "psync")
        for batch in checked.batches
        for turn in batch
        for section in turn.job.sections
    }:
        fio.check_engine(engine)
    for index, target in enumerate(targets):
        jobs = checked.jobs_on(index)
        if any(overwrites(job, target) for job in jobs):
            checked.usage[index] = usage_of(target, host)
        checked.refusals += [
            reason for job in jobs for reason in refusals(job, target, checked.usage.get(index), permissions)
        ]
        checked.notes += _notes(target, workloads, not asked.targets[index].read_only)
    if any("rwmixread" in step.axes for step in plan.steps) and not any(
        "rwmixread" in each.options for each in workloads
    ):
        checked.notes.append("rwmixread is left out, since no mode mixes reads and writes; that takes rw or randrw.")
    if not checked.refusals:
        _check_access(checked)
        _check_space(
            [target for index, target in enumerate(targets) if target.kind == "directory" and checked.jobs_on(index)]
        )
    return checked


def refusal(reasons: Sequence[str]) -> UnsafeError:
    distinct = list(dict.fromkeys(reasons))
    return UnsafeError(
        distinct[0] if len(distinct) == 1 else "".join(f"\n- {reason}" for reason in distinct[:_LISTED_REFUSALS])
    )


def usage_of(target: Target, host: Host) -> Usage:
    if target.kind == "device" and target.device:
        return device_usage(target.device, target.path, is_held_by_us=target.descriptor is not None)
    if target.kind == "file":
        return file_usage(host, target.path)
    return Usage(unknown=("whether other clients use the export, or what it holds",))


def _fitted(target: Target, plan: Plan, permissions: Permissions, scratch_size: int) -> Target:
    if target.kind == "directory":
        return replace(target, size=scratch_size)
    if not target.size:
        raise UsageError(
            f"{target.spec.path} is empty, so there is nothing to measure; name a directory to get a scratch file."
        )
    spec: TargetSpec = target.spec
    if plan.writes_optional and not permissions.destructive:
        spec = replace(spec, read_only=True)
    return replace(
        target, spec=spec, write_limit=plan.size, allows_direct_io=target.kind == "nbd" or allows_direct_io(target.path)
    )


def _notes(target: Target, workloads: Sequence[Workload], is_for_lack_of_leave: bool) -> Iterator[str]:
    path = target.spec.path
    if target.spec.read_only and any(workload.writes for workload in workloads):
        why = (
            "writes would overwrite it, and need --destructive"
            if is_for_lack_of_leave
            else "the plan marks it read_only"
        )
        yield f"Only reads are measured on {path}; {why}."
    replaced = dict.fromkeys(key for workload in workloads for key in replaced_options(workload, target))
    if naming := [key for key in replaced if key not in SIDE_FILE_OPTIONS]:
        yield (
            f"The job file's {' and '.join(naming)} {'is' if len(naming) == 1 else 'are'} replaced by the target, "
            f"{path}."
        )
    if target.kind != "directory" and any(
        sum(section.jobs for section in workload.running) > 1 for workload in workloads
    ):
        yield "The job file's jobs share the target; offset and offset_increment keep them apart."
    if len(naming) < len(replaced):
        yield "Logs go to the result folder, whatever the job names for them."


def _check_access(checked: Preflight) -> None:
    for index, target in enumerate(checked.targets):
        is_written = index in checked.usage or target.kind == "directory"
        if is_written and target.is_read_only:
            raise UsageError(f"{target.spec.path} is read-only; leave out the workloads that write.")
        if target.kind != "nbd" and not os.access(target.path, os.R_OK | (os.W_OK if is_written else 0)):
            way_out = "Choose a directory that you can write to" if target.kind == "directory" else "Run with sudo"
            raise UsageError(
                f"{target.spec.path} cannot be {'written' if is_written else 'read'} by this user. {way_out}."
            )


def _check_space(directories: Sequence[Target]) -> None:
    for sharing in group_by(directories, lambda target: target.identity["filesystem"]).values():
        space = os.statvfs(sharing[0].path)
        if not space.f_blocks:  # a file system that does not say
            continue
        leftovers = sum(
            os.stat(path).st_blocks * 512 for target in sharing for path in leftover_scratch_files(target.path)
        )
        free = space.f_bavail * space.f_frsize + leftovers
        usable = free - min(_SPARE_BYTES, space.f_blocks * space.f_frsize // 20)
        if (needed := sum(target.size for target in sharing)) > usable:
            fitting = usable // len(sharing) // MIB * MIB
            way_out = (
                f"Give --size {short_size(fitting)} or less, or free some space" if fitting > 0 else "Free some space"
            )
            raise UsageError(
                f"{sharing[0].spec.path} has {format_size(free)} of free space, too little for {format_size(needed)} "
                f"of scratch data and a margin. {way_out}."
            )


def shares_storage(target: Target, folder: Path, host: Host) -> bool:
    """Whether files saved in the folder would land on the drive under test."""
    existing = next(
        str(parent) for parent in (folder.absolute(), *folder.absolute().parents) if host.status(str(parent))
    )
    try:
        home = inspect_target(TargetSpec(existing), host)
    except UsageError:
        return False
    if target.device and home.device:
        return not target.device.rests_on.isdisjoint(home.device.rests_on)
    return target.mount is not None and home.identity["filesystem"] == target.identity.get("filesystem")
