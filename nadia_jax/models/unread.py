"""Weights that are made one at a time, so that a large model is never whole in float32."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import jax

from nadia_jax.models.network import Params


class Unread(Mapping[str, jax.Array]):
    """Calls `read` at each look-up, and keeps nothing."""

    def __init__(self, names: Iterable[str], read: Callable[[str], jax.Array]) -> None:
        self._names, self._read = dict.fromkeys(names), read

    def __getitem__(self, name: str) -> jax.Array:
        if name not in self:
            raise KeyError(name)
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def rounded(weights: Mapping[str, jax.Array], precision: str) -> Params:
    return {name: array.astype(precision) for name, array in weights.items()}
