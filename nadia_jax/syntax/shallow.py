"""A rule-based chunker that needs no model. It is for smoke tests, and knows no grammar."""

from collections.abc import Sequence
from itertools import groupby

from nltk import Tree

from nadia_jax.text import trees, words


class ShallowParser:
    """Each run of words between punctuation marks is one phrase."""

    signature = "shallow-1"

    def check(self) -> None:
        """It runs anywhere."""

    def parse(self, sentences: Sequence[str]) -> list[Tree]:
        return [chunk(words.treebank_tokens(sentence)) for sentence in sentences]


def chunk(tokens: Sequence[str]) -> Tree:
    parts = []
    for is_word, run in groupby(tokens, key=lambda token: bool(words.words(token))):
        leaves = [Tree(_tag(token), [token]) for token in run]
        parts += [Tree(trees.UNKNOWN, leaves)] if is_word else leaves
    return Tree(trees.ROOT, [Tree("FRAG", parts)])


def _tag(token: str) -> str:
    if words.words(token):
        return "CD" if token[0].isdigit() else trees.UNKNOWN
    return {".": ".", "?": ".", "!": ".", ",": ","}.get(token, "SYM")
