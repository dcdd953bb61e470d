"""Everything that can be found out, and refused, before anything is touched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from operator import methodcaller
from typing import NamedTuple

from fioscope.bench.fio.compose import Composer
from fioscope.bench.job.job import Workload
from fioscope.bench.job.rehearsal import seconds_each
from fioscope.bench.places.group import Places, needs_client
from fioscope.bench.places.kubernetes.pods import Pods, manifests_for
from fioscope.bench.places.place import Note, Place
from fioscope.bench.plan.plan import Plan, is_uri
from fioscope.bench.plan.steps.climb import without_added_load
from fioscope.bench.plan.steps.examination import Examining
from fioscope.bench.plan.steps.headroom import Headroom
from fioscope.bench.plan.steps.search import Search
from fioscope.bench.plan.steps.sweep import Sweep, check_plan_count
from fioscope.bench.run.checked_run import CheckedRun
from fioscope.bench.run.planning.auto_size import record_size_notes, with_auto_sizes, with_full_syncs
from fioscope.bench.run.planning.like_fit import fitted_to_targets
from fioscope.bench.run.planning.notes import run_notes
from fioscope.bench.run.planning.room import all_free_space, check_room
from fioscope.bench.run.purge import plan_erases
from fioscope.bench.run.schedule import Finished
from fioscope.bench.run.staleness import stale_keys, unverifiable_keys
from fioscope.bench.safety.check import Permissions, overwrites, refusals
from fioscope.bench.system.native import native_dialect
from fioscope.bench.targets.identity import first_difference
from fioscope.bench.targets.registry import MissingTargetError
from fioscope.bench.targets.target import Target
from fioscope.bench.targets.target_set import TargetSet
from fioscope.model.errors import UnsafeError, UsageError
from fioscope.model.point import Value
from fioscope.model.units import counted
from fioscope.model.workload import group_by
from fioscope.readers.fio.report import release


class Earlier(NamedTuple):
    """What an earlier run of the plan has left."""

    finished: Finished
    identities: Sequence[Mapping[str, Value]]
    """Of its targets."""


def preflight(
    plan: Plan, permissions: Permissions, earlier: Earlier | None = None, note: Note = lambda message: None
) -> CheckedRun:
    """`note` is told what is made in a cluster, and what could not be removed there."""
    check_plan(plan)
    # Targets and hosts that are loaded together need one load, and fio's client starts too slowly for short probes.
    if plan.rehearsal or (plan.parallel and len(plan.targets) > 1) or needs_client(plan.hosts):
        plan = replace(plan, steps=without_added_load(plan.steps))
    if plan.rehearsal:
        plan = replace(plan, steps=tuple(replace(step, is_miniature=True) for step in plan.steps), repeat=1)
    _workloads(plan)  # a plan that is too large is refused before any host is reached
    if (plan.hosts or plan.kubernetes) and (why := native_dialect().why_no_hosts):
        raise UsageError(why)
    pods = Pods(manifests_for(plan), note) if plan.kubernetes else None
    plan = replace(plan, kubernetes=pods.settings) if pods else plan
    places = Places(plan.hosts, pods)
    try:
        found = _found_again(plan, places, earlier) if earlier else places.inspect(plan.targets)
        checked = _fitted(plan, found, places, permissions)
        _schedule(checked, earlier.finished if earlier else {})
        _check_jobs(checked)
        plan_erases(checked)
        checked.notes += [*record_size_notes(plan, found), *run_notes(checked, plan, _workloads(checked.plan))]
    except BaseException:
        places.close()
        raise
    return checked


def check_plan(plan: Plan) -> None:
    if not plan.targets:
        raise UsageError("Name a target: a directory, a file, a block device or a URI. For example: fioscope run .")
    if plan.kubernetes and not plan.kubernetes.image:
        raise UsageError("Give --image: one with fio and a shell, such as the project's Containerfile makes.")
    sweeps = [step for step in plan.steps if isinstance(step, Sweep)]
    if (most := max((count for step in sweeps for count in step.host_counts), default=0)) > len(plan.hosts):
        flag = "--pods" if plan.kubernetes else "--host"
        raise UsageError(f"The sweep goes up to {counted(most, 'host')}, and {flag} names {len(plan.hosts)}.")
    for spec in plan.targets:
        if spec.on_hosts and not plan.hosts:
            raise UsageError("--target-is tells of a target on other hosts; name them with --host.")
        if plan.hosts and not plan.kubernetes and not is_uri(spec.path) and not spec.path.startswith("/"):
            raise UsageError(f"{spec.path}: on other hosts, give a target's whole path, from /.")
    if needs_client(plan.hosts) and plan.monitor:
        raise UsageError(
            "--monitor samples this machine or one host over SSH; on others, run `iostat -xt 1` and read its output."
        )
    if needs_client(plan.hosts) and any(step.runtime and step.runtime.floor_s for step in sweeps):
        raise UsageError(
            "Several hosts, or a fio server, report only when a point ends, so it cannot end once it has settled; "
            "give a length, like --runtime 30s."
        )
    if needs_client(plan.hosts) and any(isinstance(step, Examining) for step in plan.steps):
        raise UsageError("A drive is scanned and tested for its capacity from this machine, or from one host over SSH.")
    if plan.parallel and len(plan.targets) > 1 and any(isinstance(step, Search) for step in plan.steps):
        raise UsageError("A search gives each target loads of its own, so it cannot run with --parallel.")
    if (
        plan.parallel
        and len(plan.targets) > 1
        and any(isinstance(step, Headroom) and step.has_probes for step in sweeps)
    ):
        raise UsageError("Probes for headroom give each target loads of its own; with --parallel, list several rates.")


def _workloads(plan: Plan) -> list[Workload]:
    workloads: list[Workload] = []
    for step in plan.steps:
        workloads += step.outline()
        check_plan_count(len(workloads) * len(plan.targets) * plan.repeat, is_all=step is plan.steps[-1])
    if not workloads:
        raise UsageError("The plan only idles; add a step that runs something.")
    return workloads


def _found_again(plan: Plan, places: Places, earlier: Earlier) -> list[TargetSet]:
    try:
        targets = places.inspect(plan.targets)
    except MissingTargetError as error:
        raise UsageError(
            f"{error.path} does not exist any more. Connect or mount it again; if it has another name then, "
            "give that with --target."
        ) from error
    for target, identity in zip(targets, earlier.identities, strict=True):
        if difference := first_difference(identity, target):
            raise UnsafeError(
                f"{target.spec.path} is not the target that this run began on ({difference}). "
                "If that one has another name now, give it with --target."
            )
    return targets


def _fitted(plan: Plan, found: Sequence[TargetSet], places: Places, permissions: Permissions) -> CheckedRun:
    """Makes the choices that the plan leaves to the machines and the targets."""
    for alike in group_by(found, lambda target: str([each.target.identity for each in target.shares])).values():
        if len(alike) > 1:
            raise UsageError(
                f"{alike[0].spec.path} and {alike[1].spec.path} are the same target; to measure it twice, use --repeat."
            )
    memory_bytes = places.memory_bytes()
    plan = fitted_to_targets(with_auto_sizes(plan, memory_bytes, found), found, places)
    if places.dialect.only_fsync_flushes:
        plan = with_full_syncs(plan)
    workloads = _workloads(plan)
    composer = Composer(
        best_engine=cache(places.best_engine),
        can_fix_buffers=cache(places.can_fix_buffers),
        size=plan.size,
        memory_bytes=memory_bytes,
        rehearsal_s=seconds_each(len(workloads) * len(found)) if plan.rehearsal else None,
        is_verbatim=plan.is_verbatim,
        fio_release=release(places.fio.version),
        dialect=places.dialect,
    )
    scratch_size = composer.scratch_size(workloads)
    targets = []
    for target in found:
        parts = places.each_share(target, lambda place, part: _sized(part, place, scratch_size, plan))
        if plan.writes_optional and not permissions.destructive and not target.is_scratch:
            target = replace(target, spec=replace(target.spec, read_only=True))
        targets.append(places.divided(target.with_targets(parts), plan.size))
    plan = replace(plan, targets=tuple(target.spec for target in targets), writes_optional=False)
    return CheckedRun(plan, targets, permissions, places, composer)


def _sized(target: Target, place: Place, scratch_size: int, plan: Plan) -> Target:
    if target.is_scratch:
        asked = None if plan.size else plan.scratch
        return replace(target, size=all_free_space(place, target) if asked == "free" else asked or scratch_size)
    if not target.size:
        raise UsageError(
            f"{target.spec.path} is empty, so there is nothing to measure; name a directory to get a scratch file."
        )
    return replace(target, write_limit=plan.size)


def _schedule(checked: CheckedRun, done: Finished) -> None:
    if done:
        checked.stale = stale_keys(checked.schedule, done)
        again = checked.stale | unverifiable_keys(checked.schedule, done)
        checked.finished = {key: points for key, points in done.items() if key not in again}
    checked.batches = checked.missing()
    if not checked.batches and not done:
        if not any(target.spec.read_only for target in checked.targets):
            raise UsageError("No step of the plan can run on this target: it cannot discard, or has larger sectors.")
        raise UsageError("Every workload of the plan writes, and no target may be written; see --destructive.")


def _check_jobs(checked: CheckedRun) -> None:
    places = checked.places
    sections = (section for batch in checked.batches for turn in batch for section in turn.jobs.first.sections)
    for engine in {section.options.get("ioengine", "psync") for section in sections}:
        places.each(methodcaller("check_engine", engine))
    for index, target in enumerate(checked.targets):
        planned = checked.jobs_on(index)
        if any(overwrites(jobs, target) for jobs in planned):
            checked.usage[index] = places.users(target)
        for jobs in planned:
            checked.refusals += refusals(jobs.by_host, target, checked.usage.get(index), checked.permissions)
    if checked.refusals:
        return
    for index, target in enumerate(checked.targets):
        _check_access(places, target, index in checked.usage or target.is_scratch)
    check_room(places, [target for index, target in enumerate(checked.targets) if checked.jobs_on(index)])


def _check_access(places: Places, target: TargetSet, is_written: bool) -> None:
    places.each_share(target, lambda place, part: place.check_access(part, is_written))
