"""How far into its target a job reaches."""

import re

from fioscope.bench.job import Options, Section
from fioscope.readers.fio_options import fio_size, whole_number

EXTENT_KEYS = ("size", "offset", "offset_increment")


def in_bytes(options: Options, key: str, whole: int) -> int | None:
    """Percentages are of `whole`. 0 if the option is absent, None if it cannot be read."""
    text = options.get(key, "0")
    if match := re.fullmatch(r"(\d{1,3})%", text):
        share = whole * int(match[1]) // 100
        return share if share == whole else share // 4096 * 4096
    return fio_size(text, options.get("kb_base"))


def overshoot(options: Options) -> int:
    """With a stride, as in `rw=write:4k`, fio writes the last block wherever it starts."""
    mode, _, stride = options.get("rw", "").partition(":")
    if not stride or mode.startswith("rand") or mode == "read":
        return 0
    sizes = re.findall(r"\d+[a-zA-Z]*", " ".join(options.get(key, "4096") for key in ("bs", "bsrange", "bssplit")))
    return max((fio_size(text) or 0 for text in sizes), default=0)


def last_byte_used(section: Section, whole: int) -> int:
    """Like `reach`, but counting a job without a size as using the target to its end."""
    return (in_bytes(section.options, "size", whole) and reach(section, whole)) or whole


def reach(section: Section, whole: int) -> int | None:
    """The end of the last job's range. A job without a size runs to the end of the target, and no further."""
    options = section.options
    size, offset, increment = (in_bytes(options, key, whole) for key in EXTENT_KEYS)
    lengths = [fio_size(text, options.get("kb_base")) for text in re.split("[-:,]", options.get("filesize", "0"))]
    jobs = whole_number(options.get("numjobs", "1"))
    if size is None or offset is None or increment is None or jobs is None or None in lengths:
        return None
    return offset + max(0, jobs - 1) * increment + max(size, 1, *filter(None, lengths)) + overshoot(options)
