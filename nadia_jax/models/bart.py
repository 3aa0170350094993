"""BART (Lewis et al. 2020)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from nadia_jax.io.hub import Reader
from nadia_jax.models import few_rows
from nadia_jax.models.backbone import Backbone, one_copy
from nadia_jax.models.encoder_decoder import EncoderDecoder
from nadia_jax.models.packing import Packing
from nadia_jax.models.transformer import (
    DecoderLayer,
    EncoderLayer,
    Sizes,
    TokenTable,
    layer_norm,
    look_up,
)
from nadia_jax.text.subwords import Subwords

POSITION_OFFSET = 2  # The published position tables begin with two unused rows.
_BIAS = "final_logits_bias"
Layer = TypeVar("Layer", EncoderLayer, DecoderLayer)


@dataclass(frozen=True)
class BartConfig(Backbone):
    KIND: ClassVar = "bart"
    TITLE: ClassVar = "BART"
    SUBWORDS: ClassVar = Subwords
    RENAMES: ClassVar = (
        (r"^tokens/", "shared/"),
        (r"^logits_bias", _BIAS),
        (r"coder/positions/", "coder/embed_positions/"),
        (r"coder/norm/", "coder/layernorm_embedding/"),
        (r"/cross_attention/", "/encoder_attn/"),
        (r"/attention/", "/self_attn/"),
        (r"_attn/norm/", "_attn_layer_norm/"),
        (r"/(q)uery/|/(k)ey/|/(v)alue/|/(out)put/", r"/\1\2\3\4_proj/"),
        (r"feed_forward/expand", "fc1"),
        (r"feed_forward/contract", "fc2"),
        (r"feed_forward/norm", "final_layer_norm"),
    )

    scale_embedding: bool = False

    def build(self, rngs: nnx.Rngs) -> "Bart":
        return Bart(self, rngs)

    @classmethod
    def from_published(cls, described: Mapping[str, Any]) -> Self:
        if (activation := described.get("activation_function", "gelu")) != "gelu":
            raise ValueError(f"it has {activation}, and BART has gelu")
        encoder, decoder = (
            Sizes(
                layers=described[f"{side}_layers"],
                width=described["d_model"],
                heads=described[f"{side}_attention_heads"],
                hidden=described[f"{side}_ffn_dim"],
            )
            for side in ("encoder", "decoder")
        )
        return cls(
            vocabulary=described["vocab_size"],
            positions=described["max_position_embeddings"],
            encoder=encoder,
            decoder=decoder,
            start_id=described["decoder_start_token_id"],
            scale_embedding=described.get("scale_embedding", False),
        )

    def published(self) -> dict[str, Any]:
        described = {
            "architectures": ["BartForConditionalGeneration"],
            "activation_function": "gelu",
            "max_position_embeddings": self.positions,
            "scale_embedding": self.scale_embedding,
            "forced_eos_token_id": None,
            "normalize_before": False,  # transformers ignores it, and CTranslate2 needs it.
            **dict.fromkeys(("dropout", "attention_dropout", "activation_dropout"), self.dropout),
        }
        for side, sizes in (("encoder", self.encoder), ("decoder", self.decoder)):
            described[f"{side}_layers"] = sizes.layers
            described[f"{side}_attention_heads"] = sizes.heads
            described[f"{side}_ffn_dim"] = sizes.hidden
        return described

    def from_checkpoint(self, tensors: dict[str, Reader]) -> dict[str, Reader]:
        found = {name.removeprefix("model."): tensor for name, tensor in tensors.items()}
        embeddings = (f"{side}.embed_tokens.weight" for side in ("encoder", "decoder"))
        one_copy(found, "shared.weight", *embeddings, "lm_head.weight")
        # A bare BartModel, such as bart-base, has no output bias.
        bias = found.get(_BIAS, lambda: jnp.zeros(self.vocabulary))
        return found | {_BIAS: lambda: bias().ravel()}

    def to_checkpoint(self, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        inner = {f"model.{name}": tensor for name, tensor in tensors.items() if name != _BIAS}
        return inner | {_BIAS: tensors[_BIAS][None]}


class Stack(nnx.Module, Generic[Layer]):
    """The encoder's or the decoder's own parameters."""

    def __init__(self, layer: type[Layer], sizes: Sizes, positions: int, rngs: nnx.Rngs) -> None:
        rows = positions + POSITION_OFFSET
        self.positions = nnx.Embed(rows, sizes.width, rngs=rngs)
        self.norm = layer_norm(sizes, rngs)
        self.layers: nnx.List[Layer] = nnx.List([layer(sizes, rngs) for _ in range(sizes.layers)])


class Bart(EncoderDecoder):
    config: BartConfig

    def __init__(self, config: BartConfig, rngs: nnx.Rngs) -> None:
        self.config = config
        # One table serves the encoder, the decoder and the output. Holding it twice would untie it.
        self.tokens = TokenTable(config.vocabulary, config.encoder.width, rngs=rngs)
        self.logits_bias = nnx.Param(jnp.zeros(config.vocabulary))
        self.encoder = Stack(EncoderLayer, config.encoder, config.positions, rngs)
        self.decoder = Stack(DecoderLayer, config.decoder, config.positions, rngs)

    def _embed(self, stack: Stack, ids: jax.Array, first: Any, packing: Packing) -> jax.Array:
        # Padding may run past the table, where a gather gives NaN that no mask would remove.
        positions = jnp.minimum(jnp.arange(ids.shape[-1]) + first, self.config.positions - 1)
        positions = jnp.broadcast_to(positions, ids.shape)
        scale = self.config.encoder.width**0.5 if self.config.scale_embedding else 1.0
        x = self.tokens.look_up(packing.pack(ids)) * scale
        return stack.norm(x + look_up(stack.positions, packing.pack(positions) + POSITION_OFFSET))

    def _project(self, x: jax.Array) -> jax.Array:
        # The bias is a constant of the checkpoint: BART does not train it.
        bias = jax.lax.stop_gradient(self.logits_bias[...])
        table = self.tokens
        logits = few_rows.product(table.embedding[...], x) if self.chunk else table.logits(x)
        return logits.astype(jnp.float32) + bias
