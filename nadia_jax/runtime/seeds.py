"""Seeds for work that is done in rounds."""


def of_round(seed: int, number: int) -> int:
    """Round 0 has `seed` itself. The rest are far apart, so that nearby seeds share no round."""
    return (seed + number * 0x9E3779B9) % 2**32
