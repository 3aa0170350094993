"""D-PAGE (Xu et al. 2018): one decoder with k patterns, of which each pair trains only its best."""

from typing import Any

import jax
from flax import nnx

from nadia_jax import losses
from nadia_jax.models.generators import Generators, LstmMemory
from nadia_jax.models.pointer import Sizes
from nadia_jax.seq2seq import Tokens
from nadia_jax.systems.lstm.likelihood import LstmLikelihood, repeated
from nadia_jax.systems.lstm.system import PointerBeam
from nadia_jax.training.stage import Stage


class Patterned(Generators):
    def __init__(self, sizes: Sizes, patterns: int, scale: float, rngs: nnx.Rngs) -> None:
        super().__init__(sizes, rngs)
        self.patterns = nnx.Param(scale * jax.random.normal(rngs.params(), (patterns, sizes.code)))

    def codes(self, source: Tokens) -> jax.Array:
        return self.patterns[...][None]


class BestPattern(LstmLikelihood):
    def decoder_terms(
        self, generators: Any, memory: LstmMemory, targets: Tokens, key: jax.Array | None
    ) -> dict[str, losses.Mean]:
        k, real = len(generators.patterns), targets.mask[:, 0, 0]
        # The losers have no gradient, so only the winner is given a backward pass.
        fixed, remembered = jax.lax.stop_gradient((generators, memory))
        best = fixed.log_probs(remembered, repeated(targets, k)).target.sum(axis=-1).argmax(axis=1)
        shares = {f"pattern_{i}": losses.mean(best[:, None] == i, real) for i in range(k)}
        memory = memory._replace(codes=generators.patterns[...][best, None])
        return super().decoder_terms(generators, memory, targets, key) | shares


class Dpage(PointerBeam):
    @property
    def generator_count(self) -> int:
        return self.config.lstm.outputs

    def generators(self, rngs: nnx.Rngs) -> Generators:
        s = self.config.lstm
        return Patterned(self.sizes(code=s.code), self.generator_count, s.pattern_scale, rngs)

    def likelihood(self, *arguments: Any) -> Stage:
        return BestPattern(*arguments)
