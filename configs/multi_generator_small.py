"""`multi_generator.py`, cut to fit 2 cores. docs/results.md has its scores.

    python launch/train.py --config=configs/multi_generator_small.py[:VARIANT] \
        --workdir=runs/multi --config.data.train=qqp_pos --config.data.labelled=quora_labelled.tsv

So few steps need higher rates than the paper's, which stand in the comments.
"""

from ml_collections import ConfigDict

from nadia_jax import config


def get_config(variant: str = "multi_generator") -> ConfigDict:
    c = config.for_system(variant, config.MULTI_GENERATOR)
    c.lstm.update(shortlist=1024)  # 0
    c.likelihood.update(epochs=2, learning_rate=3e-3)  # 1e-3
    c.paraphrase_discriminator.update(epochs=2, learning_rate=1e-3)  # 1e-4
    c.generator_discriminator.update(pairs=4096, learning_rate=1e-3, buckets=1)  # 1e-4
    c.self_critical.update(pairs=16384, buckets=3, validate_every=128, log_every=16)
    c.self_critical.update(learning_rate=1e-3, discriminator_rate=3e-3)  # 2e-5 and 1e-4
    # With the paper's 1 and 1, the generators are still alike after hundreds of steps.
    c.self_critical.update(claim_temperature=0.03, reference_weight=4.0)
    c.self_critical.update(word_dropout=0.5)  # 0

    c.critic.update(pairs=4096, samples=2, learning_rate=1e-3, buckets=3)  # 4 and 1e-4
    c.adversarial.update(pairs=16384, samples=2, buckets=3, validate_every=256, log_every=16)
    c.adversarial.update(learning_rate=2e-4, discriminator_rate=1e-3)  # 2e-5 and 1e-4
    if variant == "gan":  # It finishes every prefix of every sample.
        c.adversarial.update(pairs=2048, batch_size=16, rollouts=1)  # 32 and 16
    return c
