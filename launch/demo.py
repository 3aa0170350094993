"""Shows the ready model, then trains a system and prints its scores and its paraphrases.

python launch/demo.py --config=configs/demo.py [--workdir=runs/demo]
"""

from absl import flags
from ml_collections import config_flags

from nadia_jax import cli, config

CONFIG = config_flags.DEFINE_config_file("config", None, "configs/NAME.py[:VARIANT]")
WORKDIR = flags.DEFINE_string("workdir", "runs/demo", "The run folder.")
flags.mark_flag_as_required("config")

SENTENCES = (
    "The storm damaged several houses near the river.",
    "How can I learn to swim faster?",
    "We cancelled the picnic because it was raining.",
    "Please send me the report before Friday.",
)


def main(_: list[str]) -> None:
    settings = config.validate(CONFIG.value)
    import jax

    from nadia_jax import experiment, inference
    from nadia_jax.evaluation import evaluator
    from nadia_jax.metrics.registry import make_metrics
    from nadia_jax.parsing.choice import make_parser
    from nadia_jax.runtime import memory
    from nadia_jax.runtime.run_folder import RunFolder
    from nadia_jax.systems.system import stages_through

    def forget() -> None:
        """Each part of the demo has its own weights and programs, which take gigabytes."""
        jax.clear_caches()
        memory.release()

    def show(model: str) -> None:
        forget()
        results = inference.load(model).paraphrase(SENTENCES)
        print(*(result.to_text() for result in results), sep="\n", end="\n\n", flush=True)

    workdir = WORKDIR.value
    if origin := settings.model.start_from:
        print(f"Paraphrases by the model {origin!r}, before any training:\n")
        show(origin)
    *earlier, last = stages_through(settings, "")
    for stage in (*(name for name in earlier if not RunFolder(workdir).finished(name)), last):
        forget()
        experiment.train(settings, workdir, until=stage)
    outputs, n = {}, settings.outputs
    for stage in inference.stages(workdir):
        forget()
        rows = inference.write_held_out(workdir, stage, "test", None, n)
        sources, outputs[stage], references = inference.by_source(rows, n)
    metrics = make_metrics(settings.evaluation, make_parser(RunFolder(workdir).config().syntax))
    table = evaluator.compare(metrics, sources, outputs, references)
    print(f"Scores on {len(sources)} held-out sentences, after each stage:\n")
    print(evaluator.to_text(table, brief=True), end="\n\n", flush=True)
    print(f"Paraphrases by {workdir}, restored from its checkpoint:\n")
    show(workdir)


if __name__ == "__main__":
    cli.run(main)
