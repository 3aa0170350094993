"""From our weights to a CTranslate2 model in the cache. Its tokens are our ids, as strings."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from nadia_jax.errors import InputError, brief
from nadia_jax.generation.ct2 import library
from nadia_jax.io import files, hub
from nadia_jax.io.progress import log
from nadia_jax.models.backbone import Backbone
from nadia_jax.models.bart import POSITION_OFFSET, BartConfig
from nadia_jax.models.t5 import T5Config
from nadia_jax.runtime import memory
from nadia_jax.seq2seq import Array

FORMAT = 1  # Raise it with any change to what is written, so that older entries are not read.
_CHECKSUM = "sha256.json"


def can_convert(backbone: Backbone) -> bool:
    return type(backbone) in (BartConfig, T5Config)


def cached(key: str, write: Callable[[Path], None]) -> Path:
    """The cache's folder for `key`, which one process fills with `write` if it is absent."""
    folder = files.cache_folder("ctranslate2") / key
    if not folder.exists():  # Only then is a lock taken, so a filled cache may be read-only.
        try:
            _fill(folder, write)
        except OSError as error:
            raise InputError(
                f"The converted model cannot be written to {folder} ({brief(error)}). "
                "Set NADIA_CACHE to a folder that you can write, or choose the engine jax."
            ) from error
    if _checksum(folder) != files.read_json(folder / _CHECKSUM):
        raise InputError(
            f"The converted model in {folder} is damaged: it fails its checksum. "
            "Delete that folder, and it will be made again."
        )
    return folder


def _fill(folder: Path, write: Callable[[Path], None]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            log.info("Converting the model for this CPU. It is done once, into %s.", folder)
            with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
                (whole := Path(scratch) / folder.name).mkdir()
                write(whole)
                files.write_json(whole / _CHECKSUM, _checksum(whole))
                whole.rename(folder)
            memory.release()


def _checksum(folder: Path) -> dict[str, str]:
    return {path.name: hub.sha256([path]) for path in folder.glob("*.bin")}


def write(
    folder: Path,
    backbone: Backbone,
    weights: Mapping[str, Array],
    eos_id: int,
    plan_ids: Sequence[int],
    precision: str,
) -> None:
    """Looks each of `weights` up once, and keeps only its converted form.

    `plan_ids` are the tokens of a plan, to which a search for plans narrows the output layer.
    """
    source = _Weights(weights, precision)
    spec = _t5(backbone, source) if isinstance(backbone, T5Config) else _bart(backbone, source)
    assert not source.left, f"{min(source.left)} was not converted."
    tokens = list(map(str, range(backbone.vocabulary)))
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    # It insists on marks for the start and for unknown text, and we feed it neither.
    spec.config.eos_token = spec.config.bos_token = spec.config.unk_token = str(eos_id)
    spec.config.decoder_start_token = str(backbone.start_id)
    spec.config.layer_norm_epsilon = backbone.encoder.epsilon
    spec.validate()
    spec.optimize()  # Stores equal arrays once.
    spec.save(str(folder))
    files.write_text(folder / "vmap.txt", "\t" + " ".join(map(str, plan_ids)) + "\n")


class _Weights:
    """Moves our weights into CTranslate2's specs, each once."""

    def __init__(self, weights: Mapping[str, Array], precision: str) -> None:
        self._weights, self._precision = weights, precision
        self.left = set(weights)

    def take(self, name: str) -> np.ndarray:
        """Kernels become [outputs, inputs]."""
        self.left.remove(name)
        array = np.asarray(self._weights[name])
        return np.ascontiguousarray(array.T if name.endswith("/kernel") else array, np.float32)

    def matrix(self, spec: Any, weight: np.ndarray, bias: np.ndarray | None = None) -> None:
        """Quantises it at once, so that only a quarter of its size is kept."""
        spec.weight = weight.copy()  # Which is scaled in place.
        if bias is not None:
            spec.bias = bias
        spec.validate()
        spec.optimize(self._precision)

    def linear(self, spec: Any, module: str, *parts: str) -> None:
        """Several `parts` become one wide layer."""
        weight, bias = np.concatenate([self.take(f"{module}/{p}/kernel") for p in parts]), None
        if f"{module}/{parts[0]}/bias" in self._weights:
            bias = np.concatenate([self.take(f"{module}/{part}/bias") for part in parts])
        self.matrix(spec, weight, bias)

    def norm(self, spec: Any, module: str) -> None:
        spec.gamma = self.take(f"{module}/norm/scale")
        if f"{module}/norm/bias" in self._weights:
            spec.beta = self.take(f"{module}/norm/bias")

    def attention(self, spec: Any, module: str, *groups: tuple[str, ...]) -> None:
        for linear, parts in zip(spec.linear, (*groups, ("output",)), strict=True):
            self.linear(linear, module, *parts)
        self.norm(spec.layer_norm, module)

    def tables(self, spec: Any) -> None:
        memory.release()  # The tables are the largest arrays, and the layers' room is free by now.
        table = self.take("tokens/embedding")
        self.matrix(spec.encoder.embeddings[0], table)
        self.matrix(spec.decoder.embeddings, table)
        if "head/embedding" in self._weights:
            table = self.take("head/embedding")
        bias = self.take("logits_bias") if "logits_bias" in self._weights else None
        self.matrix(spec.decoder.projection, table, bias)

    def layers(self, stack: Any, side: str) -> None:
        for number, layer in enumerate(stack.layer):
            name = f"{side}/layers/{number}"
            self.attention(layer.self_attention, f"{name}/attention", ("query", "key", "value"))
            if side == "decoder":
                cross = f"{name}/cross_attention"
                self.attention(layer.attention, cross, ("query",), ("key", "value"))
            network = f"{name}/feed_forward"
            if hasattr(layer.ffn, "linear_0_noact"):
                self.linear(layer.ffn.linear_0, network, "gate")
                self.linear(layer.ffn.linear_0_noact, network, "gated")
            else:
                self.linear(layer.ffn.linear_0, network, "expand")
            self.linear(layer.ffn.linear_1, network, "contract")
            self.norm(layer.ffn.layer_norm, network)


def _transformer(backbone: Backbone, weights: _Weights, activation: str, **kind: bool) -> Any:
    specs = library.load().specs  # This imports PyTorch if that is installed, which is slow.
    options = kind | {"activation": specs.Activation[activation]}
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(backbone.encoder.layers, backbone.encoder.heads, **options),
        specs.TransformerDecoderSpec(backbone.decoder.layers, backbone.decoder.heads, **options),
    )
    weights.layers(spec.encoder, "encoder")
    weights.layers(spec.decoder, "decoder")
    weights.tables(spec)
    return spec


def _bart(backbone: Backbone, weights: _Weights) -> Any:
    assert isinstance(backbone, BartConfig)
    spec = _transformer(backbone, weights, "GELU", pre_norm=False, layernorm_embedding=True)
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.scale_embeddings = backbone.scale_embedding
        positions = weights.take(f"{side}/positions/embedding")
        stack.position_encodings.encodings = positions[POSITION_OFFSET:]
        weights.norm(stack.layernorm_embedding, side)
    return spec


def _t5(backbone: T5Config, weights: _Weights) -> Any:
    activation = "GELUTanh" if backbone.gated else "RELU"
    kind = {"ffn_glu": backbone.gated, "relative_attention_bias": True, "rms_norm": True}
    spec = _transformer(backbone, weights, activation, **kind)
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.scale_embeddings = False
        weights.norm(stack.layer_norm, side)
        distances = weights.take(f"{side}/distances/embedding")
        for layer in stack.layer:
            layer.self_attention.queries_scale = 1.0
            layer.self_attention.relative_attention_bias = distances
            layer.self_attention.relative_attention_max_distance = np.int32(backbone.farthest)
    for layer in spec.decoder.layer:
        layer.attention.queries_scale = 1.0
    if backbone.tied:
        spec.decoder.scale_outputs = backbone.decoder.width**-0.5
    return spec
