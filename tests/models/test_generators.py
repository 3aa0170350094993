import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from speed import pytorch_lstm

from nadia_jax import losses
from nadia_jax.models.generators import Generators
from nadia_jax.models.network import Network
from nadia_jax.systems.lstm.likelihood import repeated
from nadia_jax.text.vocabulary import START
from tests.helpers import random_weights
from tests.lstms import NETWORK, PAIRS, SIZES, WEIGHTS, WORDS, K, batch
from tests.models import plain_lstms as plain

BATCH = batch()
TARGETS = repeated(BATCH.targets, K)


@functools.partial(jax.jit, static_argnames="capacity")
@functools.partial(jax.value_and_grad, has_aux=True)
def loss(weights, capacity=None):
    generators, targets = NETWORK(weights).generators, TARGETS.replace(capacity=capacity)
    log_probs = generators.log_probs(generators.encode(BATCH.source), targets)
    return losses.cross_entropy(log_probs, targets.mask).value(), log_probs.target


def test_the_packed_loss_and_its_gradients_are_pytorchs():
    peer = pytorch_lstm.Model(jax.device_get(WEIGHTS))
    expected = peer.likelihood(*(pytorch_lstm.padded(t.ids, t.mask) for t in BATCH[:2]))
    expected.backward()
    (found, _), gradients = loss(WEIGHTS, capacity=K * 16)
    assert found == pytest.approx(expected.item(), rel=1e-5)
    for name, weight in (
        ("words/embedding", peer.generators.words.weight.grad),
        ("backward/recurrent/kernel", peer.generators.reader.weight_hh_l0_reverse.grad.T),
        ("decoders/energy", [d.energy.grad.numpy() for d in peer.generators.decoders]),
    ):
        np.testing.assert_allclose(gradients[f"generators/{name}"], weight, atol=1e-5)


def test_each_step_is_a_distribution_and_equals_teacher_forcing():
    generators = NETWORK(WEIGHTS).generators
    memory, ids = jax.jit(generators.encode)(BATCH.source), TARGETS.ids
    step = jax.jit(functools.partial(generators.step, memory))
    state, last, steps = generators.start(memory, K, 0), np.full((4, K), START, np.int32), []
    for position in range(ids.shape[-1]):
        log_probs, state = step(state, last, position)
        last = ids[..., position]
        steps.append(log_probs)
    steps = np.stack(steps, axis=2)
    np.testing.assert_allclose(np.exp(steps).sum(axis=-1), 1, rtol=1e-5)
    stepped = np.take_along_axis(steps, np.asarray(ids)[..., None], -1)[..., 0] * TARGETS.mask
    np.testing.assert_allclose(stepped, loss(WEIGHTS)[0][1], atol=1e-5)
    for row, (source, _) in enumerate(PAIRS):
        copyable = np.flatnonzero(np.exp(steps[row]).max(axis=(0, 1)) > 1e-10)
        assert set(copyable) == set(range(WORDS)) | set(source)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
@pytest.mark.parametrize("gate", [-100, 100])
def test_a_shut_gate_an_unknown_word_and_padding_stay_finite(gate, dtype):
    weights = WEIGHTS | {"generators/decoders/gate/bias": jnp.full((K, 1), gate)}
    weights = jax.tree.map(lambda weight: weight.astype(dtype), weights)
    assert jax.eval_shape(NETWORK(weights).generators.encode, BATCH.source).keys.dtype == dtype
    found = loss(weights)
    assert all(np.isfinite(np.float32(leaf)).all() for leaf in jax.tree.leaves(found))
    assert found[0][0] > 5  # Each setting of the gate rules out some target word.


def test_every_generator_starts_from_its_own_weights():
    kernels = Network(lambda rngs: Generators(SIZES, rngs)).init(jax.random.key(0))
    assert len({kernel.tobytes() for kernel in kernels["decoders/recurrent/kernel"]}) == K


@pytest.mark.parametrize(("tied", "attention"), [(True, True), (False, False)])
def test_each_kind_of_decoder_equals_plain_loops(tied, attention):
    kind = {"tied": tied, "attention": attention}
    sizes = dataclasses.replace(SIZES, generators=1, copies=False, code=2, **kind)
    network = Network(lambda rngs: Generators(sizes, rngs))
    weights, rows, code = random_weights(network), batch(PAIRS[:1]), np.array([0.5, -1.0])

    def log_likelihood(weights):
        memory = network(weights).encode(rows.source)._replace(codes=code[None, None])
        return network(weights).log_probs(memory, rows.targets).target.sum()

    source, target = PAIRS[0]
    expected = plain.log_likelihood(plain.Plain(weights), source, target, code, target, attention)
    assert jax.jit(log_likelihood)(weights) == pytest.approx(expected, rel=1e-5)
    assert ("decoders/words/kernel" in weights) != tied
