import dataclasses

import jax
import numpy as np
import pytest
from flax import nnx

from nadia_jax.models.discriminators import LanguageModel, PairDiscriminator
from nadia_jax.models.generators import Generators
from nadia_jax.models.network import Network
from nadia_jax.models.shortlist import Shortlist, shortlisted
from nadia_jax.text.vocabulary import END, UNKNOWN
from tests.helpers import random_weights, tokens
from tests.lstms import SIZES, batch

WORDS, KEY = 60, jax.random.key(0)
KEYS = jax.random.split(KEY, 2000)
# Words 60 and 61 are outside the vocabulary.
BATCH = batch([((3, 41, 60, 61, 57, END), (61, 57, 29, END)), ((41, END), (UNKNOWN, 41, END))])


def network_of(**changes):
    sizes = dataclasses.replace(SIZES, vocabulary=WORDS, generators=1, shortlist=6, **changes)
    return Network(
        lambda rngs: nnx.Dict(
            generators=Generators(sizes, rngs),
            critic=LanguageModel(WORDS, 6, 8, rngs),
            discriminator=PairDiscriminator(WORDS + sizes.unknown, 6, 8, rngs),
        )
    )


def test_the_certain_words_count_once_and_every_other_once_on_average():
    ids = np.array([41, 57, 41, 61, END])
    found = jax.vmap(lambda key: Shortlist.draw(WORDS, 6, 34, ids, key))(KEYS)
    counts = np.zeros((len(KEYS), WORDS))
    np.put_along_axis(counts, np.array(found.words), np.exp(found.log_weights), axis=1)
    assert (counts[:, [0, 1, 2, 3, 4, 5, 41, 57]] == 1).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.1)
    np.testing.assert_allclose(counts.sum(axis=1), WORDS, rtol=1e-5)


def test_words_that_do_not_fit_are_the_rarest_and_become_unknown():
    ids = (50, 20, 40, 30, 61)
    found = Shortlist.draw(WORDS, 1, 5, np.array(ids), KEY)
    assert found.renumber(tokens([ids]), WORDS).ids.tolist() == [[UNKNOWN, 3, UNKNOWN, 4, 6]]
    assert not found.log_weights.any()


@pytest.mark.parametrize("changes", [{"tied": True, "copies": False}, {}])
def test_narrowed_networks_give_what_whole_ones_do_on_average(changes):
    network = network_of(**changes)
    weights = random_weights(network)

    def measure(key):
        model = network(weights)
        source, targets, _ = shortlisted(model, BATCH, key)
        memory = model.generators.encode(source)
        log_probs = model.generators.log_probs(memory, targets).target
        judged = model.discriminator.probability(source, targets)
        return log_probs, model.critic(targets), judged

    whole, sampled = jax.jit(lambda: (measure(None), jax.vmap(measure)(KEYS)))()
    for expected, found in zip(whole[:2], sampled[:2], strict=True):
        assert found.std(axis=0).max() > 0.01
        np.testing.assert_allclose(found.mean(axis=0), expected, atol=0.02)
    np.testing.assert_allclose(sampled[2] - whole[2], 0, atol=1e-6)
