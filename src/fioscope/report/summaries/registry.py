"""Which summary each method has."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fioscope.model.dataset import Dataset
from fioscope.model.finding import Finding
from fioscope.report.summaries.summary import Summary

if TYPE_CHECKING:
    from fioscope.readers.logs.workers import Watch


def summaries(dataset: Dataset, findings: Sequence[Finding], watch: "Watch") -> list[Summary]:
    return []
