"""T5 (Raffel et al. 2020), and Flan-T5 (Chung et al. 2022) with its gates and untied output.

T5's residual stream grows to tens of thousands, so activations are always float32. With bfloat16
weights, only the operands of the large products are rounded.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from flax import nnx

from nadia_jax.io.hub import Reader
from nadia_jax.models import few_rows
from nadia_jax.models.backbone import Backbone, one_copy
from nadia_jax.models.encoder_decoder import EncoderDecoder
from nadia_jax.models.mixed_precision import Dense
from nadia_jax.models.packing import Packing
from nadia_jax.models.transformer import (
    DecoderLayer,
    Dropout,
    EncoderLayer,
    KeysValues,
    Sizes,
    TokenTable,
    attend,
    keys_values,
    look_up,
)
from nadia_jax.text.subwords import EscapedSubwords

_GATED, _PLAIN = "gated-gelu", "relu"


@dataclass(frozen=True)
class T5Config(Backbone):
    KIND: ClassVar = "t5"
    TITLE: ClassVar = "T5"
    SUBWORDS: ClassVar = EscapedSubwords
    RENAMES: ClassVar = (
        (r"^tokens/", "shared/"),
        (r"^head/", "lm_head/"),
        (r"coder/norm/", "coder/final_layer_norm/"),
        (r"coder/distances/", "coder/block/0/layer/0/SelfAttention/relative_attention_bias/"),
        (r"/layers/", "/block/"),
        (r"/attention/", "/layer/0/SelfAttention/"),
        (r"/cross_attention/", "/layer/1/EncDecAttention/"),
        (r"^(encoder.*)/feed_forward/", r"\1/layer/1/DenseReluDense/"),
        (r"/feed_forward/", "/layer/2/DenseReluDense/"),
        (r"/\w+/norm/", "/layer_norm/"),
        (r"/(q)uery/|/(k)ey/|/(v)alue/|/(o)utput/", r"/\1\2\3\4/"),
        (r"/gate/", "/wi_0/"),
        (r"/gated/", "/wi_1/"),
        (r"/expand/", "/wi/"),
        (r"/contract/", "/wo/"),
    )

    head_width: int = 64
    gated: bool = True
    tied: bool = False  # Whether the token table also gives the logits.
    buckets: int = 32  # Of distances between positions.
    farthest: int = 128  # Distances past it share a bucket.

    def build(self, rngs: nnx.Rngs) -> "T5":
        return T5(self, rngs)

    @classmethod
    def from_published(cls, described: Mapping[str, Any]) -> Self:
        if (activation := described.get("feed_forward_proj", _PLAIN)) not in (_GATED, _PLAIN):
            raise ValueError(f"it has {activation}, and T5 has {_GATED} or {_PLAIN}")
        encoder, decoder = (
            Sizes(
                layers=described.get(layers) or described["num_layers"],
                width=described["d_model"],
                heads=described["num_heads"],
                hidden=described["d_ff"],
                epsilon=described.get("layer_norm_epsilon", 1e-6),
            )
            for layers in ("num_layers", "num_decoder_layers")
        )
        # transformers 5 saves every T5 as tied, and keeps the truth under another key.
        tied = described.get("scale_decoder_outputs", described.get("tie_word_embeddings", True))
        return cls(
            vocabulary=described["vocab_size"],
            positions=described.get("n_positions", 512),
            encoder=encoder,
            decoder=decoder,
            start_id=described.get("decoder_start_token_id") or 0,
            head_width=described["d_kv"],
            gated=activation == _GATED,
            tied=tied,
            buckets=described.get("relative_attention_num_buckets", cls.buckets),
            farthest=described.get("relative_attention_max_distance", cls.farthest),
        )

    def published(self) -> dict[str, Any]:
        return {
            "architectures": ["T5ForConditionalGeneration"],
            "n_positions": self.positions,
            "num_layers": self.encoder.layers,
            "num_decoder_layers": self.decoder.layers,
            "num_heads": self.encoder.heads,
            "d_ff": self.encoder.hidden,
            "d_kv": self.head_width,
            "layer_norm_epsilon": self.encoder.epsilon,
            "feed_forward_proj": _GATED if self.gated else _PLAIN,
            "tie_word_embeddings": self.tied,
            "relative_attention_num_buckets": self.buckets,
            "relative_attention_max_distance": self.farthest,
            "dropout_rate": self.dropout,
        }

    def from_checkpoint(self, tensors: dict[str, Reader]) -> dict[str, Reader]:
        found = dict(tensors)
        # The first checkpoints hold this table, which no version of the model reads.
        found.pop("decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight", None)
        copies = [f"{side}.embed_tokens.weight" for side in ("encoder", "decoder")]
        if self.tied:
            copies.append("lm_head.weight")
        one_copy(found, "shared.weight", *copies)
        if not self.tied and "shared.weight" in found:
            # transformers 5 makes a new T5 with one table, whatever its config says.
            found.setdefault("lm_head.weight", found["shared.weight"])
        return found


class Visible(NamedTuple):
    mask: jax.Array
    bias: jax.Array | None = None  # [H, queries, keys]


def distance_buckets(offsets: jax.Array, buckets: int, farthest: int, causal: bool) -> jax.Array:
    """The bucket of each key's position less its query's: exact when near, logarithmic beyond."""
    if causal:
        first, distances = jnp.zeros_like(offsets), jnp.maximum(-offsets, 0)
    else:
        buckets //= 2
        first, distances = jnp.where(offsets > 0, buckets, 0), jnp.abs(offsets)
    exact = buckets // 2
    # Worked out on the host, since a device's logarithm may round across a bucket's edge.
    far = (math.log(d / exact) / math.log(farthest / exact) for d in range(exact, farthest + 1))
    table = [*range(exact), *(min(exact + int(f * (buckets - exact)), buckets - 1) for f in far)]
    return first + jnp.array(table)[jnp.minimum(distances, farthest)]


def _norm(sizes: Sizes, rngs: nnx.Rngs) -> nnx.RMSNorm:
    return nnx.RMSNorm(sizes.width, epsilon=sizes.epsilon, rngs=rngs)


class T5Attention(nnx.Module):
    """With its residual connection, and a norm on the way in. T5 does not scale its queries."""

    def __init__(self, config: T5Config, sizes: Sizes, rngs: nnx.Rngs, cross: bool = False) -> None:
        self.heads, self.cross = sizes.heads, cross
        inner = sizes.heads * config.head_width
        self.query = Dense(sizes.width, inner, rngs)
        self.key = Dense(sizes.width, inner, rngs)
        self.value = Dense(sizes.width, inner, rngs)
        self.output = Dense(inner, sizes.width, rngs)
        self.norm = _norm(sizes, rngs)

    def keys_values(self, x: jax.Array, packing: Packing) -> KeysValues:
        x = x if self.cross else self.norm(x)  # The encoder has normalised its own output.
        return keys_values(self.key, self.value, x, packing, self.heads)

    def __call__(
        self, x: jax.Array, packing: Packing, seen: KeysValues, visible: Any, dropout: Dropout
    ) -> jax.Array:
        mask, bias = Visible(visible) if self.cross else visible
        queries = packing.map(self.query, self.norm(x))
        mixed = attend(queries, packing, seen, mask, dropout, scale=1.0, bias=bias)
        return x + dropout(packing.map(self.output, mixed))


class T5FeedForward(nnx.Module):
    def __init__(self, config: T5Config, sizes: Sizes, rngs: nnx.Rngs) -> None:
        if config.gated:
            self.linear_names: tuple[str, ...] = ("gate", "gated", "contract")
            self.gate = Dense(sizes.width, sizes.hidden, rngs)
            self.gated = Dense(sizes.width, sizes.hidden, rngs)
        else:
            self.linear_names = ("expand", "contract")
            self.expand = Dense(sizes.width, sizes.hidden, rngs)
        self.contract = Dense(sizes.hidden, sizes.width, rngs)
        self.norm = _norm(sizes, rngs)

    def __call__(self, x: jax.Array, packing: Packing, dropout: Dropout) -> jax.Array:
        def network(x: jax.Array) -> jax.Array:
            if "gate" in self.linear_names:
                hidden = jax.nn.gelu(self.gate(x), approximate=True) * self.gated(x)
            else:
                hidden = jax.nn.relu(self.expand(x))
            return self.contract(dropout(hidden))

        return x + dropout(packing.map(network, self.norm(x)))


class T5EncoderLayer(EncoderLayer):
    def __init__(self, config: T5Config, rngs: nnx.Rngs) -> None:
        self.attention = T5Attention(config, config.encoder, rngs)
        self.feed_forward = T5FeedForward(config, config.encoder, rngs)


class T5DecoderLayer(DecoderLayer):
    def __init__(self, config: T5Config, rngs: nnx.Rngs) -> None:
        self.attention = T5Attention(config, config.decoder, rngs)
        self.cross_attention = T5Attention(config, config.decoder, rngs, cross=True)
        self.feed_forward = T5FeedForward(config, config.decoder, rngs)


class T5Stack(nnx.Module):
    def __init__(self, config: T5Config, causal: bool, rngs: nnx.Rngs) -> None:
        sizes = config.decoder if causal else config.encoder
        layer = T5DecoderLayer if causal else T5EncoderLayer
        self.causal = causal
        self.distances = nnx.Embed(config.buckets, sizes.heads, rngs=rngs)  # For every layer.
        self.layers: nnx.List[Any] = nnx.List([layer(config, rngs) for _ in range(sizes.layers)])
        self.norm = _norm(sizes, rngs)


class T5(EncoderDecoder):
    config: T5Config

    def __init__(self, config: T5Config, rngs: nnx.Rngs) -> None:
        self.config = config
        self.tokens = TokenTable(config.vocabulary, config.encoder.width, rngs=rngs)
        if not config.tied:
            self.head = TokenTable(config.vocabulary, config.decoder.width, rngs=rngs)
        self.encoder = T5Stack(config, False, rngs)
        self.decoder = T5Stack(config, True, rngs)

    def _embed(self, stack: T5Stack, ids: jax.Array, first: Any, packing: Packing) -> jax.Array:
        return self.tokens.look_up(packing.pack(ids)).astype(jnp.float32)

    def _visible(self, stack: T5Stack, mask: jax.Array, queries: jax.Array, keys: int) -> Visible:
        config, offsets = self.config, jnp.arange(keys) - queries[:, None]
        buckets = distance_buckets(offsets, config.buckets, config.farthest, stack.causal)
        return Visible(mask, look_up(stack.distances, buckets).transpose(2, 0, 1))

    def _finish(self, stack: T5Stack, x: jax.Array, dropout: Dropout) -> jax.Array:
        return dropout(stack.norm(x))

    def _project(self, x: jax.Array) -> jax.Array:
        table = self.tokens if self.config.tied else self.head
        if self.config.tied:
            x = x * self.config.decoder.width**-0.5
        return few_rows.product(table.embedding[...], x) if self.chunk else table.logits(x)
