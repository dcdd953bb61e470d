"""Names for sets of points: the shortest part of each path that tells it from the others."""

from collections import Counter
from collections.abc import Iterable

SetPath = tuple[str, ...]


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
