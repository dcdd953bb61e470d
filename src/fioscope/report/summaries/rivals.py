"""Which of a few drives is ahead, and whether that is more than noise."""

from collections.abc import Iterator

from fioscope.analysis.comparison import compare
from fioscope.model.dataset import Dataset
from fioscope.readers.result_folder import SUM_LABEL
from fioscope.report.bottom_line import bottom_line, leaders
from fioscope.report.comparison_text import ONE_RUN_A_SIDE
from fioscope.report.summaries.summary import Summary

_MOST_RIVALS = 3
_MOST_SENTENCES = 8


def rivals_summary(dataset: Dataset) -> Iterator[Summary]:
    points = [
        point for point in dataset.points if point.is_fio and point.role == "measure" and point.label != SUM_LABEL
    ]
    labels = list(dict.fromkeys(point.label for point in points))
    if not 2 <= len(labels) <= _MOST_RIVALS:
        return
    comparison = compare(dataset.narrowed(points), labels[0])
    if not (sentences := list(bottom_line(comparison))):
        return
    is_repeated = all(row.interval for row in comparison.rows)
    closing = '"Clearly" means with 95 % confidence, by the repeats.' if is_repeated else ONE_RUN_A_SIDE
    more = " The command fioscope compare lists every workload, with its latency."
    yield Summary(
        "Compared", ", ".join(labels), leaders(comparison), None, [*sentences[:_MOST_SENTENCES], closing + more]
    )
