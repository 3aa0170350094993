"""Runs a search in CTranslate2, as `sampler.Sampler` does in JAX.

A source shares a batch only with others of its own length, and only if no rule is its own. So no
padding and no batch mate can change what it gets.
"""

import functools
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from nadia_jax.decoding.constraints import Kind, PlanGrammar
from nadia_jax.generation.ct2 import steering
from nadia_jax.generation.ct2.translator import Output, Translator
from nadia_jax.generation.generator import Search
from nadia_jax.generation.sampler import Hypothesis, check_plans, counted_words, steerable
from nadia_jax.io.progress import Progress
from nadia_jax.runtime import memory
from nadia_jax.seq2seq import Ids

PLAN_KINDS = Kind.BOS, Kind.OPEN, Kind.LEAF, Kind.CLOSE, Kind.SEPARATOR
_TOKENS_AT_ONCE = 1536  # Source tokens over a batch's outputs, each with its keys and values.
_REPAIRED_AT_ONCE = 8  # Each holds logits for the whole vocabulary at every step.
_REMEMBERED = 1024  # Sources whose plans and copies are kept, for the later rounds of their call.
_REPAIRS = 2  # Phrases that one output may gain. Each costs a search.


class Request(NamedTuple):
    source: Ids
    sentence: Ids  # The part of the source that an output could copy.
    phrases: Sequence[Ids] = ()


class Searcher:
    def __init__(
        self,
        translator: Translator,
        grammar: PlanGrammar,
        pieces: Sequence[str],
        opens_word: np.ndarray,
        max_length: int,
    ) -> None:
        """`pieces` has the text of each subword. `opens_word` is as for the `Sampler`."""
        self._translator, self._kinds, self._depth = translator, grammar.kinds, grammar.depth
        self._pieces, self._opens_word, self._max_length = pieces, opens_word, max_length
        self._known_plans: dict[tuple[Ids, int], list[Output]] = {}
        self._copy_log_probs = functools.lru_cache(_REMEMBERED)(translator.log_probs)
        self._opening = tuple(self._ids(Kind.BOS))
        (self._eos,), (self._separator,) = self._ids(Kind.EOS), self._ids(Kind.SEPARATOR)

        # CTranslate2 can bar a sequence but cannot count brackets, so these rules are looser than
        # the grammar. What breaks the rest of it is dropped afterwards.
        opens, closes = self._ids(Kind.OPEN), self._ids(Kind.CLOSE)
        empty = [(last, self._eos) for last in (*self._opening, *closes, self._separator)]
        childless = [(node, end) for node in opens for end in (*closes, self._separator)]
        self._barred_in_plan = [*self._each(Kind.BOS, Kind.EOS), *childless]
        self._barred_in_sentence = [*self._each(Kind.NEVER, *PLAN_KINDS), *empty]
        self._barred_in_both = [*self._each(Kind.NEVER, Kind.BOS), *childless, *empty]

    def lacks(self, search: Search) -> str | None:
        """The name of an option of `search` that only JAX can follow, if it has one."""
        options = search.decoding
        at_once = self._depth and search.plan is None and options.method in ("beam", "sample")
        if options.no_repeat_ngram and at_once:  # It would bar the repeats that a plan needs.
            return f"no_repeat_ngram with the method {options.method!r} in a model that makes plans"
        return None

    def __call__(
        self, requests: Sequence[Request], search: Search, prefix: Ids = ()
    ) -> list[list[Hypothesis]]:
        """Up to `search.n` whole hypotheses for each request. `prefix` is the search's plan."""
        check_plans(search.decoding, bool(self._depth))
        batches = list(_batches(requests, search))
        results: list[list[Hypothesis]] = [[] for _ in requests]
        progress = Progress("decoding", len(requests))
        run = functools.partial(self._batch, search, prefix)
        with ThreadPoolExecutor(self._translator.workers) as workers:
            done = workers.map(run, ([requests[i] for i in batch] for batch in batches))
            for batch, found in zip(batches, done, strict=True):
                for index, hypotheses in zip(batch, found, strict=True):
                    results[index] = hypotheses
                progress.advance(len(batch))
        memory.trim()  # The checks come next, in other threads.
        return results

    def _batch(
        self, search: Search, prefix: Ids, requests: Sequence[Request]
    ) -> list[list[Hypothesis]]:
        options, sources = search.decoding, [request.source for request in requests]
        greedy = options.method in ("greedy", "plans")
        starts = [[Output(prefix or self._opening, 0.0)] for _ in requests]
        if self._depth and not prefix and options.method == "plans":
            starts = self._plans(sources, search.n)
        elif self._depth and not prefix and greedy:
            starts = self._greedy_plans(sources)

        runs = []
        if options.copy_penalty:
            (request,), (start,) = requests, starts
            runs = self._barred_runs(request, start, options.copy_penalty)
        rules = {"no_repeat_ngram_size": options.no_repeat_ngram}
        if greedy:
            found = self._within(requests, starts, runs, rules)
        else:
            found = self._at_once(requests, search, prefix, runs, rules)

        # A search does not score forced tokens, and shares out the probability of barred ones.
        # Barred runs alone are not worth a pass over every output, which ranks them no better.
        rescore = bool(prefix or options.no_repeat_ngram or options.method == "sample")
        results = []
        for request, outputs in zip(requests, found, strict=True):
            outputs = [output for output in outputs if self._is_whole(output.ids, request)]
            scored = {} if rescore else {output.ids: output.log_prob for output in outputs}
            targets = [output.ids for output in outputs][: search.n]
            targets = self._with_phrases(request, targets, search.bonus, runs, rules)
            if unscored := [ids for ids in dict.fromkeys(targets) if ids not in scored]:
                log_probs = self._translator.log_probs(request.source, unscored)
                scored |= zip(unscored, map(sum, log_probs), strict=True)
            hypotheses = [Hypothesis(ids, scored[ids] / len(ids)) for ids in targets]
            if self._depth and not prefix and options.method == "beam":
                hypotheses = self._refilled(hypotheses, request, search)
            results.append(hypotheses)
        return results

    def _refilled(
        self, hypotheses: list[Hypothesis], request: Request, search: Search
    ) -> list[Hypothesis]:
        """Where plans are uncertain, beams that skip theirs crowd out the rest and are dropped."""
        if 2 * len(hypotheses) >= search.n:
            return hypotheses
        (written,) = self._write_plans([request.source])
        # The model may write on past the end of its tree, so the plan is cut there.
        cuts = ((*o.ids[:end], self._separator) for o in written for end in range(len(o.ids)))
        if not (plan := next(filter(self._is_plan, cuts), None)):
            return hypotheses
        (more,) = self._batch(search, plan, [request])
        known = {hypothesis.ids for hypothesis in hypotheses}
        return [*hypotheses, *(h for h in more if h.ids not in known)][: search.n]

    def _plans(self, sources: Sequence[Ids], n: int) -> list[list[Output]]:
        """The `n` likeliest plans for each source, with their separators."""
        known = self._known_plans  # Replaced when full, and never emptied under another thread.
        if new := [source for source in sources if (source, n) not in known]:
            # Short plans end first. Stopping at `n` of them would miss likelier long ones.
            found = self._search_plans(new, beam_size=max(n, 2), patience=2, num_hypotheses=2 * n)
            known.update({(s, n): plans[:n] for s, plans in zip(new, found, strict=True)})
        if len(known) > _REMEMBERED:
            self._known_plans = {}
        return [known[source, n] for source in sources]

    def _greedy_plans(self, sources: Sequence[Ids]) -> list[list[Output]]:
        found = zip(sources, self._search_plans(sources), strict=True)
        return [plans or self._plans([source], 4)[0][:1] for source, plans in found]

    def _search_plans(self, sources: Sequence[Ids], **options: Any) -> list[list[Output]]:
        found = self._write_plans(sources, **options)
        return [[plan for plan in plans if self._is_plan(plan.ids)] for plans in found]

    def _write_plans(self, sources: Sequence[Ids], **options: Any) -> list[list[Output]]:
        return self._translator.search(
            sources,
            [self._opening] * len(sources),
            self._barred_in_plan,
            min(self._max_length - 2, _longest(len(sources[0]))),
            end_token=[self._separator],
            use_vmap=True,
            **options,
        )

    def _within(
        self,
        requests: Sequence[Request],
        starts: Sequence[Sequence[Output]],
        runs: Sequence[Ids],
        rules: dict[str, Any],
    ) -> list[list[Output]]:
        """Greedy decoding from each of each request's `starts`."""
        rows = [(index, start) for index, some in enumerate(starts) for start in some]
        found: list[list[Output]] = [[] for _ in requests]
        if not rows:
            return found
        length = len(requests[0].source)
        decoded = self._translator.search(
            [requests[index].source for index, _ in rows],
            [start.ids for _, start in rows],
            [*self._barred_in_sentence, *runs],
            self._limit(max(len(start.ids) for _, start in rows), length),
            max_batch_size=max(_TOKENS_AT_ONCE // length, 1),
            **rules,
        )
        for (index, start), outputs in zip(rows, decoded, strict=True):
            found[index] += [o._replace(log_prob=start.log_prob + o.log_prob) for o in outputs]
        return found

    def _at_once(
        self,
        requests: Sequence[Request],
        search: Search,
        prefix: Ids,
        runs: Sequence[Ids],
        rules: dict[str, Any],
    ) -> list[list[Output]]:
        """A beam search or samples, over the plan and the sentence together."""
        options, sources = search.decoding, [request.source for request in requests]
        start, barred = prefix or self._opening, self._barred_in_sentence
        limit = self._limit(len(start), len(sources[0]))
        if self._depth and not prefix:
            barred, limit = self._barred_in_both, self._limit(limit, len(sources[0]))
        starts, barred = [start] * len(sources), [*barred, *runs]
        if options.method == "beam":
            width = max(options.beam_size, search.n)
            beam: dict[str, Any] = {"beam_size": width, "length_penalty": options.length_penalty}
            return self._translator.search(
                sources, starts, barred, limit, num_hypotheses=width, **beam, **rules
            )
        (source,) = sources
        seed = zlib.crc32(np.array([search.seed, *source], "<u4").tobytes())
        draws = {"sampling_temperature": options.temperature, "sampling_topp": options.top_p}
        return self._translator.sample(
            seed, sources, starts, barred, limit, num_hypotheses=search.n, **draws, **rules
        )

    def _barred_runs(self, request: Request, starts: Sequence[Output], penalty: float) -> list[Ids]:
        """The model copies the sentence out, to show where it wavers."""
        start = starts[0].ids if starts else self._opening
        if self._depth and self._separator not in start:
            start = (*start, self._separator)  # An empty plan serves, and saves a search for one.
        sentence = request.sentence[: self._max_length - len(start) - 1]
        (log_probs,) = self._copy_log_probs(request.source, ((*start, *sentence, self._eos),))
        words = counted_words(sentence, self._opens_word, steerable(request.phrases))
        # A penalty would leave these standing, since nothing can replace them, but a bar would not.
        words[1:] &= np.array([not self._is_name_or_number(index) for index in sentence[1:]], bool)
        return steering.barred_runs(sentence, words, log_probs[len(start) : -1], penalty)

    def _with_phrases(
        self,
        request: Request,
        targets: Sequence[Ids],
        bonus: float,
        runs: Sequence[Ids],
        rules: dict[str, Any],
    ) -> list[Ids]:
        """If most targets lack a phrase, each takes it where the bonus would have begun it."""
        targets, phrases = list(targets), [ids for ids in steerable(request.phrases) if ids]
        lacking = [index for index, ids in enumerate(targets) if self._missing(phrases, ids)]
        if 2 * len(lacking) <= len(targets):
            return targets
        for first in range(0, len(lacking), _REPAIRED_AT_ONCE):
            # The first search only replays the targets, for their logits.
            forced = {i: targets[i][:-1] for i in lacking[first : first + _REPAIRED_AT_ONCE]}
            for number in range(1 + _REPAIRS):
                decoded = self._translator.search(
                    [request.source] * len(forced),
                    list(forced.values()),
                    [*self._barred_in_sentence, *runs],
                    self._limit(max(map(self._start, forced.values())), len(request.source)),
                    return_logits_vocab=True,
                    **rules,
                )
                turned = {}
                for (index, prefix), outputs in zip(forced.items(), decoded, strict=True):
                    if not outputs or not self._is_whole(outputs[0].ids, request):
                        continue
                    ids, _, logits = outputs[0]
                    if number:
                        targets[index] = ids
                    start = len(prefix) if number else self._start(ids)
                    if missing := self._missing(phrases, ids):
                        turned[index] = steering.turning_point(ids, logits, start, missing, bonus)
                if not (forced := {index: ids for index, ids in turned.items() if ids}):
                    break
        return targets

    def _missing(self, phrases: Sequence[Ids], ids: Ids) -> list[Ids]:
        """By their text, since a phrase has other tokens after a bracket or a currency sign."""
        written = self._text(ids[self._start(ids) : -1])
        return [phrase for phrase in phrases if self._text(phrase) not in written]

    def _is_name_or_number(self, index: int) -> bool:
        first = self._text((index,))[:1]
        return first.isupper() or first.isdigit()

    def _text(self, ids: Ids) -> str:
        return "".join(self._pieces[index] for index in ids if index < len(self._pieces)).strip()

    def _limit(self, start: int, source_length: int) -> int:
        return min(start + _longest(source_length), self._max_length)

    def _start(self, ids: Ids) -> int:
        """Where the sentence begins."""
        return ids.index(self._separator) + 1 if self._separator in ids else len(self._opening)

    def _is_whole(self, ids: Ids, request: Request) -> bool:
        start = self._start(ids)
        if ids[-1] != self._eos or len(ids) > self._limit(start, len(request.source)):
            return False
        return not self._depth or self._is_plan(ids[:start])

    def _is_plan(self, ids: Ids) -> bool:
        """Whether its brackets balance within the model's depth, and a separator follows."""
        kinds = self._kinds[list(ids[len(self._opening) :])]
        unclosed = np.cumsum(kinds == Kind.OPEN) - np.cumsum(kinds == Kind.CLOSE)
        if len(kinds) < 2 or kinds[-1] != Kind.SEPARATOR:
            return False
        return bool(unclosed[-1] == 0 <= unclosed.min() and unclosed.max() < self._depth)

    def _ids(self, *kinds: Kind) -> list[int]:
        return np.flatnonzero(np.isin(self._kinds, kinds)).tolist()

    def _each(self, *kinds: Kind) -> list[Ids]:
        return [(index,) for index in self._ids(*kinds)]


def _longest(source_length: int) -> int:
    """Of a sentence or a plan. A longer one is caught in a loop, and would only stall the call."""
    return 2 * source_length + 16


def _batches(requests: Sequence[Request], search: Search) -> Iterator[list[int]]:
    options, by_length = search.decoding, defaultdict(list)
    for index, request in enumerate(requests):
        by_length[len(request.source)].append(index)
    width = max(search.n, options.beam_size if options.method == "beam" else 1)
    # The longest go first, so that no worker is left with a long one when the rest are done.
    for length, indices in sorted(by_length.items(), reverse=True):
        size = max(min(_TOKENS_AT_ONCE // (length * width), options.batch_size), 1)
        if options.copy_penalty or options.method == "sample":
            size = 1
        for first in range(0, len(indices), size):
            yield indices[first : first + size]
