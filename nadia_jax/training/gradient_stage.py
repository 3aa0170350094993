"""The common kind of stage: gradient descent on a sum of terms, over a fixed set of examples."""

import abc
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
import optax

from nadia_jax import config
from nadia_jax.data.batches import Batches, Example
from nadia_jax.errors import InputError
from nadia_jax.losses import Mean
from nadia_jax.models.network import Network, Params, part_of
from nadia_jax.models.unread import rounded
from nadia_jax.runtime import hosts, parallel
from nadia_jax.seq2seq import PyTree
from nadia_jax.training import batch_sizes, optimizers
from nadia_jax.training.stage import Metrics, TrainState, Validation


class Loader(Protocol):
    """A stage's batches, as a function of the step. Their leading axis is for passes."""

    steps: int

    def starting_at(self, step: int) -> Iterator[PyTree]: ...


def sequence_batches(
    examples: Sequence[Example], settings: config.Training, seed: int, recurrent: bool = False
) -> Batches:
    shares = parallel.shares(settings.accumulation)
    return Batches(
        examples,
        batch_size=settings.batch_size,
        devices=shares.total,
        own=shares.own,
        epochs=settings.epochs,
        buckets=settings.buckets,
        seed=seed,
        recurrent=recurrent,
    )


def held_out_batches(
    examples: Sequence[Example], settings: config.Training, recurrent: bool
) -> Batches:
    """This host's rows, in batches no larger than one pass of training takes."""
    size, (devices, own) = -(-settings.batch_size // settings.accumulation), parallel.shares()
    return Batches(examples, batch_size=size, devices=devices, own=own, recurrent=recurrent)


class GradientStage(abc.ABC):
    """A `Stage` whose loss is a weighted sum of means. Subclasses give the terms."""

    name: str
    loss_weights: dict[str, float]  # Terms that are not named here are only logged.
    milestones: frozenset[int] = frozenset()

    def __init__(
        self,
        network: Network[Any],
        initial_weights: Callable[[], Params],
        batches: Loader,
        settings: config.Training,
        rates: Mapping[str, float] | None = None,
    ) -> None:
        """`rates` names the parts of `network` that are trained, each with its peak rate."""
        self.network, self.settings = network, settings
        self._initial_weights = initial_weights
        self._batches, self.steps = batches, batches.steps
        batch_sizes.warn_of_padding(self.name, settings)
        names = [name for name in network.shapes if rates is None or part_of(name) in rates]
        self._trained = _not_frozen(names, settings.frozen, self.name)
        self._optimizer = (
            optimizers.adamw(settings, self.steps)
            if rates is None
            else optimizers.one_each(settings, self.steps, rates)
        )

    @abc.abstractmethod
    def terms(self, model: Any, batch: Any, key: jax.Array) -> dict[str, Mean]:
        """This device's share of each term."""

    @abc.abstractmethod
    def validate(self, weights: Params) -> Validation:
        """Measures `weights` on held-out data."""

    def shapes(self) -> TrainState:
        weights = self.network.shapes
        optimizer = jax.eval_shape(self._optimizer.init, self._part(weights))
        base = jax.eval_shape(self._rounded, self.network.base_shapes)
        return TrainState(weights, optimizer, base or None)

    def init(self) -> TrainState:
        weights = self._initial_weights()
        optimizer = jax.jit(self._optimizer.init)(self._part(weights))
        return TrainState(weights, optimizer, self.load_base() or None)

    def load_base(self) -> Params:
        """It is never updated, so it is rounded once, and no float32 copy is kept."""
        return self.network.load_base(self.settings.precision)

    def batches(self, start: int) -> Iterator[PyTree]:
        def by_device(array: np.ndarray) -> np.ndarray:
            return array.reshape(-1, self.settings.accumulation, *array.shape[1:])

        return (jax.tree.map(by_device, batch) for batch in self._batches.starting_at(start))

    def gradients(self, weights: Params, batch: PyTree, key: jax.Array) -> tuple[Params, Metrics]:
        """The gradient of the global batch's loss, the same however the batch is split.

        Each pass has the key that a device of its own would have, so n passes equal n devices.
        """
        count = self.settings.accumulation
        places = parallel.device_index() * count + jnp.arange(count)
        keys = jax.vmap(jax.random.fold_in, (None, 0))(key, places)

        def terms(trained: Params, rows: PyTree, key: jax.Array) -> dict[str, Mean]:
            return self.terms(self._model(weights | trained), rows, key)

        def sizes(found: dict[str, Mean]) -> Metrics:
            return {name: term.size for name, term in found.items()}

        # Sizes depend on masks alone, so the compiler drops the model from this sweep.
        known = count > 1 and parallel.total(
            _sum_over(lambda *one: sizes(terms({}, *one)), batch, keys)
        )

        def share_of_loss(trained: Params, *one: PyTree) -> tuple[jax.Array, Metrics]:
            found = terms(trained, *one)
            whole = known or parallel.total(sizes(found))
            shares = {name: Mean(term.total, whole[name]).value() for name, term in found.items()}
            shares["loss"] = sum(
                weight * shares[name] for name, weight in self.loss_weights.items()
            )  # type: ignore[assignment]
            return shares["loss"], shares

        gradient = functools.partial(jax.grad(share_of_loss, has_aux=True), self._part(weights))
        return parallel.total(_sum_over(gradient, batch, keys))

    def step(self, state: TrainState, batch: PyTree, key: jax.Array) -> tuple[TrainState, Metrics]:
        gradients, metrics = self.gradients(state.all_weights, batch, key)
        trained = self._part(state.weights)
        updates, optimizer = self._optimizer.update(gradients, state.optimizer, trained)
        metrics["gradient_norm"] = optax.tree.norm(gradients)
        weights = state.weights | optax.apply_updates(trained, updates)
        return TrainState(weights, optimizer, state.base), metrics

    def _rounded(self, weights: Params) -> Params:
        return rounded(weights, self.settings.precision)

    def _model(self, weights: Params) -> Any:
        """The network as a training step runs it."""
        # An adapter's base is already rounded, and the adapter is too small to gain from that.
        model = self.network(weights if self.network.base_shapes else self._rounded(weights))
        if self.settings.rematerialize:
            model.set_attributes(rematerialize=True)
        return model

    def _part(self, weights: dict[str, Any]) -> dict[str, Any]:
        """The weights that are trained. The others cost no gradient and no optimizer state."""
        return {name: weights[name] for name in self._trained}


class HeldOut:
    """Validates by a stage's own terms. The lowest loss is the best."""

    def __init__(
        self, stage: GradientStage, examples: Sequence[Example], recurrent: bool, key: Any = None
    ) -> None:
        self._batches = held_out_batches(examples, stage.settings, recurrent)
        self._stage = stage
        self._measure = parallel.map_rows(
            lambda weights, batch: stage.terms(stage.network(weights), batch, key)
        )

    def __call__(self, weights: Params) -> Validation:
        parts = [self._measure(weights, batch) for batch in self._batches.starting_at(0)]
        own = jax.tree.map(lambda *found: np.sum(found).item(), *jax.device_get(parts))
        sums = jax.tree.map(lambda *found: sum(found), *hosts.each(lambda: own))
        values = {name: float(total / max(size, 1)) for name, (total, size) in sums.items()}
        loss = sum(weight * values[name] for name, weight in self._stage.loss_weights.items())
        return Validation(values, selection_metric=-loss)


def _sum_over(function: Callable[..., PyTree], *passes: PyTree) -> PyTree:
    """Adds up `function` over the leading axis of `passes`, holding one pass at a time."""
    first = jax.tree.map(lambda array: array[0], passes)
    if len(jax.tree.leaves(passes)[0]) == 1:
        return function(*first)
    function = jax.jit(function)  # So that it is traced once.
    zeros = optax.tree.zeros_like(jax.eval_shape(function, *first))
    return jax.lax.scan(lambda s, one: (optax.tree.add(s, function(*one)), None), zeros, passes)[0]


def _not_frozen(names: list[str], pattern: str, stage: str) -> list[str]:
    trained = [name for name in names if not (pattern and re.search(pattern, name))]
    if pattern and len(trained) in (0, len(names)):
        raise InputError(
            f"config.{stage}.frozen, {pattern!r}, matches {'no' if trained else 'every'} weight. "
            f"Their names are like {names[len(names) // 2]}."
        )
    return trained
