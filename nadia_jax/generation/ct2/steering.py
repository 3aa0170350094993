"""`decoding.steering` for an engine that can force and bar tokens, but cannot bias them."""

from collections.abc import Sequence

import numpy as np

from nadia_jax.decoding.steering import _RUN_TOKENS, _RUN_WORDS
from nadia_jax.seq2seq import Ids


def barred_runs(
    sentence: Ids, words: np.ndarray, log_probs: Sequence[float], penalty: float
) -> list[Ids]:
    """The runs of `sentence` that a copy penalty would break, as sequences to bar.

    The penalty lowers a word by `penalty` for each word of the run that it carries on. That
    overturns the word only where the model has another in mind. So a run is barred if the
    probability of not copying its last word is above exp(-penalty * the words before it).
    A higher penalty bars more runs and shorter ones, and reaches names and terms last.

    Args:
        sentence: The source's own tokens.
        words: [len(sentence)], true where a word that counts begins.
        log_probs: Of each token of `sentence`, as the model copies it out.
        penalty: `config.Decoding.copy_penalty`.
    """
    starts, runs = np.flatnonzero(words).tolist(), []
    # A float32 log-probability of 0 still leaves this much doubt.
    margins = -np.log(np.maximum(-np.expm1(log_probs), np.finfo(np.float32).eps))
    for number, last in enumerate(starts):
        for before in range(1, min(number, _RUN_WORDS) + 1):
            first = starts[number - before]
            if penalty * before > margins[last] and last - first <= _RUN_TOKENS:
                runs.append(sentence[first : last + 1])
                break
    return list(dict.fromkeys(runs))


def turning_point(
    ids: Ids, logits: Sequence[np.ndarray], start: int, missing: Sequence[Ids], bonus: float
) -> Ids | None:
    """`ids` up to the first step at which `bonus` would have begun a phrase, and then that phrase.

    None if it would have begun none of the `missing` phrases at any step from `start` on.
    `logits` are those from which each of `ids` was chosen.
    """
    firsts = [phrase[0] for phrase in missing]
    for step in range(start, len(ids)):
        gains = logits[step][firsts] + bonus - logits[step][ids[step]]
        if gains.max() > 0:
            return (*ids[:step], *missing[gains.argmax()])
    return None
