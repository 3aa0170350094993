"""What has changed in the settings since release 0.1.0, so that its runs go on as they began."""

from collections.abc import Mapping
from typing import Any

# Each setting that the release lacked, with the value that behaves as the release did.
_ADDED: dict[str, dict[str, Any]] = {
    "checks": {"enabled": False},
    "lstm": {"likelihood_noise": 1.0},
    "paraphrase_discriminator": {"rare_words": False},
    "critic": {"reward": "tanh"},
}
# Each setting that a system or a packaged config now gives another value, with those values.
# A system's name limits an entry to that system.
NEW_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "score.syntax_depth": (2, 3),
    "lstm.vocabulary": (50_000,),
    "lstm.tied": (True,),
    "lstm.shortlist": (1024,),
    "lstm.likelihood_noise": (0.0,),
    "paraphrase_discriminator.rare_words": (True,),
    "self_critical.pairs": (16_384,),
    "self_critical.learning_rate": (1e-3,),
    "self_critical.validate_every": (128,),
    "self_critical.reference_weight": (4.0,),
    "self_critical.word_dropout": (0.5,),
    "vae_svg_eq:decoding.method": ("beam",),
    "vae.free_nats": (3.0,),
    "critic.pairs": (4096,),
    "critic.contrast": (1e-4,),
    "critic.reward": ("sigmoid",),
    "gan:adversarial.pairs": (2048,),
    "adversarial.samples": (2,),
    "dp_gan:adversarial.reference_weight": (1000.0,),
    "adversarial.validate_every": (256,),
}


def wrote(stored: Mapping[str, Any]) -> bool:
    """Whether the release stored this config."""
    return "checks" not in stored


def completed(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config, with each setting that has been added since."""
    depth = stored.get("model", {}).get("plan_depth") or 3
    added = _ADDED | {"score": {"syntax_depth": depth}}
    return {**stored, **{name: {**old, **stored.get(name, {})} for name, old in added.items()}}
