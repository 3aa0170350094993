"""Qian et al.'s multi-generator system and its baselines, all on LSTM generators."""

from typing import Any

from nadia_jax.config import Config
from nadia_jax.config.presets import register_system

# The sections that both papers have default to what suits BART.
_LIKELIHOOD = {
    "batch_size": 128,
    "epochs": 10,
    "learning_rate": 1e-3,
    "warmup": 0.02,
    "validate_every": 500,
    "checkpoint_every": 500,
    "validation_size": 1024,
    "buckets": 5,  # An LSTM pays for padding, unlike BART.
    "log_every": 50,
}
_METRICS = "bleu2_reference,bleu3_reference,bleu4_reference,meteor,self_bleu2,self_bleu3,self_bleu4"
# A generator that cannot copy needs every word, and learns to repeat the rare ones if it is tied.
_WITHOUT_COPYING = {"vocabulary": 50_000, "tied": True}


def _check(config: Config) -> str | None:
    for name, section in vars(config).items():
        if getattr(section, "rematerialize", False):
            return f"config.{name}.rematerialize has no effect on LSTMs"
    return None


def _register(
    name: str,
    place: str,
    *,
    copies: bool = False,
    one_generator: bool = False,
    begins_as: str = "",
    **own: dict[str, Any],
) -> None:
    """`own` has the system's other changes to the defaults, by section."""

    def outputs(config: Config) -> int:
        """Only a search gives one generator several outputs."""
        return 1 if one_generator and config.decoding.method == "greedy" else config.lstm.outputs

    defaults: dict[str, dict[str, Any]] = {
        "lstm": {} if copies else _WITHOUT_COPYING,
        "likelihood": _LIKELIHOOD,
        "decoding": {"method": "beam" if one_generator else "greedy", "batch_size": 64},
        "evaluation": {"metrics": _METRICS},
    }
    register_system(
        name,
        f"{__name__}.{place}",
        defaults={key: defaults.get(key, {}) | own.get(key, {}) for key in defaults | own},
        fixed=["lstm.attention"] if copies else [],  # It is attention that copies.
        check=_check,
        outputs=outputs,
        trains_as={"likelihood": begins_as or name},
    )


_register("multi_generator", "multi_generator:MultiGenerator", copies=True)
_register("seq2seq_beam", "system:Seq2SeqBeam", one_generator=True)
_register("pointer_beam", "system:PointerBeam", copies=True, one_generator=True)
_register("dpage", "dpage:Dpage", copies=True)
_register("vae_svg_eq", "vae:VaeSvgEq", vae={"free_nats": 3.0}, decoding={"method": "beam"})
_register("gan", "gan:Gan")
_register(
    "dp_gan",
    "dp_gan:DpGan",
    one_generator=True,
    begins_as="seq2seq_beam",
    # As in the authors' code, which divides a sample's rewards by 10,000 and a reference's by 10.
    adversarial={"reference_weight": 1000.0},
    critic={"contrast": 1e-4},
)
_register("irl", "irl:Irl", one_generator=True, begins_as="seq2seq_beam")
