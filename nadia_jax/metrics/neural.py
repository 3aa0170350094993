"""Similarity of meaning by pretrained encoders. The only module that runs PyTorch."""

import functools
import itertools
from collections.abc import Sequence
from importlib import metadata
from typing import Any

import numpy as np

from nadia_jax.errors import InputError, brief
from nadia_jax.runtime import hub
from nadia_jax.runtime.progress import Progress

# Layer and rescaling baseline, as published with BERTScore (Zhang et al. 2020).
_BERTSCORE = {"roberta-base": (10, 0.81446), "roberta-large": (17, 0.83123)}
_PAIRS_AT_ONCE = 256
_BATCH = 32


class SentenceSimilarity:
    """The cosine of sentence-transformers embeddings."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.signature = f"sentence-transformers:{metadata.version('sentence-transformers')}|{name}"

    def check(self) -> None:
        hub.check_weights(self._name)

    @functools.cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        folder = str(hub.model_folder(self._name))
        return _loaded(
            self._name,
            # On the CPU, since JAX has taken the accelerator's memory.
            lambda: SentenceTransformer(
                folder, device="cpu", model_kwargs={"use_safetensors": True}
            ),
        )

    def __call__(self, outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
        row = {text: i for i, text in enumerate(dict.fromkeys([*outputs, *others]))}
        vectors = self._model.encode(list(row), normalize_embeddings=True, show_progress_bar=False)
        return (vectors[[row[t] for t in outputs]] * vectors[[row[t] for t in others]]).sum(axis=-1)


class BertScore:
    """BERTScore F1 without idf weights, rescaled so that unrelated sentences get about 0."""

    def __init__(self, name: str) -> None:
        known = _BERTSCORE.get(name.rstrip("/").rsplit("/", 1)[-1])
        if known is None:
            raise InputError(
                f"BERTScore's layer and baseline for {name!r} are not known. "
                f"Use {' or '.join(_BERTSCORE)}, or a folder with that name."
            )
        self._name, (self._layer, self._baseline) = name, known
        self.signature = f"{name}|layer:{self._layer}|idf:no|baseline:{self._baseline}"

    def check(self) -> None:
        hub.check_weights(self._name)

    @functools.cached_property
    def _encoder(self) -> tuple[Any, Any]:
        from transformers import AutoModel, AutoTokenizer

        folder = hub.model_folder(self._name)
        tokenizer = _loaded(self._name, lambda: AutoTokenizer.from_pretrained(folder))
        model = _loaded(
            self._name,
            lambda: AutoModel.from_pretrained(
                folder, num_hidden_layers=self._layer, use_safetensors=True
            ),
        )
        return tokenizer, model.eval()

    def __call__(self, outputs: Sequence[str], others: Sequence[str]) -> np.ndarray:
        scores, progress = [], Progress("BERTScore", len(outputs))
        pairs = zip(outputs, others, strict=True)
        while chunk := list(itertools.islice(pairs, _PAIRS_AT_ONCE)):
            vectors = self._embed({text for pair in chunk for text in pair})
            scores += [_greedy_f1(vectors[a], vectors[b]) for a, b in chunk]
            progress.advance(len(chunk))
        return (np.array(scores) - self._baseline) / (1 - self._baseline)

    def _embed(self, texts: set[str]) -> dict[str, np.ndarray]:
        """A unit vector for each token of each text, the two special tokens included."""
        import torch

        tokenizer, model = self._encoder
        ordered, vectors = sorted(texts, key=lambda text: (len(text), text)), {}
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            # The baselines were measured with a space before the first word.
            spaced = [(" " + text.strip()).rstrip() for text in batch]
            inputs = tokenizer(
                spaced,
                padding=True,
                truncation=True,
                max_length=512,
                split_special_tokens=True,
                return_tensors="pt",
            )
            with torch.inference_mode():
                states = torch.nn.functional.normalize(model(**inputs).last_hidden_state, dim=-1)
            for text, state, mask in zip(batch, states, inputs["attention_mask"], strict=True):
                vectors[text] = state[mask.bool()].numpy()
        return vectors


def _greedy_f1(a: np.ndarray, b: np.ndarray) -> float:
    """Each real token takes its best match, which may be a special token."""
    if min(len(a), len(b)) <= 2:
        return 0.0
    cosines = np.einsum("id,jd->ij", a, b)
    precision, recall = cosines.max(axis=1)[1:-1].mean(), cosines.max(axis=0)[1:-1].mean()
    return float(2 * precision * recall / (precision + recall))


def _loaded(name: str, load: Any) -> Any:
    from transformers.utils import logging

    # transformers would list every weight that an encoder without its head leaves unused.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        return load()
    except (OSError, ValueError) as error:
        raise InputError(
            f"The model {name!r} cannot be loaded ({brief(error)}). "
            "Name one with safetensors weights."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
