"""What a RAIDZ vdev holds, fresh and after expansion. Capacities are in drives.

Allocation follows `vdev_raidz_psize_to_asize` and `vdev_set_deflate_ratio` in OpenZFS.
"""

from collections.abc import Callable
from typing import NamedTuple

from fioscope.model.errors import UsageError
from fioscope.model.units import GIB, KIB, MIB

MOST_DRIVES = 255
_DEFLATE_BLOCK = 128 * KIB


class Layout(NamedTuple):
    parity: int
    ashift: int = 12
    record_bytes: int = 128 * KIB

    def ideal_share(self, width: int) -> float:
        return (width - self.parity) / width

    def sectors(self, width: int, size: int) -> tuple[int, int, int]:
        """Of data, parity and padding, for a block of this size."""
        data = -(-size // (1 << self.ashift))
        parity = self.parity * -(-data // (width - self.parity))
        return data, parity, -(data + parity) % (self.parity + 1)

    def padded_share(self, width: int) -> float:
        return self.record_bytes / (sum(self.sectors(width, self.record_bytes)) * (1 << self.ashift))

    def deflate_ratio(self, width: int) -> int:
        """Of 512. ZFS reports space as if every block had 128 KiB."""
        return _DEFLATE_BLOCK // (sum(self.sectors(width, _DEFLATE_BLOCK)) * (1 << self.ashift) // 512)


class Capacity(NamedTuple):
    ideal: float
    padded: float


class Step(NamedTuple):
    """The vdev just after it has reached this width."""

    width: int
    held: Capacity
    usable: Capacity
    fresh: Capacity

    @property
    def loss(self) -> Capacity:
        """Old blocks keep the parity of the width at which they were written. Rewriting them recovers this."""
        return Capacity(self.fresh.ideal - self.usable.ideal, self.fresh.padded - self.usable.padded)


def growth(layout: Layout, width: int, final_width: int, threshold: float) -> list[Step]:
    """One drive is added whenever this share of the raw space is in use."""
    if width <= layout.parity:
        raise UsageError(f"RAIDZ{layout.parity} needs at least {layout.parity + 1} drives; raise --width.")
    if final_width < width:
        raise UsageError(f"--expand-to must be at least --width, {width}: a vdev cannot shrink.")

    def step(now: int, share: Callable[[int], float]) -> tuple[float, float, float]:
        written = {earlier: threshold * (width if earlier == width else 1) for earlier in range(width, now)}
        held = sum(raw * share(earlier) for earlier, raw in written.items())
        return held, held + (now - sum(written.values())) * share(now), now * share(now)

    return [
        Step(now, *map(Capacity, step(now, layout.ideal_share), step(now, layout.padded_share)))
        for now in range(width, final_width + 1)
    ]


def slop_bytes(pool_bytes: float) -> float:
    """What ZFS keeps back of a pool."""
    return min(max(pool_bytes / 32, min(128 * MIB, pool_bytes / 2)), 128 * GIB)
