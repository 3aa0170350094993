"""`corpus:`, the packaged model-written corpus. rewrites/README.md is its data card."""

import csv
import functools
import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nadia_jax.data.pairs import Pair
from nadia_jax.errors import InputError
from nadia_jax.metrics.word_overlap import overlap

PREFIX = "corpus:"
ALL_CORRECTIONS = f"{PREFIX}corrections"
CORRECTIONS = tuple(f"{ALL_CORRECTIONS}:{number}" for number in (1, 2, 3, 4))
FOLDER = Path(__file__).with_name("rewrites")
SPLITS = ("train", "validation", "test")
_HELD_OUT_PERCENT = 4  # Of the sources, for each of validation and test.


class Entry(NamedTuple):
    genre: str
    source: str
    rewrites: tuple[str, ...]
    near_miss: str  # Empty for most sources.
    error: str  # What the near miss gets wrong.

    @property
    def split(self) -> str:
        """It depends on the source alone, so new entries move no old one."""
        place = int.from_bytes(hashlib.sha256(self.source.encode()).digest()[:8]) % 100
        if place < _HELD_OUT_PERCENT:
            return "test"
        return "validation" if place < 2 * _HELD_OUT_PERCENT else "train"


@functools.cache
def entries() -> tuple[Entry, ...]:
    found = []
    for path in sorted(FOLDER.glob("*.tsv")):
        for source, *rewrites, near_miss, error in _rows(path):
            found.append(Entry(path.stem, source, tuple(rewrites), near_miss, error))
    return tuple(found)


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


def _corrections(number: str) -> Iterator[Pair]:
    """A model's outputs. One that was wrong is followed by its correction."""
    for source, output, correction in _rows(FOLDER / f"corrections/{number}.tsv"):
        yield Pair(source, output, int(not correction))
        if correction:
            yield Pair(source, correction, 1)


def _forward(entry: Entry) -> Iterator[Pair]:
    return (Pair(entry.source, rewrite) for rewrite in entry.rewrites)


def _cycle(entry: Entry) -> Iterator[Pair]:
    """Each of the four sentences once as a source and once as a target."""
    sentences = (entry.source, *entry.rewrites)
    return itertools.starmap(Pair, itertools.pairwise((*sentences, entry.source)))


def _far(entry: Entry) -> Iterator[Pair]:
    """The source to its furthest rewrite, and the next furthest back to the source."""
    first, second, *_ = sorted(entry.rewrites, key=lambda text: overlap(text, entry.source))
    yield Pair(entry.source, first)
    yield Pair(second, entry.source)


def _every_way(entry: Entry) -> Iterator[Pair]:
    return itertools.starmap(Pair, itertools.permutations((entry.source, *entry.rewrites), 2))


def _labelled(entry: Entry) -> Iterator[Pair]:
    yield from (Pair(entry.source, rewrite, 1) for rewrite in entry.rewrites)
    if entry.near_miss:
        yield Pair(entry.source, entry.near_miss, 0)


_PAIRINGS = {"": _forward, "cycle": _cycle, "far": _far, "all": _every_way, "labelled": _labelled}


def pairs(name: str, split: str) -> list[Pair]:
    """The pairs that `corpus:[PAIRING][:SPLIT]` names. `split` is the default for SPLIT."""
    if name == ALL_CORRECTIONS:
        return [pair for table in CORRECTIONS for pair in pairs(table, split)]
    if name in CORRECTIONS:
        return list(_corrections(name.rpartition(":")[2]))
    pairing = _forward
    for part in filter(None, name.removeprefix(PREFIX).split(":")):
        if part in SPLITS:
            split = part
        elif part in _PAIRINGS:
            pairing = _PAIRINGS[part]
        else:
            names = (PREFIX + part for part in (*_PAIRINGS, *SPLITS))
            known = ", ".join((*names, ALL_CORRECTIONS, *CORRECTIONS))
            raise InputError(f"There is no data set {name!r}. Choose from {known}.")
    return [pair for entry in entries() if entry.split == split for pair in pairing(entry)]
