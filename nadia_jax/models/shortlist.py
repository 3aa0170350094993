"""Training on a sample of the vocabulary (Jean et al. 2015), whose softmax is most of the cost.

A step keeps the commonest words and its batch's own, and fills the list with others at random.
Each of those stands for its share of the words left out, so a softmax's sum is right on average.
The networks and the batch are renumbered, and so no other code needs to know.
"""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax.models.generators import Generators
from nadia_jax.models.lstm import WordLogits, Words
from nadia_jax.models.pointer import Pointer
from nadia_jax.seq2seq import Batch, Tokens
from nadia_jax.text.vocabulary import UNKNOWN


class Shortlist(NamedTuple):
    words: jax.Array  # [K]: ids in ascending order, so that the marks keep theirs.
    log_weights: jax.Array  # [K]: of how many words each one stands for.

    @classmethod
    def draw(
        cls, vocabulary: int, commonest: int, size: int, ids: jax.Array, key: jax.Array
    ) -> "Shortlist":
        """Words are numbered from the commonest. If `ids` do not all fit, the rarest are lost."""
        place = jnp.arange(vocabulary)
        certain = (place < max(commonest, UNKNOWN + 1)).at[ids].set(True, mode="drop")
        priority = jnp.where(certain, 1 + vocabulary - place, jax.random.uniform(key, place.shape))
        words = jnp.sort(jax.lax.top_k(priority, size)[1])
        share = (vocabulary - certain.sum()) / jnp.maximum(size - certain.sum(), 1)
        return cls(words, jnp.where(certain[words], 0, jnp.log(share)))

    def renumber(self, tokens: Tokens, vocabulary: int) -> Tokens:
        """Ids past the vocabulary stay past it."""
        size = len(self.words)
        places = jnp.full(vocabulary, UNKNOWN).at[self.words].set(jnp.arange(size))
        known = places.at[tokens.ids].get(mode="clip")
        ids = jnp.where(tokens.ids < vocabulary, known, tokens.ids - vocabulary + size)
        return tokens.replace(ids=ids)

    def narrow(self, model: nnx.Module, vocabulary: int) -> None:
        """Leaves each table of `model` with only these words."""
        for _, module in nnx.iter_modules(model):
            if isinstance(module, Words):
                rows = jnp.concatenate([self.words, jnp.arange(vocabulary, len(module.embedding))])
                module.embedding = nnx.Param(module.embedding[...][rows])
            elif isinstance(module, WordLogits):
                bias = module.bias[...][..., self.words]
                module.bias = nnx.Param(bias + self.log_weights.astype(bias.dtype))
                if module.kernel is not None:
                    module.kernel = nnx.Param(module.kernel[...][..., self.words])
            elif isinstance(module, Generators | Pointer):
                module.sizes = dataclasses.replace(module.sizes, vocabulary=len(self.words))


def shortlisted(model: Any, batch: Batch, key: jax.Array | None) -> Batch:
    """Narrows `model` in place, if its generators train on a shortlist, and gives the batch to fit.

    With no key, as in validation, the whole vocabulary is kept.
    """
    sizes, sides = model.generators.sizes, (batch.source, batch.targets)
    # In natural text, far fewer than half of a batch's tokens are distinct, uncommon words.
    size = sizes.shortlist + sum(side.capacity or side.ids.size for side in sides) // 2
    if key is None or not sizes.shortlist or size >= sizes.vocabulary:
        return batch
    ids = jnp.concatenate([side.ids.ravel() for side in sides])
    # Far past the few numbers that `split` folds in, so that no other draw has this key.
    key = jax.random.fold_in(key, 2**31 - 1)
    found = Shortlist.draw(sizes.vocabulary, sizes.shortlist, max(size, UNKNOWN + 1), ids, key)
    found.narrow(model, sizes.vocabulary)
    source, targets = (found.renumber(side, sizes.vocabulary) for side in sides)
    return Batch(source, targets, batch.ranks)
