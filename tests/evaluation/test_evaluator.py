import numpy as np
import pytest
import sacrebleu

from nadia_jax import config
from nadia_jax.data import toy
from nadia_jax.errors import InputError
from nadia_jax.evaluation.evaluator import evaluate
from nadia_jax.metrics.registry import make_metrics
from nadia_jax.syntax.shallow import ShallowParser

SOURCES, TARGETS = zip(*(pair[:2] for pair in toy.pairs()[:100]), strict=True)


def run(names, sources, outputs, references=None):
    metrics = make_metrics(config.Evaluation(metrics=names), ShallowParser())
    return evaluate(metrics, sources, outputs, references)


def test_bleu_is_sacrebleus_corpus_score_without_case():
    outputs = [target.title() for target in TARGETS[::-1]]
    table = run("bleu_source,bleu4_reference", SOURCES, [[o] for o in outputs], TARGETS)
    for name, others in (("bleu_source", SOURCES), ("bleu4_reference", TARGETS)):
        expected = sacrebleu.corpus_bleu(outputs, [others], lowercase=True, force=True).score
        assert table["output"][name].value == pytest.approx(expected)
    assert table["copy"]["bleu_source"].value == pytest.approx(100)
    assert table["reference"]["bleu4_reference"].value == pytest.approx(100)


def test_figures_worked_by_hand():
    names = "rouge1_source,rouge2_source,edit_distance,copy_rate,length"
    scores = run(names, ["a b c d"], [["A b x"]])["output"]
    assert [score.value for score in scores.values()] == pytest.approx([4 / 7, 0.4, 3 / 7, 0, 3])
    assert (
        run("copy_rate", ["Zoë won't."], [["zoe\u0308 wo n't"]])["output"]["copy_rate"].value == 1
    )


def test_slots_are_scored_apart_and_averaged():
    both = run("bleu_source", SOURCES, list(zip(SOURCES, TARGETS, strict=True)), TARGETS)
    expected = (100 + both["reference"]["bleu_source"].value) / 2
    assert both["output"]["bleu_source"].value == pytest.approx(expected)


def test_the_interval_is_the_binomial_one():
    score = run("copy_rate", ["a"] * 400, [["a"], ["b"]] * 200)["output"]["copy_rate"]
    half = 1.96 * np.sqrt(0.25 / 400)
    assert score[:3] == pytest.approx((0.5, 0.5 - half, 0.5 + half), abs=0.006)
    assert "sources:400" in score.signature


def test_mistakes_are_named():
    with pytest.raises(InputError, match="2 sources and 1 references"):
        run("copy_rate", ["a", "b"], [["a"], ["b"]], ["a"])
    with pytest.raises(InputError, match="needs references"):
        run("bleu4_reference", ["a"], [["a"]])
    with pytest.raises(InputError, match="Try bleu_source"):
        run("bleu_sorce", ["a"], [["a"]])
