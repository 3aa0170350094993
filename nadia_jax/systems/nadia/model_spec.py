"""A backbone with tree tokens: how it is made from a checkpoint, and how a folder keeps it."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import jax

from nadia_jax import config
from nadia_jax.data.pairs import Pair
from nadia_jax.errors import InputError, brief
from nadia_jax.io import files, hub
from nadia_jax.models import adapters, few_rows, pretrained
from nadia_jax.models.backbone import BACKBONES, Backbone
from nadia_jax.models.bart import BartConfig
from nadia_jax.models.base_model import BaseModel
from nadia_jax.models.network import Network, Params
from nadia_jax.models.transformer import Sizes
from nadia_jax.models.unread import Unread, rounded
from nadia_jax.parsing import trees
from nadia_jax.runtime import parallel
from nadia_jax.systems.nadia import plans
from nadia_jax.systems.nadia.sequence_format import SequenceFormat
from nadia_jax.text.subwords import Subwords

OWN_BASE = "base"  # The folder, beside model.json, of a base that exists nowhere else.
_TOKENIZER = "tokenizer.json"


class ModelSpec:
    """Everything about the model but its weights."""

    def __init__(
        self,
        original: Backbone,
        subwords: Subwords,
        tree_tokens: list[str],
        settings: config.Model,
        base: BaseModel | None = None,
    ) -> None:
        """`original` is the backbone before tokens are added. With a `base`, it is adapted."""
        self.original, self.settings, self.base = original, settings, base
        self.codec = SequenceFormat(subwords, tree_tokens, original.vocabulary, settings)
        self.backbone = dataclasses.replace(
            original, vocabulary=self.codec.size, dropout=settings.dropout
        )

    @functools.cached_property
    def plain_network(self) -> Network:
        """What is exported."""
        return Network(self.backbone.build)

    @functools.cached_property
    def search_network(self) -> Network:
        """The same function, with its weights laid out for a search on this device."""
        return Network(lambda rngs: self.backbone.build(rngs).for_search())

    @functools.cached_property
    def network(self) -> Network:
        """What is trained and saved."""
        if not self.base:
            return self.plain_network
        rank, added = self.settings.lora_rank, self.codec.size - self.original.vocabulary
        return adapters.AdaptedNetwork(self.backbone.build, rank, added, self._load_base)

    @classmethod
    def create(cls, settings: config.Model, parsed: Sequence[Pair]) -> Self:
        if settings.name:
            original, subwords = pretrained_base(settings)
        else:
            original, subwords = _scratch_base(settings, parsed)
        tree_tokens = []
        if settings.has_trees:
            texts = {text for pair in parsed for text in (pair.source_tree, pair.target_tree)}
            tree_tokens = plans.inventory(map(trees.read, texts))
        base = BaseModel.of(settings.name) if settings.lora_rank else None
        return cls(original, subwords, tree_tokens, settings, base)

    def with_settings(self, settings: config.Model, base: BaseModel | None = None) -> Self:
        """The same backbone and tokens."""
        subwords, tree_tokens = self.codec.subwords, list(self.codec.tree_ids)
        return type(self)(self.original, subwords, tree_tokens, settings, base)

    def initial_weights(self, seed: int) -> Params:
        if not self.settings.name:
            return self.network.init(jax.random.key(seed))
        folder = self.base.folder() if self.base else hub.model_folder(self.settings.name)
        weights, spellings = pretrained.open_weights(folder, self.original), self.codec.spellings()
        if isinstance(self.network, adapters.AdaptedNetwork):
            return self.network.new_adapter(seed, pretrained.new_rows(weights, spellings))
        return pretrained.add_tokens(dict(weights), spellings)

    def merged(self, weights: Params) -> Params:
        """The weights of `plain_network`, from those of `network` with or without their base."""
        return dict(self.merging(weights))

    def merging(self, weights: Params) -> Mapping[str, jax.Array]:
        """The same, a weight at a time."""
        has_base = self.network.base_shapes.keys() <= weights.keys()
        return adapters.merging(weights if has_base else self._load_base(), weights)

    def for_search(self, weights: Params, precision: str = "float32") -> Params:
        """The same for `search_network`, so that each batch need not make a copy in that layout."""
        if not self.base and jax.default_backend() == "cpu":  # It searches no faster in bfloat16.
            precision = "float32"
        turned = few_rows.turned(self.merging(weights), self.search_network.shapes)
        return parallel.replicate(rounded(turned, precision))

    def save(self, folder: Path, *, tokenizer: bool = True) -> None:
        """Without its `tokenizer`, it is loaded with that of its base."""
        if tokenizer:
            files.write_text(folder / _TOKENIZER, self.codec.subwords.to_json())
        described = {
            self.original.KIND: dataclasses.asdict(self.original),
            "tree_tokens": list(self.codec.tree_ids),
        }
        if base := self.base:
            is_own = base.name == str(folder / OWN_BASE)
            described["base"] = (base._replace(name=OWN_BASE) if is_own else base)._asdict()
        files.write_json(folder / "model.json", described)

    @classmethod
    def load(cls, folder: Path, settings: config.Model) -> Self:
        described = files.read_json(folder / "model.json")
        try:
            (kind,) = described.keys() & BACKBONES.keys()
            original, tree_tokens = (
                BACKBONES[kind].from_stored(described[kind]),
                described["tree_tokens"],
            )
            base = BaseModel(**described["base"]) if "base" in described else None
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{folder / 'model.json'} is damaged ({brief(error)}). Restore it from a copy."
            ) from error
        if base and base.name == OWN_BASE:
            base = base._replace(name=str(folder / OWN_BASE))
        if base and not (folder / _TOKENIZER).exists():
            subwords = original.SUBWORDS.pretrained(base.folder())
        else:
            subwords = original.SUBWORDS.from_dict(files.read_json(folder / _TOKENIZER))
        return cls(original, subwords, tree_tokens, settings, base)

    def _load_base(self) -> Unread:
        assert self.base
        weights = pretrained.open_weights(self.base.verified_folder(), self.original)
        # The adapter has the new tokens' embeddings, but BART's output bias is never trained.
        constant = {name: weights[name] for name in weights if name == "logits_bias"}
        constant = pretrained.add_tokens(constant, self.codec.spellings())
        return Unread(weights, lambda name: constant[name] if name in constant else weights[name])


def pretrained_base(settings: config.Model) -> tuple[Backbone, Subwords]:
    folder = hub.model_folder(settings.name)
    original = pretrained.read_config(folder)
    subwords = original.SUBWORDS.pretrained(folder)
    hub.check_weights(settings.name, or_flax=True)
    check_lengths(settings, original, settings.name)
    if subwords.size > original.vocabulary + 1:  # Some checkpoints drop the last token, <mask>.
        raise InputError(f"The tokenizer of {settings.name} has more tokens than its model.")
    return original, subwords


def check_lengths(settings: config.Model, backbone: Backbone, name: str) -> None:
    """Gathers past the end of a table do not raise, so these are checked on the host."""
    if max(settings.max_source_length, settings.max_target_length) > backbone.positions:
        raise InputError(
            f"{name} has {backbone.positions} positions. "
            "Lower config.model.max_source_length and .max_target_length to that."
        )


def _scratch_base(settings: config.Model, pairs: Sequence[Pair]) -> tuple[Backbone, Subwords]:
    scratch = settings.scratch
    sentences = (sentence for pair in pairs for sentence in (pair.source, pair.target))
    subwords = Subwords.learn(sentences, scratch.subwords)
    sizes = Sizes(scratch.layers, scratch.width, scratch.heads, hidden=4 * scratch.width)
    positions = max(settings.max_source_length, settings.max_target_length)
    return BartConfig(subwords.size, positions, sizes, sizes, start_id=subwords.eos), subwords
