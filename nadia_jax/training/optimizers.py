"""The optimizer and its schedule."""

import jax
import optax

from nadia_jax import config


def schedule(settings: config.Training, steps: int) -> optax.Schedule:
    """Rises to the peak over the warm-up, then falls. No step has a rate of zero."""
    rise = max(round(settings.warmup * steps), 1)
    peak = settings.learning_rate
    return optax.join_schedules(
        [
            optax.linear_schedule(peak / rise, peak, max(rise - 1, 1)),
            optax.linear_schedule(peak, 0.0, steps - rise + 1),
        ],
        [rise - 1],
    )


def adamw(settings: config.Training, steps: int) -> optax.GradientTransformation:
    """Clipped AdamW that decays matrices, and spares biases and norms."""
    return optax.chain(
        optax.clip_by_global_norm(settings.clip_norm),
        optax.adamw(
            schedule(settings, steps),
            weight_decay=settings.weight_decay,
            mask=lambda weights: jax.tree.map(lambda weight: weight.ndim > 1, weights),
        ),
    )
