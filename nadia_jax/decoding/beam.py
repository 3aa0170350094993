"""Beam search, which keeps and stops as transformers' `generate` does by default."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from nadia_jax.decoding.search import Bias, Decoded, DecodingSpec, take_outputs
from nadia_jax.seq2seq import PyTree


class _Carry(NamedTuple):
    position: jax.Array
    state: PyTree
    tokens: jax.Array  # [B, N, T] of the live beams, best first.
    totals: jax.Array  # [B, N]: their summed scores.
    log_probs: jax.Array  # [B, N]
    finished: Decoded
    done: jax.Array  # [B]


def beam_search(spec: DecodingSpec, length_penalty: float = 1.0) -> Decoded:
    """The N best outputs, best first, scored as log-probability / length ** `length_penalty`.

    A source stops once its best live beam, were it to end now, would not enter its N best.
    It is then frozen, so that slower batch mates change nothing.

    Args:
        spec: The batch to decode. Its N is the number of beams.
        length_penalty: Above 0, it favours longer outputs.
    """
    batch, width = spec.shape

    def extend(carry: _Carry) -> _Carry:
        going = jnp.isfinite(carry.totals) & ~carry.done[:, None]
        scores, log_probs, state = spec.advance(carry.state, carry.tokens, carry.position, going)
        length = carry.position + 1
        penalty = length.astype(jnp.float32) ** length_penalty

        # At most N of the extensions end, so among 2N there are always N that go on.
        # Each beam's own best come first: XLA is slow to flatten beams and vocabulary together.
        gains, options = jax.lax.top_k(scores, min(2 * width, scores.shape[-1]))
        own = carry.log_probs[..., None] + jnp.take_along_axis(log_probs, options, axis=-1)
        extended = (carry.totals[..., None] + gains).reshape(batch, -1)
        totals, index = jax.lax.top_k(extended, 2 * width)
        parents, chosen = index // gains.shape[-1], take_outputs(options.reshape(batch, -1), index)
        tokens = take_outputs(carry.tokens, parents).at[..., carry.position].set(chosen)
        own = take_outputs(own.reshape(batch, -1), index)
        ends = (chosen == spec.eos_id) | (length == spec.max_length)

        enters = ends & (jnp.arange(2 * width) < width) & ~carry.done[:, None]
        arrivals = Decoded(
            tokens,
            jnp.full_like(chosen, length),
            jnp.where(enters, totals / penalty, -jnp.inf),
            own,
        )
        pool = jax.tree.map(lambda *both: jnp.concatenate(both, axis=1), carry.finished, arrivals)
        finished = take_outputs(pool, jax.lax.top_k(pool.scores, width)[1])

        totals, live = jax.lax.top_k(jnp.where(ends, -jnp.inf, totals), width)
        done = carry.done | (totals[:, 0] / penalty <= finished.scores[:, -1])
        state = take_outputs(state, take_outputs(parents, live))
        return _Carry(
            length,
            state,
            take_outputs(tokens, live),
            totals,
            take_outputs(own, live),
            finished,
            done,
        )

    nothing = jnp.full((batch, width), -jnp.inf)
    finished = Decoded.empty(nothing, spec.max_length)
    # The beams begin alike, so only one of them begins live.
    first = _Carry(
        jnp.int32(0),
        None,
        finished.tokens,
        nothing.at[:, 0].set(0),
        finished.log_probs,
        finished,
        ~spec.real,
    )
    return spec.unroll(extend, first).finished


def beam_search_each(spec: DecodingSpec, generators: int, length_penalty: float = 1.0) -> Decoded:
    """A search of its own for each generator, to which output n belongs if it is n mod their count.

    So the first outputs are the best of each, and their second best follow.
    """
    batch, outputs = spec.shape

    def apart(x: jax.Array) -> jax.Array:
        """[B, N, ...] to [B G, N / G, ...]."""
        x = x.reshape(batch, -1, generators, *x.shape[2:]).swapaxes(1, 2)
        return x.reshape(batch * generators, outputs // generators, *x.shape[3:])

    def together(x: jax.Array) -> jax.Array:
        x = x.reshape(batch, generators, *x.shape[1:]).swapaxes(1, 2)
        return x.reshape(batch, outputs, *x.shape[3:])

    def step(state: PyTree, tokens: jax.Array, position: jax.Array) -> PyTree:
        found = spec.step(jax.tree.map(together, state), together(tokens), position)
        return jax.tree.map(apart, found)

    def regrouped(rule: Bias) -> Bias:
        def of(tokens: jax.Array, position: jax.Array) -> jax.Array:
            found = rule(together(tokens), position)
            return apart(jnp.broadcast_to(found, (batch, outputs, found.shape[-1])))

        return of

    each = spec._replace(
        step=step,
        start=lambda length: jax.tree.map(apart, spec.start(length)),
        real=jnp.repeat(spec.real, generators),
        constraint=spec.constraint and regrouped(spec.constraint),
        biases=list(map(regrouped, spec.biases)),
    )
    return jax.tree.map(together, beam_search(each, length_penalty))
