"""LoRA (Hu et al. 2022): a frozen model, a low-rank change to each linear layer, and new tokens."""

import functools
from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from nadia_jax.models.mixed_precision import matmul
from nadia_jax.models.network import Module, Network, Params
from nadia_jax.models.transformer import TokenTable
from nadia_jax.models.unread import Unread, rounded

SCALE = 2.0  # LoRA's alpha over its rank. Stored adapters depend on it.
DOWN, UP, ADDED = "lora_a", "lora_b", "added"


class LowRankLinear(nnx.Module):
    def __init__(self, linear: nnx.Linear, rank: int) -> None:
        inputs, outputs = linear.kernel.shape
        self.kernel, self.bias = linear.kernel, linear.bias
        self.lora_a = nnx.Param(jnp.zeros((inputs, rank)))
        self.lora_b = nnx.Param(jnp.zeros((rank, outputs)))

    def __call__(self, x: jax.Array) -> jax.Array:
        down, up = (weights[...].astype(x.dtype) for weights in (self.lora_a, self.lora_b))
        down = down.T
        if jax.default_backend() == "cpu":
            # Kept turned, so that its gradient is a wide product. A CPU is slow at tall ones.
            down = jax.lax.optimization_barrier(down)
        change = matmul(SCALE * matmul(x, down, transposed=True), up)
        y = matmul(x, self.kernel[...]) + change
        return y if self.bias is None else y + self.bias[...]


class GrownTable(nnx.Module):
    """A token table whose last rows are a weight of their own, so that only they get a gradient."""

    def __init__(self, table: TokenTable, added: int) -> None:
        self.embedding = nnx.Param(table.embedding[:-added])
        self.added = nnx.Param(table.embedding[-added:])

    def look_up(self, ids: jax.Array) -> jax.Array:
        first = len(self.embedding[...])
        old = jnp.take(self.embedding[...], ids, axis=0, mode="clip")
        new = jnp.take(self.added[...], ids - first, axis=0, mode="clip")
        return jnp.where(ids[..., None] < first, old, new)

    def logits(self, x: jax.Array) -> jax.Array:
        parts = (matmul(x, rows[...], transposed=True) for rows in (self.embedding, self.added))
        return jnp.concatenate(list(parts), axis=-1)


class AdaptedNetwork(Network[Module]):
    """Its `shapes` are the adapter's alone, so that only those are trained and saved."""

    def __init__(
        self,
        build: Callable[[nnx.Rngs], Module],
        rank: int,
        added: int,
        load_base: Callable[[], Mapping[str, jax.Array]],
    ) -> None:
        """The last `added` tokens of what `build` makes are new. The base lacks their rows."""
        super().__init__(lambda rngs: _adapted(build(rngs), rank, added))
        self.base_shapes = {k: v for k, v in self.shapes.items() if not is_adapter(k)}
        self.shapes = {k: v for k, v in self.shapes.items() if is_adapter(k)}
        self._load_base = load_base

    def load_base(self, precision: str = "float32") -> Params:
        return rounded(self._load_base(), precision)

    def new_adapter(self, seed: int, added: Params) -> Params:
        """One that changes nothing yet. `added` has the new rows of each token table."""
        rng, adapter = np.random.default_rng(seed), {}
        for name, leaf in sorted(self.shapes.items()):
            if name.endswith(DOWN):
                bound = leaf.shape[0] ** -0.5
                adapter[name] = jnp.asarray(rng.uniform(-bound, bound, leaf.shape), leaf.dtype)
            elif name.endswith(UP):
                adapter[name] = jnp.zeros(leaf.shape, leaf.dtype)
            else:
                adapter[name] = added[_beside(name, "embedding")]
        return adapter


def is_adapter(name: str) -> bool:
    return name.rpartition("/")[2] in (DOWN, UP, ADDED)


def merged(weights: Params) -> Params:
    """The weights of a plain model that computes what a base and its adapter do together."""
    return dict(merging(weights, weights))


def merging(base: Mapping[str, jax.Array], adapter: Params) -> Unread:
    """The same, a weight at a time."""

    def read(name: str) -> jax.Array:
        weight, (down, up, added) = base[name], (_beside(name, n) for n in (DOWN, UP, ADDED))
        if name.endswith("/kernel") and down in adapter:
            return _with_change(weight, adapter[down], adapter[up])
        if added in adapter:
            return jnp.concatenate([weight, adapter[added].astype(weight.dtype)])
        return weight

    return Unread((name for name in base if not is_adapter(name)), read)


@jax.jit
def _with_change(kernel: jax.Array, down: jax.Array, up: jax.Array) -> jax.Array:
    exact = functools.partial(jnp.matmul, precision=jax.lax.Precision.HIGHEST)
    return (kernel + SCALE * exact(down, up)).astype(kernel.dtype)


def _beside(name: str, leaf: str) -> str:
    return f"{name.rpartition('/')[0]}/{leaf}"


def _adapted(model: Module, rank: int, added: int) -> Module:
    for _, module in list(nnx.iter_modules(model)):
        for name, child in list(vars(module).items()):
            if isinstance(child, nnx.Linear):
                setattr(module, name, LowRankLinear(child, rank))
            elif isinstance(child, TokenTable) and added:
                setattr(module, name, GrownTable(child, added))
    return model
