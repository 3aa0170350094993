"""The common kind of stage: gradient descent on one network, over a fixed set of examples."""

import abc
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import optax

from nadia_jax import config
from nadia_jax.data.batches import Batches, Example
from nadia_jax.losses import Mean
from nadia_jax.models.network import Network, Params
from nadia_jax.runtime import parallel
from nadia_jax.seq2seq import Batch, Model
from nadia_jax.training import optimizers
from nadia_jax.training.stage import Metrics, TrainState, Validation


class Descent(abc.ABC):
    """A `Stage` whose loss is a weighted sum of means. Subclasses give the terms."""

    name: str
    loss_weights: dict[str, float]  # Terms that are not named here are only logged.
    milestones: frozenset[int] = frozenset()

    def __init__(
        self,
        network: Network[Any],
        initial_weights: Callable[[], Params],
        examples: Sequence[Example],
        settings: config.Training,
        seed: int,
    ) -> None:
        self.network, self.settings = network, settings
        self._initial_weights = initial_weights
        self._batches = Batches(
            examples,
            batch_size=settings.batch_size,
            devices=jax.device_count(),
            epochs=settings.epochs,
            buckets=settings.buckets,
            seed=seed,
        )
        self.steps = self._batches.steps
        self._optimizer = optimizers.adamw(settings, self.steps)

    @abc.abstractmethod
    def terms(self, model: Model, batch: Batch, key: jax.Array) -> dict[str, Mean]:
        """This device's share of each term."""

    @abc.abstractmethod
    def validate(self, weights: Params) -> Validation:
        """Measures `weights` on held-out data."""

    def shapes(self) -> TrainState:
        weights = self.network.shapes
        return TrainState(weights, jax.eval_shape(self._optimizer.init, weights))

    def init(self) -> TrainState:
        weights = self._initial_weights()
        return TrainState(weights, jax.jit(self._optimizer.init)(weights))

    def batches(self, start: int) -> Iterator[Batch]:
        return self._batches.starting_at(start)

    def gradients(self, weights: Params, batch: Batch, key: jax.Array) -> tuple[Params, Metrics]:
        """The gradient of the global batch's loss, the same however the batch is split."""

        def local_loss(weights: Params) -> tuple[jax.Array, Metrics]:
            terms = self.terms(self.network(weights), batch, parallel.device_key(key))
            shares = {
                name: Mean(term.total, parallel.total(term.size)).value()
                for name, term in terms.items()
            }
            shares["loss"] = sum(
                weight * shares[name] for name, weight in self.loss_weights.items()
            )  # type: ignore[assignment]
            return shares["loss"], shares

        return parallel.total(jax.grad(local_loss, has_aux=True)(weights))

    def step(self, state: TrainState, batch: Batch, key: jax.Array) -> tuple[TrainState, Metrics]:
        gradients, metrics = self.gradients(state.weights, batch, key)
        updates, optimizer = self._optimizer.update(gradients, state.optimizer, state.weights)
        metrics["gradient_norm"] = optax.tree.norm(gradients)
        return TrainState(optax.apply_updates(state.weights, updates), optimizer), metrics
