"""Every stage with a tiny model on a toy task. It needs no data, no download and no parser.

    python launch/train.py --config=configs/smoke.py --workdir=runs/smoke

About a minute on 2 cores. Its scores say that the parts work together, and nothing else.
"""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "nadia") -> ConfigDict:
    config.variant(variant, "nadia")
    c = config.base()
    c.data.update(train="toy:")
    c.syntax.update(parser="shallow")
    c.model.update(name="", dropout=0.0, max_source_length=64, max_target_length=48)
    c.model.scratch.update(width=32, layers=1, heads=2, subwords=400)

    for stage in (c.likelihood, c.calibration):
        stage.update(buckets=1, log_every=1, checkpoint_every=5, validate_every=20)
        stage.update(validation_size=16)
    c.likelihood.update(batch_size=16, epochs=6, learning_rate=1e-2)
    c.candidates.update(sources=80, per_source=4, shard_size=32)
    c.score.update(sts_model="shared_words", bertscore=0.0, min_similarity=0.0)
    c.calibration.update(learning_rate=1e-3, similarity_margin=-1.0, stop_on_collapse=False)

    c.evaluation.update(metrics="rouge2_source,bleu_source,edit_distance,syntax_distance,copy_rate")
    return c
