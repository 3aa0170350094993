"""How a small model pads a rewording: it moves a phrase, and leaves it in its old place too."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import pairwise

from nadia_jax.checks.analysis import Word
from nadia_jax.text.words import words

# These, and all shorter words, recur in any sentence.
_FUNCTION_WORD = re.compile(
    r"th(?:at|is|an|e[mny]|eir|ere|[eo]se)|wh(?:at|en|ere|ich)|with|from|about|into|your|have|been"
    r"|were|will|would|shall|must|more|some|only"
)
_ARTICLES = {"a", "an", "the"}
_OBJECTS = {"it", "me", "you", "us", "them"}
_ONE_CLAUSE = 15  # Words. In a longer sentence, a pair such as "more than" may well recur.


def is_padded(source: str, output: str) -> bool:
    had, has = words(source), words(output)
    if _recurs(_content(had), _content(has)):
        return True
    if len(had) <= _ONE_CLAUSE and _recurs(_pairs(had), _pairs(has)):
        return True
    return len(has) > len(had) and _trails_off(had, has)


def _recurs(had: Iterable[Hashable], has: Iterable[Hashable]) -> bool:
    before = Counter(had)
    return any(count > max(before[part], 1) for part, count in Counter(has).items())


def _content(found: list[str]) -> list[Hashable]:
    return [_key(word) for word in found if len(word) > 3 and not _FUNCTION_WORD.fullmatch(word)]


def _pairs(found: list[str]) -> list[Hashable]:
    return [pair for pair in pairwise(found) if _ARTICLES.isdisjoint(pair)]


def _trails_off(had: list[str], has: list[str]) -> bool:
    """Whether it ends in a pronoun that the source has no use for, as "teach me it for me"."""
    if has[-1] not in _OBJECTS:
        return False
    last = _key(has[-1])
    return [*map(_key, has)].count(last) > [*map(_key, had)].count(last)


def _key(word: str) -> str:
    return Word(word, "").key
