"""How much of its source's surface an output keeps. Case never counts."""

from collections.abc import Sequence

import numpy as np
import sacrebleu
from rapidfuzz.distance import Levenshtein
from rouge_score import rouge_scorer

from nadia_jax.text.words import gist


class Bleu:
    """sacreBLEU's corpus score in two steps, so that sentences can be resampled between them."""

    signature = f"sacrebleu:{sacrebleu.__version__}|nrefs:1|case:lc|eff:no|tok:13a|smooth:exp"

    def __init__(self) -> None:
        self._bleu = sacrebleu.BLEU(lowercase=True, force=True)

    def statistics(self, outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """[sentences, 10]: both lengths, then the matching and the total n-grams of each order."""
        scores = (self._bleu.corpus_score([a], [[b]]) for a, b in zip(outputs, others, strict=True))
        return np.array([[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in scores])

    def aggregate(self, statistics: np.ndarray) -> float:
        length, other_length, *ngrams = statistics.sum(axis=0).tolist()
        return self._bleu.compute_bleu(ngrams[:4], ngrams[4:], length, other_length, "exp").score


def rouge(outputs: Sequence[str], others: Sequence[str], order: int) -> np.ndarray:
    """ROUGE-N F1 for each pair, without stemming."""
    name = f"rouge{order}"
    scorer = rouge_scorer.RougeScorer([name])
    return np.array(
        [scorer.score(b, a)[name].fmeasure for a, b in zip(outputs, others, strict=True)], float
    )


def edit_distance(outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """Character Levenshtein distance over the longer length."""
    pairs = zip(outputs, others, strict=True)
    return np.array([Levenshtein.normalized_distance(a.lower(), b.lower()) for a, b in pairs])


def copies(outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
    """1 where the two differ in nothing but case, punctuation and spacing."""
    return np.array([gist(a) == gist(b) for a, b in zip(outputs, others, strict=True)], float)
