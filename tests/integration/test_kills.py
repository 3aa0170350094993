"""However often a run is killed, it ends as an unbroken one does."""

import functools
import signal
import time

import numpy as np
import pytest

from tests import jobs


@pytest.mark.parametrize(
    ("system", "kills"),
    [
        ("nadia", 2),  # One of each signal.
        pytest.param("nadia", 20, marks=pytest.mark.slow),
        pytest.param("multi_generator", 20, marks=pytest.mark.slow),
    ],
)
def test_killed_at_random_moments(tmp_path, system, kills):
    run, unbroken = tmp_path / "run", tmp_path / "unbroken"
    jobs.finished("train", *jobs.SHORT[system], f"--workdir={unbroken}")
    flags, rng = (*jobs.SHORT[system], f"--workdir={run}"), np.random.default_rng(kills)

    def reached(job, line):
        """The log may hold that line from before, so the job must have begun its work too."""
        return jobs.logged(run) >= line and "test: " in job.printed()

    # Moments are counted in steps, so that they spread over the run on any machine.
    lines = np.sort(rng.choice(range(1, jobs.logged(unbroken) - 10), kills, replace=False))
    for line, number in zip(lines, [signal.SIGKILL, signal.SIGTERM] * kills, strict=False):
        with jobs.started("train", *flags) as job:
            assert job.until(functools.partial(reached, job, line)), job.printed()
            time.sleep(rng.uniform(0, 0.03))
            job.processes[0].send_signal(number)
            assert job.wait() == [143 if number == signal.SIGTERM else -number], job.printed()
            assert "Traceback" not in job.printed()
    jobs.finished("train", *flags)
    jobs.assert_same_bits(run, unbroken)


@pytest.mark.slow
@pytest.mark.parametrize("system", jobs.SHORT)
def test_killed_while_it_saves(tmp_path, system):
    run, unbroken = tmp_path / "run", tmp_path / "unbroken"
    flags = *jobs.SHORT[system], "--until=likelihood"
    jobs.finished("train", *flags, f"--workdir={unbroken}")
    folder = run / "likelihood/checkpoints"
    with jobs.started("train", *flags, f"--workdir={run}") as job:
        assert job.until(lambda: any(folder.glob("15.*")))
    assert any(folder.glob("15.*"))
    assert "resuming after step 10 " in jobs.finished("train", *flags, f"--workdir={run}")[0]
    jobs.assert_same_bits(run, unbroken)
    assert all(path.name.isdigit() for path in folder.iterdir())
