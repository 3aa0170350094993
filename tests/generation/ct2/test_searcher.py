"""CTranslate2's searches on the toy model, with JAX's as the oracle."""

import dataclasses
from itertools import pairwise

import numpy as np
import pytest

from nadia_jax.config import Decoding
from nadia_jax.generation.ct2 import steering
from nadia_jax.generation.ct2.searcher import Request
from nadia_jax.generation.generator import Search
from nadia_jax.parsing import trees
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems.nadia.system import Nadia

SENTENCE = "the dog runs in the park ."
SENTENCES = [SENTENCE, "the cat sleeps in the barn .", "the pig eats in the yard ."]
BEAM, GREEDY, PLANS, SAMPLE = map(Decoding, ("beam", "greedy", "plans", "sample"))


@pytest.fixture(scope="module")
def reference(smoke_run):
    run = RunFolder(smoke_run)
    return Nadia(run.config(), run).generator("likelihood")


@pytest.fixture(scope="module")
def exact(reference):
    return reference.converted("float32")


def write(generator, options, n=5, seed=0, **changes):
    search = Search(dataclasses.replace(options, **changes), n, seed)
    return [candidate.text for candidate in generator.generate([SENTENCE], search)[0]]


@pytest.mark.parametrize(("options", "n"), [(GREEDY, 1), (BEAM, 3), (PLANS, 2)], ids=str)
def test_in_float32_the_engines_find_the_same(reference, exact, options, n):
    expected, found = (g.generate(SENTENCES, Search(options, n)) for g in (reference, exact))
    assert found == expected
    assert [len(row) for row in found] == [n] * len(SENTENCES)
    likelihoods = [[c.likelihood for row in rows for c in row] for rows in (found, expected)]
    assert likelihoods[0] == pytest.approx(likelihoods[1], abs=0.02)


def test_a_forced_plan_is_followed_and_counts_in_the_likelihood(reference, exact):
    search = Search(BEAM, 3, plan=trees.read("(ROOT (FRAG (X (X) (X) (X)) (.)))"))
    (expected,), (found,) = (g.generate([SENTENCE], search) for g in (reference, exact))
    assert found[0] == expected[0]
    assert found[0].likelihood == pytest.approx(expected[0].likelihood, abs=1e-4)
    assert {candidate.written_plan for candidate in found} == {trees.write(search.plan)}


@pytest.mark.parametrize("penalty", [0.0, 1.0])
@pytest.mark.parametrize("options", [BEAM, PLANS, SAMPLE], ids=lambda options: options.method)
def test_batch_mates_and_order_change_nothing(reference, options, penalty):
    def generate(sentences):
        search = Search(dataclasses.replace(options, copy_penalty=penalty), 4)
        rows = reference.converted().generate(sentences, search)  # With nothing remembered.
        return [[(candidate, candidate.likelihood) for candidate in row] for row in rows]

    sentences = [*SENTENCES, "the pig " * 12, "the horse jumps ."]
    alone = [generate([sentence])[0] for sentence in sentences]
    assert all(alone[: len(SENTENCES)])
    assert generate(sentences) == alone == generate(sentences[::-1])[::-1]


def test_each_decoding_option_has_its_effect(exact):
    assert write(exact, SAMPLE) == write(exact, SAMPLE) != write(exact, SAMPLE, seed=1)
    assert len(set(write(exact, SAMPLE))) > 1
    greedy = write(exact, GREEDY) * 5
    assert write(exact, SAMPLE, temperature=1e-3) == write(exact, SAMPLE, top_p=0.001) == greedy
    assert len(write(exact, BEAM, length_penalty=-10.0)[0]) < len(write(exact, BEAM)[0])
    assert greedy[0].split().count("the") == 2
    assert write(exact, GREEDY, no_repeat_ngram=1)[0].split().count("the") == 1


def test_a_copy_penalty_breaks_the_sources_runs(exact):
    def copied(candidate):
        return len(set(pairwise(candidate.text.split())) & set(pairwise(SENTENCE.split()[:-1])))

    plain, gentle, strong = (
        exact.generate([SENTENCE], Search(Decoding(copy_penalty=penalty), 6))[0]
        for penalty in (0.0, 0.001, 50.0)
    )
    assert gentle == plain
    assert copied(plain[0]) > 0 == copied(strong[0])


def test_no_barred_run_ends_in_a_name_or_a_number(exact, monkeypatch):
    searcher, ids = exact._searcher, tuple(exact._codec.subwords.encode(SENTENCE))
    dog, park = (exact._codec.subwords.encode(word)[0] for word in ("dog", "park"))

    def endings():
        return {run[-1] for run in searcher._barred_runs(Request((*ids, 2), ids), [], 100.0)}

    plain = endings()
    assert {dog, park} < plain
    pieces = list(searcher._pieces)
    pieces[dog], pieces[park] = " Rex", " 1999"
    monkeypatch.setattr(searcher, "_pieces", pieces)
    assert endings() == plain - {dog, park}


@pytest.mark.parametrize("options", [PLANS, SAMPLE], ids=lambda options: options.method)
def test_a_phrase_that_most_outputs_lack_is_drawn_in_as_far_as_the_bonus_allows(exact, options):
    def holding(bonus):
        search = Search(options, 8, bonus=bonus)
        (found,) = exact.generate(
            [SENTENCE],
            search,
            [
                ["the yard"],
            ],
        )
        return sum("the yard" in candidate.text for candidate in found)

    assert holding(0.0) < holding(9.0)


def test_a_higher_penalty_bars_more_runs_and_shorter_ones():
    sentence, words = (10, 11, 12, 13, 14, 15), np.array([1, 1, 0, 1, 1, 1], bool)
    # The chances of not copying the words at 1, 3, 4 and 5 are e^-0.9, e^-1.9, 0 and e^-2.9.
    log_probs = np.log1p(-np.exp([-1, -0.9, -1, -1.9, -np.inf, -2.9]))

    def barred(penalty):
        return steering.barred_runs(sentence, words, log_probs, penalty)

    assert barred(0.5) == []
    assert barred(1.0) == [(10, 11), (10, 11, 12, 13), (11, 12, 13, 14, 15)]
    assert barred(3.0) == [(10, 11), (11, 12, 13), (14, 15)]
    assert (13, 14) in barred(100.0)


def test_a_phrase_begins_at_the_first_step_where_its_bonus_closes_the_gap():
    logits = np.array([[5.0, 0, 4.9], [0, 5, 2], [5, 0, 4]])

    def turned(bonus):
        return steering.turning_point((0, 1, 0), logits, 1, [(2, 7)], bonus)

    assert [turned(0.5), turned(1.5), turned(3.5)] == [None, (0, 1, 2, 7), (0, 2, 7)]
