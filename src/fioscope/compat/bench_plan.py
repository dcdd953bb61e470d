"""Makes `bench-fio`'s runs a plan, and has it checked."""

import os
from collections.abc import Sequence

from fioscope.bench.extent import reach
from fioscope.bench.host import LocalHost
from fioscope.bench.plan import Plan, TargetSpec
from fioscope.bench.preflight import Preflight, preflight, refusal
from fioscope.bench.safety import Permissions
from fioscope.bench.steps import Sweep
from fioscope.compat.bench_jobs import Run
from fioscope.compat.bench_targets import check_target, is_short, lay_out
from fioscope.compat.flags import Values


def checked_plan(
    values: Values, paths: Sequence[str], runs: Sequence[Run], permissions: Permissions
) -> Preflight | None:
    """None for a dry run on something that would first have to be made or reached."""
    kind = values["type"]
    steps = tuple(Sweep(sections=(run.section,), role="prepare" if run.prepares else "measure") for run in runs)
    sized = [run.section for run in runs if not run.section.options.get("size", "%").endswith("%")]
    size = max(filter(None, (reach(section, 2**63) for section in sized)), default=None)
    are_there = [check_target(path, values) for path in paths]
    if values["dry_run"] and (not all(are_there) or any(is_short(path, size) for path in paths)):
        return None
    for path in () if values["dry_run"] else paths:
        lay_out(path, kind, size, permissions.destructive)
    targets = tuple(TargetSpec(os.path.abspath(path)) for path in paths)
    checked = preflight(Plan(steps, targets, parallel=values["parallel"], is_verbatim=True), permissions, LocalHost())
    if checked.refusals:
        raise refusal(checked.refusals)
    return checked
