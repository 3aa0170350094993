"""NADIA at inference: parse the sentence, then decode a plan and a paraphrase."""

import abc
import dataclasses
import hashlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np

from nadia_jax.decoding.constraints import Kind, PlanGrammar
from nadia_jax.generation.ct2 import conversion
from nadia_jax.generation.ct2.searcher import PLAN_KINDS, Request, Searcher
from nadia_jax.generation.ct2.translator import Translator
from nadia_jax.generation.generator import Candidate, Search
from nadia_jax.generation.sampler import Hypothesis, Sampler
from nadia_jax.io import files
from nadia_jax.models import few_rows
from nadia_jax.models.encoder_decoder import EncoderDecoder
from nadia_jax.models.network import Params
from nadia_jax.parsing.parser import Parser
from nadia_jax.seq2seq import Ids
from nadia_jax.systems.nadia import plans
from nadia_jax.systems.nadia.model_spec import ModelSpec
from nadia_jax.systems.nadia.sequence_format import SequenceFormat


def grammar(codec: SequenceFormat) -> PlanGrammar:
    kinds = np.full(codec.size, Kind.NEVER, np.int32)
    subwords = codec.subwords
    for index, piece in enumerate(subwords.pieces()[: codec.separator]):
        if index not in subwords.control_ids:
            # A part of a character decodes as U+FFFD, and may turn out to be part of a space.
            kinds[index] = Kind.TEXT if piece.replace("\ufffd", "").strip() else Kind.BLANK
    kinds[list(subwords.opening)] = Kind.BOS
    kinds[[codec.separator, subwords.eos]] = Kind.SEPARATOR, Kind.EOS
    for token, index in codec.tree_ids.items():
        node = Kind.OPEN if token.startswith(plans.OPEN) else Kind.LEAF
        kinds[index] = Kind.CLOSE if token == plans.CLOSE else node
    return PlanGrammar(kinds, codec.limits.plan_depth)


def make_sampler(spec: ModelSpec) -> Sampler:
    """It takes the weights of `spec.for_search`, or of `spec.merged` at a cost in memory."""

    def model(weights: Params) -> EncoderDecoder:
        network = spec.search_network
        return network(dict(few_rows.turned(weights, network.shapes)))

    codec, limits = spec.codec, spec.codec.limits
    return Sampler(
        model,
        grammar(codec),
        codec.subwords.eos,
        limits.max_target_length,
        opens_word(codec),
        shortest=64 if limits.source_depth else 32,
        separator_id=codec.separator if limits.plan_depth else None,
    )


def encode_sources(codec: SequenceFormat, parser: Parser, sentences: Sequence[str]) -> list[Ids]:
    """Of sentences that fit. They are parsed only for a model that reads trees."""
    parsed = parser.parse(sentences) if codec.limits.source_depth else [None] * len(sentences)
    return [codec.source(*source) or () for source in zip(sentences, parsed, strict=True)]


class _Generator(abc.ABC):
    """Text to ids and back, around the search of either engine."""

    def __init__(self, codec: SequenceFormat, parser: Parser) -> None:
        self._codec, self.parser = codec, parser

    @abc.abstractmethod
    def _search(
        self,
        sentences: Sequence[str],
        sources: Sequence[Ids],
        search: Search,
        prefix: Ids,
        phrases: Sequence[Sequence[Ids]] | None,
    ) -> list[list[Hypothesis]]:
        """The hypotheses for each of `sentences`, which `sources` encode."""

    def generate(
        self,
        sentences: Sequence[str],
        search: Search,
        phrases: Sequence[Sequence[str]] | None = None,
    ) -> list[list[Candidate] | None]:
        codec = self._codec
        prefix = () if search.plan is None else codec.prefix(search.plan)
        fitting = [index for index, sentence in enumerate(sentences) if codec.fits(sentence)]
        texts = [sentences[index] for index in fitting]
        sources, wanted = encode_sources(codec, self.parser, texts), None
        if phrases is not None:
            wanted = [[tuple(codec.subwords.encode(p)) for p in phrases[i]] for i in fitting]
        decoded = self._search(texts, sources, search, prefix, wanted)
        written = {
            index: [
                Candidate(*read, likelihood)
                for ids, likelihood in found
                if (read := codec.read(ids))
            ]
            for index, found in zip(fitting, decoded, strict=True)
        }
        return list(map(written.get, range(len(sentences))))


class NadiaGenerator(_Generator):
    """In JAX. An adapter's base is not read until it is needed."""

    def __init__(
        self,
        spec: ModelSpec,
        weights: Params,
        parser: Parser,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """`check` raises if the weights do not fit. It runs before they are loaded or converted."""
        super().__init__(spec.codec, parser)
        self._spec, self._trained, self._check = spec, weights, check
        self._loading = threading.Lock()
        self._loaded: tuple[Sampler, Params] | None = None

    def load_weights(self) -> tuple[Sampler, Params]:
        with self._loading:
            if self._loaded is None:
                self._check()
                self._loaded = make_sampler(self._spec), self._spec.for_search(self._trained)
            return self._loaded

    def converted(self, precision: str = "int8") -> "ConvertedGenerator | None":
        """The same model in CTranslate2. In float32, it differs from this only in its search."""
        spec = self._spec
        if not conversion.can_convert(spec.backbone):
            return None
        rules, eos = grammar(spec.codec), spec.codec.subwords.eos
        plan_ids = np.flatnonzero(np.isin(rules.kinds, PLAN_KINDS)).tolist()

        def write(folder: Path) -> None:
            self._check()
            weights = spec.merging(jax.device_get(self._trained))
            conversion.write(folder, spec.backbone, weights, eos, plan_ids, precision)

        described = dataclasses.asdict(spec.backbone), eos, plan_ids, spec.base and spec.base.sha256
        key = files.fingerprint([conversion.FORMAT, precision, *described, _digest(self._trained)])
        return ConvertedGenerator(spec.codec, rules, conversion.cached(key, write), self.parser)

    def _search(
        self,
        sentences: Sequence[str],
        sources: Sequence[Ids],
        search: Search,
        prefix: Ids,
        phrases: Sequence[Sequence[Ids]] | None,
    ) -> list[list[Hypothesis]]:
        sampler, weights = self.load_weights()
        return sampler(weights, sources, search, prefix, phrases)


class ConvertedGenerator(_Generator):
    """In CTranslate2."""

    def __init__(
        self, codec: SequenceFormat, rules: PlanGrammar, folder: Path, parser: Parser
    ) -> None:
        super().__init__(codec, parser)
        pieces, longest = codec.subwords.pieces(), codec.limits.max_target_length
        translator = Translator(folder)
        self._searcher = Searcher(translator, rules, pieces, opens_word(codec), longest)
        self.workers = translator.workers

    def lacks(self, search: Search) -> str | None:
        return self._searcher.lacks(search)

    def _search(
        self,
        sentences: Sequence[str],
        sources: Sequence[Ids],
        search: Search,
        prefix: Ids,
        phrases: Sequence[Sequence[Ids]] | None,
    ) -> list[list[Hypothesis]]:
        copies = [tuple(self._codec.subwords.encode(sentence)) for sentence in sentences]
        requests = list(map(Request, sources, copies, phrases or [()] * len(sources)))
        return self._searcher(requests, search, prefix)


def opens_word(codec: SequenceFormat) -> np.ndarray:
    opening = np.zeros(codec.size, bool)
    for index, piece in enumerate(codec.subwords.pieces()[: codec.separator]):
        opening[index] = piece.startswith(" ") and piece[1:2].isalnum()
    return opening


def _digest(weights: Params) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(weights[name]).view(np.uint8).data)
    return digest.hexdigest()
