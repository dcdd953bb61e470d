"""A removal or a new name breaks other programs. Additions pass; `python tests/public_interface.py` pins them."""

import pytest
from public_interface import PARTS, PINNED, present


@pytest.mark.parametrize("part", PARTS)
def test_nothing_is_removed_or_renamed(part, lab):
    pinned = {line for line in PINNED.read_text().splitlines() if line.startswith(f"{part} ")}
    gone = sorted(pinned - present(part, lab))
    assert pinned and not gone, "\n".join(["These are gone:", *gone])
