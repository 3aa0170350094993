"""Which engine runs a call's searches: JAX, which is the reference, or CTranslate2 on a CPU."""

import contextlib
import importlib.util
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, runtime_checkable

import jax

from nadia_jax.errors import InputError
from nadia_jax.generation.generator import Candidate, Generator, Search
from nadia_jax.generation.turns import Turns
from nadia_jax.io.progress import log
from nadia_jax.runtime import memory

AUTO, JAX, CTRANSLATE2 = ENGINES = "auto", "jax", "ctranslate2"


class Converted(Generator, Protocol):
    workers: int  # How many searches it runs at once.

    def lacks(self, search: Search) -> str | None:
        """The name of an option of `search` that only JAX can follow, if it has one."""


@runtime_checkable
class Convertible(Protocol):
    """A generator in JAX whose model CTranslate2 may also be able to run."""

    def load_weights(self) -> object:
        """Readies the model for JAX, which otherwise happens at its first search."""

    def converted(self) -> Converted | None:
        """None if CTranslate2 has no such architecture."""


def check_name(engine: object) -> None:
    if engine not in ENGINES:
        raise InputError(f"There is no engine {engine!r}. Choose auto, jax or ctranslate2.")


class Engines:
    def __init__(self, reference: Generator, engine: str, prefer_converted: bool) -> None:
        """Loads the one that most calls will use, so that a damaged model fails now."""
        check_name(engine)
        self._reference, self._forced = reference, engine == CTRANSLATE2
        self._converted, self._explained = None, set[str]()
        installed = importlib.util.find_spec(CTRANSLATE2) is not None
        if self._forced and not installed:
            raise InputError("CTranslate2 is not installed. Install ctranslate2, or choose jax.")
        suits = engine == AUTO and prefer_converted and installed and jax.default_backend() == "cpu"
        if isinstance(reference, Convertible):
            if self._forced or suits:
                self._converted = reference.converted()
            if not self._converted and not self._forced:
                reference.load_weights()
        if self._forced and not self._converted:
            raise InputError("CTranslate2 runs only a BART or a T5. Choose the engine jax or auto.")
        self.usual = CTRANSLATE2 if self._converted else JAX
        self._turns = Turns(self._converted.workers if self._converted else 0)

    def choose(self, searches: Iterable[Search]) -> tuple[str, Generator]:
        """One engine for all of a call, with its name."""
        if not self._converted:
            return JAX, self._reference
        if not (lacking := next(filter(None, map(self._converted.lacks, searches)), None)):
            return CTRANSLATE2, self._converted
        if self._forced:
            raise InputError(
                f"CTranslate2 cannot follow {lacking}. Leave that out, or choose the engine jax."
            )
        if lacking not in self._explained:
            self._explained.add(lacking)
            log.warning("CTranslate2 cannot follow %s. Using JAX, which is slower.", lacking)
        return JAX, self._reference

    @contextlib.contextmanager
    def serving(self, engine: str, sentences: int, timeout: float) -> Iterator[None]:
        """Goes around all of a call's searches and checks.

        A call of one sentence keeps its turn throughout, or it would queue again for each search.
        A longer call would keep it too long, so its searches go between those of the others.
        """
        if engine == JAX:
            yield
            return
        with self._turns.take(timeout) if sentences == 1 else contextlib.nullcontext():
            yield
            memory.trim()


class Timed:
    """A generator that starts no search once its time is up, and records whom that cost."""

    def __init__(self, generator: Generator, seconds: float | None) -> None:
        self._generator, self.parser = generator, generator.parser
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self.skipped: set[str] = set()

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def generate(
        self,
        sentences: Sequence[str],
        search: Search,
        phrases: Sequence[Sequence[str]] | None = None,
    ) -> list[list[Candidate] | None]:
        if self._deadline == math.inf:
            return self._generator.generate(sentences, search, phrases)
        found: list[list[Candidate] | None] = []
        # One at a time, since a search that has begun cannot be stopped.
        for index, sentence in enumerate(sentences):
            if time.monotonic() < self._deadline:
                wanted = None if phrases is None else [phrases[index]]
                found += self._generator.generate([sentence], search, wanted)
            else:
                found.append([])
                self.skipped.add(sentence)
        return found
