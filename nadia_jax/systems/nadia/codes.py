"""The codes of the `control` baseline: bins of edit distance, each with as many pairs."""

from collections.abc import Sequence

import numpy as np

from nadia_jax.data.pairs import Pair
from nadia_jax.metrics import overlap


def edges(train: Sequence[Pair], count: int) -> list[float]:
    """The distances that divide the training pairs into `count` bins."""
    if count < 2:
        return []
    return np.quantile(_distances(train), np.arange(1, count) / count).tolist()


def bins(pairs: Sequence[Pair], edges: Sequence[float]) -> list[int]:
    """From 0, for the closest pairs. One on an edge goes up, so the top bin is never empty."""
    return np.searchsorted(edges, _distances(pairs), side="right").tolist()


def _distances(pairs: Sequence[Pair]) -> np.ndarray:
    return overlap.edit_distance([pair.target for pair in pairs], [pair.source for pair in pairs])
