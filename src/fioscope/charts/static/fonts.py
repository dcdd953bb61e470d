"""Finds fonts for text that matplotlib's own does not cover."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib.font_manager import findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font

MAIN_FONT = "DejaVu Sans"
_IN_MAIN_FONT = frozenset("µμσ±×·◆▲↑→†…–°")

# It would complain of every stand-in font that has no bold face.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


@cache
def families_for(letters: frozenset[str]) -> tuple[list[str], str]:
    """The families that together cover the letters, and the letters that none has."""
    wanted = {letter for letter in letters - _IN_MAIN_FONT if not letter.isascii() and letter.isprintable()}
    families = [MAIN_FONT]
    for path in _font_files() if wanted else ():
        with suppress(OSError, RuntimeError, ValueError):  # a damaged file, or a font of bitmaps
            font = FT2Font(path)
            if font.scalable and (covered := {letter for letter in wanted if font.get_char_index(ord(letter))}):
                fontManager.addfont(path)
                families.append(font.family_name)
                wanted -= covered
        if not wanted:
            break
    return list(dict.fromkeys(families)), "".join(sorted(wanted))


def _font_files() -> Iterator[str]:
    """The system is searched anew, since matplotlib's list misses fonts that were installed after it."""
    yield fontManager.findfont(MAIN_FONT)
    yield from sorted(
        findSystemFonts(), key=lambda path: ("Bold" in path, "Sans" not in path, "Regular" not in path, path)
    )
