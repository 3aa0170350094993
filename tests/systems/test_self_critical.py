import functools

import jax
import numpy as np
import pytest
import torch
from speed import pytorch_lstm

from nadia_jax import config, losses
from nadia_jax.data.batches import Example
from nadia_jax.models.network import part_of
from nadia_jax.runtime import parallel
from nadia_jax.systems.lstm import rollouts
from nadia_jax.systems.lstm.self_critical import (
    SelfCritical,
    claims,
    partly_hidden,
    self_critical_terms,
)
from nadia_jax.text.vocabulary import END, START, UNKNOWN
from nadia_jax.training.gradient_stage import GradientStage, sequence_batches
from tests.helpers import tokens
from tests.lstms import NETWORK, PAIRS, WEIGHTS, K, batch

BATCH, KEY = batch(PAIRS * 4), jax.random.key(0)
SETTINGS = config.SelfCritical(batch_size=6)
TERMS = ("policy", "reference", "identity")


@jax.jit
def roll_out(weights, key):
    generators = NETWORK(weights).generators
    both = rollouts.roll_out(generators, generators.encode(BATCH.source), BATCH, key, greedy=True)
    return rollouts.columns(both, 0, K), rollouts.columns(both, K)


@jax.jit
@functools.partial(jax.value_and_grad, has_aux=True)
def loss(weights, shares):
    terms = self_critical_terms(NETWORK(weights), BATCH, KEY, SETTINGS)
    values = {name: term.value() for name, term in terms.items()}
    return sum(share * values[name] for name, share in zip(TERMS, shares, strict=True)), values


def test_the_whole_loss_and_its_gradients_are_pytorchs():
    sampled, _ = roll_out(WEIGHTS, KEY)
    drawn = torch.tensor(np.where(sampled.mask, sampled.ids, -1)[:-1]).long().transpose(0, 1)
    peer = pytorch_lstm.Model(jax.device_get(WEIGHTS))
    expected = peer.self_critical(*(pytorch_lstm.padded(t.ids, t.mask) for t in BATCH[:2]), drawn)
    expected.backward()
    (found, values), gradients = loss(WEIGHTS, np.ones(3))
    assert all(abs(values[name]) > 1e-2 for name in TERMS)
    assert found == pytest.approx(expected.item(), rel=1e-5)
    for part in ("generators", "generator_discriminator"):
        theirs = getattr(peer, part).words.weight.grad
        np.testing.assert_allclose(gradients[f"{part}/words/embedding"], theirs, atol=1e-5)


@pytest.mark.parametrize(
    ("shares", "part"),
    [((1, 0, 0), "generators"), ((0, 1, 0), "generators"), ((0, 0, 1), "generator_discriminator")],
)
def test_each_term_trains_one_network(shares, part):
    _, gradients = loss(WEIGHTS, np.array(shares, float))
    assert {part_of(name) for name, gradient in gradients.items() if gradient.any()} == {part}


def test_the_greedy_baseline_ignores_the_key():
    (first, greedy), (second, again) = (roll_out(WEIGHTS, jax.random.key(n)) for n in (1, 2))
    assert (first.ids != second.ids).any()
    np.testing.assert_array_equal(greedy.ids, again.ids)


def test_a_sample_equal_to_the_baseline_gives_no_gradient(monkeypatch):
    outputs, _ = roll_out(WEIGHTS, KEY)
    monkeypatch.setattr(
        rollouts,
        "roll_out",
        lambda *_, **__: rollouts.joined(outputs, outputs).replace(capacity=None),
    )
    name = "generators/decoders/words/bias"

    def policy(bias):
        terms = self_critical_terms(NETWORK(WEIGHTS | {name: bias}), BATCH, KEY, SETTINGS)
        return terms["policy"].value(), terms["sample_reward"].value()

    gradient, reward = jax.jit(jax.grad(policy, has_aux=True))(WEIGHTS[name])
    assert reward > 0.02
    assert not gradient.any()


def test_a_step_makes_better_samples_likelier_and_worse_ones_less_so():
    sampled, greedy = roll_out(WEIGHTS, KEY)

    @jax.jit
    def judge(weights):
        model = NETWORK(weights)

        def reward(outputs):
            own = jax.nn.softmax(model.generator_discriminator(outputs)).diagonal(axis1=1, axis2=2)
            meaning = model.paraphrase_discriminator.probability(BATCH.source, outputs)
            return meaning * own * rollouts.usable(outputs)

        memory = model.generators.encode(BATCH.source)
        log_probs = model.generators.log_probs(memory, sampled).target.sum(axis=-1)
        return reward(sampled) - reward(greedy), log_probs

    _, gradients = loss(WEIGHTS, np.array([1.0, 0, 0]))
    advantages, before = judge(WEIGHTS)
    _, after = judge(jax.tree.map(lambda w, g: w - 0.01 * g, WEIGHTS, gradients))
    rise = np.ravel(after - before)
    assert rise[advantages.argmax()] > 0 > rise[advantages.argmin()]


def test_a_low_temperature_gives_a_reference_to_one_generator_but_for_the_even_share():
    logits = np.log([[0.36, 0.32, 0.32]])
    np.testing.assert_allclose(claims(logits, SETTINGS), np.exp(logits), rtol=1e-5)
    sharp = config.SelfCritical(claim_temperature=0.005, even_share=0.3)
    np.testing.assert_allclose(claims(logits, sharp), [[0.8, 0.1, 0.1]], rtol=1e-5)


def test_only_whole_sentences_of_words_are_rewarded():
    rows = [(5, 13, END), (5, 6, 7), (END,), (5, UNKNOWN, END), (START, 5, END), ()]
    assert rollouts.usable(tokens(rows, 1, 6)).tolist() == [[True] + [False] * 5]


@pytest.mark.parametrize("baseline", [0.0, 0.7])
def test_the_policy_gradient_is_that_of_the_enumerated_expected_reward(baseline):
    """A policy over the sentences of up to three tokens, in which token 0 is the end."""
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(3, 3, 3)).astype(np.float32)  # Position, last token, next token.
    sentences = [
        (0,),
        (1, 0),
        (2, 0),
        *((a, b, c) for a in (1, 2) for b in (1, 2) for c in range(3)),
    ]
    outputs, rewards = tokens(sentences, 1, len(sentences)), rng.random((1, len(sentences)))

    def log_probs(logits):
        last = np.roll(outputs.ids, 1, axis=-1) * [0, 1, 1]
        return jax.nn.log_softmax(logits)[np.arange(3), last, outputs.ids] * outputs.mask

    chances = np.exp(log_probs(logits).sum(axis=-1))
    assert chances.sum() == pytest.approx(1)
    expected = jax.grad(lambda x: -(jax.numpy.exp(log_probs(x).sum(axis=-1)) * rewards).sum())
    # Weighting each sentence by its chance gives the mean over all draws.
    weighted, real = (chances * (rewards - baseline))[..., None], np.ones(1, bool)
    found = jax.grad(lambda x: losses.policy_gradient(log_probs(x), weighted, real).total)
    np.testing.assert_allclose(jax.jit(found)(logits), jax.jit(expected)(logits), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_generator_discriminators_loss_equals_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    logits, meaning, real = rng.normal(size=(5, K, K)), rng.random((5, K)), np.arange(5) < 4
    total = 0.0
    for source in range(4):
        for i in range(K):
            own = np.exp(logits[source, i, i]) / np.exp(logits[source, i]).sum()
            total -= meaning[source, i] * np.log(own)
    found = losses.generator_identity(logits, meaning, real).value()
    assert found == pytest.approx(total / (4 * K), rel=1e-5)


@pytest.mark.devices
def test_the_packed_reference_term_and_its_gradients_over_any_devices_equal_the_plain_ones():
    """Samples differ by device, so this compares the one term that takes none."""

    class Stage(SelfCritical):
        loss_weights = property(lambda _: {"reference": 1.0})

        def __init__(self):
            examples = [Example(source, (target,)) for source, target in PAIRS * 2]
            batches = sequence_batches(examples, SETTINGS, 0, recurrent=True)
            GradientStage.__init__(self, NETWORK, lambda: WEIGHTS, batches, SETTINGS)

    stage = Stage()
    run = jax.pmap(stage.gradients, parallel.AXIS, in_axes=(None, 0, None), out_axes=None)
    gradients, metrics = run(WEIGHTS, next(stage.batches(0)), KEY)
    (value, _), plain = loss(WEIGHTS, np.array([0.0, 1.0, 0.0]))
    assert metrics["reference"] == pytest.approx(float(value), rel=1e-5)
    assert any(gradient.any() for gradient in plain.values())
    for name, gradient in plain.items():
        np.testing.assert_allclose(gradients[name], gradient, atol=1e-5, err_msg=name)


def test_a_sources_outputs_all_hide_the_same_share_of_their_places():
    outputs = tokens([(5,) * 50] * 80, 40, 2)
    hidden = np.array(partly_hidden(outputs, 0.3, KEY).ids == UNKNOWN)
    assert hidden.mean() == pytest.approx(0.3, abs=0.04)
    assert (hidden[:, 0] == hidden[:, 1]).all()
    assert (hidden[0] != hidden[1]).any()
