"""Every metric by name, as statistics for each sentence and a way to sum them up."""

import difflib
import functools
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any, Literal, NamedTuple

import numpy as np

from nadia_jax import config
from nadia_jax.errors import InputError
from nadia_jax.metrics import meteor, openings, overlap, similarity
from nadia_jax.metrics.bertscore import BertScore
from nadia_jax.metrics.entailment import Entailment
from nadia_jax.syntax import Parser
from nadia_jax.text.tree_distance import syntax_distance
from nadia_jax.text.words import words

Statistics = Callable[[Sequence[str], Sequence[Any]], np.ndarray]
Against = Literal["source", "reference", "siblings"]  # Siblings are the source's other outputs.
_DEPTH = 3  # The paper's, whatever a model's plans have, so that scores compare.
_IBLEU_WEIGHT = 0.8  # Of the reference (Sun and Zhou 2012).
_BERT_WEIGHT = 4  # Against 1 for novelty (Niu et al. 2021).


class Measure(NamedTuple):
    """The costly part of a metric. Metrics that have one in common take it once."""

    signature: str  # With `against`, all that its numbers depend on besides the texts.
    statistics: Statistics  # (outputs, what they are compared with) -> a row for each output.
    against: Against = "source"


class Metric(NamedTuple):
    name: str
    signature: str
    measures: tuple[Measure, ...]
    aggregate: Callable[[np.ndarray], float] = np.mean
    # From a corpus's statistics under each measure, the rows that are resampled and aggregated.
    combine: Callable[..., np.ndarray] = np.asarray


# From the settings and the parser, the fields of a `Metric` after its name.
_MAKERS: dict[str, Callable[[config.Evaluation, Parser], tuple]] = {
    "bleu_source": lambda *_: _bleu(4, "source"),
    "bleu2_reference": lambda *_: _bleu(2, "reference"),
    "bleu3_reference": lambda *_: _bleu(3, "reference"),
    "bleu4_reference": lambda *_: _bleu(4, "reference"),
    "ibleu": lambda *_: _ibleu(),
    "meteor": lambda *_: _meteor(),
    "self_bleu2": lambda *_: _self_bleu(2),
    "self_bleu3": lambda *_: _self_bleu(3),
    "self_bleu4": lambda *_: _self_bleu(4),
    "rouge1_source": lambda *_: _rouge(1),
    "rouge2_source": lambda *_: _rouge(2),
    "edit_distance": lambda *_: _single("levenshtein|case:lc|over:longer", overlap.edit_distance),
    "syntax_distance": lambda _, parser: _syntax(parser),
    "bertscore": lambda settings, _: _meaning(BertScore(settings.bertscore_model)),
    "bert_ibleu": lambda settings, _: _bert_ibleu(BertScore(settings.bertscore_model)),
    "sts": lambda settings, _: _meaning(similarity.reported_sts(settings.sts_model)),
    "entailment": lambda settings, _: _entailment(Entailment(settings.entailment_model)),
    "copy_rate": lambda *_: _single("ignoring:case,punctuation,spacing", overlap.copies),
    "opening_rate": lambda *_: _opening_rate(),
    "length": lambda *_: _single("tokens:whitespace", _length),
}


def metric_names(settings: config.Evaluation) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in settings.metrics.split(",")))
    for name in names:
        if name not in _MAKERS:
            known = difflib.get_close_matches(name, _MAKERS, n=2) or _MAKERS
            raise InputError(f"There is no metric {name!r}. Try {', '.join(known)}.")
    return names


def make_metrics(settings: config.Evaluation, parser: Parser) -> list[Metric]:
    """The metrics that `settings` names, each checked to be able to run."""
    return [Metric(name, *_MAKERS[name](settings, parser)) for name in metric_names(settings)]


def _single(signature: str, statistics: Statistics, against: Against = "source") -> tuple:
    return signature, (Measure(signature, statistics, against),)


def _bleu(order: int, against: Against) -> tuple:
    bleu = overlap.Bleu(order)
    return *_single(bleu.signature, bleu.statistics, against), bleu.aggregate


def _self_bleu(order: int) -> tuple:
    bleu = overlap.SelfBleu(order)
    return *_single(bleu.signature, bleu.statistics, "siblings"), bleu.aggregate


def _ibleu() -> tuple:
    signature, reference, bleu = _bleu(4, "reference")
    _, source, _ = _bleu(4, "source")

    def aggregate(both: np.ndarray) -> float:
        return _IBLEU_WEIGHT * bleu(both[:, 0]) - (1 - _IBLEU_WEIGHT) * bleu(both[:, 1])

    def combine(*statistics: np.ndarray) -> np.ndarray:
        return np.stack(statistics, axis=1)

    return f"{signature}|alpha:{_IBLEU_WEIGHT}", reference + source, aggregate, combine


def _bert_ibleu(model: BertScore) -> tuple:
    signature, (bertscore,) = _meaning(model)
    novelty = Measure(overlap.NOVELTY, overlap.novelty)

    def harmonic_mean(rescaled: np.ndarray, new: np.ndarray) -> np.ndarray:
        f1 = np.maximum(model.unrescaled(rescaled), 0)
        return (_BERT_WEIGHT + 1) * f1 * new / np.maximum(_BERT_WEIGHT * new + f1, 1e-12)

    signature = f"{signature}|unrescaled|beta:{_BERT_WEIGHT}|{novelty.signature}"
    return signature, (bertscore, novelty), np.mean, harmonic_mean


def _opening_rate() -> tuple:
    signature = f"words:{openings.WORDS}|ignoring:case,punctuation"
    codes = _single(signature, lambda outputs, _: openings.codes(outputs))
    return *codes, np.mean, openings.is_commonest


def _meteor() -> tuple:
    meteor.check()
    return _single(meteor.SIGNATURE, meteor.meteor, "reference")


def _rouge(order: int) -> tuple:
    signature = f"rouge-score:{metadata.version('rouge-score')}|f1|stem:no"
    statistics = functools.partial(overlap.rouge, order=order)
    return signature, (Measure(f"{signature}|order:{order}", statistics),)


def _entailment(model: Entailment) -> tuple:
    return _single(model.signature, model)


def _length(outputs: Sequence[str], _: Sequence[str]) -> np.ndarray:
    return np.array([len(output.split()) for output in outputs])


def _syntax(parser: Parser) -> tuple:
    parser.check()

    def statistics(outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
        parsed = parser.parse([*outputs, *others])
        pairs = zip(parsed[: len(outputs)], parsed[len(outputs) :], strict=True)
        return np.array([syntax_distance(a, b, _DEPTH) for a, b in pairs])

    return _single(f"zhang-shasha|depth:{_DEPTH}|{parser.signature}", statistics)


def _meaning(model: similarity.Similarity) -> tuple:
    model.check()

    def statistics(outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """An output without words scores as unrelated text does, wherever its vector points."""
        scores = model(outputs, others)
        return np.where([bool(words(output)) for output in outputs], scores, np.minimum(scores, 0))

    return _single(model.signature, statistics)
