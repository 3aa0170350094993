"""Search that sees a step function, never a model."""
