"""Keeps apart the statements of different papers that have one label."""

from collections import Counter
from collections.abc import Iterable

Key = tuple[str | None, str]  # paper, label


def with_keys_where_shared(keys: Iterable[Key]) -> dict[Key, str]:
    """Each label as it is, or as KEY:label if another paper among them has it too."""
    distinct = dict.fromkeys(keys)
    owners = Counter(label for _, label in distinct)
    return {
        (paper, label): f"{paper}:{label}" if paper and owners[label] > 1 else label
        for paper, label in distinct
    }
