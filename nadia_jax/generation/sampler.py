"""Runs a search over many sources: bucketed by length, compiled whole and mapped over devices."""

import functools
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from nadia_jax import config
from nadia_jax.data.batches import pad, round_up, to_tokens
from nadia_jax.decoding import beam, constraints, plans, sampling, steering
from nadia_jax.decoding.search import Constraint, Decoded, DecodingSpec
from nadia_jax.errors import InputError
from nadia_jax.generation.generator import Search
from nadia_jax.io.progress import Progress
from nadia_jax.models.network import Params
from nadia_jax.runtime import parallel
from nadia_jax.seq2seq import Array, Ids, Model, Tokens

_MOST_PHRASES, _LONGEST_PHRASE = 8, 24  # Steered toward, for one source.
# Indices of sources of like length, and the shape [devices, B, S] that they are padded to.
_Batch = tuple[list[int], tuple[int, int, int]]


class Hypothesis(NamedTuple):
    ids: Ids
    likelihood: float  # The mean log-probability of its tokens.


class _Program(NamedTuple):
    """All that a search is compiled for. Other options are arrays, and compile nothing."""

    method: str
    width: int
    length_penalty: float
    no_repeat_ngram: int
    nucleus: bool


class _Steering(NamedTuple):
    phrases: Array  # [B, K, M], padded with -1.
    bonus: Array  # [B]
    words: Array  # [B, S]
    penalty: Array  # [B], on copying.


class _Rows(NamedTuple):
    source: Tokens  # [B, S]
    prefix: Array  # [B, T]
    seeds: Array  # [B, 2]: the caller's seed, and a digest of the source.
    temperature: Array
    top_p: Array
    steering: _Steering | None = None


class Sampler:
    def __init__(
        self,
        model: Callable[[Params], Model],
        grammar: constraints.Grammar,
        eos_id: int,
        max_length: int,
        opens_word: np.ndarray,
        generator_count: int = 1,
        shortest: int = 64,
        separator_id: int | None = None,
    ) -> None:
        """A model has a greedy output for each generator. Sources are padded to `shortest`.

        `opens_word` [V] tells whether each token is a word or the first part of one.
        `separator_id` ends a plan, in a model that makes plans.
        """
        self._model, self._grammar, self._generator_count, self._shortest = (
            model,
            grammar,
            generator_count,
            shortest,
        )
        self._eos_id, self._max_length, self._opens_word = eos_id, max_length, opens_word
        self._separator_id = separator_id
        self._compiled: dict[_Program, Callable[..., Decoded]] = {}

    def __call__(
        self,
        weights: Params,
        sources: Sequence[Ids],
        search: Search,
        prefix: Ids = (),
        phrases: Sequence[Sequence[Ids]] | None = None,
    ) -> list[list[Hypothesis]]:
        """Up to `search.n` hypotheses for each source, in order. A beam widens if it must.

        Those that the length limit cut short come last.
        A source's samples depend on the seed and on the source, and never on its place.
        `prefix` and `phrases` are the search's plan and each source's phrases, as tokens.
        """
        options, n = search.decoding, search.n
        program = _Program(
            options.method,
            self._width(options, n),
            options.length_penalty,
            options.no_repeat_ngram,
            options.top_p < 1,
        )
        if program not in self._compiled:
            self._compiled[program] = parallel.map_rows(functools.partial(self._search, program))
        steered = [steerable(wanted) for wanted in phrases or [()] * len(sources)]

        def start(batch: _Batch) -> Decoded:
            indices, shape = batch
            rows = self._rows([sources[i] for i in indices], shape, search, prefix)
            if phrases is not None or options.copy_penalty:
                wanted = [steered[i] for i in indices]
                rows = rows._replace(steering=self._steering(rows.source, wanted, search))
            return self._compiled[program](weights, rows)

        batches = list(_batches(sources, options.batch_size, self._shortest))
        results: list[list[Hypothesis]] = [[] for _ in sources]
        progress = Progress("decoding", len(sources))
        for decoded, (indices, _) in zip(parallel.fetched(start, batches), batches, strict=True):
            by_row = (array.reshape(-1, *array.shape[2:]) for array in decoded)
            for index, *row in zip(indices, *by_row, strict=False):
                found = [
                    Hypothesis(tuple(ids[:length].tolist()), float(total) / int(length))
                    for ids, length, score, total in zip(*row, strict=True)
                    if np.isfinite(score)
                ]
                results[index] = sorted(found, key=lambda h: h.ids[-1] != self._eos_id)[:n]
            progress.advance(len(indices))
        return results

    def _width(self, options: config.Decoding, n: int) -> int:
        check_plans(options, self._separator_id is not None)
        if options.method == "plans":
            return n
        if options.method != "beam":
            return (
                round_up(n, self._generator_count)
                if options.method == "sample"
                else self._generator_count
            )
        count = self._generator_count
        return max(options.beam_size * count, round_up(n, count))

    def _rows(
        self, sources: list[Ids], shape: tuple[int, ...], search: Search, prefix: Ids
    ) -> _Rows:
        devices, rows, _ = shape
        sources = sources + [()] * (devices * rows - len(sources))
        seeds = [(search.seed, zlib.crc32(np.array(ids, "<i4").tobytes())) for ids in sources]
        return _Rows(
            to_tokens(sources, shape),
            pad([prefix] * len(sources), self._max_length, fill=-1).reshape(devices, rows, -1),
            np.array(seeds, np.uint32).reshape(devices, rows, 2),
            np.full(devices, search.decoding.temperature, np.float32),
            np.full(devices, search.decoding.top_p, np.float32),
        )

    def _steering(
        self, source: Tokens, phrases: Sequence[Sequence[Ids]], search: Search
    ) -> _Steering:
        shape, ids = source.ids.shape[:2], np.concatenate(source.ids)
        padded = np.full((len(ids), _MOST_PHRASES, _LONGEST_PHRASE), -1, np.int32)
        words = self._opens_word[ids] & np.concatenate(source.mask)
        for row, wanted in enumerate(phrases):
            padded[row, : len(wanted)] = pad(wanted, _LONGEST_PHRASE, fill=-1)
            words[row] &= counted_words(tuple(ids[row].tolist()), self._opens_word, wanted)
        return _Steering(
            padded.reshape(*shape, *padded.shape[1:]),
            np.full(shape, search.bonus, np.float32),
            words.reshape(source.ids.shape),
            np.full(shape, search.decoding.copy_penalty, np.float32),
        )

    def _search(self, program: _Program, weights: Params, rows: _Rows) -> Decoded:
        def keys_of(seeds: Array) -> jax.Array:
            key = jax.random.fold_in(jax.random.key(seeds[0]), seeds[1])
            return jax.random.split(key, program.width)

        model, vocabulary = self._model(weights), self._grammar.size
        memory = model.encode(rows.source)
        rules: list[Constraint] = [self._grammar]
        rules.append(constraints.forced_prefix(rows.prefix, vocabulary))
        if n := program.no_repeat_ngram:
            rules.append(constraints.no_repeat_ngram(n, vocabulary, self._grammar.sentence))
        biases = []
        if wanted := jax.tree.map(jnp.asarray, rows.steering):
            copying = steering.CopyPenalty(
                jnp.asarray(rows.source.ids), wanted.words, wanted.penalty
            )
            toward = steering.lexical_bias(wanted.phrases, wanted.bonus, vocabulary)
            biases = [toward, copying.bias(vocabulary)]
        spec = DecodingSpec(
            step=functools.partial(model.step, memory),
            start=functools.partial(model.start, memory, program.width),
            start_id=model.start_id,
            eos_id=self._eos_id,
            max_length=self._max_length,
            real=rows.source.mask[:, 0],
            constraint=constraints.all_of(*rules),
            biases=biases,
        )
        if program.method == "beam" and self._generator_count > 1:
            return beam.beam_search_each(spec, self._generator_count, program.length_penalty)
        if program.method == "beam":
            return beam.beam_search(spec, program.length_penalty)
        if program.method == "plans":
            assert self._separator_id is not None
            return plans.plan_search(spec, self._separator_id)
        if program.method == "greedy":
            return sampling.greedy(spec)
        keys = jax.vmap(keys_of)(rows.seeds)
        return sampling.sample(spec, keys, rows.temperature, rows.top_p if program.nucleus else 1.0)


def check_plans(options: config.Decoding, makes_plans: bool) -> None:
    if options.method == "plans" and not makes_plans:
        raise InputError("This model makes no plans. Decode with another method.")


def steerable(phrases: Sequence[Ids]) -> list[Ids]:
    return list(dict.fromkeys(ids[:_LONGEST_PHRASE] for ids in phrases))[:_MOST_PHRASES]


def counted_words(ids: Ids, opens_word: np.ndarray, phrases: Sequence[Ids]) -> np.ndarray:
    """For each token, whether it opens a word that the copy penalty counts. Phrases are spared."""
    words = opens_word[list(ids)]
    for phrase in phrases:
        for start in range(len(ids)):
            if ids[start : start + len(phrase)] == phrase:
                words[start : start + len(phrase)] = False
    return words


def _batches(sources: Sequence[Ids], batch_size: int, shortest: int) -> Iterator[_Batch]:
    buckets, devices = defaultdict(list), jax.local_device_count()
    for index in sorted(range(len(sources)), key=lambda i: len(sources[i])):
        buckets[max(_power_of_two(len(sources[index])), shortest)].append(index)
    # A few sentences should not pay for a whole batch. There are three sizes, to compile few.
    each = round_up(len(sources), devices) // devices
    rows = min(batch_size, 1 if each <= 2 else 4 if each <= 8 else batch_size)
    for length, indices in buckets.items():
        for start in range(0, len(indices), devices * rows):
            yield indices[start : start + devices * rows], (devices, rows, length)


def _power_of_two(at_least: int) -> int:
    return 1 << (max(at_least, 1) - 1).bit_length()
