"""What a comparison comes to: a sentence for each label and pattern, over all its loads."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fioscope.analysis.comparison import Comparison, Row
from fioscope.model.metrics import Metric, rate_for
from fioscope.model.text import capitalised, listed
from fioscope.model.units import counted
from fioscope.model.workload import LOAD_KEYS, describe, group_by


def bottom_line(comparison: Comparison) -> Iterator[str]:
    for pattern, rows in _patterns(comparison):
        yield f"{capitalised(pattern)}: {_sentence(rows[0].label, comparison.base_label, rows)}"


def leaders(comparison: Comparison) -> str:
    """Who reaches the highest rate. A lead counts unless the repeats show that it may be noise."""
    found = []
    for pairs in group_by(_patterns(comparison), lambda pair: pair[0]).values():
        rows = [row for _, its in pairs for row in its]
        rates = [
            *((row.base.value, comparison.base_label) for row in rows),
            *((row.other.value, row.label) for row in rows),
        ]
        found.append(max(rates)[1] if any(row.verdict != "no-clear-difference" for row in rows) else None)
    leads = Counter(label for label in found if label is not None).most_common()
    if not leads:
        return "None is clearly faster."
    if leads[0][1] == len(found):
        return f"{leads[0][0]} reaches the highest rate{f' in all {len(found)} patterns' * (len(found) > 1)}."
    shares = [f"{label} in {count}" for label, count in leads]
    return f"Of {len(found)} patterns, the highest rate is reached by {listed(shares)}."


def _patterns(comparison: Comparison) -> Iterator[tuple[str, Sequence[Row]]]:
    """For each label and pattern, the rows of its rate."""
    keys = [key for key in comparison.keys if key not in LOAD_KEYS]
    rates = (row for row in comparison.rows if row.metric == rate_for(row.params.get("bs")).name)
    for rows in group_by(rates, lambda row: (row.label, tuple(map(row.params.get, keys)))).values():
        totals = [row for row in rows if row.direction == "total"] or [row for row in rows if row.direction != "sync"]
        if totals:
            yield describe(totals[0].params, keys) or "the same work", totals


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
