"""Trains a system. The same command resumes it.

python launch/train.py --config=configs/nadia.py --workdir=runs/qqp --config.data.train=pairs.tsv
"""

from absl import flags
from ml_collections import config_flags

from nadia_jax import cli, config

CONFIG = config_flags.DEFINE_config_file("config", None, "configs/NAME.py[:VARIANT]")
WORKDIR = flags.DEFINE_string("workdir", None, "The run folder.", required=True)
UNTIL = flags.DEFINE_string("until", "", "Stop after this stage.")
flags.mark_flag_as_required("config")


def main(_: list[str]) -> None:
    settings = config.validate(CONFIG.value)
    from nadia_jax import experiment  # After the checks: JAX is slow to import.

    experiment.train(settings, WORKDIR.value, UNTIL.value)


if __name__ == "__main__":
    cli.run(main)
