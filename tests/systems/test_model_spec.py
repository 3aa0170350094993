import jax
import numpy as np
import pytest

from nadia_jax import config
from nadia_jax.generation.generator import Search
from nadia_jax.models.backbone import BACKBONES
from nadia_jax.models.base_model import BaseModel
from nadia_jax.models.transformer import Sizes
from nadia_jax.systems.nadia.generator import make_sampler
from nadia_jax.systems.nadia.model_spec import ModelSpec
from nadia_jax.text.subwords import Subwords
from tests.helpers import tokens


@pytest.mark.parametrize("kind", BACKBONES)
def test_weights_laid_out_for_search_compute_what_the_adapter_does(kind):
    sizes = Sizes(layers=1, width=256, heads=2, hidden=24)  # The least that a CPU lays out anew.
    subwords = Subwords.learn(["the dog sleeps"], 270)
    backbone = BACKBONES[kind](subwords.size, 64, sizes, sizes, start_id=0)
    settings = config.Model(
        lora_rank=2, plan_depth=0, source_depth=0, max_source_length=64, max_target_length=6
    )
    spec = ModelSpec(backbone, subwords, [], settings, BaseModel("unread", None, ""))
    network, rng = spec.network, np.random.default_rng(0)
    weights = {
        name: rng.normal(name.endswith("scale"), 0.05, leaf.shape).astype(np.float32)
        for name, leaf in (network.shapes | network.base_shapes).items()
    }
    search = Search(config.Decoding(method="greedy"), 1)
    (((ids, likelihood),),) = make_sampler(spec)(spec.for_search(weights), [(5, 6, 7)], search)

    @jax.jit
    def forced(weights):
        model = network(weights)
        return model.log_probs(model.encode(tokens([(5, 6, 7)])), tokens([ids], 1, 1)).target

    assert likelihood == pytest.approx(float(forced(weights).sum()) / len(ids), abs=1e-4)
