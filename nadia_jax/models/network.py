"""Separates a module's structure from its weights, so that plain JAX transforms apply."""

from collections.abc import Callable
from typing import Generic, Self, TypeVar, cast

import jax
from flax import nnx, traverse_util

Params = dict[str, jax.Array]
Module = TypeVar("Module", bound=nnx.Module)


def part_of(name: str) -> str:
    """The top-level module that a weight belongs to."""
    return name.partition("/")[0]


class _OneKey:
    """Stands in for `nnx.Rngs` where only shapes are wanted. New keys are slow to trace."""

    def __init__(self) -> None:
        self._key = jax.random.key(0)

    def __getattr__(self, stream: str) -> Self:
        return self

    def __call__(self) -> jax.Array:
        return self._key


class Network(Generic[Module]):
    """A module without weights. Call it with `Params` to get the module.

    Weights are one flat dict with names such as `encoder/layers/0/attention/query/kernel`.
    Checkpoints store those names, and so do not depend on Flax's own classes.
    """

    def __init__(self, build: Callable[[nnx.Rngs], Module]) -> None:
        self._build = build
        # With shapes for weights.
        self.abstract = nnx.eval_shape(lambda: build(cast(nnx.Rngs, _OneKey())))
        self._graph, self._state = nnx.split(self.abstract)
        flat = traverse_util.flatten_dict(nnx.to_pure_dict(self._state))
        self._paths = {"/".join(map(str, path)): path for path in flat}
        self.shapes: dict[str, jax.ShapeDtypeStruct] = {
            name: jax.ShapeDtypeStruct(flat[path].shape, flat[path].dtype)
            for name, path in self._paths.items()
        }
        self.base_shapes: dict[str, jax.ShapeDtypeStruct] = {}

    def load_base(self, precision: str = "float32") -> Params:
        """The weights that it needs besides `shapes`, which are neither trained nor saved."""
        return {}

    def init(self, key: jax.Array) -> Params:
        """Random weights."""
        state = jax.jit(lambda key: nnx.to_pure_dict(nnx.state(self._build(nnx.Rngs(key)))))(key)
        flat = traverse_util.flatten_dict(state)
        return {name: flat[path] for name, path in self._paths.items()}

    def __call__(self, params: Params) -> Module:
        nested = traverse_util.unflatten_dict({self._paths[k]: v for k, v in params.items()})
        state = jax.tree.map(lambda leaf: leaf, self._state)
        nnx.replace_by_pure_dict(state, nested)
        return nnx.merge(self._graph, state)
