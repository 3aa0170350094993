"""The rules that need only the two texts. They cost so little that every candidate meets them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

from nltk import ngrams

from nadia_jax.checks import literals, negation, numbers, padding, protect
from nadia_jax.text.protected import Sentence
from nadia_jax.text.words import words

LOST_KEPT = "lost or repeated text to keep"
CHANGED_DATE, DROPPED, GARBLED = "changed a day or a month", "left out too much", "garbled the text"
REPEATED = "said something twice"

_DAYS = re.compile(
    r"\b(?:(mon|tues|wednes|thurs|fri|satur|sun)days?|(tomorrow|yesterday)"
    r"|(jan)(?:uary)?|(feb)(?:ruary)?|(apr)(?:il)?|(june|july)|(aug)(?:ust)?|(sep)t(?:ember)?"
    r"|(oct)(?:ober)?|(nov)(?:ember)?|(dec)(?:ember)?"
    r"|(?:(?<=\bin )|(?<=\bof )|(?<=\buntil )|(?<=\bsince ))(march|may)|(march|may)(?= \d))\b"
)
# Words that can stand for a number.
_QUANTITY = re.compile(
    r"both|either|neither|each|pair|couple|twice|doubl\w+|tri(?:pl\w+|o|logy)|half|quarter|dozen"
    r"|twelve|decades?|centur\w+|fortnight|second|third|(?:fif|six|seven|eigh|nin|ten|four|\w+ie)th"
    r"|year|noon|midnight|no|nothing"
)
_DOUBLED = re.compile(
    r"(?<![^\s(])(?!(?:that|had|her|in|on|is|do|very)\b)(\w+(?: \w+)?) \1(?![^\s,.?!)])", re.I
)
_DANGLING = re.compile(r"\b(?:the|an|and|or|but|my|your|our|their|because|if)\W*$")
_WRONG_ARTICLE = re.compile(r"\ba (?:[ai]|e(?![uw])|o(?!n[ce])|um)[a-z]{2}(?<!and)")
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"))


def fault(source: Sentence, output: Sentence) -> str | None:
    """Why `output`, which holds the kept parts of `source`, does not say what that says."""
    return next((reason for reason, breaks in RULES if breaks(source, output)), None)


def screen(source: Sentence, output: Sentence) -> str | None:
    """The same for a candidate, which must also be a rewording and say nothing twice."""
    if literals.only_adds(source, output):
        return literals.ONLY_ADDED
    is_padded = padding.is_padded(source.text, output.text)
    return fault(source, output) or (REPEATED if is_padded else None)


def changes_number(source: Sentence, output: Sentence) -> bool:
    """A number in words may give way to another kind of word, as "ten years" to "a decade"."""
    if source.literals() != output.literals():
        return True
    for one, other in ((source.text, output.text), (output.text, source.text)):
        lost = numbers.in_words(one) - numbers.in_words(other)
        if lost and not any(map(_QUANTITY.fullmatch, set(words(other)) - set(words(one)))):
            return True
    return False


def dates(text: str) -> set[str]:
    """The days and months that are named, each in one spelling."""
    return {"".join(groups) for groups in _DAYS.findall(text.lower())}


def _changes_date(source: Sentence, output: Sentence) -> bool:
    # "May" is a month only in some places, so it is enough that the word is still there.
    shared = set(words(source.text)) & set(words(output.text))
    return bool((dates(source.text) ^ dates(output.text)) - shared)


def _loses_quotation(source: Sentence, output: Sentence) -> bool:
    def quoted(text: str) -> Counter[str]:
        # A stop or a comma may stand on either side of the closing mark.
        return Counter(found[1:-1].strip(" ,.;:?!") for found in protect.QUOTATION.findall(text))

    return bool(quoted(source.text) - quoted(output.text))


def _is_stub(source: Sentence, output: Sentence) -> bool:
    ours, theirs = (len("".join(words(side.text))) for side in (source, output))
    return theirs < 0.65 * ours - 9


def _is_garbled(source: Sentence, output: Sentence) -> bool:
    text = output.rest()
    if not words(output.text) or literals.DEBRIS.search(text):
        return True
    strangers = set(unicodedata.normalize("NFC", text)) - set(source.text)
    if any(protect.is_foreign(c) or unicodedata.category(c) == "Cc" for c in strangers - {"\n"}):
        return True
    return any(test(output.text) and not test(source.text) for test in _SIGNS)


def _stutters(text: str) -> bool:
    repeats = max(Counter(ngrams(words(text), 6)).values(), default=0)
    return repeats > 1 or _DOUBLED.search(text) is not None


def _is_unbalanced(text: str) -> bool:
    marks = sum(map(text.count, '"“”„'))
    return marks % 2 == 1 or any(text.count(a) != text.count(b) for a, b in _BRACKETS)


_SIGNS: tuple[Callable[[str], object], ...] = (
    _stutters,
    _is_unbalanced,
    _DANGLING.search,
    _WRONG_ARTICLE.search,
)
RULES: tuple[tuple[str, Callable[[Sentence, Sentence], bool]], ...] = (
    (GARBLED, _is_garbled),
    (literals.CHANGED_NUMBER, changes_number),
    (CHANGED_DATE, _changes_date),
    (literals.CHANGED_NEGATION, negation.changes_negation),
    ("lost a quotation", _loses_quotation),
    (DROPPED, _is_stub),
)
