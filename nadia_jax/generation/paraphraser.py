"""Sentences in, paraphrases out: what a caller may ask for, and what comes back."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypedDict, Unpack

from nltk import Tree

from nadia_jax import config
from nadia_jax.checks import language, protect
from nadia_jax.errors import InputError
from nadia_jax.generation import passages
from nadia_jax.generation.engines import AUTO, JAX, Engines, Timed
from nadia_jax.generation.generator import Generator
from nadia_jax.generation.options import DEFAULT_DIVERSITY, MAX_OUTPUTS, Options, for_paraphrasing
from nadia_jax.generation.pipeline import Pipeline
from nadia_jax.generation.pool import Entry, ScreenedPool
from nadia_jax.generation.results import Paraphrase, Result
from nadia_jax.io.limits import MAX_CHARACTERS
from nadia_jax.io.progress import quiet
from nadia_jax.metrics.word_overlap import overlap
from nadia_jax.parsing import trees
from nadia_jax.text.protected import Sentence
from nadia_jax.text.style import Style
from nadia_jax.text.words import normalised_key

_OUT_OF_TIME = "The call ran out of time."
# Of several lengths, since each length has its own compiled programs.
_WARM_UP = (
    "The meeting was moved to the morning.",
    "Although the council had promised to repair the old bridge before the winter, the work did "
    "not begin until spring, and the people who live across the river had to drive the long way.",
    "When the library reopened after a year of repairs, the readers who had waited for it found "
    "that the shelves had been moved, that the old catalogue had been replaced by a row of "
    "screens, and that the quiet room at the top of the stairs, where many of them had spent their "
    "afternoons, had become a place for children, with low tables, bright carpets and a corner "
    "in which a volunteer reads stories aloud on every day of the week.",
)


class DecodingChanges(TypedDict, total=False):
    """The keys of `config.decoding`."""

    method: Literal["beam", "greedy", "sample", "plans"]
    beam_size: int
    length_penalty: float
    temperature: float
    top_p: float
    no_repeat_ngram: int
    copy_penalty: float
    batch_size: int


class Paraphraser:
    """A trained model, ready to paraphrase. `nadia_jax.load` makes one."""

    def __init__(
        self,
        generator: Generator,
        style: Style,
        settings: config.Config,
        identity: str,
        engine: str = AUTO,
    ) -> None:
        """`identity` differs wherever the outputs would."""
        # Rounding to int8 changes a few outputs. A model with no checks has nothing to catch
        # those, and one that was stored before there were checks must keep the outputs it gave.
        self._engines = Engines(generator, engine, prefer_converted=settings.checks.enabled)
        self.engine = self._engines.usual
        if self.engine != JAX:
            identity = f"{identity}-{self.engine}"
        self._pipeline, self._parser = Pipeline(generator, settings), generator.parser
        self._style, self._settings, self.identity = style, settings, identity

    @quiet()
    def paraphrase(
        self,
        sentences: str | Iterable[str],
        n: int = 3,
        *,
        seed: int = 0,
        diversity: float = DEFAULT_DIVERSITY,
        min_similarity: float | None = None,
        entailment: bool | None = None,
        keep: str | Sequence[str] | Sequence[Sequence[str]] = (),
        slots: bool = False,
        plan: str | None = None,
        like: str | None = None,
        timeout: float | None = None,
        **decoding: Unpack[DecodingChanges],
    ) -> list[Result]:
        """One result for each sentence, in order, with up to `n` paraphrases.

        Every paraphrase keeps its source's numbers, addresses, placeholders and negations. It
        differs from the source and from the others by more than case and punctuation.

        Args:
            sentences: Natural text, whatever the style of the training corpus.
            n: How many paraphrases are wanted.
            seed: Fixes the outputs.
            diversity: From 0, for the safest, to 1, for those furthest from the source's words.
            min_similarity: Rejects less similar outputs. The default is the run's.
            entailment: Whether outputs must pass the checks on meaning. The default is the run's.
            keep: More text to keep: strings for all sentences, or a list of them for each.
            slots: Reads `[text](name)` in a sentence as text to keep.
            plan: A bracketed tree that every output starts from. Those that follow it come first.
            like: A sentence whose parse is that tree.
            timeout: Seconds after which no further search starts, counting any wait for other
                threads' calls. What was found by then is checked and returned, and a result that
                fell short says so in its note.
            **decoding: Changes to the run's `config.decoding`, such as `method="sample"`.
        """
        sentences = [sentences] if isinstance(sentences, str) else list(sentences)
        floor = self._settings.score.min_similarity if min_similarity is None else min_similarity
        _check_arguments(sentences, n, seed, diversity, floor)
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        requests = list(zip(sentences, _for_each(keep, len(sentences)), strict=True))
        options = for_paraphrasing(
            self._settings,
            n,
            seed=seed,
            diversity=diversity,
            min_similarity=floor,
            check=self._settings.checks.enabled if entailment is None else entailment,
            plan=self._plan(plan, like),
            decoding=decoding,
        )
        engine, generator = self._engines.choose(itertools.chain(*options.rounds))
        timed = Timed(generator, timeout)
        sources = {r: Sentence.of(*r, slots=slots) for r in requests if not _refusal(r[0])}
        if options.check:
            sources = {r: protect.protected(source) for r, source in sources.items()}
        # With no checks, a model may be of any language, and reads an input as one sentence.
        # Another language stays whole too, since its short sentences could each pass for English.
        parts = {
            r: passages.split(s) if options.check and language.is_english(s) else [s]
            for r, s in sources.items()
        }
        distinct = list(dict.fromkeys(itertools.chain(*parts.values())))
        with self._engines.serving(engine, len(distinct), timed.seconds_left()):
            found = self._results(distinct, options, timed)
        results = [
            passages.joined(r[0], sources[r], [(part, found[part]) for part in parts[r]], n)
            if r in sources
            else Result(r[0], [], _refusal(r[0]))
            for r in requests
        ]
        return [dataclasses.replace(result, engine=engine) for result in results]

    def warm_up(self, n: int = 3, **options: Any) -> None:
        """Loads and compiles now what `paraphrase` would in its first calls with these options."""
        for sentence in _WARM_UP:
            self.paraphrase(sentence, n, **options)

    def _results(
        self, sources: list[Sentence], options: Options, generator: Timed
    ) -> dict[Sentence, Result]:
        results = {}
        for source in sources:
            if not normalised_key(source.text):
                results[source] = Result(source.text, [], "The input has no words.")
            elif options.check and not language.is_english(source):
                results[source] = Result(source.text, [], "The input does not seem to be English.")
        pools = self._pools([source for source in sources if source not in results], options)
        chosen = self._pipeline(pools, options, generator)
        if not options.plan:
            planned = [(e, plan) for found in chosen for e in found if (plan := e.candidate.plan)]
            verdicts = self._pipeline.following([(e.output.text, plan) for e, plan in planned])
            for (entry, _), follows in zip(planned, verdicts, strict=True):
                entry.follows_plan = follows
        for pool, entries in zip(pools, chosen, strict=True):
            paraphrases = [_paraphrase(entry, pool.source) for entry in entries]
            if (note := pool.note(options.n)) and pool.model_text in generator.skipped:
                note = f"{_OUT_OF_TIME} {note}"
            results[pool.source] = Result(pool.source.text, paraphrases, note, dict(pool.rejected))
        return results

    def _plan(self, plan: str | None, like: str | None) -> Tree | None:
        for name, value in (("plan", plan), ("like", like)):
            if not isinstance(value, str | None):
                raise InputError(f"{name} must be a string, not {value!r}.")
        if like is None:
            return None if plan is None else trees.read(plan)
        if plan is not None:
            raise InputError("Give a plan, or a sentence to take one from, but not both.")
        if _refusal(like) or not normalised_key(like):
            raise InputError(f"{like[:40]!r} has no plan to take. Give one ordinary sentence.")
        return self._parser.parse([like])[0]

    def _pools(self, sources: list[Sentence], options: Options) -> list[ScreenedPool]:
        # The capital that opens a sentence hides whether its first word is a name.
        cased = [s.text for s in sources if self._style.lower_case and s.text != s.text.lower()]
        named = {
            text
            for text, tree in zip(cased, self._parser.parse(cased), strict=True)
            if next((tag for word, tag in tree.pos() if normalised_key(word)), "").startswith("NNP")
        }
        return [
            ScreenedPool(s, self._style, s.text in named, strict=options.check) for s in sources
        ]


def _paraphrase(entry: Entry, source: Sentence) -> Paraphrase:
    assert entry.measures
    return Paraphrase(
        text=entry.output.text,
        plan=entry.candidate.written_plan,
        similarity=round(entry.measures["sts"], 4),
        overlap=round(overlap(entry.output.text, source.text), 4),
        likelihood=round(entry.candidate.likelihood, 3),
        follows_plan=entry.follows_plan,
        kept=entry.output.kept,
        meaning=None if entry.meaning is None else round(entry.meaning, 4),
    )


def _check_arguments(sentences: list[Any], n: Any, seed: Any, diversity: Any, floor: Any) -> None:
    for index, sentence in enumerate(sentences):
        if not isinstance(sentence, str):
            raise InputError(f"Sentence {index} is {sentence!r}. Every sentence must be a string.")
    if type(n) is not int or not 1 <= n <= MAX_OUTPUTS:
        raise InputError(f"n must be a whole number from 1 to {MAX_OUTPUTS}, not {n!r}.")
    if type(seed) is not int or not 0 <= seed < 2**32:
        raise InputError(f"seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    for name, value, low in (("diversity", diversity, 0), ("min_similarity", floor, -1)):
        if not isinstance(value, int | float) or not low <= value <= 1:
            raise InputError(f"{name} must be a number from {low} to 1, not {value!r}.")


def _for_each(keep: Any, count: int) -> list[tuple[str, ...]]:
    def is_texts(value: Any) -> bool:
        return isinstance(value, list | tuple | set) and all(isinstance(v, str) for v in value)

    keep = [keep] if isinstance(keep, str) else keep
    if is_texts(keep):
        return [tuple(keep)] * count
    if isinstance(keep, list | tuple) and len(keep) == count and all(map(is_texts, keep)):
        return list(map(tuple, keep))
    raise InputError(f"keep must be strings, or a list of them for each of the {count} sentences.")


def _refusal(sentence: str) -> str | None:
    if len(sentence) > MAX_CHARACTERS:
        return f"The input has over {MAX_CHARACTERS} characters. Split it into sentences."
    if any("\ud800" <= character <= "\udfff" for character in sentence):
        return "The input is not valid Unicode text."
    return None
