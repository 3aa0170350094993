"""transformers' PyTorch BART is the oracle for weights, logits, gradients and search."""

import dataclasses
import json
import shutil

import flax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers
from speed import pytorch_bart

from nadia_jax import config, losses
from nadia_jax.data.batches import Example
from nadia_jax.errors import InputError
from nadia_jax.io import hub
from nadia_jax.models import pretrained
from nadia_jax.models.bart import BartConfig
from nadia_jax.systems.nadia.calibration import CalibrationStage
from nadia_jax.training.likelihood import Likelihood
from tests.helpers import random_ids, tokens
from tests.models.oracle import load, oracle, our_logits, our_outputs, their_outputs, torch_inputs

EOS = 2


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
    shape = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in sizes.items()}
    model = transformers.BartForConditionalGeneration(
        transformers.BartConfig(
            vocab_size=30, d_model=16, max_position_embeddings=64, scale_embedding=True, **shape
        )
    )
    for name, tensor in model.state_dict().items():
        tensor.normal_(float(name.endswith(("norm.weight", "embedding.weight"))), 0.3)
    model.final_logits_bias[0, EOS] += 3  # So that outputs end, at many lengths.
    folder = tmp_path_factory.mktemp("tiny")
    model.save_pretrained(folder)
    return folder


def test_tiny_logits_and_gradients(tiny):
    rng = np.random.default_rng(0)
    source = tokens([random_ids(rng, n) for n in (4, 11, 7)])
    targets = tokens([random_ids(rng, n) for n in (6, 2, 9)], 3, 1)
    (network, weights), model = load(tiny), oracle(tiny)
    theirs = model(**torch_inputs(source, targets))
    real = targets.mask[:, 0]
    logits = our_logits(network, weights, source, targets)
    np.testing.assert_allclose(logits[real], theirs.logits.detach()[real], atol=1e-4)

    def loss(weights):
        ours = network(weights)
        memory = ours.encode(source.replace(capacity=24))
        log_probs = ours.log_probs(memory, targets.replace(capacity=24))
        return losses.cross_entropy(log_probs, targets.mask, smoothing=0.1).value()

    value, gradients = jax.jit(jax.value_and_grad(loss))(weights)
    expected = torch.nn.functional.cross_entropy(
        theirs.logits[real], torch.tensor(targets.ids[:, 0][real]).long(), label_smoothing=0.1
    )
    expected.backward()
    assert value == pytest.approx(expected.item(), rel=1e-5)
    assert not gradients.pop("logits_bias").any()
    parameters = dict(model.model.named_parameters())
    assert len(parameters) == len(gradients)
    for name, ours in gradients.items():
        wanted = parameters[BartConfig.published_name(name)].grad
        np.testing.assert_allclose(ours.T if "kernel" in name else ours, wanted, atol=1e-5)


@pytest.mark.parametrize("name", ["likelihood", "calibration"])
def test_the_benchmarks_peer_minimises_our_losses(tiny, name):
    (network, weights), rng = load(tiny), np.random.default_rng(0)
    orders = [(0,), (0,)] if name == "likelihood" else [(0, 2, 0, 1, 1), (0, 1, 0)]
    examples = [
        Example(random_ids(rng, 4 + len(r)), tuple(random_ids(rng, 3 + i) for i in r), r)
        for r in orders
    ]
    settings = config.Calibration(batch_size=2, label_smoothing=0.1, weight=3.0, margin=0.5)
    kind, held_out = (Likelihood, examples) if name == "likelihood" else (CalibrationStage, None)
    stage = kind(network, dict, examples, held_out, settings, 0)
    batch = jax.tree.map(lambda array: array[0, 0], next(stage.batches(0)))
    model = network(weights)
    model.config = dataclasses.replace(model.config, dropout=0.0)
    terms = jax.jit(lambda: stage.terms(model, batch, jax.random.key(0)))()
    ours = sum(weight * terms[term].value() for term, weight in stage.loss_weights.items())
    theirs = getattr(pytorch_bart, name)(oracle(tiny).to(pytorch_bart.DEVICE), examples, settings)
    assert theirs.item() == pytest.approx(float(ours), rel=1e-4)


@pytest.mark.parametrize(("width", "penalty"), [(1, 1.0), (4, 0.0), (4, 1.0), (3, 2.0)])
def test_tiny_search_gives_the_same_n_best(tiny, width, penalty):
    rng = np.random.default_rng(1)
    source = tokens([random_ids(rng, n) for n in rng.integers(1, 12, 20)])
    ours = our_outputs(*load(tiny), source, width, 50, penalty)
    assert ours == their_outputs(oracle(tiny), source, width, 50, penalty)
    assert len({len(output) for output in ours}) > 1


@pytest.mark.parametrize("count", [16, pytest.param(50, marks=pytest.mark.slow)])
def test_bart_base_on_real_sentences(real_data, count):
    folder = hub.model_folder("facebook/bart-base")
    (network, weights), model = load(folder), oracle(folder)
    tokenize = transformers.AutoTokenizer.from_pretrained(folder)
    sources, targets = (
        tokenize((real_data / "qqp_pos" / name).read_text().splitlines()[:count])["input_ids"]
        for name in ("valid_src.txt", "valid_trg.txt")
    )
    source, targets = tokens(sources), tokens(targets, count, 1)
    with torch.no_grad():
        expected = model(**torch_inputs(source, targets)).logits.numpy()
    real = targets.mask[:, 0]
    assert np.abs(our_logits(network, weights, source, targets) - expected)[real].max() < 1e-3
    for width in (1, 5):
        ours = our_outputs(network, weights, source, width, 32)
        assert ours == their_outputs(model, source, width, 32)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda found: found.pop("model.encoder.layers.0.fc1.bias"), "fc1.bias is missing"),
        (lambda found: found.update(extra=np.zeros(1)), "extra is unexpected"),
        (lambda found: found.update({"lm_head.weight": np.zeros((30, 16))}), "not tied"),
        (lambda found: found.update(final_logits_bias=np.zeros(7)), "has a shape"),
    ],
)
def test_every_key_is_accounted_for(tiny, tmp_path, change, message):
    shutil.copy(tiny / "config.json", tmp_path)
    found = safetensors.numpy.load_file(tiny / "model.safetensors")
    change(found)
    safetensors.numpy.save_file(found, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        load(tmp_path)


def test_a_model_with_only_flax_weights_reads_alike(tiny, tmp_path):
    """In the layout of transformers 4's Flax models, which keep Flax's names for parameters."""
    leaves = {torch.nn.Linear: "kernel", torch.nn.LayerNorm: "scale"}
    stored = {
        (*path.split("."), leaves.get(type(module), "embedding") if name == "weight" else name): (
            weight.T if isinstance(module, torch.nn.Linear) and name == "weight" else weight
        ).numpy(force=True)
        for path, module in oracle(tiny).model.named_modules()
        for name, weight in module.named_parameters(recurse=False)
        if not path.endswith("embed_tokens")
    }
    nested = flax.traverse_util.unflatten_dict(stored)
    (tmp_path / "flax_model.msgpack").write_bytes(flax.serialization.msgpack_serialize(nested))
    hub.check_weights(str(tmp_path), or_flax=True)
    _, expected = load(tiny)
    found = pretrained.read_weights(tmp_path, pretrained.read_config(tiny))
    for name in expected.keys() - {"logits_bias"}:
        np.testing.assert_array_equal(found[name], expected[name])


def test_other_files_are_refused(tiny, tmp_path):
    shutil.copy(tiny / "config.json", tmp_path)
    (tmp_path / "pytorch_model.bin").write_bytes(b"a pickle")
    with pytest.raises(InputError, match="Pickled weights are never read"):
        load(tmp_path)
    (tmp_path / "model.safetensors").write_bytes((tiny / "model.safetensors").read_bytes()[:999])
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(InputError, match="it is gpt2, and the backbones are bart and t5"):
        load(tmp_path)


def test_added_tokens_start_from_their_spelling():
    table, bias = jnp.arange(6.0).reshape(3, 2), jnp.array([1.0, 2.0, 6.0])
    grown = pretrained.add_tokens({"tokens/embedding": table, "logits_bias": bias}, [[0, 2], [1]])
    assert grown["tokens/embedding"].tolist() == [*table.tolist(), [2, 3], [2, 3]]
    assert grown["logits_bias"].tolist() == [1, 2, 6, 3.5, 2]
