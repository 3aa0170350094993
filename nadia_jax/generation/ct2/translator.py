"""CTranslate2's translator, in token ids and summed log-probabilities."""

import math
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nadia_jax.errors import InputError, brief
from nadia_jax.generation.ct2 import library
from nadia_jax.seq2seq import Ids

_THREADS = 4  # For one search. Its products are small, so more would mostly wait for each other.
_MOST_WORKERS = 4  # Each holds the keys and values of a batch.
_SCORED_AT_ONCE = 8  # Each holds logits for the whole vocabulary at every position.
_NO_OUTPUT = -1e30  # A beam that never lived has the lowest float as its score.
_RANDOM = threading.Lock()  # CTranslate2 has one seed for the whole process.


class Output(NamedTuple):
    ids: Ids  # With its prefix, and with its end token if it reached one.
    # Over the tokens after the prefix, among those that were allowed at each step.
    log_prob: float
    logits: Sequence[np.ndarray] = ()  # [V] for each step, if they were asked for.


class Translator:
    """Safe to share among threads, whose searches wait in one queue."""

    def __init__(self, folder: Path) -> None:
        ctranslate2 = library.load()
        self._set_seed = ctranslate2.set_random_seed
        cores = _cores()
        # As few searches at once as can use the cores, so that a lone sentence is answered soonest.
        self.workers = min(math.ceil(cores / _THREADS), _MOST_WORKERS)
        threads = min(cores // self.workers, _THREADS)
        # Loading starts OpenMP threads, which last as long as the thread that loads. With more
        # threads than cores, OpenMP sleeps between products, and a search takes twice as long.
        with ThreadPoolExecutor(1) as loader:
            sizes = {"inter_threads": self.workers, "intra_threads": threads}
            loaded = loader.submit(ctranslate2.Translator, str(folder), **sizes)
        try:
            self._model = loaded.result()
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"The converted model in {folder} is damaged ({brief(error)}). "
                "Delete that folder, and it will be made again."
            ) from error

    def search(
        self,
        sources: Sequence[Ids],
        prefixes: Sequence[Ids],
        barred: Sequence[Ids],
        max_length: int,
        *,
        beam_size: int = 1,
        length_penalty: float = 0.0,
        **options: Any,
    ) -> list[list[Output]]:
        """The outputs for each source, best first. None of them holds a `barred` sequence.

        `options` are those of `ctranslate2.Translator.translate_batch`.
        """
        results = self._model.translate_batch(
            _tokens(sources),
            _tokens(prefixes) if any(prefixes) else None,
            suppress_sequences=_tokens(barred),
            max_input_length=0,
            max_decoding_length=max_length,
            beam_size=beam_size,
            length_penalty=length_penalty,
            return_end_token=True,
            return_scores=True,
            **options,
        )
        return [_outputs(result, length_penalty) for result in results]

    def sample(self, seed: int, *arguments: Any, **options: Any) -> list[list[Output]]:
        """As `search`, drawing each token from the whole vocabulary."""
        with _RANDOM:
            self._set_seed(seed % (2**32 - 1))  # The highest value means "no seed".
            return self.search(*arguments, sampling_topk=0, **options)

    def log_probs(self, source: Ids, targets: Sequence[Ids]) -> list[list[float]]:
        """The model's own, for each token of each target. The targets end with EOS."""
        results = self._model.score_batch(
            _tokens([source] * len(targets)),
            _tokens([target[:-1] for target in targets]),
            max_batch_size=_SCORED_AT_ONCE,
            max_input_length=0,
        )
        return [result.log_probs for result in results]


def _tokens(sequences: Sequence[Ids]) -> list[list[str]]:
    return [list(map(str, ids)) for ids in sequences]


def _outputs(result: Any, length_penalty: float) -> list[Output]:
    outputs = []
    for index, (tokens, score) in enumerate(zip(result.hypotheses, result.scores, strict=True)):
        if (total := score * len(tokens) ** length_penalty) > _NO_OUTPUT:
            # Views, since a copy would be the largest thing that a call holds.
            logits = list(map(np.asarray, result.logits[index])) if result.logits else []
            outputs.append(Output(tuple(map(int, tokens)), total, logits))
    return outputs


def _cores() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
