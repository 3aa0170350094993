import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nadia_jax.decoding import beam, sampling
from nadia_jax.decoding.search import DecodingSpec
from nadia_jax.models import few_rows
from nadia_jax.models.network import Network
from nadia_jax.models.transformer import Dropout
from tests.helpers import random_ids, tiny_bart, tokens

NETWORK, WEIGHTS = tiny_bart(layers=2, dropout=0.3)
RNG = np.random.default_rng(0)
SOURCES = [random_ids(RNG, n) for n in (3, 9)]
TARGETS = [random_ids(RNG, n) for n in (7, 2, 5, 7)]


@jax.jit
def score(weights, source, targets, key=None):
    model = NETWORK(weights)
    return model.log_probs(model.encode(source, key), targets, key).target


def test_stepping_equals_teacher_forcing():
    source, targets = tokens(SOURCES), tokens(TARGETS, 2, 2)
    model = NETWORK(WEIGHTS)
    memory = jax.jit(model.encode)(source)
    step = jax.jit(functools.partial(model.step, memory))
    state, last, stepped = model.start(memory, 2, 10), np.full((2, 2), model.start_id, np.int32), []
    for position in range(7):
        log_probs, state = step(state, last, position)
        last = targets.ids[..., position]
        stepped.append(np.take_along_axis(np.asarray(log_probs), last[..., None], -1)[..., 0])
    np.testing.assert_allclose(
        np.stack(stepped, -1) * targets.mask, score(WEIGHTS, source, targets), atol=1e-5
    )


@pytest.mark.parametrize("method", ["beam", "sample"])
def test_skipping_padding_and_ended_outputs_changes_no_search(method):
    source = tokens([*SOURCES, random_ids(RNG, 5), ()], extra=3)
    weights = WEIGHTS | {"logits_bias": WEIGHTS["logits_bias"].at[2].add(2.0)}  # Outputs end.

    def search(model):
        memory = model.encode(source)
        step, start = (
            functools.partial(model.step, memory),
            functools.partial(model.start, memory, 3),
        )
        task = DecodingSpec(step, start, model.start_id, 2, 12, source.mask[:, 0])
        if method == "beam":
            return beam.beam_search(task, 0.5)
        return sampling.sample(task, jax.random.split(jax.random.key(0), (4, 3)))

    plain = jax.jit(lambda weights: search(NETWORK(weights)))(weights)
    network = Network(lambda rngs: NETWORK.abstract.config.build(rngs).in_chunks(5))
    turned = dict(few_rows.turned(weights, network.shapes))
    assert turned.keys() != weights.keys()
    chunked = jax.jit(lambda weights: search(network(weights)))(turned)
    assert len(np.unique(plain.lengths[:3])) > 2
    np.testing.assert_array_equal(chunked.tokens, plain.tokens)
    np.testing.assert_allclose(chunked.scores, plain.scores, atol=1e-4)


def test_padding_and_batch_mates_change_nothing():
    together = score(WEIGHTS, tokens(SOURCES, extra=5), tokens(TARGETS, 2, 2, extra=3))
    alone = score(WEIGHTS, tokens(SOURCES[:1]), tokens(TARGETS[1:2], 1, 1))
    np.testing.assert_allclose(together[0, 1, :2], alone[0, 0], atol=1e-5)
    assert not together[0, 1, 2:].any()


def test_packing_changes_neither_scores_nor_gradients():
    # The last source and its targets are all padding.
    sources, targets = [*SOURCES, ()], [*TARGETS, (), ()]
    differentiate = jax.jit(jax.value_and_grad(lambda *arguments: score(*arguments).sum()))
    padded = differentiate(WEIGHTS, tokens(sources), tokens(targets, 3, 2))
    packed = differentiate(
        WEIGHTS, tokens(sources, capacity=12), tokens(targets, 3, 2, capacity=24)
    )
    for a, b in zip(jax.tree.leaves(padded), jax.tree.leaves(packed), strict=True):
        assert np.isfinite(a).all()
        np.testing.assert_allclose(a, b, atol=1e-4, rtol=1e-4)


def test_dropout_follows_the_key():
    run = functools.partial(score, WEIGHTS, tokens(SOURCES), tokens(TARGETS, 2, 2))
    np.testing.assert_array_equal(run(jax.random.key(0)), run(jax.random.key(0)))
    assert not np.allclose(run(jax.random.key(0)), run(jax.random.key(1)))
    assert not np.allclose(run(jax.random.key(0)), run())


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    dropout = Dropout(0.25, jax.random.key(0))
    first, second = (np.asarray(dropout(jnp.ones(100_001))) for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert first.mean() == pytest.approx(1, abs=0.01)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(1 / 16, abs=0.01)
    assert ((first[1:] == 0) & (first[:-1] == 0)).mean() == pytest.approx(1 / 16, abs=0.01)


def test_padding_may_run_past_the_position_table():
    targets = tokens(TARGETS, 2, 2)
    padded = score(WEIGHTS, tokens(SOURCES, extra=100), targets)
    np.testing.assert_allclose(padded, score(WEIGHTS, tokens(SOURCES), targets), atol=1e-5)
