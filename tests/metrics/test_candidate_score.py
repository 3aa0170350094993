import pytest
import sacrebleu

from nadia_jax import InputError, config
from nadia_jax.generation.scoring import make_scorer
from nadia_jax.metrics import registry
from nadia_jax.metrics.candidate_score import Objective
from nadia_jax.parsing.shallow import ShallowParser

PLAIN = {"sts": 0.9, "bertscore": 0.6, "syntax_distance": 0.25, "padding": 0.0, "dropping": 0.0}
PLAIN |= {"rouge1_source": 0.5, "rouge2_source": 0.3, "meaning": 0.95}
SETTINGS = config.Config(score=config.Score(sts_model="shared_words", bertscore=0.0))


def objective(**changes):
    return Objective.of(config.Score(**changes))


def measure(names, outputs, source):
    return make_scorer(SETTINGS, ShallowParser()).measure(names, outputs, [source] * len(outputs))


def test_equation_1():
    plain = objective().score(PLAIN)
    assert plain == pytest.approx(0.9 + 0.333 * 0.6 + 0.2 * 0.25 - 0.5)
    assert objective(rouge2=2.0).score(PLAIN) == pytest.approx(plain - 0.6)
    assert objective(terms="sts=-1, x = 2e-1").score(PLAIN | {"x": 5}) == pytest.approx(plain + 0.1)


def test_length_has_a_penalty_both_ways():
    short, long = measure(["padding", "dropping"], ["a b c", "a b c d e f g"], "a b c d e")
    found = [objective().score(PLAIN | m) - objective().score(PLAIN) for m in (short, long)]
    assert found == pytest.approx([-0.1, -0.2])


def test_padding_a_copy_does_not_beat_the_copy():
    # A copy with as many new words again has a precision of 1/2, and so an F1 of 2/3.
    copy, padded = PLAIN | {"rouge1_source": 1.0}, PLAIN | {"rouge1_source": 2 / 3, "padding": 1.0}
    assert objective().ranks([padded, copy]) == [1, 0]
    assert objective(padding=0.0).ranks([padded, copy]) == [0, 1]


def test_ties_share_a_rank_and_nonsense_follows_copies():
    copy = PLAIN | {"sts": 1.0, "rouge1_source": 1.0}
    nonsense, worse = PLAIN | {"sts": 0.5, "rouge1_source": 0.0}, PLAIN | {"sts": 0.1}
    assert objective().score(nonsense) > objective().score(copy)
    ranks = objective().ranks([None, worse, nonsense, PLAIN, copy, PLAIN, None])
    assert ranks == [4, 3, 2, 0, 1, 0, 4]


def test_no_score_makes_up_for_too_little_meaning():
    copy, wrong = PLAIN | {"rouge1_source": 1.0}, PLAIN | {"rouge1_source": 0.0, "meaning": 0.4}
    assert objective().ranks([wrong, copy]) == [0, 1]
    assert objective(min_meaning=0.5).ranks([wrong, copy, PLAIN | {"sts": 0.1}]) == [1, 0, 2]


def test_candidates_without_words_rank_last():
    wanted, source = Objective.of(SETTINGS.score), "The bus is late."
    measured = measure(wanted.names, ["", " ", ".", "Purple monkeys.", source], source)
    assert wanted.ranks(measured) == [2, 2, 2, 1, 0]
    assert measured[4] == dict.fromkeys(wanted.names, 0.0) | {"sts": 1.0, "rouge1_source": 1.0}


def test_a_corpus_metric_is_a_term_for_each_output_alone():
    source, outputs = (
        "the bus is late again today",
        ["the bus is late again now", "the bus is late"],
    )
    expected = [sacrebleu.corpus_bleu([output], [[source]]).score for output in outputs]
    assert [m["bleu_source"] for m in measure(["bleu_source"], outputs, source)] == pytest.approx(
        expected
    )


def test_terms_that_cannot_work_are_refused():
    registry.register("lazy", lambda outputs, sources: [1.0])
    for name, message in [("meteor_", "no metric"), ("self_bleu4", "cannot be"), ("lazy", "each")]:
        with pytest.raises(InputError, match=message):
            measure([name], ["a", "b"], "c")
    with pytest.raises(InputError, match="cannot be called 'sts'"):
        registry.register("sts", max)
    with pytest.raises(InputError, match="NAME=WEIGHT"):
        config.validate({"score": {"terms": "short"}})


@pytest.mark.parametrize("file", ["nadia", "nadia_small"])
def test_the_rows_with_and_without_a_plan_rank_by_the_same_syntax_distance(file):
    rows = [config.validate(config.named(f"{file}:{row}")) for row in ("nadia", "nadia_no_plan")]
    pair = ["Was the cat, which sat on a mat, in the barn?"], ["The cat sat on a mat in the barn."]
    scorers = [make_scorer(row, ShallowParser()) for row in rows]
    one, other = (scorer.measure(["syntax_distance"], *pair) for scorer in scorers)
    assert one == other
