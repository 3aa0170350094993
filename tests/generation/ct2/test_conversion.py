"""A converted model computes what the Flax one does, which other tests hold to PyTorch's."""

import jax
import numpy as np
import pytest

from nadia_jax import InputError
from nadia_jax.generation.ct2 import conversion
from nadia_jax.generation.ct2.translator import Translator
from nadia_jax.models.bart import BartConfig
from nadia_jax.models.network import Network
from nadia_jax.models.t5 import T5Config
from nadia_jax.models.transformer import Sizes
from tests.helpers import random_ids, random_weights, tokens

EOS, LENGTH = 2, 24
ENCODER, DECODER = Sizes(1, 16, 2, 24), Sizes(2, 16, 4, 32)
T5 = {"head_width": 6, "buckets": 8, "farthest": 12}  # The targets reach past the last bucket.
BACKBONES = {
    "bart": BartConfig(30, 64, ENCODER, DECODER, start_id=EOS, scale_embedding=True),
    "flan-t5": T5Config(30, 64, ENCODER, DECODER, start_id=0, **T5),
    "t5": T5Config(30, 64, ENCODER, DECODER, start_id=0, gated=False, tied=True, **T5),
}


@pytest.mark.parametrize("name", BACKBONES)
def test_scoring_and_stepping_give_the_log_probabilities_of_flax(name, tmp_path):
    backbone, rng = BACKBONES[name], np.random.default_rng(0)
    network = Network(backbone.build)
    weights = random_weights(network)
    conversion.write(tmp_path, backbone, weights, EOS, [3], "float32")
    translator, source = Translator(tmp_path), random_ids(rng, 20)
    # With no way to end early, it steps through the cache all the way.
    ((stepped,),) = translator.search(
        [source], [()], [(EOS,)], LENGTH - 1, return_logits_vocab=True
    )
    target = (*stepped.ids, EOS)

    @jax.jit
    def logits(weights):
        model = network(weights)
        return model.logits(model.encode(tokens([source])), tokens([target], 1, 1))

    expected = np.array(logits(weights))
    log_probs = jax.nn.log_softmax(expected)[np.arange(LENGTH), np.array(target)]
    np.testing.assert_allclose(translator.log_probs(source, [target])[0], log_probs, atol=1e-3)
    np.testing.assert_allclose(np.stack(stepped.logits)[:, 3:], expected[:-1, 3:], atol=1e-3)


def test_a_conversion_that_fails_leaves_nothing_and_one_that_ends_is_kept():
    def fail(folder):
        (folder / "model.bin").write_text("half")
        raise OSError("No space left")

    with pytest.raises(InputError, match="No space"):
        conversion.cached("key", fail)
    folder = conversion.cached("key", lambda folder: (folder / "model.bin").write_text("whole"))
    assert conversion.cached("key", fail) == folder
    assert (folder / "model.bin").read_text() == "whole"
    assert not list(folder.parent.glob(".*"))
