"""The calibration stage: L = L_ce + alpha L_cal (the paper's section 3.2)."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from nadia_jax import config, losses
from nadia_jax.data.batches import Example
from nadia_jax.metrics import overlap
from nadia_jax.metrics.candidate_score import Measures, Objective, Scorer
from nadia_jax.models.network import Network, Params
from nadia_jax.runtime import hosts
from nadia_jax.seq2seq import Batch, Model
from nadia_jax.systems.nadia.rewording import Rewording
from nadia_jax.text.words import words
from nadia_jax.training.gradient_stage import GradientStage, sequence_batches
from nadia_jax.training.likelihood import teacher_force
from nadia_jax.training.stage import Validation

_UNFIT = -100.0  # Far below any mean of Eq. 1.


class CalibrationStage(GradientStage):
    """Each example's first target is its reference, and the others are its candidates.

    With `ranks_reference`, the reference is a candidate too.
    """

    milestones = frozenset([0])
    settings: config.Calibration

    def __init__(
        self,
        network: Network[Any],
        initial_weights: Callable[[], Params],
        examples: Sequence[Example],
        judge: Callable[[Params], Validation],
        settings: config.Calibration,
        seed: int,
        name: str = "calibration",
        rewording: Rewording | None = None,
        ranks_reference: bool = False,
    ) -> None:
        self.name, self._rewording = name, rewording
        self._candidates = slice(0 if ranks_reference else 1, None)
        batches = sequence_batches(examples, settings, seed)
        super().__init__(network, initial_weights, batches, settings)
        self.loss_weights = {"cross_entropy": 1.0, "calibration": settings.weight}
        self._judge = judge

    def terms(self, model: Model, batch: Batch, key: jax.Array) -> dict[str, losses.Mean]:
        settings, mask = self.settings, batch.targets.mask
        log_probs = teacher_force(model, batch, key)
        reference, targets = jax.tree.map(lambda array: array[:, :1], (log_probs, batch.targets))
        if self._rewording:
            reference = self._rewording.weighed(reference, batch._replace(targets=targets))
        scores = losses.sequence_scores(log_probs.target, mask, settings.length_penalty)
        rivals = self._candidates
        ranked = scores[:, rivals], batch.ranks[:, rivals], mask[:, rivals, 0]
        return {
            "cross_entropy": losses.cross_entropy(reference, mask[:, :1], settings.label_smoothing),
            "calibration": losses.calibration(*ranked, settings.margin),
            "rank_agreement": losses.rank_agreement(*ranked),
        }

    def validate(self, weights: Params) -> Validation:
        return self._judge(weights)


class Judge:
    """Validates by what a model writes, since the losses keep falling as the outputs go bad."""

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[str],
        scorer: Scorer,
        settings: config.Config,
    ) -> None:
        self._sources, self._scorer = sources, scorer
        self._objective, self._settings = Objective.of(settings.score), settings.calibration
        self._reference_sts = _mean(self._measure(references), lambda m: m["sts"])

    def __call__(self, outputs: Sequence[str]) -> Validation:
        """The best checkpoint has the highest mean of Eq. 1, among those that keep the meaning."""
        settings, bleu = self._settings, overlap.Bleu()
        measured = self._measure(outputs)
        score = _mean(measured, self._objective.score)
        sts = _mean(measured, lambda m: m["sts"])
        length, source_length = (
            float(np.mean([len(words(text)) for text in texts]))
            for texts in (outputs, self._sources)
        )
        values = {
            "score": score,
            "sts": sts,
            "reference_sts": self._reference_sts,
            "bleu_source": bleu.aggregate(bleu.statistics(outputs, self._sources)),
            "words": length,
            "source_words": source_length,
            "empty": measured.count(None) / len(measured),
        }
        if "meaning" in self._objective.names:
            values["meaning"] = _mean(measured, lambda m: m["meaning"])
        fit = sts >= self._reference_sts + settings.similarity_margin
        collapsed = (
            length < settings.collapse_length * source_length or sts < settings.collapse_similarity
        )
        samples = list(zip(self._sources, outputs, strict=True))
        if not (collapsed and settings.stop_on_collapse):
            return Validation(values, score if fit else _UNFIT + sts, samples=samples)
        why = (
            f"the model has collapsed: outputs have {length:.1f} words against the sources' "
            f"{source_length:.1f}, and similarity {sts:.2f}. Lower config.calibration.weight."
        )
        return Validation(values, _UNFIT + sts, why, samples)

    def _measure(self, outputs: Sequence[str]) -> list[Measures | None]:
        def measure(pairs: Sequence[tuple[str, str]]) -> list[Measures | None]:
            return self._scorer.measure(self._objective.names, *zip(*pairs, strict=True))

        return hosts.divided(measure, list(zip(outputs, self._sources, strict=True)))


def _mean(measured: Sequence[Measures | None], value: Callable[[Measures], float]) -> float:
    """An output without words counts as zero."""
    return float(np.mean([value(measures) if measures else 0.0 for measures in measured]))
