"""Batches as a pure function of the seed and the step, so that resuming needs no saved iterator.

Examples fall into a few buckets by length, and each bucket has one shape for the whole
stage. Within a bucket, examples are dealt so that every batch has about as many target tokens as
the next. Models pack the real tokens, so the bound on that count is what a step pays for.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nadia_jax.seq2seq import Batch, Ids, Tokens


class Example(NamedTuple):
    source: Ids
    targets: tuple[Ids, ...]
    ranks: tuple[int, ...] = (0,)  # One for each target.


_PADDING = Example((), (), ())


class _Shape(NamedTuple):
    source_length: int
    target_length: int
    source_tokens: int  # The most on any one device.
    target_tokens: int


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def pad(rows: Sequence[Ids], length: int, fill: int = 0) -> np.ndarray:
    """[len(rows), length], padded on the right."""
    padded = np.full((len(rows), length), fill, np.int32)
    for into, row in zip(padded, rows, strict=True):
        into[: len(row)] = row
    return padded


def to_tokens(rows: Sequence[Ids], shape: tuple[int, ...], capacity: int | None = None) -> Tokens:
    """Pads `rows` into an array of `shape`, whose last axis is the length."""
    ids = pad(rows, shape[-1], fill=-1).reshape(shape)
    return Tokens(np.maximum(ids, 0), ids >= 0, capacity)


class Batches:
    """Every example once an epoch. Arrays have a leading device axis, with padding rows as needed.

    Which examples share a step does not depend on the number of devices.
    Buckets are by the source's length. With several targets they are by the longest, or one
    runaway candidate would widen every batch. A `recurrent` model pays for every position of its
    longest sequence, so its buckets are by an example's longest side, and are rounded less.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        *,
        batch_size: int,
        devices: int,
        epochs: int = 1,
        buckets: int = 1,
        seed: int = 0,
        recurrent: bool = False,
        own: slice = slice(None),
    ) -> None:
        """Only the rows of the devices that are `own` are made into arrays."""
        self._examples = [*examples, _PADDING]  # So index -1 is a row of padding.
        self._batch_size, self._devices, self._seed, self._own = batch_size, devices, seed, own
        self._per_epoch = round_up(len(examples), batch_size) // batch_size
        self.steps = epochs * self._per_epoch
        self._targets = max(len(example.targets) for example in examples)
        # Each example's four sizes, in the order of `_Shape`.
        self._sizes = np.array(
            [
                (
                    len(source),
                    max(map(len, targets), default=0),
                    len(source),
                    sum(map(len, targets)),
                )
                for source, targets, _ in self._examples
            ]
        )
        sides = [0, 1] if recurrent else [1] if self._targets > 1 and buckets > 1 else [0]
        self._lengths = self._sizes[:, sides].max(axis=1)
        self._multiples = (2, 2, 8, 8) if recurrent else (8, 8, 8, 8)
        # Lengths have a long tail, so each bucket holds half as many batches as the one before.
        edges = {round(self._per_epoch * (1 - 0.5**k)) for k in range(buckets)}
        self._edges = sorted(edges | {self._per_epoch})
        self._shapes = self._measure(epochs)

    def starting_at(self, step: int) -> Iterator[Batch]:
        for epoch in range(step // self._per_epoch, self.steps // self._per_epoch):
            rows, buckets = self._epoch(epoch)
            for i in range(max(step - epoch * self._per_epoch, 0), self._per_epoch):
                yield self._collate(rows[i, self._own], self._shapes[buckets[i]])

    def _epoch(self, epoch: int) -> tuple[np.ndarray, np.ndarray]:
        """Example indices [steps, devices, rows], and the bucket of each step."""
        rng = np.random.default_rng([self._seed, epoch])
        order = rng.permutation(len(self._examples) - 1)
        order = order[np.argsort(self._lengths[order], kind="stable")]
        order = np.pad(order, (-len(order) % self._batch_size, 0), constant_values=-1)
        groups = np.split(order, np.array(self._edges[1:-1], int) * self._batch_size)
        rows = np.concatenate([self._deal(rng.permutation(group)) for group in groups])
        rows = np.pad(rows, ((0, 0), (0, -self._batch_size % self._devices)), constant_values=-1)
        # A batch is sorted by length, so devices take its rows in turn.
        rows = rows.reshape(len(rows), -1, self._devices).swapaxes(1, 2)
        buckets = np.repeat(np.arange(len(groups)), np.diff(self._edges))
        shuffle = rng.permutation(len(rows))
        return rows[shuffle], buckets[shuffle]

    def _deal(self, group: np.ndarray) -> np.ndarray:
        """Deals in rounds, longest first, each time to the batches that hold the least so far."""
        tokens = self._sizes[:, 3]
        rounds = group[np.argsort(-tokens[group], kind="stable")].reshape(self._batch_size, -1)
        rows = np.empty_like(rounds.T)
        load = np.zeros(len(rows), int)
        for column, dealt in enumerate(rounds):
            rows[np.argsort(load, kind="stable"), column] = dealt
            load += tokens[rows[:, column]]
        return rows

    def _measure(self, epochs: int) -> list[_Shape]:
        most = np.zeros((len(self._edges) - 1, 4), int)
        for epoch in range(epochs):
            rows, buckets = self._epoch(epoch)
            sizes = self._sizes[rows]  # [steps, devices, rows, 4]
            lengths, tokens = (
                sizes[..., :2].max(axis=(1, 2)),
                sizes[..., 2:].sum(axis=2).max(axis=1),
            )
            np.maximum.at(most, buckets, np.hstack([lengths, tokens]))
        return [_Shape(*map(round_up, sizes, self._multiples)) for sizes in most.tolist()]

    def _collate(self, rows: np.ndarray, shape: _Shape) -> Batch:
        examples = [self._examples[i] for i in rows.ravel()]
        sources = [example.source for example in examples]
        targets = [
            t for e in examples for t in (*e.targets, *[()] * self._targets)[: self._targets]
        ]
        ranks = pad([example.ranks for example in examples], self._targets)
        return Batch(
            to_tokens(sources, (*rows.shape, shape.source_length), shape.source_tokens),
            to_tokens(
                targets, (*rows.shape, self._targets, shape.target_length), shape.target_tokens
            ),
            ranks.reshape(*rows.shape, -1),
        )
