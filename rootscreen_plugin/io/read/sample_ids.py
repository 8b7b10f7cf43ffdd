"""Matching sample ids that differ by a directory, or by a suffix that all share."""

import re
from collections.abc import Collection, Iterator, Sequence

from rootscreen_plugin.core.names import find_common_prefix

_DIRECTORY = re.compile(r".*[/\\]")
_EXTENSIONS = re.compile(r"(\.[A-Za-z]\w*)+$")


def match_sample_ids(ids: Sequence[str], reference: Collection[str]) -> dict[str, str]:
    """Map `ids` to `reference` one to one, for most of the smaller of the two.

    Return an empty mapping if they already share an id, or if no such match exists. A suffix is
    removed from one side only, as "S1_gut" is not "S1_oral". Directories and file extensions
    may differ on both sides.
    """
    ours, theirs = (list(filter(None, dict.fromkeys(names))) for names in (ids, reference))
    if not ours or not theirs or not set(ours).isdisjoint(theirs):
        return {}
    best: dict[str, str] = {}
    for our_keys, their_keys in _iterate_key_pairs(ours, theirs):
        reference_by_key = dict(zip(their_keys, theirs, strict=True))
        if len(set(our_keys)) < len(ours) or len(reference_by_key) < len(theirs):
            continue
        matches = {
            name: reference_by_key[key]
            for name, key in zip(ours, our_keys, strict=True)
            if key in reference_by_key
        }
        best = max(best, matches, key=len)
    return best if 2 * len(best) > min(len(ours), len(theirs)) else {}


def _iterate_key_pairs(
    first: list[str], second: list[str]
) -> Iterator[tuple[list[str], list[str]]]:
    yield from ((keys, second) for keys in _iterate_stripped_ids(first))
    yield from ((first, keys) for keys in _iterate_stripped_ids(second))
    yield _strip_paths(first), _strip_paths(second)


def _strip_paths(ids: list[str]) -> list[str]:
    return [_EXTENSIONS.sub("", _DIRECTORY.sub("", name)) for name in ids]


def _iterate_stripped_ids(ids: list[str]) -> Iterator[list[str]]:
    """Yield `ids` without their directories, and without each shared suffix at a word boundary."""
    base_names = [_DIRECTORY.sub("", name) for name in ids]
    for names in [ids] if base_names == ids else [ids, base_names]:
        prefix = find_common_prefix(names)
        suffix = find_common_prefix([name[::-1] for name in names])[::-1]
        # A directory may be named by the sample. R's headings have a point for each slash.
        starts = [0, *(match.end() for match in re.finditer(r"[./\\]", prefix))]
        # STAR appends "Aligned.out.bam" without a separator.
        boundaries = re.finditer(r"[\W_]|(?<![A-Za-z])[A-Za-z]|[A-Z](?=[a-z])", suffix)
        for n_removed in 0, *(len(suffix) - match.start() for match in boundaries):
            for start in starts:
                yield [name[start : len(name) - n_removed] for name in names]
