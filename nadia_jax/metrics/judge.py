"""An independent judge of meaning. It only measures: nothing is trained or chosen with it."""

import functools
from collections.abc import Callable, Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from nadia_jax.errors import InputError
from nadia_jax.io import files, hub
from nadia_jax.io.progress import Progress
from nadia_jax.models.bart import Bart, BartConfig
from nadia_jax.models.network import Network, Params
from nadia_jax.runtime import parallel
from nadia_jax.seq2seq import Ids, Tokens
from nadia_jax.text.encoder_tokenizer import Pieces
from nadia_jax.text.words import words

MODEL = "facebook/bart-large-mnli"
THRESHOLD = 0.9
_SHORTEST, _CAPACITY = 64, 384  # A batch's least length, and its real tokens on each device.
_HEAD = "classification_head"


class BartClassifier(Bart):
    """BART with a head on the decoder's state, in place of its output layer."""

    def __init__(self, config: BartConfig, labels: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, rngs)
        self.dense = nnx.Linear(config.decoder.width, config.decoder.width, rngs=rngs)
        self.out_proj = nnx.Linear(config.decoder.width, labels, rngs=rngs)

    def _project(self, x: jax.Array) -> jax.Array:
        return self.out_proj(jnp.tanh(self.dense(x)))

    def __call__(self, tokens: Tokens) -> jax.Array:
        """[B, labels], read at each sequence's last token."""
        targets = tokens.replace(ids=tokens.ids[:, None], mask=tokens.mask[:, None])
        return self.logits(self.encode(tokens), targets)[jnp.cumsum(tokens.mask.sum(axis=-1)) - 1]


class Judge:
    """Reads nothing until it is first used."""

    def __init__(self, name: str = MODEL) -> None:
        self._name = name
        self.signature = f"{name}|over {THRESHOLD} both ways"

    def check(self) -> None:
        """Fetches the model, so that a failure comes before any work."""
        hub.check_weights(self._name)

    def __call__(self, outputs: Sequence[str], sources: Sequence[str]) -> np.ndarray:
        """1 where each side entails the other, and 0 elsewhere or where a side has no words."""
        pairs = list(zip(outputs, sources, strict=True))
        entailed = [pair for pair in dict.fromkeys(pairs) if all(map(words, pair))]
        # The output is the first premise, since most faults are something left out of it.
        for _ in range(2):
            found = zip(entailed, self.entailment(entailed), strict=True)
            entailed = [(b, a) for (a, b), probability in found if probability > THRESHOLD]
        passed = set(entailed)
        return np.array([pair in passed for pair in pairs], float)

    def entailment(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """The probability that the first of each pair entails the second."""
        found, progress = np.zeros(len(pairs)), Progress("judge", len(pairs))
        if not pairs:
            return found
        pieces, longest, run = self._model
        sequences = pieces.of_pairs(pairs, longest)
        for shares, tokens in _batches(sequences, jax.local_device_count()):
            for share, probabilities in zip(shares, jax.device_get(run(tokens)), strict=False):
                found[share] = probabilities[: len(share)]
                progress.advance(len(share))
        return found

    @functools.cached_property
    def _model(self) -> tuple[Pieces, int, Callable[[Tokens], jax.Array]]:
        folder = hub.model_folder(self._name)
        described = files.read_json(folder / "config.json")
        try:
            config = BartConfig.from_published(described)
            labels = {label.lower(): int(i) for i, label in described["id2label"].items()}
            entailment = labels["entailment"]
            network = Network(lambda rngs: BartClassifier(config, len(labels), rngs))
            tensors, weights = config.from_checkpoint(hub.open_tensors(folder)), {}
            for name in network.shapes:
                prefix = f"{_HEAD}." if name.startswith(("dense/", "out_proj/")) else ""
                tensor = tensors.pop(prefix + config.published_name(name))().astype(jnp.float32)
                weights[name] = tensor.T if name.endswith("/kernel") else tensor
        except KeyError as error:
            raise InputError(f"{self._name} lacks {error}. Name a BART trained on NLI.") from error

        def probabilities(weights: Params, tokens: Tokens) -> jax.Array:
            with jax.default_matmul_precision("highest"):
                return jax.nn.softmax(network(weights)(tokens))[:, entailment]

        run = functools.partial(parallel.map_rows(probabilities), parallel.replicate(weights))
        return Pieces(folder, config.vocabulary), config.positions, run


def _batches(sequences: Sequence[Ids], devices: int) -> Iterator[tuple[list[list[int]], Tokens]]:
    """Each device's share of the sequences, and their tokens. There is one shape for a length."""
    by_length: dict[int, list[int]] = {}
    for index, ids in enumerate(sequences):
        by_length.setdefault(max(1 << (len(ids) - 1).bit_length(), _SHORTEST), []).append(index)
    for length, indices in by_length.items():
        capacity = max(_CAPACITY, length)
        rows, shares, used = 2 * capacity // length, list[list[int]](), capacity
        for index in indices:
            used += len(sequences[index])
            if used > capacity or len(shares[-1]) == rows:
                shares.append([])
                used = len(sequences[index])
            shares[-1].append(index)
        for start in range(0, len(shares), devices):
            padded = np.full((devices, rows, length), -1, np.int32)
            for device, share in enumerate(shares[start : start + devices]):
                for row, index in enumerate(share):
                    padded[device, row, : len(sequences[index])] = sequences[index]
            yield shares[start : start + devices], Tokens(padded.clip(0), padded >= 0, capacity)
