"""NADIA from facebook/bart-base on the packaged sample, sized for a laptop.

python launch/train.py --config=configs/quickstart.py --workdir=runs/quickstart
"""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "nadia") -> ConfigDict:
    config.variant(variant, "nadia")
    c = config.base()
    c.data.update(train="sample:", held_out=0.04)
    # Shallow trees halve the tokens, and so the time, of every step.
    c.model.update(plan_depth=2, source_depth=2, max_source_length=96, max_target_length=80)
    c.score.update(syntax_depth=2)

    c.likelihood.update(epochs=2, batch_size=24, buckets=1, log_every=2, validation_size=48)
    c.candidates.update(sources=192, per_source=6, temperature=1.0, shard_size=32)
    c.calibration.update(buckets=1, log_every=2, validate_every=24, validation_size=32)
    c.calibration.update(learning_rate=3e-5, frozen="^tokens/")  # Frozen, to stay under 8 GB.

    c.evaluation.update(
        metrics="bleu_source,rouge2_source,syntax_distance,bertscore,sts,copy_rate,length",
        bertscore_model=c.score.bertscore_model,  # One download serves both.
    )
    return c
