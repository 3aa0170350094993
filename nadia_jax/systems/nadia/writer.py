"""NADIA at inference: parse the sentence, then decode a plan and a paraphrase."""

from collections.abc import Sequence

import numpy as np
from nltk import Tree

from nadia_jax import config
from nadia_jax.decoding.constraints import Kind, PlanGrammar
from nadia_jax.generation.decoder import Decoder
from nadia_jax.models.network import Params
from nadia_jax.syntax import Parser
from nadia_jax.systems.nadia.planner import Planner
from nadia_jax.text import plans
from nadia_jax.text.codec import Codec, Output


def grammar(codec: Codec) -> PlanGrammar:
    kinds = np.full(codec.size, Kind.NEVER, np.int32)
    subwords = codec.subwords
    for index, piece in enumerate(subwords.pieces()[: codec.separator]):
        if index not in subwords.control_ids:
            # A part of a character decodes as U+FFFD, and may turn out to be part of a space.
            kinds[index] = Kind.TEXT if piece.replace("\ufffd", "").strip() else Kind.BLANK
    kinds[[subwords.bos, codec.separator, subwords.eos]] = Kind.BOS, Kind.SEPARATOR, Kind.EOS
    for token, index in codec.tree_ids.items():
        kinds[index] = Kind.OPEN if token.startswith(plans.OPEN) else Kind.LEAF
    kinds[codec.tree_ids[plans.CLOSE]] = Kind.CLOSE
    return PlanGrammar(kinds, codec.limits.plan_depth)


def make_decoder(planner: Planner) -> Decoder:
    codec = planner.codec
    return Decoder(
        planner.network, grammar(codec), codec.subwords.eos, codec.limits.max_target_length
    )


class NadiaWriter:
    def __init__(self, planner: Planner, weights: Params, parser: Parser) -> None:
        self._codec, self._decoder = planner.codec, make_decoder(planner)
        self._weights, self._parser = weights, parser

    def write(
        self,
        sentences: Sequence[str],
        options: config.Decoding,
        n: int,
        seed: int = 0,
        plan: Tree | None = None,
    ) -> list[list[Output] | None]:
        prefix = () if plan is None else self._codec.prefix(plan)
        fitting = [sentence for sentence in dict.fromkeys(sentences) if self._codec.fits(sentence)]
        sources = list(map(self._codec.source, fitting, self._parser.parse(fitting)))
        decoded = self._decoder(self._weights, sources, options, n, seed, prefix)  # type: ignore[arg-type]
        written = {
            sentence: [output for ids, _ in found if (output := self._codec.read(ids))]
            for sentence, found in zip(fitting, decoded, strict=True)
        }
        return [written.get(sentence) for sentence in sentences]
