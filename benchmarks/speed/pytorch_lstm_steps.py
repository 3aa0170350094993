"""Training steps of `pytorch_lstm`'s model."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from nadia_jax import config
from speed import pytorch_lstm
from speed.timing import Round

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Tensors = list[list[torch.Tensor]]  # The sources and the targets of each batch.


def training(
    weights: Mapping[str, np.ndarray],
    stage: str,
    batches: Sequence[Sequence[tuple[np.ndarray, np.ndarray]]],
    settings: config.Training,
    shuffled: bool,
) -> Round:
    """A batch is the ids and the mask of its sources, and of its targets."""
    model = pytorch_lstm.Model(weights).to(DEVICE)
    loss = model.likelihood if stage == "likelihood" else model.self_critical
    trained = [part for name, part in model.named_children() if name != "paraphrase_discriminator"]
    rate = settings.learning_rate
    optimizers = [torch.optim.Adam(part.parameters(), rate, fused=True) for part in trained]
    tensors = [[pytorch_lstm.padded(*side) for side in batch] for batch in batches]
    tensors = _shuffled(tensors) if shuffled else tensors

    def run() -> None:
        for source, target in tensors:
            value = loss(source.to(DEVICE), target.to(DEVICE))
            value.backward()
            for part, optimizer in zip(trained, optimizers, strict=True):
                torch.nn.utils.clip_grad_norm_(part.parameters(), settings.clip_norm)
                optimizer.step()
                optimizer.zero_grad()
        value.item()  # Waits for the card.

    return run


def _shuffled(batches: Tensors) -> Tensors:
    """The same pairs as a plain loader gives them: in any order, padded to a batch's longest."""
    sides = [
        [row[row >= 0] for part in side for row in part] for side in zip(*batches, strict=True)
    ]
    order = np.random.default_rng(0).permutation(len(sides[0]))
    return [
        [pad_sequence([side[i] for i in rows], True, -1) for side in sides]
        for rows in np.array_split(order, len(batches))
    ]
