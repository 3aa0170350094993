import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadia_jax import config
from nadia_jax.data import corpus, splits
from nadia_jax.data.pairs import Pair
from nadia_jax.errors import InputError
from tests.helpers import write

SINGLES = [Pair(f"source {i}", f"target {i}") for i in range(40)]


@given(st.integers(0, 1000))
def test_a_cluster_stays_in_one_split(seed):
    cluster = [Pair("A a", "B b"), Pair("B b", "C c"), Pair("C c", "A a"), Pair("a A!", "D d")]
    parts = splits.cut([*SINGLES, *cluster], [0.25, 0.25], seed)
    assert sorted(pair for part in parts for pair in part) == sorted([*SINGLES, *cluster])
    assert sorted(len(set(cluster) & set(part)) for part in parts) == [0, 0, 4]
    assert all(11 <= len(part) <= 14 for part in parts[1:])


def test_one_cluster_cannot_be_split():
    with pytest.raises(InputError, match="form 1 clusters"):
        splits.cut([Pair("a", str(i)) for i in range(50)], [0.1, 0.1], 0)


def test_given_splits_report_their_overlap(tmp_path, caplog):
    write(tmp_path / "train.tsv", "A a\tB b\nC c\tD d\n")
    write(tmp_path / "dev.tsv", "E e\tF f\n")
    write(tmp_path / "test.tsv", "b B .\tG g\nH h\tI i\n")
    with caplog.at_level(logging.INFO, "nadia_jax"):
        corpus.load(config.Data(train=str(tmp_path)), 0)
    assert "validation: 1 pairs, of which 0 have" in caplog.text
    assert "test: 2 pairs, of which 1 have" in caplog.text


def test_negatives_and_marked_pairs_are_never_targets(tmp_path):
    rows = [f"{a}\t{b}\t1" for a, b, *_ in SINGLES] + [
        "cat food\tdog\t0",
        "an <UNK>\tx\t1",
        "y\tz\t",
    ]
    loaded = corpus.load(config.Data(train=write(tmp_path / "pairs.tsv", "\n".join(rows))), 0)
    assert sorted(pair[:2] for part in loaded for pair in part) == sorted(p[:2] for p in SINGLES)


def test_a_limit_leaves_the_held_out_splits_alone():
    whole, limited = (corpus.load(config.Data(train="toy:", train_limit=n), 0) for n in (0, 10))
    assert whole[1:] == limited[1:]
    assert len(limited.train) == 10
