"""What the rest of the package asks of a constituency parser."""

from collections.abc import Sequence
from typing import Protocol

from nltk import Tree


class Parser(Protocol):
    @property
    def signature(self) -> str:
        """Names the parser and every setting that changes its trees."""

    def check(self) -> None:
        """Raises `InputError`, with the remedy, if the parser cannot run on this machine."""

    def parse(self, sentences: Sequence[str]) -> list[Tree]:
        """A normal tree for every sentence, raw or tokenised, whatever it holds."""
