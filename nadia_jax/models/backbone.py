"""What a pretrained encoder-decoder must say about itself to be trained, searched and exported."""

import abc
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import jax
import numpy as np
from flax import nnx

from nadia_jax.io.hub import Reader
from nadia_jax.models.encoder_decoder import EncoderDecoder
from nadia_jax.models.transformer import Sizes
from nadia_jax.text.subwords import Subwords

BACKBONES: dict[str, type["Backbone"]] = {}


@dataclass(frozen=True)
class Backbone(abc.ABC):
    """An architecture with its sizes. Defining a subclass registers it under its `KIND`."""

    KIND: ClassVar[str]  # The `model_type` of its config.json.
    TITLE: ClassVar[str]
    SUBWORDS: ClassVar[type[Subwords]]
    RENAMES: ClassVar[tuple[tuple[str, str], ...]]  # Our weights' names to theirs, in order.

    vocabulary: int
    positions: int
    encoder: Sizes
    decoder: Sizes
    start_id: int
    dropout: float = 0.1

    def __init_subclass__(cls) -> None:
        BACKBONES[cls.KIND] = cls

    @abc.abstractmethod
    def build(self, rngs: nnx.Rngs) -> EncoderDecoder:
        """The module, with random weights."""

    @classmethod
    @abc.abstractmethod
    def from_published(cls, described: Mapping[str, Any]) -> Self:
        """From a config.json. Raises ValueError or KeyError for one that it cannot follow."""

    @abc.abstractmethod
    def published(self) -> dict[str, Any]:
        """The inverse of `from_published`."""

    @abc.abstractmethod
    def from_checkpoint(self, tensors: dict[str, Reader]) -> dict[str, Reader]:
        """A checkpoint's tensors, each once and under its `published_name`."""

    def to_checkpoint(self, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The inverse of `from_checkpoint`."""
        return tensors

    @classmethod
    def published_name(cls, name: str) -> str:
        """The Hugging Face name of one of our weights."""
        for pattern, replacement in cls.RENAMES:
            name = re.sub(pattern, replacement, name)
        return re.sub(r"/(kernel|scale|embedding)$", "/weight", name).replace("/", ".")

    @classmethod
    def from_stored(cls, fields: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        stacks = {side: Sizes(**fields[side]) for side in ("encoder", "decoder")}
        return cls(**{**fields, **stacks})


def token_tables(weights: Mapping[str, jax.Array]) -> list[str]:
    """The names of the weights that have a row for each token."""
    return [n for n in ("tokens/embedding", "head/embedding", "logits_bias") if n in weights]


def one_copy(tensors: dict[str, Reader], *names: str) -> None:
    """Keeps a tied table under the first of its names. A checkpoint may hold it under any."""
    tables = [tensors.pop(name) for name in names if name in tensors]
    if len(tables) > 1:
        first = tables[0]()
        if any(not np.array_equal(table(), first) for table in tables[1:]):
            raise ValueError("its embeddings are not tied")
    if tables:
        tensors[names[0]] = tables[0]
