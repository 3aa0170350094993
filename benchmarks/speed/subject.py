"""The model and the pairs that NADIA's jobs are timed on."""

import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from nadia_jax import config, inference
from nadia_jax.data import corpus, parsed, splits
from nadia_jax.data.batches import Example
from nadia_jax.data.pairs import Pair
from nadia_jax.errors import InputError
from nadia_jax.models.bart import BartConfig
from nadia_jax.models.network import Params
from nadia_jax.models.transformer import Sizes
from nadia_jax.parsing import trees
from nadia_jax.parsing.choice import make_parser
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.nadia import export, plans
from nadia_jax.systems.nadia.model_spec import ModelSpec
from nadia_jax.text.subwords import Subwords

_STACK = Sizes(layers=6, width=768, heads=12, hidden=3072)
_BART_BASE = BartConfig(50265, 1024, _STACK, _STACK, start_id=2)
_MOST_PAIRS = 4000


class Subject:
    """Every system reads its weights from one export, in `folder`. With no run they are random."""

    def __init__(
        self, model: str | None, data: str, training: dict[str, Any], scratch: Path
    ) -> None:
        """`training` has changes to each stage's settings."""
        self.folder = scratch / "export"
        own = _without_downloads() if model is None else RunFolder(model).config()
        if own.system != "nadia":
            raise InputError(f"{model} is a run of {own.system}. Give a run of nadia.")
        # The peers train every weight. The quickstart has one bucket only to compile less.
        as_peers = {"frozen": "", "buckets": config.Training.buckets} | training
        changes = dict.fromkeys(("likelihood", "calibration"), as_peers)
        self.config = config.updated(own, changes, "config")
        self._pairs = _parsed_pairs(own, data, _MOST_PAIRS)
        if model is None:
            _export_random(self._pairs, own, self.folder)
        else:
            inference.export(model, self.folder)
        self.spec = load_spec(self.folder, own)

    @functools.cached_property
    def examples(self) -> list[tuple[str, Example]]:
        """Sentences with their token ids, in a seeded order."""
        codec, found = self.spec.codec, []
        for pair in self._pairs:
            source = codec.source(pair.source, trees.read(pair.source_tree))
            target = codec.target(pair.target, trees.read(pair.target_tree))
            if source and target:
                found.append((pair.source, Example(source, (target,))))
        return found

    def flops(self, source_tokens: int, target_tokens: int) -> float:
        """Of one forward pass's multiplications by weights."""
        each = {"source": 0, "target": 0}
        for name, weight in self.spec.plain_network.shapes.items():
            if name.endswith("/kernel") or name == "tokens/embedding":
                reads_source = ("encoder/", "cross_attention/key", "cross_attention/value")
                each["source" if any(map(name.count, reads_source)) else "target"] += weight.size
        return 2.0 * (each["source"] * source_tokens + each["target"] * target_tokens)


class Adapted(Subject):
    """A new adapter on a pretrained model, with the ready model's settings and pairs."""

    def __init__(self, name: str, data: str, training: dict[str, Any], scratch: Path) -> None:
        model = {"name": name, "lora_rank": 16, "copy_penalty": 0.0}  # The peer has no penalty.
        changes = {"model": model, "likelihood": training}
        self.config = config.updated(config.validate(config.named("ready")), changes, "config")
        self._pairs = _parsed_pairs(self.config, data, _MOST_PAIRS // 4)
        self.spec = ModelSpec.create(self.config.model, self._pairs)
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        # The peer reads the base with its new tokens, and we read the adapter.
        adapter = self.spec.initial_weights(0)
        export.write(self.folder, self.spec, adapter, self.config.decoding)
        export.write_compact(self.folder, self.spec, adapter)


def load_spec(folder: Path, settings: config.Config) -> ModelSpec:
    return ModelSpec.load(folder / "nadia", settings.model)


def load_weights(folder: Path, spec: ModelSpec) -> Params:
    return export.read_weights(folder, spec)


def _parsed_pairs(settings: config.Config, data: str, most: int) -> list[Pair]:
    pairs = corpus.load(config.Data(train=data) if data else settings.data, settings.seed).train
    return parsed.with_trees(splits.shuffled(pairs, 0)[:most], make_parser(settings.syntax))


def _without_downloads() -> config.Config:
    return config.validate({"data": {"train": "sample:"}, "syntax": {"parser": "shallow"}})


def _export_random(pairs: Sequence[Pair], settings: config.Config, folder: Path) -> None:
    """bart-base's shapes. Its outputs seldom end, so it decodes to the length limit."""
    subwords = Subwords.learn((text for p in pairs for text in (p.source, p.target)), 8000)
    parsed = (trees.read(tree) for p in pairs for tree in (p.source_tree, p.target_tree))
    spec = ModelSpec(_BART_BASE, subwords, plans.inventory(parsed), settings.model)
    export.write(folder, spec, spec.network.init(jax.random.key(0)), settings.decoding)
