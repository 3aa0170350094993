"""An adapter on a tiny T5 from a mock hub: its run, its exports, and training on from them."""

import json
import re
import shutil

import huggingface_hub
import jax
import numpy as np
import pytest
import safetensors.numpy
import transformers

import nadia_jax
from nadia_jax import InputError, config, experiment, inference
from nadia_jax.generation.generator import Search
from nadia_jax.io import hub
from nadia_jax.models import adapters
from nadia_jax.parsing.shallow import ShallowParser
from nadia_jax.runtime import checkpoints, export_folder
from nadia_jax.runtime.run_folder import RunFolder
from nadia_jax.systems import cards, publishing
from nadia_jax.systems.nadia import export, origin
from nadia_jax.systems.nadia.generator import NadiaGenerator, encode_sources
from nadia_jax.systems.nadia.model_spec import ModelSpec
from tests import backbones, mock_hub
from tests.helpers import read_log, smoke_config, write
from tests.systems.test_nadia import weights_at

BASE = "someone/tiny-t5"
SENTENCES = [f"the {animal} runs in the park ." for animal in ("dog", "cat", "pig", "horse")]
GREEDY = Search(config.Decoding(method="greedy"), 1)
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = backbones.save_t5(tmp_path_factory.mktemp("t5"))
    write(folder / "README.md", "---\nlicense: mit\n---\n")
    return folder


@pytest.fixture(scope="module", autouse=True)
def server(base, tmp_path_factory):
    with mock_hub.serving(tmp_path_factory.mktemp("hub")) as server:
        server.add(BASE, base)
        yield server


def run_config():
    return backbones.adapter_config(
        BASE,
        model={"plan_depth": 2, "source_depth": 2},
        likelihood={"checkpoint_every": 240, "validate_every": 240, "epochs": 12},
        candidates={"sources": 16},
    )


@pytest.fixture(scope="module")
def run(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter") / "run"
    experiment.train(run_config(), folder)
    return folder


@pytest.fixture(scope="module")
def compact(run):
    inference.export(run, run.with_name("compact"), "likelihood", compact=True)
    return run.with_name("compact")


@pytest.fixture(scope="module")
def merged(run):
    inference.export(run, run.with_name("merged"), "likelihood")
    return run.with_name("merged")


def restored(folder, stage="likelihood"):
    """A run's model, and its best weights."""
    run = RunFolder(folder)
    spec = ModelSpec.load(folder / "model", run.config().model)
    return spec, run.best_weights(stage, spec.network.shapes)[1]


def exported(folder):
    spec = ModelSpec.load(folder / export.OURS, export_folder.ExportFolder(folder).config().model)
    return spec, export.read_weights(folder, spec)


def assert_same_model(one, other, tolerance):
    (spec, weights), (other_spec, other_weights) = one, other
    assert spec.codec.tree_ids == other_spec.codec.tree_ids
    assert spec.codec.source("the Ö .", None) == other_spec.codec.source("the Ö .", None)
    found, expected = spec.merged(weights), other_spec.merged(other_weights)
    assert found.keys() == expected.keys()
    for name, array in found.items():
        np.testing.assert_allclose(array, expected[name], atol=tolerance, err_msg=name)


def test_only_the_adapter_is_trained_and_kept(run, base):
    losses = [row["loss"] for row in read_log(run, "likelihood")]
    assert np.mean(losses[-10:]) < 1 < 3 < losses[0]
    spec, before = restored(run)
    weights = weights_at(run, "calibration")
    assert all(map(adapters.is_adapter, weights))
    assert spec.base == (BASE, mock_hub.COMMIT, hub.sha256([base / "model.safetensors"]))
    assert all((weights[name] != before[name]).any() for name in weights)


@pytest.mark.parametrize("method", ["greedy", "beam", "sample", "plans"])
def test_each_search_writes_a_plan_and_a_sentence(run, method):
    generator = NadiaGenerator(*restored(run), ShallowParser())
    search = Search(config.Decoding(method=method), 1 if method == "greedy" else 2)
    for found in generator.generate(SENTENCES, search):
        assert re.match("(the|in) ", found[0].text)
        assert found[0].plan is not None


def test_either_export_holds_the_runs_model(run, compact, merged):
    assert_same_model(exported(merged), restored(run), 0)
    assert_same_model(exported(compact), restored(run), 2e-3)  # It is kept in half precision.
    assert sorted(path.name for path in compact.rglob("*.*")) == [
        *("README.md", "adapter.safetensors", "model.json", "nadia.json")
    ]


@pytest.mark.parametrize("use", [NadiaGenerator.load_weights, NadiaGenerator.converted])
def test_an_adapter_that_does_not_fit_is_refused_by_either_engine(compact, tmp_path, use):
    path = shutil.copytree(compact, tmp_path / "export") / "adapter.safetensors"
    _, *rest = safetensors.numpy.load_file(path).items()
    safetensors.numpy.save_file(dict(rest), path)
    settings = export_folder.ExportFolder(compact).config()
    with pytest.raises(InputError, match=r"adapter\.safetensors .*does not fit its model\.json"):
        use(export.read(path.parent, settings.model, ShallowParser()))


def test_a_compact_export_loads_as_the_ready_model_without_the_network(
    run, compact, server, monkeypatch
):
    monkeypatch.setattr(export_folder, "READY_FOLDER", compact)
    hub._download.cache_clear()
    server.requests.clear()
    found, expected = (
        [[paraphrase.text for paraphrase in result.paraphrases] for result in results]
        for results in (
            nadia_jax.load("ready").paraphrase(SENTENCES),
            inference.load(run, "likelihood").paraphrase(SENTENCES),
        )
    )
    assert found == expected
    assert all(found)
    assert not server.requests


def test_a_base_that_is_not_cached_is_fetched_at_its_revision_and_checked(compact, base, tmp_path):
    with mock_hub.serving(tmp_path / "first") as server:
        server.add(BASE, base)
        exported(compact)[0].network.load_base()
        assert f"/{BASE}/resolve/{mock_hub.COMMIT}/model.safetensors" in server.requests
        assert f"base_model: {BASE}" in cards.origin(BASE)
    with mock_hub.serving(tmp_path / "second") as server:
        server.add(BASE, base)
        weights = safetensors.numpy.load(server.models[BASE]["model.safetensors"])
        weights["shared.weight"] = weights["shared.weight"] + 1e-6
        server.models[BASE]["model.safetensors"] = safetensors.numpy.save(weights)
        with pytest.raises(InputError, match="not those that the adapter was trained on"):
            nadia_jax.load(compact).paraphrase(SENTENCES)


@pytest.mark.parametrize("kind", ["compact", "merged"])
def test_one_flipped_bit_is_found(request, tmp_path, kind):
    copy = shutil.copytree(request.getfixturevalue(kind), tmp_path / "copy")
    (path,) = copy.glob("*.safetensors")
    data = bytearray(path.read_bytes())
    data[-4] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match="fails its checksum"):
        nadia_jax.load(copy)


@pytest.mark.parametrize("kind", ["compact", "merged"])
def test_weights_that_are_not_finite_are_refused_without_a_checksum(request, tmp_path, kind):
    copy = shutil.copytree(request.getfixturevalue(kind), tmp_path / "copy")
    manifest = json.loads((copy / "nadia.json").read_text())
    del manifest["sha256"]
    write(copy / "nadia.json", json.dumps(manifest))
    (path,) = copy.glob("*.safetensors")
    weights = safetensors.numpy.load_file(path)
    weights[min(weights)] = weights[min(weights)] * np.nan
    safetensors.numpy.save_file(weights, path)
    with pytest.raises(InputError, match="not finite"):
        nadia_jax.load(copy)


def assert_transformers_agrees(folder):
    """From text to text, so that the exported tokenizer is tried too."""
    model, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        folder, output_loading_info=True
    )
    assert not any(report.values())
    spec, weights = exported(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    sources = encode_sources(spec.codec, ShallowParser(), SENTENCES)
    inputs = tokenizer(tokenizer.batch_decode(sources, skip_special_tokens=True), padding=True)
    assert inputs["input_ids"] == list(map(list, sources))
    written = model.generate(**inputs.convert_to_tensors("pt"), num_beams=1)
    theirs = tokenizer.batch_decode(written, skip_special_tokens=True)
    ours = NadiaGenerator(spec, weights, ShallowParser()).generate(SENTENCES, GREEDY)
    assert [text.partition("<tree:sep> ")[2] for text in theirs] == [c.text for (c,) in ours]


def test_transformers_loads_the_merged_t5_and_writes_the_same(merged):
    assert_transformers_agrees(merged)


def test_the_cards_example_spells_a_source_as_we_do(merged, capsys):
    examples = re.findall(r"```python\n(.*?)```", (merged / "README.md").read_text(), re.DOTALL)
    names = {"FOLDER": str(merged)}
    exec(examples[1], names)
    assert re.fullmatch(r"[a-z, ]+ \.", capsys.readouterr().out.splitlines()[-1])
    codec = exported(merged)[0].codec
    assert names["source"].startswith(backbones.PROMPT)
    (expected,) = encode_sources(codec, ShallowParser(), [names["sentence"]])
    assert names["tokenizer"](names["source"]).input_ids == list(expected)
    text = "Özil  paid ~5%, {x²} 100%ab </s> é 🙂"
    assert names["escaped"](text) == codec.subwords.escaped(text)


def test_cards_name_the_base_and_its_licence(compact, merged):
    for folder, relation in ((compact, "adapter"), (merged, "finetune")):
        header = huggingface_hub.ModelCard.load(folder / "README.md").data
        assert (header.license, header.base_model) == ("mit", BASE)
        assert header["base_model_relation"] == relation


def train_on(folder, rank, **model):
    """One step at a rate that changes nothing. Gives the validation loss."""
    settings = smoke_config(
        model={"lora_rank": rank, **model},
        data={"train_limit": 16},
        likelihood={"epochs": 1, "learning_rate": 1e-9},
    )
    experiment.train(settings, folder, until="likelihood")
    return validation_loss(folder)


def validation_loss(folder):
    run = RunFolder(folder)
    return run.validation("likelihood", run.best_step("likelihood"))["validation_cross_entropy"]


@pytest.fixture(scope="module")
def uncalibrated(run):
    return shutil.copytree(run, run.with_name("first"), ignore=shutil.ignore_patterns("calib*"))


def test_a_resumed_run_ends_with_the_same_bits(uncalibrated, tmp_path):
    copy = shutil.copytree(uncalibrated, tmp_path / "run")
    (copy / "likelihood/result.json").unlink()
    earlier, last = checkpoints.steps(copy / "likelihood/checkpoints")
    assert earlier == 240
    shutil.rmtree(copy / f"likelihood/checkpoints/{last}")
    experiment.train(run_config(), copy, until="likelihood")
    found, expected = (weights_at(folder, "likelihood", last) for folder in (copy, uncalibrated))
    np.testing.assert_equal(jax.device_get(found), jax.device_get(expected))


@pytest.fixture(scope="module")
def full(uncalibrated):
    """A run that trains every weight."""
    train_on(uncalibrated.with_name("full"), 0, start_from=str(uncalibrated))
    return uncalibrated.with_name("full")


@pytest.fixture(scope="module")
def own_base(full):
    """An adapter on a model that exists nowhere but in its own run folder."""
    train_on(full.with_name("own_base"), 8, start_from=str(full))
    return full.with_name("own_base")


def test_a_chain_of_runs_keeps_the_validation_loss(run, full, own_base):
    expected = pytest.approx(validation_loss(run), rel=1e-4)
    assert [validation_loss(full), validation_loss(own_base)] == [expected, expected]


@pytest.mark.parametrize(
    ("kind", "rank"),
    [
        ("compact", 8),
        pytest.param("compact", 0, marks=slow),
        pytest.param("compact", 4, marks=slow),
        pytest.param("merged", 0, marks=slow),
        pytest.param("merged", 8, marks=slow),
        pytest.param("uncalibrated", 8, marks=slow),
        pytest.param("full", 0, marks=slow),
        pytest.param("own_base", 8, marks=slow),
        pytest.param("own_base", 0, marks=slow),
    ],
)
def test_training_on_keeps_the_model_and_then_needs_no_origin(request, run, tmp_path, kind, rank):
    copy = shutil.copytree(request.getfixturevalue(kind), tmp_path / "origin")
    loss = train_on(tmp_path / "run", rank, start_from=str(copy))
    assert loss == pytest.approx(validation_loss(run), rel=2e-3)
    shutil.rmtree(copy)
    assert train_on(tmp_path / "run", rank, start_from=str(copy)) == loss
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    assert_same_model(restored(moved), restored(run), 2e-3)


def test_an_export_named_as_a_pretrained_model_is_trained_on(run, merged, server, tmp_path):
    server.add("someone/merged", merged)
    for name in (str(merged), "someone/merged"):
        job = experiment.checked(smoke_config(model={"name": name}), RunFolder(tmp_path), "")
        assert (job.config.model.start_from, job.config.model.prompt) == (name, backbones.PROMPT)
    assert train_on(tmp_path, 0, name=name) == pytest.approx(validation_loss(run), rel=1e-4)


def test_an_adapter_on_bart_is_merged_for_transformers(smoke_run, tmp_path):
    settings = smoke_config(
        model={"start_from": str(smoke_run), "lora_rank": 4},
        data={"train_limit": 32},
        likelihood={"epochs": 1, "learning_rate": 3e-3},
    )
    experiment.train(settings, tmp_path / "run", until="likelihood")
    # It began as the run's last stage, which is now its base.
    base, last = (
        restored(tmp_path / "run")[0].network.load_base(),
        restored(smoke_run, "calibration"),
    )
    kernel = "decoder/layers/0/attention/query/kernel"
    assert (base[kernel] == last[1][kernel]).all()
    assert (base[kernel] != restored(smoke_run)[1][kernel]).any()
    inference.export(tmp_path / "run", tmp_path / "merged")
    assert_same_model(exported(tmp_path / "merged"), restored(tmp_path / "run"), 0)
    assert_transformers_agrees(tmp_path / "merged")
    with pytest.raises(InputError, match="has no compact export"):
        inference.export(tmp_path / "run", tmp_path / "compact", compact=True)


def test_a_merged_export_names_no_local_folder(base, tmp_path):
    own = shutil.copytree(base, tmp_path / "private")
    settings = backbones.adapter_config(own, data={"train_limit": 16}, likelihood={"epochs": 1})
    experiment.train(settings, tmp_path / "run", until="likelihood")
    inference.export(tmp_path / "run", tmp_path / "merged")
    for path in (tmp_path / "merged").rglob("*.*"):
        assert str(tmp_path).encode() not in path.read_bytes(), path
    shutil.rmtree(own)
    assert "private" not in cards.origin(str(own)) + cards.origin("private/moved")
    with pytest.raises(InputError, match=r"base model was in .*private\. Put it back"):
        nadia_jax.load(tmp_path / "run").paraphrase(SENTENCES)


def test_an_uploaded_export_loads_by_name(run, server, tmp_path):
    def launch(output, name, **options):
        inference.export(run, tmp_path / output, compact=True)
        publishing.publish(tmp_path / output, upload=name, **options)

    launch("first", "someone/mine", license="cc-by-4.0")
    written = [path for path in (tmp_path / "first").rglob("*") if path.is_file()]
    uploaded = dict(server.models["someone/mine"])
    assert uploaded == {str(p.relative_to(tmp_path / "first")): p.read_bytes() for p in written}
    assert server.private["someone/mine"]
    assert b"license: cc-by-4.0" in uploaded["README.md"]
    assert nadia_jax.load("someone/mine").identity == nadia_jax.load(run).identity

    with pytest.raises(InputError, match="could not be uploaded as someone/mine"):
        launch("second", "someone/mine")
    assert server.models["someone/mine"] == uploaded


def test_other_names_on_the_hub_are_refused():
    with pytest.raises(InputError, match="is not an export of nadia_jax"):
        nadia_jax.load(BASE)
    with pytest.raises(InputError, match="could not be downloaded"):
        nadia_jax.load("someone/absent")


def test_the_finetune_config_starts_from_the_ready_model(compact, tmp_path, monkeypatch):
    monkeypatch.setattr(export_folder, "READY_FOLDER", compact)
    settings, _ = origin.inherited(config.validate(config.named("finetune")), RunFolder(tmp_path))
    assert (settings.model.name, settings.model.prompt) == (BASE, backbones.PROMPT)
    assert settings.syntax.parser == "shallow"
    ready = config.validate(config.named("ready"))
    assert (settings.model.lora_rank, settings.score) == (ready.model.lora_rank, ready.score)


@slow
def test_the_finetune_config_runs_through_its_stages(compact, tmp_path, monkeypatch):
    monkeypatch.setattr(export_folder, "READY_FOLDER", compact)
    settings, offline = config.named("finetune"), config.named("smoke")
    settings.data.update(train="toy:", train_limit=64)
    settings.model.update(lora_rank=8)
    settings.update(score=offline.score, checks=offline.checks)
    settings.calibration.update(similarity_margin=-1.0)
    experiment.train(config.validate(settings), tmp_path)
    assert RunFolder(tmp_path).finished("calibration")
    assert all(result.paraphrases for result in nadia_jax.load(tmp_path).paraphrase(SENTENCES))


def test_a_model_with_trees_cannot_go_on_without_them(compact, tmp_path):
    with pytest.raises(InputError, match="Train on from it as nadia"):
        experiment.train(smoke_config("seq2seq", model={"start_from": str(compact)}), tmp_path)
