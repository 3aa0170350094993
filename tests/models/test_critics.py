import jax
import numpy as np
import pytest

from nadia_jax.models.discriminators import LanguageModel, Matcher, StepReward
from nadia_jax.models.network import Network
from nadia_jax.text.vocabulary import END
from tests.helpers import random_weights, tokens
from tests.models import plain_lstms as plain

SOURCES = [(3, 4, 3, 5, END), (7, END)]
OUTPUTS = [(3, 6, END), (END,), (8, 2, 7, 5), (4, END)]


@pytest.mark.parametrize(
    ("kind", "oracle"),
    [(Matcher, plain.match), (LanguageModel, plain.surprise), (StepReward, plain.step_rewards)],
)
def test_a_critic_on_a_packed_batch_equals_plain_loops(kind, oracle):
    network = Network(lambda rngs: kind(9, 6, 8, rngs))
    weights = random_weights(network)
    arguments = tokens(SOURCES), tokens(OUTPUTS, 2, 2, extra=1, capacity=12)
    arguments = arguments[1:] if kind is LanguageModel else arguments
    found = np.reshape(jax.jit(lambda weights: network(weights)(*arguments))(weights), (4, -1))
    for i, output in enumerate(OUTPUTS):
        expected = np.ravel(oracle(plain.Plain(weights), SOURCES[i // 2], output))
        padded = np.pad(expected, (0, found.shape[1] - len(expected)))
        np.testing.assert_allclose(found[i], padded, atol=1e-5)
