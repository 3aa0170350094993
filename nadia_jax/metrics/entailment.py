"""Whether two sentences entail each other, by a RoBERTa trained on natural language inference."""

from collections.abc import Sequence

import numpy as np

from nadia_jax.errors import InputError
from nadia_jax.io import files, hub
from nadia_jax.io.progress import Progress
from nadia_jax.metrics.encoder import Encoder


class Entailment:
    def __init__(self, name: str) -> None:
        self.signature = f"{name}|both ways"
        self._encoder, folder = Encoder(name), hub.model_folder(name)
        described = files.read_json(folder / "config.json")
        labels = {label.lower(): int(i) for i, label in described.get("id2label", {}).items()}
        tensors = hub.read_tensors(folder)
        self._head = {k: v for k, v in tensors.items() if k.startswith("classifier.")}
        if "entailment" not in labels or "classifier.out_proj.weight" not in self._head:
            raise InputError(f"{name} is not a RoBERTa classifier with an entailment label.")
        self._entailment = labels["entailment"]

    def __call__(self, outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
        """True where entailment is the likeliest label in both directions."""
        pairs = list(zip(outputs, others, strict=True))
        forward = self._entailed(set(pairs))
        backward = self._entailed({(b, a) for a, b in forward})
        return np.array([(b, a) in backward for a, b in pairs], bool)

    def _entailed(self, pairs: set[tuple[str, str]]) -> set[tuple[str, str]]:
        found, progress = set(), Progress("entailment", len(pairs))
        for pair, states in self._encoder.of_pairs(sorted(pairs)):
            logits = self._linear("out_proj", np.tanh(self._linear("dense", states[0])))
            if logits.argmax() == self._entailment:
                found.add(pair)
            progress.advance(1)
        return found

    def _linear(self, name: str, x: np.ndarray) -> np.ndarray:
        weight, bias = (self._head[f"classifier.{name}.{part}"] for part in ("weight", "bias"))
        return np.einsum("od,d->o", weight, x) + bias
