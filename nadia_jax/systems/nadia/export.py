"""NADIA as a Hugging Face model or as an adapter alone, with what we need to read it back."""

import json
from pathlib import Path

import numpy as np
import safetensors.numpy
import tokenizers

from nadia_jax import config
from nadia_jax.errors import InputError, brief
from nadia_jax.generation.generator import Generator
from nadia_jax.io import files
from nadia_jax.io.progress import log
from nadia_jax.models import adapters, pretrained
from nadia_jax.models.network import Params
from nadia_jax.parsing.parser import Parser
from nadia_jax.runtime import parallel
from nadia_jax.systems.nadia import plans
from nadia_jax.systems.nadia.generator import NadiaGenerator
from nadia_jax.systems.nadia.model_spec import ModelSpec
from nadia_jax.systems.nadia.sequence_format import SequenceFormat

OURS, _ADAPTER = "nadia", "adapter.safetensors"
SEPARATOR = "<tree:sep>"


def write(folder: Path, spec: ModelSpec, weights: Params, decoding: config.Decoding) -> None:
    codec, tokenizer = spec.codec, published_tokenizer(spec.codec)
    pad = tokenizer.token_to_id("<pad>")
    ids = {
        "eos_token_id": codec.subwords.eos,
        "pad_token_id": codec.subwords.eos if pad is None else pad,
        "decoder_start_token_id": spec.backbone.start_id,
    }
    if codec.subwords.opening:
        (ids["bos_token_id"],) = codec.subwords.opening
    pretrained.write(folder, spec.backbone, spec.merged(weights), ids)
    # Made afresh: BART's stock settings force tokens, and bar the repeats that plans need.
    search = {"num_beams": decoding.beam_size, "length_penalty": decoding.length_penalty}
    # Sources end with a tree, so a lightly trained model is apt to end with its plan.
    unfinished = *codec.subwords.opening, codec.tree_ids.get(plans.CLOSE), codec.separator
    barred = [[last, codec.subwords.eos] for last in unfinished if last is not None]
    files.write_json(
        folder / "generation_config.json",
        ids | search | {"max_new_tokens": codec.limits.max_target_length, "bad_words_ids": barred},
    )
    files.write_text(folder / "tokenizer.json", tokenizer.to_str())
    files.write_json(
        folder / "tokenizer_config.json",
        {
            "tokenizer_class": "PreTrainedTokenizerFast",
            **{"bos_token": codec.subwords.BOS, "eos_token": "</s>"},
            "unk_token": None if tokenizer.token_to_id("<unk>") is None else "<unk>",
            "pad_token": tokenizer.id_to_token(ids["pad_token_id"]),
            "model_max_length": codec.limits.max_source_length,
            "model_input_names": ["input_ids", "attention_mask"],
        },
    )
    spec.with_settings(spec.settings).save(folder / OURS)


def write_compact(folder: Path, spec: ModelSpec, adapter: Params) -> None:
    """The adapter alone, with the name of its base."""
    if spec.base and not spec.base.revision:
        log.warning(
            "This export names its base model's folder, %s. To share it, export the whole model.",
            spec.base.name,
        )
    # The changes are small beside the weights that they change, so half precision is enough.
    tensors = {
        name: np.asarray(array, np.float32 if name.endswith(adapters.ADDED) else np.float16)
        for name, array in adapter.items()
    }
    files.write_bytes(folder / _ADAPTER, safetensors.numpy.save(tensors))
    spec.save(folder / OURS, tokenizer=False)


def read_weights(folder: Path, spec: ModelSpec) -> Params:
    """Those of `spec.network`, from either kind of export."""
    if not spec.base:
        return parallel.replicate(pretrained.read_weights(folder, spec.backbone))
    adapter = _read_adapter(folder)
    _check_fit(folder, spec, adapter)
    return adapter


def read(folder: Path, settings: config.Model, parser: Parser) -> Generator:
    spec = ModelSpec.load(folder / OURS, settings)
    if not spec.base:
        return NadiaGenerator(spec, read_weights(folder, spec), parser)
    # The check traces the whole network, which a model that is already converted can do without.
    adapter = _read_adapter(folder)
    return NadiaGenerator(spec, adapter, parser, lambda: _check_fit(folder, spec, adapter))


def _read_adapter(folder: Path) -> Params:
    try:
        found = safetensors.numpy.load_file(folder / _ADAPTER)
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise _damaged(folder, brief(error)) from error
    if not all(np.isfinite(array).all() for array in found.values()):
        raise _damaged(folder, "its weights are not finite")
    return parallel.replicate({name: array.astype(np.float32) for name, array in found.items()})


def _check_fit(folder: Path, spec: ModelSpec, adapter: Params) -> None:
    wanted = {name: leaf.shape for name, leaf in spec.network.shapes.items()}
    if {name: array.shape for name, array in adapter.items()} != wanted:
        raise _damaged(folder, "it does not fit its model.json")


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(
        f"{folder / _ADAPTER} is missing or damaged ({cause}). Restore it from a copy."
    )


def published_tokenizer(codec: SequenceFormat) -> tokenizers.Tokenizer:
    """The subwords, and then a name for each added token, at the model's ids."""
    described = json.loads(codec.subwords.to_json())
    # A checkpoint may have fewer rows than its tokenizer has tokens, or more.
    if isinstance(vocabulary := described["model"]["vocab"], dict):
        described["model"]["vocab"] = {k: i for k, i in vocabulary.items() if i < codec.separator}
    described["added_tokens"] = [t for t in described["added_tokens"] if t["id"] < codec.separator]
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(described))
    unused = [f"<unused:{i}>" for i in range(tokenizer.get_vocab_size(), codec.separator)]
    labels = [f"<tree:{token}>" for token in codec.tree_ids]
    codes = [f"<code:{1 + code}>" for code in range(codec.limits.codes)]
    tokenizer.add_tokens([*unused, SEPARATOR, *labels, *codes])
    opening = [(tokenizer.id_to_token(index), index) for index in codec.subwords.opening]
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single=[*(token for token, _ in opening), "$A", "</s>"],
        special_tokens=[*opening, ("</s>", codec.subwords.eos)],
    )
    return tokenizer
