"""Starting and resuming a run: from a checked plan to a finished result folder."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from fioscope.bench.circumstances import now, smart_facts, system_facts, target_facts
from fioscope.bench.claims import claimed
from fioscope.bench.folder import ResultFolder, target_folders
from fioscope.bench.host import Host
from fioscope.bench.plan import Plan
from fioscope.bench.plan_file import plan_content, plan_from, plan_text
from fioscope.bench.preflight import Preflight, refusal
from fioscope.bench.runner import Observer, Outcome, Runner
from fioscope.bench.stop_signals import StopSignals
from fioscope.bench.target import Target, inspect_target
from fioscope.bench.verdict import read_points
from fioscope.model.errors import UnreadableError, UnsafeError, UsageError
from fioscope.model.point import Point
from fioscope.model.workload import group_by
from fioscope.readers.manifest import FORMAT, MANIFEST_NAME
from fioscope.version import __version__


def start(checked: Preflight, path: Path, observer: Observer, hang_timeout_s: float) -> Outcome:
    with StopSignals() as signals, ExitStack() as stack:
        targets = _claim(checked, observer, stack)
        names = target_folders([target.spec.label or target.name for target in targets])
        opening = {
            "fioscope": __version__,
            "format": FORMAT,
            "event": "run",
            "plan": plan_content(checked.plan),
            "system": system_facts(checked.host, checked.fio.version),
            "targets": [
                {
                    "name": name,
                    "path": target.spec.path,
                    "label": target.spec.label,
                    "tags": {**checked.plan.tags, **target.spec.tags},
                    "identity": target.identity,
                    "facts": target_facts(target, checked.host),
                }
                for name, target in zip(names, targets, strict=True)
            ],
        }
        folder = stack.enter_context(ResultFolder.created(path, opening, plan_text(checked.plan)))
        return _run(Runner(checked, targets, folder, observer, signals, hang_timeout_s))


def stored_plan(folder: ResultFolder, moved_to: Sequence[str], host: Host) -> Plan:
    """The plan of an earlier run, if its targets are still the same ones. `moved_to` are their new paths."""
    plan = plan_from(folder.manifest.plan, folder.path / MANIFEST_NAME)
    records = folder.manifest.targets
    if len(plan.targets) != len(records) or (moved_to and len(moved_to) != len(records)):
        raise UsageError(
            f"The run in {folder.path} has {len(records)} target(s); give --target once for each, in order."
        )
    specs = tuple(replace(spec, path=path) for spec, path in zip(plan.targets, moved_to, strict=False)) or plan.targets
    for spec, record in zip(specs, records, strict=True):
        identity = inspect_target(spec, host).identity
        if differing := [
            key for key in {**identity, **record.identity} if identity.get(key) != record.identity.get(key)
        ]:
            key = differing[0]
            raise UnsafeError(
                f"{spec.path} is not the target that this run began on ({key} was {record.identity.get(key)}, "
                f"and is {identity.get(key)}). If that one has another name now, give it with --target."
            )
    return replace(plan, targets=specs)


def finished_points(folder: ResultFolder) -> dict[str, Sequence[Point]]:
    """Replays the manifest: the points of every slot whose whole batch ended well, by key."""
    finished: dict[str, Sequence[Point]] = {}
    for batch in group_by(folder.manifest.attempts.values(), lambda attempt: attempt.batch).values():
        with suppress(UnreadableError):
            found = {
                attempt.key: [] if attempt.is_skipped else read_points(folder.report_of(attempt))[0]
                for attempt in batch
                if attempt.status == "ok"
            }
            if len(found) == len(batch) and all(found[each.key] or each.is_skipped for each in batch):
                finished.update(found)
    return finished


def resume(
    checked: Preflight,
    folder: ResultFolder,
    observer: Observer,
    hang_timeout_s: float,
) -> Outcome:
    if checked.fio.version != (before := folder.manifest.system.get("fio")):
        observer.warn(f"The run began with {before}, and goes on with {checked.fio.version}.")
    with StopSignals() as signals, ExitStack() as stack:
        targets = _claim(checked, observer, stack)
        runner = Runner(checked, targets, folder, observer, signals, hang_timeout_s)
        if not checked.batches:
            return runner.run()  # a step's conclusion may be all that is missing
        for index in range(len(targets)):
            with suppress(OSError):  # a disk that is still full is reported by the first point
                folder.record({"event": "facts", "target": index, "facts": {"resumed": now()}})
        return _run(runner)


def _claim(checked: Preflight, observer: Observer, stack: ExitStack) -> list[Target]:
    if checked.refusals:
        raise refusal(checked.refusals)
    checked.fio.require()
    targets = [
        stack.enter_context(claimed(target, index in checked.usage, observer.note))
        for index, target in enumerate(checked.targets)
    ]
    for target in targets:
        if not target.allows_direct_io:
            observer.warn(
                f"{target.spec.path} refuses direct I/O, so buffered I/O is measured, and each point is marked."
            )
    return targets


def _run(runner: Runner) -> Outcome:
    with runner.folder.reserve():
        outcome = runner.run()
    for index, target in enumerate(runner.targets):
        if facts := smart_facts(target, runner.checked.host, "after"):
            with suppress(OSError):
                runner.folder.record({"event": "facts", "target": index, "facts": facts})
    return outcome
