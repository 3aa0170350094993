"""Reads and writes any backbone in the Hugging Face format, accounting for every key."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from nadia_jax.errors import InputError, brief
from nadia_jax.io import files, hub
from nadia_jax.models import bart, t5  # noqa: F401 (they register themselves)
from nadia_jax.models.backbone import BACKBONES, Backbone, token_tables
from nadia_jax.models.network import Network, Params
from nadia_jax.models.unread import Unread


def backbone_class(kind: str) -> type[Backbone]:
    if kind not in BACKBONES:
        raise ValueError(f"it is {kind}, and the backbones are {' and '.join(BACKBONES)}")
    return BACKBONES[kind]


def read_config(folder: Path) -> Backbone:
    try:
        described = json.loads((folder / "config.json").read_bytes())
        return backbone_class(described["model_type"]).from_published(described)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The config.json of {folder} cannot be used ({brief(error)}). "
            "Name a model such as facebook/bart-base or google/flan-t5-base."
        ) from error


def read_weights(folder: Path, config: Backbone) -> Params:
    """All of a backbone's weights, in float32. A key that is missing or left over is an error."""
    return dict(open_weights(folder, config))


def open_weights(folder: Path, config: Backbone) -> Unread:
    try:
        found = config.from_checkpoint(hub.open_tensors(folder))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{folder} holds no {config.TITLE}: {error}.") from error

    shapes = Network(config.build).shapes
    wanted = {config.published_name(name): name for name in shapes}
    if odd := sorted(wanted.keys() ^ found.keys()):
        raise InputError(
            f"The weights in {folder} do not fit its config.json: {odd[0]} is "
            f"{'missing' if odd[0] in wanted else 'unexpected'} ({len(odd)} such keys)."
        )

    def read(name: str) -> jax.Array:
        theirs = config.published_name(name)
        tensor = found[theirs]().astype(jnp.float32)
        weight = tensor.T if name.endswith("/kernel") else tensor
        if weight.shape != shapes[name].shape:
            raise InputError(f"{theirs} in {folder} has a shape that its config.json rules out.")
        if not np.isfinite(np.asarray(tensor)).all():
            raise InputError(f"{theirs} in {folder} is not finite. Restore it from a copy.")
        return weight

    return Unread(shapes, read)


def write(folder: Path, config: Backbone, params: Params, token_ids: Mapping[str, int]) -> None:
    """The inverse of `read_config` and `read_weights`."""
    shared = {
        "model_type": config.KIND,
        "vocab_size": config.vocabulary,
        "d_model": config.encoder.width,
        "decoder_start_token_id": config.start_id,
    }
    files.write_json(folder / "config.json", {**shared, **config.published(), **token_ids})
    tensors = {}
    for name, array in params.items():
        tensor = np.asarray(array).T if name.endswith("/kernel") else np.asarray(array)
        tensors[config.published_name(name)] = np.ascontiguousarray(tensor)
    stored = safetensors.numpy.save(config.to_checkpoint(tensors), {"format": "pt"})
    files.write_bytes(folder / "model.safetensors", stored)


def new_rows(params: Mapping[str, jax.Array], spellings: Sequence[Sequence[int]]) -> Params:
    """For each token table, a row for each spelling: the mean of the subwords that spell it."""
    rows = {}
    for name in token_tables(params):
        table = np.asarray(params[name])
        rows[name] = jnp.asarray(np.stack([table[list(ids)].mean(axis=0) for ids in spellings]))
    return rows


def add_tokens(params: Params, spellings: Sequence[Sequence[int]]) -> Params:
    """Appends the `new_rows` to their tables."""
    rows = new_rows(params, spellings)
    return params | {name: jnp.concatenate([params[name], new]) for name, new in rows.items()}
