"""What release 0.1.0 (commit 1789736) stored opens whole, and its unfinished work carries on.

That commit wrote each `*_1.tar.xz` from made-up sentences. An archive's `expected.json` is what the
same commit then computed from it. Never make these archives again: add new ones.
"""

import dataclasses
import json

import pytest

import nadia_jax
from nadia_jax import config
from tests.released.frozen import (
    HERE,
    assert_holds,
    contents,
    json_lines,
    launch,
    read_json,
    unpack,
)

STORED_CONFIG = f"--config={HERE / 'stored_config.py'}:run"


def resume(folder, **variables):
    """Gives the rows that are added to the log."""
    log = folder / "run/metrics.jsonl"
    before = json_lines(log.read_text())
    launch(folder, "train", STORED_CONFIG, "--workdir=run", **variables)
    after = json_lines(log.read_text())
    assert after[: len(before)] == before
    return after[len(before) :]


def held_out(folder):
    flags = "--workdir=run", "--limit=6", "--metrics=copy_rate", "--save_outputs=saved.jsonl"
    launch(folder, "evaluate", *flags)
    return json_lines((folder / "saved.jsonl").read_text())


def test_a_nadia_run_resumes_calibration_with_its_stored_candidates(tmp_path):
    """SIGTERM stopped it after step 3 of 6."""
    expected = unpack("unfinished_nadia_1", tmp_path)
    (folder,) = (tmp_path / "run/candidates").iterdir()
    candidates = contents(folder)
    assert_holds(resume(tmp_path), expected["log"])
    assert list(folder.parent.iterdir()) == [folder]  # None were sampled afresh.
    assert contents(folder).items() >= candidates.items()
    assert_holds(held_out(tmp_path), expected["outputs"])


def test_a_stored_corpus_is_read_and_not_parsed_again(tmp_path):
    """Calibration's sources hold their trees, so its losses show that those were read."""
    expected = unpack("unfinished_nadia_1", tmp_path)
    unpack("stored_corpus_1", tmp_path)
    corpora = contents(tmp_path / "cache/corpora")
    assert_holds(resume(tmp_path, NADIA_CACHE=str(tmp_path / "cache")), expected["log"])
    assert contents(tmp_path / "cache/corpora") == corpora


def test_an_lstm_run_resumes_self_critical_training(tmp_path):
    """A multi_generator run, which SIGTERM stopped after step 3 of its last stage."""
    expected = unpack("unfinished_lstm_1", tmp_path)
    assert_holds(resume(tmp_path), expected["log"])
    assert_holds(held_out(tmp_path), expected["outputs"])


def test_every_packaged_config_resumes_on_the_settings_that_the_release_stored(tmp_path):
    """The archive has what each `--config=NAME:VARIANT` gave then."""
    for name, values in unpack("configs_1", tmp_path).items():
        stored = config.from_stored(values)
        kept = config.without_new_defaults(config.validate(config.named(name)), stored)
        assert dataclasses.replace(kept, checks=stored.checks) == stored, name


def test_a_setting_that_is_no_default_is_still_the_users_to_change(tmp_path):
    stored = config.from_stored(unpack("configs_1", tmp_path)["multi_generator_small:irl"])
    asked = config.validate({"system": "irl", "lstm": {"vocabulary": 7000}})
    kept = config.without_new_defaults(asked, stored)
    assert (kept.lstm.vocabulary, kept.lstm.tied, kept.critic.reward) == (7000, False, "tanh")


def test_a_parsers_run_resumes(tmp_path):
    """Only the next five steps are compared, since training magnifies rounding."""
    expected = unpack("unfinished_parser_1", tmp_path)
    assert_holds(resume(tmp_path)[:5], expected["log"])
    assert (tmp_path / "run/export/parser.json").exists()


@pytest.mark.parametrize("name", ["nadia_export_1", "nadia_export_with_parser_1", "lstm_export_1"])
def test_an_export_paraphrases_as_it_did(tmp_path, monkeypatch, name):
    (call,) = unpack(name, tmp_path)
    monkeypatch.chdir(tmp_path)  # A trained parser names its encoder by a relative path.
    results = nadia_jax.load("export").paraphrase(**call["arguments"], entailment=False)
    assert all(result.paraphrases for result in results)
    assert_holds(list(map(dataclasses.asdict, results)), call["results"], but=["note"])


def test_a_span_parser_parses_as_it_did(tmp_path):
    expected = unpack("parser_1", tmp_path)
    printed = launch(tmp_path, "parse", "--input=sentences.txt", "--parser=parser")
    assert printed.splitlines() == expected


def test_a_built_corpus_is_read_and_is_made_again_from_its_replies(tmp_path):
    """A script wrote the replies. No model has its name, so a new request would fail."""
    expected = unpack("built_corpus_1", tmp_path)
    assert_holds(json_lines(launch(tmp_path, "prepare", "--input=corpus", "--show")), expected)

    stored = {path: json_lines(path.read_text()) for path in tmp_path.glob("corpus/*.jsonl")}
    for path in stored.keys() - {tmp_path / "corpus/replies.jsonl"}:
        path.unlink()
    flags = "--input=sentences.txt", "--output=corpus", "--llm=scripted"
    launch(tmp_path, "build_corpus", *flags, "--validation_share=0.2", "--test_share=0.2")
    for path, rows in stored.items():
        assert_holds(json_lines(path.read_text()), rows, place=path.name)


def test_a_report_is_made_again_from_its_statistics(tmp_path):
    unpack("report_1", tmp_path)
    report = tmp_path / "report/report.json"
    expected = read_json(report)
    report.unlink()
    # One metric's statistics are changed, so its score shows whether they were read.
    for path in tmp_path.glob("report/statistics/*.json"):
        if (stored := read_json(path))["signature"].startswith("copy_rate|"):
            copy = max(stored["statistics"].values())
            stored["statistics"] = dict.fromkeys(stored["statistics"], copy)
            path.write_text(json.dumps(stored))

    flags = "--sources=sources.txt", "--outputs=ours.txt", "--references=references.txt"
    flags += "--versus=theirs=theirs.txt", "--seen_in=seen.tsv", "--report=report"
    metrics = "--metrics=bleu_source,rouge2_source,edit_distance,copy_rate"
    launch(tmp_path, "evaluate", *flags, metrics)
    found = read_json(report)
    assert_holds(found, expected, but=["signature", "copy_rate"])
    assert expected["scores"]["output"]["copy_rate"]["value"] < 1
    assert found["scores"]["output"]["copy_rate"]["value"] == 1


def test_a_table_reports_its_rows_without_training_them_again(tmp_path):
    """It has two trained rows, whose runs were deleted, and a row of published outputs."""
    unpack("table_1", tmp_path)
    report, outputs = tmp_path / "table/report.json", contents(tmp_path / "table/outputs")
    expected = read_json(report)
    report.unlink()
    flags = "--paper=nadia", "--scale=smoke", "--workdir=table", "--set=likelihood.epochs=4"
    launch(tmp_path, "reproduce", *flags, "--rows=nadia_no_calibration,post_scoring")
    assert_holds(read_json(report), expected, but=["signature"])
    assert contents(tmp_path / "table/outputs") == outputs
    assert not (tmp_path / "table/runs").exists()


def test_a_rating_study_is_scored_as_it_was(tmp_path):
    """A script filled in its sheets."""
    expected = unpack("rating_study_1", tmp_path)
    launch(tmp_path, "rate", "score", "--folder=study", "--json=scores.json")
    assert_holds(read_json(tmp_path / "scores.json"), expected)
