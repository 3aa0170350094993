import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nadia_jax.data.batches import Batches, Example

LENGTHS = st.lists(st.tuples(st.integers(1, 30), st.integers(1, 20)), min_size=1, max_size=40)


def make(lengths, **options):
    """An example's tokens are all its own number."""
    examples = [Example((i,) * s, ((i,) * t,)) for i, (s, t) in enumerate(lengths)]
    return Batches(examples, epochs=2, buckets=3, **options)


def members(batch):
    return sorted(batch.source.ids[..., 0][batch.source.mask[..., 0]].tolist())


@given(LENGTHS, st.integers(1, 9), st.sampled_from([1, 4]))
def test_an_epoch_holds_every_example_once_and_whole(lengths, batch_size, devices):
    batches = list(make(lengths, batch_size=batch_size, devices=devices).starting_at(0))
    found = []
    for source, targets, _ in batches[: len(batches) // 2]:
        rows = source.ids[..., 0], source.mask.sum(-1), targets.mask.sum((-1, -2))
        found += [row for row in zip(*(r.ravel().tolist() for r in rows), strict=True) if row[1]]
    assert sorted(found) == [(i, s, t) for i, (s, t) in enumerate(lengths)]
    for tokens in (part for batch in batches for part in batch[:2]):
        assert tokens.mask.reshape(devices, -1).sum(-1).max() <= tokens.capacity
    assert (
        len({(b.source.ids.shape, b.targets.ids.shape, b.targets.capacity) for b in batches}) <= 3
    )


@given(LENGTHS, st.integers(1, 9), st.integers(0, 12))
def test_a_steps_batch_depends_on_neither_the_start_nor_the_devices(lengths, batch_size, start):
    unbroken = make(lengths, batch_size=batch_size, devices=1).starting_at(0)
    resumed = make(lengths, batch_size=batch_size, devices=4).starting_at(start)
    assert list(map(members, resumed)) == list(map(members, unbroken))[start:]


def test_runaway_candidates_widen_only_the_last_bucket():
    examples = [
        Example((i,) * (1 + i % 9), ((i,) * 8, (i,) * (80 if i % 8 == 0 else 8)), (0, 1))
        for i in range(64)
    ]
    batches = Batches(examples, batch_size=4, devices=1, buckets=3).starting_at(0)
    assert sorted(batch.targets.ids.shape[-1] for batch in batches) == [8] * 12 + [80] * 4


def test_seeds_and_epochs_shuffle():
    lengths = np.random.default_rng(0).integers(1, 6, (64, 2)).tolist()
    first, second = (
        list(map(members, make(lengths, batch_size=8, devices=1, seed=seed).starting_at(0)))
        for seed in (0, 1)
    )
    assert sorted(first[:8]) != sorted(first[8:])
    assert sorted(first[:8]) != sorted(second[:8])
