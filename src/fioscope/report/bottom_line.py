"""What a comparison comes to: a sentence for each label and pattern, over all its loads."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fioscope.analysis.comparison import Comparison, Row
from fioscope.model.metrics import Metric, rate_for
from fioscope.model.units import counted
from fioscope.model.workload import LOAD_KEYS, describe, group_by


def bottom_line(comparison: Comparison) -> Iterator[str]:
    keys = [key for key in comparison.keys if key not in LOAD_KEYS]
    rates = (row for row in comparison.rows if row.metric == rate_for(row.params.get("bs")).name)
    for (label, _), rows in group_by(rates, lambda row: (row.label, tuple(map(row.params.get, keys)))).items():
        totals = [row for row in rows if row.direction == "total"] or [row for row in rows if row.direction != "sync"]
        if totals:
            pattern = describe(totals[0].params, keys) or "the same work"
            yield f"{pattern[0].upper()}{pattern[1:]}: {_sentence(label, comparison.base_label, totals)}"


def _sentence(label: str, base: str, rows: Sequence[Row]) -> str:
    show = Metric(rows[0].metric).with_unit
    best, base_best = max(row.other.value for row in rows), max(row.base.value for row in rows)
    figures = f"{label} {'reaches' if len(rows) > 1 else 'gives'} {show(best)}, and {base} {show(base_best)}."
    verdicts = Counter(row.verdict for row in rows)
    if verdicts["unknown"]:
        ahead = sum(row.change > 0 for row in rows)
        return figures + f" {label} measured higher at {ahead} of {len(rows)} loads." * (len(rows) > 1)
    winners = [
        f"{name} is clearly better" + f" at {count} of {counted(len(rows), 'load')}" * (len(rows) > 1)
        for name, count in ((label, verdicts["better"]), (base, verdicts["worse"]))
        if count
    ]
    return f"{figures} {'; '.join(winners) or 'Neither is clearly better'}."
