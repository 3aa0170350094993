"""The papers' losses as pure functions.

Each returns a sum and the count to divide it by. Callers add both up over devices first, so the
mean does not depend on how a batch was split.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from nadia_jax.seq2seq import LogProbs


class Mean(NamedTuple):
    total: jax.Array
    size: jax.Array

    def value(self) -> jax.Array:
        return self.total / jnp.maximum(self.size, 1)


def cross_entropy(log_probs: LogProbs, mask: jax.Array, smoothing: float = 0.0) -> Mean:
    """NADIA's L_ce, per token. Smoothing moves that share of each target to a uniform one."""
    smoothed = (1 - smoothing) * log_probs.target + smoothing * log_probs.uniform
    return Mean(-jnp.sum(smoothed, where=mask), mask.sum())


def classification(logits: jax.Array, labels: jax.Array, smoothing: float = 0.0) -> Mean:
    """Cross-entropy of `logits` [..., classes], wherever `labels` is not negative."""
    log_probs = jax.nn.log_softmax(logits.astype(jnp.float32))
    chosen = jnp.sum(log_probs, axis=-1, where=labels[..., None] == jnp.arange(logits.shape[-1]))
    return cross_entropy(LogProbs(chosen, log_probs.mean(axis=-1)), labels >= 0, smoothing)


def sequence_scores(log_probs: jax.Array, mask: jax.Array, length_penalty: float) -> jax.Array:
    """[B, N, T] to [B, N]: log P(y|x) over length to the power `length_penalty`."""
    lengths = jnp.maximum(mask.sum(axis=-1), 1)
    return jnp.sum(log_probs, axis=-1, where=mask) / lengths**length_penalty


def calibration(scores: jax.Array, ranks: jax.Array, present: jax.Array, margin: float) -> Mean:
    """NADIA's Eq. 2, per source: the sum of max(0, s_j - s_i + (j - i) margin), i better than j.

    All arguments are [B, N], and rank 0 is best. We depart from the paper in that `scores` are
    divided by length, as beam search divides them, and in that tied candidates make no pair.
    """
    lead, gap, is_pair = _pairs(scores, ranks, present)
    hinge = jax.nn.relu(gap * margin - lead)
    return Mean(jnp.sum(hinge, where=is_pair), present.any(axis=-1).sum())


def rank_agreement(scores: jax.Array, ranks: jax.Array, present: jax.Array) -> Mean:
    """The share of Eq. 2's pairs in which the model prefers the better candidate."""
    lead, _, is_pair = _pairs(scores, ranks, present)
    return Mean(jnp.sum(is_pair & (lead > 0)), is_pair.sum())


def mean(values: jax.Array, real: jax.Array) -> Mean:
    """The mean of `values` [B, N] over the sources that are `real` [B]."""
    real = jnp.broadcast_to(real[:, None], values.shape)
    return Mean(jnp.sum(values, where=real, dtype=jnp.float32), real.sum())


def policy_gradient(log_probs: jax.Array, advantages: jax.Array, real: jax.Array) -> Mean:
    """Qian et al.'s Eq. 4, per sample, with the minus sign that it lacks.

    `log_probs` [B, N, T] are of the sampled tokens through EOS. `advantages` broadcast to them.
    """
    return mean(-jnp.sum(jax.lax.stop_gradient(advantages) * log_probs, axis=-1), real)


def generator_identity(logits: jax.Array, weights: jax.Array, real: jax.Array) -> Mean:
    """Qian et al.'s Eq. 7, per sample: -D_p(X, Y_i) log D_g(i | Y_i).

    `logits` [B, G, G] are D_g's, for the sample of each generator. `weights` [B, G] are D_p's.
    """
    own = jnp.diagonal(jax.nn.log_softmax(logits), axis1=1, axis2=2)
    return mean(-jax.lax.stop_gradient(weights) * own, real)


def gaussian_divergence(centre: jax.Array, log_variance: jax.Array) -> jax.Array:
    """KL(q || N(0, I)) of a diagonal Gaussian q, summed over the last axis."""
    return jnp.sum(centre**2 + jnp.expm1(log_variance) - log_variance, axis=-1) / 2


def returns(rewards: jax.Array, discount: float = 1.0) -> jax.Array:
    """[..., T]: each token's own reward, plus the discounted rewards of those after it."""
    steps = jnp.arange(rewards.shape[-1])
    later = jnp.triu(discount ** jnp.abs(steps - steps[:, None]))
    return jnp.sum(rewards[..., None, :] * later, axis=-1)


def advantages(values: jax.Array) -> jax.Array:
    """[B, N, T]: each value less the mean of the source's other samples at that position.

    The others do not depend on this sample, so the policy gradient stays unbiased.
    """
    others = (values.sum(axis=1, keepdims=True) - values) / (values.shape[1] - 1)
    return values - others


def maximum_entropy(
    reference: jax.Array, rewards: jax.Array, log_probs: jax.Array, real: jax.Array
) -> Mean:
    """Shi et al.'s reward loss, per source: -log p(reference), where p(y) = exp R(y) / Z.

    `reference` [B, 1] is its R. Z is estimated from samples, which have `rewards` [B, N] and were
    drawn with `log_probs` [B, N]. So the gradient weighs each by its share of exp R(y) / q(y).
    """
    log_weights = rewards - jax.lax.stop_gradient(log_probs)
    log_z = jax.nn.logsumexp(log_weights, axis=1, keepdims=True) - jnp.log(rewards.shape[1])
    return mean(log_z - reference, real)


def _pairs(
    scores: jax.Array, ranks: jax.Array, present: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """[B, i, j]: the lead of i's score over j's, j's rank less i's, and whether i is better."""
    lead = scores[:, :, None] - scores[:, None, :]
    gap = ranks[:, None, :] - ranks[:, :, None]
    return lead, gap, (gap > 0) & present[:, :, None] & present[:, None, :]
