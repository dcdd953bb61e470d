"""Names for sets of points: the shortest part of each path that tells it from the others."""

import os
import re
from collections import Counter
from collections.abc import Iterable

SetPath = tuple[str, ...]

_ARCHIVE_SUFFIX = re.compile(r"\.(?:tar\.gz|tgz|tar|zip)$")
_DEFAULT_RUN_FOLDER = re.compile(r"fioscope-(.+)-(\d{8}-\d{6})")


def set_path(folder: str) -> SetPath:
    parts = [_ARCHIVE_SUFFIX.sub("", part) for part in os.path.abspath(folder).split(os.sep) if part]
    # A run in a folder that we named goes by its target, or by its time among runs on the same target.
    match = _DEFAULT_RUN_FOLDER.fullmatch(parts[-1]) if parts else None
    return (*parts[:-1], match[2], match[1]) if match else tuple(parts)


def shortest_labels(paths: Iterable[SetPath]) -> dict[SetPath, str]:
    distinct = list(dict.fromkeys(paths))
    shared_end = 0
    while len(distinct) > 1 and all(len(path) > shared_end + 1 for path in distinct):
        if len({path[-shared_end - 1] for path in distinct}) > 1:
            break
        shared_end += 1
    heads = {path: path[: len(path) - shared_end] for path in distinct}
    endings = Counter(head[start:] for head in heads.values() for start in range(len(head)))
    return {path: "/".join(_unique_ending(head, endings)) or "/" for path, head in heads.items()}


def _unique_ending(head: SetPath, endings: Counter[SetPath]) -> SetPath:
    return next((head[start:] for start in reversed(range(len(head))) if endings[head[start:]] == 1), head)
