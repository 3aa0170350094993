"""What every search takes and gives."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from nadia_jax.seq2seq import ENDED, PyTree

# (state, last tokens [B, N], position) -> (log-probabilities [B, N, V], state)
Step = Callable[[PyTree, jax.Array, jax.Array], tuple[jax.Array, PyTree]]
# (tokens [B, N, T], of which those before `position` are real; position) -> allowed [B, N, V].
# A constraint reads the tokens and keeps no state, so reordering beams cannot confuse it.
Constraint = Callable[[jax.Array, jax.Array], jax.Array]
# The same, to what is added to the log-probabilities [B, N, V].
Bias = Callable[[jax.Array, jax.Array], jax.Array]

_SHORTEST_CACHE = 24


class DecodingSpec(NamedTuple):
    """One batch to decode, in terms that name no model."""

    step: Step
    start: Callable[[int], PyTree]  # An empty state with room for that many steps: [B, N, ...].
    start_id: int
    eos_id: int
    max_length: int
    real: jax.Array  # [B]: false for rows of padding, which no search waits for.
    constraint: Constraint | None = None
    biases: Sequence[Bias] = ()

    def advance(
        self, state: PyTree, tokens: jax.Array, position: jax.Array, live: jax.Array
    ) -> tuple[jax.Array, jax.Array, PyTree]:
        """The next token's scores and its log-probabilities, each [B, N, V], and the new state.

        A score is the log-probability with the biases, or -inf where the token is not allowed.
        Scores are not normalised again. Those of an output that is not `live` [B, N] mean nothing.
        """
        last = jnp.where(position == 0, self.start_id, tokens[..., jnp.maximum(position - 1, 0)])
        log_probs, state = self.step(state, jnp.where(live, last, ENDED), position)
        scores = log_probs
        for bias in self.biases:
            scores += bias(tokens, position)
        if self.constraint is not None:
            scores = jnp.where(self.constraint(tokens, position), scores, -jnp.inf)
        return scores, log_probs, state

    @property
    def shape(self) -> tuple[int, int]:
        """(B, N)"""
        return jax.tree.leaves(jax.eval_shape(lambda: self.start(1)))[0].shape[:2]

    def unroll(self, extend: Callable[[Any], Any], carry: Any) -> Any:
        """Extends `carry`, a named tuple with `position`, `state` and `done`, until all are done.

        A step reads all of the state, and most outputs end far below the length limit. So the
        state starts small, and doubles its length when it is full. The result has no state.
        """
        cache_lengths = [self.max_length]
        while cache_lengths[0] >= 2 * _SHORTEST_CACHE:
            cache_lengths.insert(0, cache_lengths[0] // 2)

        def fill(carry: Any, cache_length: int, *longer: int) -> Any:
            state = self.start(cache_length)
            if carry.state is not None:
                state = jax.tree.map(_write_into, state, carry.state)
            going = functools.partial(_going, cache_length=cache_length)
            carry = jax.lax.while_loop(going, extend, carry._replace(state=state))
            ended = carry._replace(state=None)
            if not longer:
                return ended
            if jax.default_backend() != "cpu":  # An accelerator reserves room for both branches.
                return fill(carry, *longer)
            # A large model's longest state is gigabytes, which take no memory until written.
            return jax.lax.cond(carry.done.all(), lambda: ended, lambda: fill(carry, *longer))

        return fill(carry, *cache_lengths)


def _going(carry: Any, cache_length: int) -> jax.Array:
    return (carry.position < cache_length) & ~carry.done.all()


def _write_into(large: jax.Array, small: jax.Array) -> jax.Array:
    return jax.lax.dynamic_update_slice(large, small, (0,) * large.ndim)


class Decoded(NamedTuple):
    """An output ends with EOS unless it met the length limit. A score of -inf marks no output."""

    tokens: jax.Array  # [B, N, T], zero past the length.
    lengths: jax.Array  # [B, N]
    scores: jax.Array  # [B, N]: what the search ranked by, biases included.
    log_probs: jax.Array  # [B, N]: the model's own, summed over the tokens.

    @classmethod
    def empty(cls, scores: jax.Array, max_length: int) -> "Decoded":
        lengths = jnp.zeros(scores.shape, jnp.int32)
        tokens = jnp.zeros((*scores.shape, max_length), jnp.int32)
        return cls(tokens, lengths, scores, jnp.zeros(scores.shape))

    def extended(
        self,
        position: jax.Array,
        chosen: jax.Array,
        score: jax.Array,
        log_prob: jax.Array,
        done: jax.Array,
    ) -> "Decoded":
        """With one more token in each output that is not `done`."""
        return Decoded(
            self.tokens.at[..., position].set(jnp.where(done, 0, chosen)),
            self.lengths + ~done,
            self.scores + jnp.where(done, 0, score),
            self.log_probs + jnp.where(done, 0, log_prob),
        )


def take_outputs(tree: PyTree, index: jax.Array) -> PyTree:
    """For each source, the entries of axis 1 that `index` [B, M] names."""
    return jax.tree.map(lambda leaf: jax.vmap(lambda row, i: row[i])(leaf, index), tree)
