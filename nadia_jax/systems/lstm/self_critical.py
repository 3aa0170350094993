"""Algorithm 1 from line 5: D_g learns to tell the generators apart, and they learn to help it."""

from typing import Any

import jax
import jax.numpy as jnp

from nadia_jax import config, losses
from nadia_jax.models.shortlist import shortlisted
from nadia_jax.seq2seq import Batch, Tokens
from nadia_jax.systems.lstm import rollouts
from nadia_jax.systems.lstm.likelihood import repeated
from nadia_jax.systems.lstm.on_samples import OnSamples, Reinforcement
from nadia_jax.text.vocabulary import UNKNOWN


class GeneratorDiscrimination(OnSamples):
    """Its sentences are drawn afresh at each step, and so need no storing."""

    name = "generator_discriminator"

    @property
    def loss_weights(self) -> dict[str, float]:  # type: ignore[override]
        return {"identity": 1.0}

    def terms(self, model: Any, batch: Batch, key: jax.Array) -> dict[str, losses.Mean]:
        batch = shortlisted(model, batch, key)
        generators, real = model.generators, batch.source.mask[:, 0]
        k = generators.sizes.generators
        samples = rollouts.roll_out(generators, generators.encode(batch.source), batch, key)
        logits = model.generator_discriminator(samples)
        return {
            "identity": losses.generator_identity(logits, jnp.ones(logits.shape[:2]), real),
            "accuracy": losses.mean(logits.argmax(axis=-1) == jnp.arange(k), real),
        }


class SelfCritical(Reinforcement):
    """One step is lines 7 to 14. One draw of samples serves the generators and D_g."""

    name = "self_critical"
    settings: config.SelfCritical

    @property
    def loss_weights(self) -> dict[str, float]:  # type: ignore[override]
        return {"policy": 1.0, "reference": self.settings.reference_weight, "identity": 1.0}

    def terms(self, model: Any, batch: Batch, key: jax.Array) -> dict[str, losses.Mean]:
        return self_critical_terms(model, shortlisted(model, batch, key), key, self.settings)


def self_critical_terms(
    model: Any, batch: Batch, key: jax.Array, settings: config.SelfCritical
) -> dict[str, losses.Mean]:
    generators, real = model.generators, batch.source.mask[:, 0]
    k, memory = generators.sizes.generators, generators.encode(batch.source)
    both = rollouts.roll_out(generators, memory, batch, key, greedy=True)
    sampled, greedy = rollouts.columns(both, 0, k), rollouts.columns(both, k)
    shown = partly_hidden(both, settings.word_dropout, jax.random.fold_in(key, 2**31 - 2))

    # Eq. 3. Each is [B, 2, k]: of the samples, and of the greedy outputs.
    usable = rollouts.usable(both)
    meaning = model.paraphrase_discriminator.probability(batch.source, both) * usable
    meaning = meaning.reshape(-1, 2, k)
    logits = model.generator_discriminator(rollouts.columns(shown, 0, k))
    fixed = jax.lax.stop_gradient(model.generator_discriminator)
    confidence = jax.nn.softmax(jnp.stack([logits, fixed(rollouts.columns(shown, k))], axis=1))
    distinctness = jnp.diagonal(confidence, axis1=2, axis2=3)
    rewards = meaning * distinctness
    # Two runs of one sentence through D_g may round differently.
    differs = jnp.any(sampled.ids != greedy.ids, axis=-1)
    advantages = (rewards[:, 0] - rewards[:, 1]) * differs

    # "Ground truth with reward": each generator learns the references that D_g takes for its own.
    shares = claims(fixed(batch.targets)[:, 0], settings)
    forced = rollouts.joined(sampled, repeated(batch.targets, k))
    log_probs, references = jnp.split(generators.log_probs(memory, forced).target, 2, axis=1)
    return {
        "policy": losses.policy_gradient(log_probs, advantages[..., None], real),
        "reference": losses.policy_gradient(references, shares[..., None], real),
        "identity": losses.generator_identity(logits, meaning[:, 0], real),
        "sample_reward": losses.mean(rewards[:, 0], real),
        "greedy_reward": losses.mean(rewards[:, 1], real),
        "usable": losses.mean(usable, real),
        "meaning": losses.mean(meaning[:, 1], real),
        "distinctness": losses.mean(distinctness[:, 1], real),
    }


def partly_hidden(outputs: Tokens, rate: float, key: jax.Array) -> Tokens:
    """All outputs of a source lose the same places, so that a sample and its baseline compare."""
    rows, _, length = outputs.ids.shape
    hidden = jax.random.bernoulli(key, rate, (rows, 1, length))
    return outputs.replace(ids=jnp.where(hidden, UNKNOWN, outputs.ids))


def claims(logits: jax.Array, settings: config.SelfCritical) -> jax.Array:
    """D_g's logits [B, G] of the references, to each generator's share of them."""
    own = jax.nn.softmax(logits / settings.claim_temperature)
    return (1 - settings.even_share) * own + settings.even_share / logits.shape[-1]
