"""The ready model: an adapter on Flan-T5 large, trained on the packaged corpus.

    python launch/train.py --config=configs/ready.py --workdir=runs/ready
    python launch/export.py --model=runs/ready --output=exported --compact

On 2 cores with bfloat16 instructions, likelihood takes about an hour and 15 GB, and reaches a
validation cross-entropy of 0.97. On 2 cores with AVX2, the rounds of calibration take 24 and 14
minutes. docs/results.md has the export's scores.
"""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "nadia") -> ConfigDict:
    c = config.for_system(config.variant(variant, "nadia"))
    c.data.update(train="corpus:far")
    # A plan is the top phrase and its children. With no tree in the source, nothing is parsed
    # before a search.
    c.model.update(name="google/flan-t5-large", lora_rank=8, plan_depth=2, source_depth=0)
    c.model.update(dropout=0.0, max_source_length=128, max_target_length=144)
    c.model.update(copy_penalty=0.8, plain_steps=200)
    c.likelihood.update(learning_rate=1e-3, warmup=0.03, buckets=3, precision="bfloat16")
    c.likelihood.update(checkpoint_every=50, validate_every=200, validation_size=192)
    c.candidates.update(rated="corpus:corrections:3", rated_again="corpus:corrections:4")
    c.score.update(syntax_depth=2)
    c.score.update(bertscore=0.0, rouge1=0.25, rouge2=1.0, meaning=0.5, min_similarity=0.7)
    # A wrong output and its correction share most of their tokens. Those cancel in the margin
    # only if scores are not divided by length, so the margin is in nats.
    c.calibration.update(length_penalty=0.0, margin=1.0, weight=0.08)
    c.calibration.update(rounds=2, learning_rate=2e-4, label_smoothing=0.0, buckets=1)
    c.calibration.update(checkpoint_every=48, keep_checkpoints=3, validate_every=1000)
    # No checkpoint beats the references by this margin, so the most similar one is kept.
    c.calibration.update(validation_size=16, similarity_margin=1.0)

    # These were chosen on model-labelled outputs for validation sources. The copy penalty makes the
    # model reword, and the checks choose among what it then writes. A retry has a lower penalty.
    c.checks.update(min_meaning=0.3, max_garbled=0.01)
    c.selection.update(searched=3, sampled=0, planned=1, checked=2, retries=1)
    c.selection.update(usual_copy_penalty=1.1, copy_penalty=3.0, retry_penalty=-0.6)
    c.selection.update(likelihood=1.5, length=0.1, overlap=3.0, meaning=1.2)
    c.selection.update(repetition=0.3, same_plan=0.05)
    c.evaluation.update(metrics="bleu_source,rouge2_source,syntax_distance,sts,meaning,copy_rate")
    return c
