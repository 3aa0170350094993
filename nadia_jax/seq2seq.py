"""What a sequence-to-sequence model offers to training and to search.

Axis letters, used in shape comments throughout:

    B  sources in a batch           N  outputs per source: beams, samples, generators
    S  source positions             T  target positions
    P  packed real tokens           V  vocabulary
    D  model width                  H  attention heads, each of width K
"""

from typing import Any, NamedTuple, Protocol

import jax
from flax import struct

PyTree = Any
Array = Any  # NumPy's while a batch is made on the host, and JAX's once it is on a device.
Ids = tuple[int, ...]  # One unpadded sequence, on the host.
ENDED = -1  # Fed to a step in place of a token, where nothing will read the result.


class Tokens(struct.PyTreeNode):
    """Sequences padded on the right, [B, S] or [B, N, T].

    `capacity` is a compile-time bound on the number of real tokens. Given one, a model may skip
    the work on padding.
    """

    ids: Array
    mask: Array
    capacity: int | None = struct.field(pytree_node=False, default=None)


class Batch(NamedTuple):
    source: Tokens  # [B, S]
    targets: Tokens  # [B, N, T]
    ranks: Array  # [B, N]: 0 for a source's best target. Only ranking losses and judges read it.


class LogProbs(NamedTuple):
    """Per position, in float32, and zero on padding."""

    target: jax.Array  # [B, N, T]: of the target token.
    uniform: jax.Array  # [B, N, T]: the mean over the vocabulary, for label smoothing.


class Model(Protocol):
    """`memory` belongs to a source and `state` to an output, with leading axes [B, N].

    Search reorders `state` and never `memory`, so the encoder runs once per source.
    Dropout is on where a `key` is given.
    """

    @property
    def start_id(self) -> int:
        """The token fed to the first step."""

    def encode(self, source: Tokens, key: jax.Array | None = None) -> PyTree:
        """The memory of each source."""

    def log_probs(self, memory: PyTree, targets: Tokens, key: jax.Array | None = None) -> LogProbs:
        """Teacher forcing."""

    def start(self, memory: PyTree, n: int, length: int) -> PyTree:
        """The state of `n` empty outputs per source, with room for `length` steps."""

    def step(
        self, memory: PyTree, state: PyTree, tokens: jax.Array, position: jax.Array
    ) -> tuple[jax.Array, PyTree]:
        """Reads `tokens` [B, N]; gives the next token's log-probabilities [B, N, V]."""
