import itertools

import jax
import numpy as np

from nadia_jax.decoding import steering

PHRASES = np.array([[[1, 2, 3], [4, -1, -1], [-1, -1, -1]]])


def test_an_output_earns_the_bonus_for_what_it_holds_and_for_nothing_else():
    outputs = np.array([(*row, 0) for row in itertools.product(range(5), repeat=5)])
    bias = jax.jit(
        lambda position: steering.lexical_bias(PHRASES, np.array([2.5]), 5)(outputs[None], position)
    )
    earned = sum(np.asarray(bias(t))[0, np.arange(len(outputs)), outputs[:, t]] for t in range(6))
    for output, total in zip(("".join(map(str, row)) for row in outputs), earned, strict=True):
        assert total == 2.5 * (3 * ("123" in output) + ("4" in output)), output


def test_an_output_pays_for_each_of_the_sources_two_to_four_word_runs_that_it_has():
    # The words are 1, 2 3, 4, 5 and 6. 7 is a mark, and 0 is in no source.
    source = np.array([[1, 2, 3, 4, 5, 6, 7]])
    copying = steering.CopyPenalty(source, ~np.isin(source, (3, 7)), np.array([0.5]))
    words = ["1", "23", "4", "5", "6"]
    runs = ["".join(words[i : i + n]) for n in (2, 3, 4) for i in range(len(words) - n + 1)]
    texts = ["".join(row) for row in itertools.product([*words, "0", "7"], repeat=5)]
    outputs = np.array([[list(map(int, text.ljust(10, "0"))) for text in texts]])
    expected = [0.5 * sum(map(text.count, runs)) for text in texts]

    copying, tokens = jax.device_put((copying, outputs))
    bias = jax.jit(copying.bias(8))
    rows = np.arange(len(texts))
    steps = [np.asarray(bias(tokens, t))[0, rows, outputs[0, :, t]] for t in range(10)]
    assert (-sum(steps)).tolist() == expected
    np.testing.assert_array_equal(jax.jit(copying.incurred)(tokens)[0], -np.stack(steps, axis=-1))
