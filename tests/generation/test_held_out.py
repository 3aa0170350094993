"""A run's outputs for its held-out pairs."""

from nadia_jax import inference
from nadia_jax.generation.pipeline import Pipeline
from nadia_jax.runtime.run_folder import RunFolder


def test_a_source_with_several_references_is_searched_once(smoke_run, monkeypatch):
    first, *others = inference.write_held_out(smoke_run, "", "test", None)
    second = next(row for row in others if row.output != first.output)
    expected = [first, second, first._replace(reference="another reference .")]
    pairs, searched, search = [row[:2] for row in expected], [], Pipeline.__call__

    def recording(self, pools, options):
        searched.extend(pool.source.text for pool in pools)
        return search(self, pools, options)

    monkeypatch.setattr(RunFolder, "read_split", lambda *_: pairs)
    monkeypatch.setattr(Pipeline, "__call__", recording)
    assert inference.write_held_out(smoke_run, "", "test", None) == expected
    assert searched == [first.source, second.source]
