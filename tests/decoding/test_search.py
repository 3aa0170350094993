"""Search on small tables of probabilities, where every output can be listed."""

import collections
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nadia_jax.decoding import beam, plans, sampling
from nadia_jax.decoding.search import DecodingSpec

EOS = 0


def table_task(tables, n, length):
    """`tables[source, token before last, last token]` holds the next token's probabilities."""
    log_tables = jnp.log(jnp.asarray(tables, jnp.float32))

    def step(state, last, position):
        # The token before last is in the state, so a beam that is reordered wrongly shows.
        before = jnp.where(position > 0, state[..., position - 1], 0)
        rows = jnp.arange(len(tables))[:, None]
        return log_tables[rows, before, last], state.at[..., position].set(last)

    def start(cache_length):
        return jnp.zeros((len(tables), n, cache_length), jnp.int32)

    return DecodingSpec(step, start, EOS, EOS, length, jnp.ones(len(tables), bool))


def random_tables(seed, sources, vocabulary):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.ones(vocabulary), (sources, vocabulary, vocabulary))


def log_probability(table, output):
    past = (EOS, EOS, *output)
    return sum(np.log(table[past[i : i + 3]]) for i in range(len(output)))


def every_output(vocabulary, length):
    for n in range(length + 1):
        for words in itertools.product(range(1, vocabulary), repeat=n):
            yield words if n == length else (*words, EOS)


def outputs(decoded, row):
    found = zip(*(np.asarray(array[row]) for array in decoded[:3]), strict=True)
    return [(tuple(ids[:n].tolist()), score) for ids, n, score in found if np.isfinite(score)]


@pytest.mark.parametrize("penalty", [0.0, 1.0, 2.0])
def test_a_wide_beam_is_exhaustive_search(penalty):
    tables = random_tables(0, 5, 3)
    decoded = beam.beam_search(table_task(tables, 40, 4), penalty)
    for row, table in enumerate(tables):
        scores = {o: log_probability(table, o) / len(o) ** penalty for o in every_output(3, 4)}
        found = dict(outputs(decoded, row))
        assert found == pytest.approx(scores, abs=1e-5)
        assert list(found.values()) == sorted(found.values(), reverse=True)


def test_a_beam_finds_what_greed_misses():
    table = np.zeros((3, 3, 3))
    table[:, 0], table[:, 1], table[:, 2] = (0, 0.6, 0.4), (0.4, 0.3, 0.3), (0.9, 0.05, 0.05)
    assert outputs(sampling.greedy(table_task([table], 1, 5)), 0) == [
        ((1, EOS), pytest.approx(np.log(0.24)))
    ]
    best = outputs(beam.beam_search(table_task([table], 2, 5), 0.0), 0)[0]
    assert best == ((2, EOS), pytest.approx(np.log(0.36)))


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="Only a CPU skips the longer states.")
@pytest.mark.parametrize(("ending", "made"), [(1.0, [24]), (0.0, [24, 48, 96])])
def test_the_state_grows_only_while_an_output_goes_on(ending, made):
    task, lengths = table_task([np.full((2, 2, 2), (ending, 1 - ending))], 1, 96), []

    def start(length):
        jax.debug.callback(lambda: lengths.append(length))
        return task.start(length)

    sampling.greedy(task._replace(start=start))
    jax.effects_barrier()
    assert sorted(lengths) == made


def test_the_state_survives_growing():
    tables = random_tables(1, 4, 5)
    tables[..., EOS] = 0
    for decoded in (
        sampling.greedy(table_task(tables, 1, 100)),
        beam.beam_search(table_task(tables, 3, 100), 0.0),
    ):
        for row, table in enumerate(tables):
            found = outputs(decoded, row)
            assert len(found) == decoded.scores.shape[1]
            for output, score in found:
                assert len(output) == 100
                assert score == pytest.approx(log_probability(table, output), rel=1e-5)


@pytest.mark.parametrize(
    "search",
    [
        beam.beam_search,
        sampling.greedy,
        lambda spec: plans.plan_search(spec, 1),
        lambda spec: sampling.sample(spec, jax.random.split(jax.random.key(0), (4, 3)), 0.5),
    ],
)
def test_a_bias_changes_the_score_and_not_the_log_probability(search):
    tables, bias = random_tables(3, 4, 5), jnp.array([0.0, 1.0, -1.0, 2.0, 0.5])
    decoded = search(table_task(tables, 3, 6)._replace(biases=[lambda *_: bias]))
    for row, table in enumerate(tables):
        expected = [log_probability(table, output) for output, _ in outputs(decoded, row)]
        assert decoded.log_probs[row].tolist() == pytest.approx(expected, abs=1e-5)
    assert not np.allclose(decoded.log_probs, decoded.scores)


def test_each_of_the_likeliest_plans_gets_its_greedy_sentence():
    """A plan is two of the tokens 2 to 5, and 1 ends it."""
    tables, ids = random_tables(4, 5, 6), jnp.arange(6)

    def grammar(tokens, position):
        return jnp.select([position < 2, position == 2], [ids > 1, ids == 1], ids != 1)

    decoded = plans.plan_search(table_task(tables, 16, 9)._replace(constraint=grammar), 1)
    for row, table in enumerate(tables):
        every_plan = [(*plan, 1) for plan in itertools.product(range(2, 6), repeat=2)]
        expected = sorted(every_plan, key=lambda plan: -log_probability(table, plan))
        for index, output in enumerate(expected):
            while output[-1] != EOS and len(output) < 9:
                output += (int(np.argmax(table[output[-2:]] * (np.arange(6) != 1))),)
            expected[index] = output
        assert [output for output, _ in outputs(decoded, row)] == expected


def test_batch_mates_do_not_change_a_beam():
    tables = random_tables(2, 6, 5)
    search = jax.jit(lambda tables: beam.beam_search(table_task(tables, 2, 12)))
    together = search(tables)
    for row in range(len(tables)):
        assert outputs(together, row) == outputs(search(tables[row : row + 1]), 0)


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [
        (1.0, 1.0, [0.5, 0.3, 0.15, 0.05]),
        (0.5, 1.0, np.array([0.25, 0.09, 0.0225, 0.0025]) / 0.365),
        (1.0, 0.7, [0.625, 0.375, 0, 0]),
        (1.0, 0.01, [1, 0, 0, 0]),
    ],
)
def test_samples_have_the_right_frequencies(temperature, top_p, expected):
    places = [3, 255, 256, 599]  # In different blocks of the vocabulary.
    log_probs = jnp.full((1, 4000, 600), -jnp.inf)
    log_probs = log_probs.at[..., places].set(jnp.log(jnp.array([0.5, 0.3, 0.15, 0.05])))
    task = DecodingSpec(
        lambda state, *_: (log_probs, state),
        lambda _: jnp.zeros((1, 4000)),
        0,
        0,
        1,
        jnp.ones(1, bool),
    )
    keys = jax.random.split(jax.random.key(0), (1, 4000))
    counts = collections.Counter(
        sampling.sample(task, keys, temperature, top_p).tokens.ravel().tolist()
    )
    assert set(counts) == {place for place, share in zip(places, expected, strict=True) if share}
    np.testing.assert_allclose([counts[place] / 4000 for place in places], expected, atol=0.025)


def test_whole_samples_follow_the_model():
    (table,) = tables = random_tables(3, 1, 3)
    keys = jax.random.split(jax.random.key(0), (1, 6000))
    counts = collections.Counter(
        o for o, _ in outputs(sampling.sample(table_task(tables, 6000, 3), keys), 0)
    )
    for output in every_output(3, 3):
        expected = np.exp(log_probability(table, output))
        assert counts[output] / 6000 == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("top_p", [0.2503, 0.9007])
def test_the_nucleus_is_what_sorting_gives(top_p):
    weights = np.random.default_rng(0).integers(1, 12, (20, 8))
    tables = np.broadcast_to(weights[:, None, None], (20, 8, 8, 8))
    keys = jax.random.split(jax.random.key(0), (20, 300))
    drawn = np.asarray(sampling.sample(table_task(tables, 300, 1), keys, top_p=top_p).tokens)
    for row, found in zip(weights, drawn, strict=True):
        ordered = np.sort(row)[::-1]
        least = ordered[np.searchsorted(np.cumsum(ordered), top_p * ordered.sum())]
        assert set(found.flat) == set(np.flatnonzero(row >= least))


def test_a_dead_end_gives_no_output():
    task = table_task(np.zeros((1, 3, 3, 3)), 2, 4)
    keys = jax.random.split(jax.random.key(0), (1, 2))
    assert not outputs(sampling.sample(task, keys, top_p=0.5), 0)
    assert not outputs(beam.beam_search(task), 0)


def test_each_generators_beam_is_the_search_that_it_would_make_alone():
    sources, generators, width = 2, 3, 4
    tables = [random_tables(seed, sources, 4) for seed in range(generators)]
    barred = jnp.arange(4) != jnp.array([1, 2])[:, None, None]  # A word for each source.
    rules = {"constraint": lambda tokens, position: barred}
    rules["biases"] = [lambda tokens, position: -0.3 * (tokens[..., :1] == jnp.arange(4))]
    specs = [table_task(own, generators * width, 5)._replace(**rules) for own in tables]

    def step(*arguments):
        found = [spec.step(*arguments) for spec in specs]
        n = np.arange(generators * width)
        return jnp.stack([p for p, _ in found], axis=1)[:, n % generators, n], found[0][1]

    together = beam.beam_search_each(specs[0]._replace(step=step), generators)
    for index, own in enumerate(tables):
        alone = beam.beam_search(table_task(own, width, 5)._replace(**rules))
        for found, expected in zip(together, alone, strict=True):
            np.testing.assert_allclose(found[:, index::generators], expected, rtol=1e-6)
