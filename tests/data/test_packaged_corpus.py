"""The packaged corpus is what its data card says."""

from collections import Counter

import pytest
import sacrebleu
from corpus_card import near_duplicates

from nadia_jax import InputError, config
from nadia_jax.data import corpus, packaged_corpus, readers
from nadia_jax.text.words import normalised_key

ENTRIES = packaged_corpus.entries()


def test_its_size_and_lengths():
    lengths = [len(entry.source.split()) for entry in ENTRIES]
    thirds = Counter((length > 10) + (length > 20) for length in lengths)
    assert len(ENTRIES) >= 6000
    assert max(lengths) <= 45
    assert all(0.3 < count / len(ENTRIES) < 0.37 for count in thirds.values())
    assert sum(bool(entry.near_miss) for entry in ENTRIES) >= 2000


def test_every_entry_is_whole():
    for entry in ENTRIES:
        assert len({text.lower() for text in (entry.source, *entry.rewrites) if text}) == 4
        assert bool(entry.near_miss) == bool(entry.error)
        assert entry.near_miss not in (entry.source, *entry.rewrites)


def test_rewrites_are_far_from_their_sources():
    sources, rewrites = zip(
        *((e.source, text) for e in ENTRIES for text in e.rewrites), strict=True
    )
    assert sacrebleu.corpus_bleu(rewrites, [sources], lowercase=True).score <= 20


@pytest.mark.slow
def test_no_source_has_a_near_duplicate():
    assert near_duplicates(ENTRIES) == []


def test_a_near_duplicate_is_found():
    twin = ENTRIES[7]._replace(source=ENTRIES[7].source.upper() + "!")
    assert near_duplicates([*ENTRIES[:50], twin]) == [(ENTRIES[7], twin)]


@pytest.mark.parametrize(("name", "each"), [("", 3), ("far", 2), ("cycle", 4), ("all", 12)])
def test_any_pairing_trains_on_one_split_and_is_scored_on_the_same_pairs(name, each):
    train, validation, test, _ = corpus.load(config.Data(train=f"corpus:{name}"), seed=3)
    assert len(train) == each * sum(entry.split == "train" for entry in ENTRIES)
    assert (validation, test) == tuple(
        readers.read(f"corpus:{split}").checked() for split in ("validation", "test")
    )
    seen = {text for pair in train for text in (pair.source, pair.target)}
    assert not seen & {pair.source for pair in (*validation, *test)}


def test_far_pairs_share_fewer_words_than_the_rest():
    def bleu(name):
        sources, targets = zip(*(pair[:2] for pair in readers.read(name).checked()), strict=True)
        return sacrebleu.corpus_bleu(targets, [sources]).score

    assert bleu("corpus:far:validation") < bleu("corpus:validation") - 1


def test_near_misses_are_the_negatives():
    pairs = readers.read("corpus:labelled:test").checked()
    misses = [entry.near_miss for entry in ENTRIES if entry.near_miss and entry.split == "test"]
    assert [pair.target for pair in pairs if pair.label == 0] == misses
    with pytest.raises(InputError, match="corpus:cycle"):
        readers.read("corpus:cycles")


@pytest.mark.parametrize("name", [*packaged_corpus.CORRECTIONS, packaged_corpus.ALL_CORRECTIONS])
def test_corrections_hold_nothing_held_out_and_never_disagree(name):
    pairs = readers.read(name).checked()
    held_out = [(e.source, *e.rewrites) for e in ENTRIES if e.split != "train"]
    keys = {normalised_key(text) for texts in held_out for text in texts}
    assert keys.isdisjoint(normalised_key(pair.source) for pair in pairs)
    sound, wrong = ({pair[:2] for pair in pairs if pair.label == label} for label in (1, 0))
    assert {source for source, _ in wrong} <= {source for source, _ in sound}
    assert wrong
    assert not sound & wrong
