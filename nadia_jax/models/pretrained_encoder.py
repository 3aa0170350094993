"""Reads BERT and RoBERTa checkpoints in the Hugging Face format."""

import json
import re
from pathlib import Path

import jax
import numpy as np

from nadia_jax.errors import InputError, brief
from nadia_jax.io import hub
from nadia_jax.models.network import Network, Params
from nadia_jax.models.text_encoder import EncoderConfig, TextEncoder
from nadia_jax.models.transformer import Sizes

_POSITIONS = "positions/embedding"
# Our names to theirs, applied in order.
_RENAMES = (
    (r"^tokens/", "embeddings/word_embeddings/"),
    (r"^positions/", "embeddings/position_embeddings/"),
    (r"^norm/", "embeddings/LayerNorm/"),
    (r"^layers/", "encoder/layer/"),
    (r"attention/(query|key|value)", r"attention/self/\1"),
    (r"attention/output", "attention/output/dense"),
    (r"attention/norm", "attention/output/LayerNorm"),
    (r"feed_forward/expand", "intermediate/dense"),
    (r"feed_forward/contract", "output/dense"),
    (r"feed_forward/norm", "output/LayerNorm"),
    (r"/(kernel|scale|embedding)$", "/weight"),
    (r"/", "."),
)


def read_config(folder: Path, layers: int = 0) -> EncoderConfig:
    """The encoder's sizes, cut to its first `layers` layers unless that is 0."""
    try:
        found = json.loads((folder / "config.json").read_bytes())
        kind = found.get("model_type")
        variety = found.get("hidden_act", "gelu"), found.get("position_embedding_type", "absolute")
        if kind not in ("bert", "roberta") or variety != ("gelu", "absolute"):
            raise ValueError(f"it is {kind}, with {variety[0]} and {variety[1]} positions")
        if layers > found["num_hidden_layers"]:
            raise ValueError(f"it has {found['num_hidden_layers']} layers, and not {layers}")
        sizes = Sizes(
            layers=layers or found["num_hidden_layers"],
            width=found["hidden_size"],
            heads=found["num_attention_heads"],
            hidden=found["intermediate_size"],
            epsilon=found.get("layer_norm_eps", 1e-12),
        )
        # RoBERTa counts its positions from after its padding token.
        unused = found.get("pad_token_id", 1) + 1 if kind == "roberta" else 0
        return EncoderConfig(found["vocab_size"], found["max_position_embeddings"] - unused, sizes)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder} holds no encoder that fits ({brief(error)}). Name a BERT or a RoBERTa."
        ) from error


def read_weights(folder: Path, config: EncoderConfig) -> Params:
    """The encoder's weights, without the checkpoint's heads and later layers."""
    found = {_modern(name): tensor for name, tensor in hub.read_tensors(folder).items()}
    shapes = Network(lambda rngs: TextEncoder(config, rngs)).shapes
    params = {}
    try:
        for name in shapes:
            tensor = np.asarray(found[_published_name(name)], np.float32)
            params[name] = tensor.T if name.endswith("/kernel") else tensor
        # Every text is of the first type, so that embedding is a part of every position's.
        first_type = found["embeddings.token_type_embeddings.weight"][0]
    except KeyError as error:
        raise InputError(f"The weights in {folder} lack {error}. Download them again.") from error
    params[_POSITIONS] = params[_POSITIONS][-config.positions :] + first_type
    if odd := [name for name in shapes if params[name].shape != shapes[name].shape]:
        raise InputError(
            f"{_published_name(odd[0])} in {folder} has a shape that its config.json rules out."
        )
    return jax.device_put(params)


def _published_name(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _modern(name: str) -> str:
    """Checkpoints with a head have a prefix, and the first BERTs name their norms otherwise."""
    name = re.sub(r"^(bert|roberta)\.", "", name)
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
