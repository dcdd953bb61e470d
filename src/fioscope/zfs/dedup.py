"""The size of a deduplication table, and whether it pays."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

USUAL_ENTRY_BYTES = 320
"""The figure that is commonly planned with. Measured tables often have half of it."""
LEAST_GAIN = 1.2
_ROOMY_SHARE, _MOST_SHARE = 0.25, 0.5
"""Of RAM. The ARC has half of it by default on Linux, and must hold data and other metadata too."""

Fit = Literal["fits", "tight", "too-large"]


class Bucket(NamedTuple):
    references: int
    """From this many up to twice as many."""
    blocks: float
    allocated_bytes: float
    referenced_bytes: float


class Part(NamedTuple):
    entries: int
    disk_bytes: int | None = None
    core_bytes: int | None = None


class DedupTable(NamedTuple):
    whole: Part | None
    """None where the output is too incomplete to tell."""
    unique: Part | None = None
    duplicate: Part | None = None
    buckets: Sequence[Bucket] = ()
    allocated_bytes: float | None = None
    referenced_bytes: float | None = None
    dedup_ratio: float | None = None
    compress_ratio: float | None = None
    assumed_entry_bytes: int | None = None
    caveats: Sequence[str] = ()

    @property
    def saved_bytes(self) -> float | None:
        is_known = self.referenced_bytes is not None and self.allocated_bytes is not None
        return (self.referenced_bytes or 0) - (self.allocated_bytes or 0) if is_known else None

    @property
    def unique_share(self) -> float | None:
        """Of the table in RAM, or else of its entries: what is spent on blocks that save nothing."""
        if not self.whole or not self.unique or not self.whole.entries:
            return None
        if self.whole.core_bytes and self.unique.core_bytes is not None:
            return self.unique.core_bytes / self.whole.core_bytes
        return min(1.0, self.unique.entries / self.whole.entries)

    @property
    def pays(self) -> bool | None:
        return None if self.dedup_ratio is None else self.dedup_ratio >= LEAST_GAIN

    @property
    def ram_needed_bytes(self) -> float | None:
        return None if not self.whole or self.whole.core_bytes is None else self.whole.core_bytes / _ROOMY_SHARE

    def fit(self, ram_bytes: int | None) -> Fit | None:
        if not ram_bytes or not self.whole or self.whole.core_bytes is None:
            return None
        share = self.whole.core_bytes / ram_bytes
        return "fits" if share <= _ROOMY_SHARE else "tight" if share <= _MOST_SHARE else "too-large"

    def assuming(self, entry_bytes: int) -> "DedupTable":
        """With a size in RAM, where it tells none."""
        if not self.whole or self.whole.core_bytes is not None:
            return self
        whole = self.whole._replace(core_bytes=self.whole.entries * entry_bytes)
        return self._replace(whole=whole, assumed_entry_bytes=entry_bytes)


def estimated(data_bytes: int, record_bytes: int) -> DedupTable:
    """At its largest: every block is unique."""
    caveat = "It takes every block to be unique and of the full record size; files smaller than that add entries."
    return DedupTable(Part(-(-data_bytes // record_bytes)), caveats=[caveat])
