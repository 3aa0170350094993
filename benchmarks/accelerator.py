"""Tries both systems on this machine's accelerators, with no network and no data of yours.

python benchmarks/accelerator.py --json=accelerator.json [--toy] [--minutes=30]

It trains every stage and runs each search in bfloat16, from random weights of the real shapes. It
kills and resumes a run, checks the results against a CPU's in float32, and times them beside
PyTorch. A part that fails or runs out of time is recorded, and the others still run.
"""

import contextlib
import json
import math
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any

from absl import flags, logging
from speed import peers

from nadia_jax import cli
from nadia_jax.io import files
from nadia_jax.io.progress import log

_BOTH = ["nadia", "multi_generator"]
SYSTEMS = flags.DEFINE_multi_enum("system", _BOTH, _BOTH, "Try only this one.")
JSON = flags.DEFINE_string("json", "accelerator.json", "Where to write the results.")
TOY = flags.DEFINE_bool("toy", False, "Use tiny models, which show only that the parts work.")
MINUTES = flags.DEFINE_float("minutes", 30, "The time limit of the whole command.", lower_bound=0)

_LONGEST_PART = 0.4  # Of the time limit, so that one that hangs leaves time for the rest.
_TO_CLEAN_UP = 10  # Seconds.
# Relative. bfloat16 keeps under three digits, and a stage that samples may draw other words.
_TOLERANCE, _SAMPLING_TOLERANCE = 0.05, 0.25
_SAMPLING_STAGES = ("generator_discriminator", "self_critical")


class Worker:
    """A process for the functions of `speed.trial`. After a crash or a hang, a new one starts."""

    def __init__(self, **environment: str) -> None:
        self._environment = environment
        self._pool: ProcessPoolExecutor | None = None

    def submit(self, name: str, *arguments: Any) -> Future[Any]:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            self._pid = self._pool.submit(_settle, self._environment).result()
        return self._pool.submit(peers.set_up, name, *arguments)

    def close(self) -> None:
        """Frees its devices."""
        if self._pool is not None:
            for child in multiprocessing.active_children():
                if child.pid == self._pid:
                    child.kill()
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


class Report:
    """The file is written again after each part."""

    def __init__(self, path: Path, seconds: float) -> None:
        self._path, self._longest = path, _LONGEST_PART * seconds
        self._deadline = time.monotonic() + seconds - _TO_CLEAN_UP
        self.parts: dict[str, dict[str, Any]] = {}

    def part(self, name: str, work: Callable[..., dict[str, Any]], *arguments: Any) -> None:
        log.info("Trying %s.", name)
        began = time.monotonic()
        try:
            if began >= self._deadline:
                raise TimeoutError
            found = {"ok": True} | work(*arguments)
        except TimeoutError:
            found = {"ok": False, "error": "It ran out of time."}
        except Exception as error:
            found = {"ok": False, "error": f"{type(error).__name__}: {error}"[:4000]}
            found["traceback"] = traceback.format_exc()  # With the worker's own.
        self.parts[name] = found | {"seconds": round(time.monotonic() - began, 1)}
        files.write_json(self._path, self.parts)

    def wait(self, worker: Worker, future: Future[Any]) -> Any:
        try:
            return future.result(min(self._deadline - time.monotonic(), self._longest))
        except (TimeoutError, BrokenExecutor):
            worker.close()
            raise


class Trial:
    def __init__(self, report: Report, scratch: Path, toy: bool) -> None:
        self._report, self._place = report, (scratch, toy)
        self.device = Worker()
        # It works in the background, on the host's cores.
        self.cpu = Worker(JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="1")
        self._checks: dict[str, tuple[dict[str, float], Future[Any]]] = {}
        self._timed: dict[str, dict[str, Any]] = {}

    def run(self, systems: Sequence[str]) -> None:
        part = self._report.part
        part("device", self._call, "trial.describe", self._place[1])
        if "nadia" in systems:
            part("kill", self._kill)
            part("nadia", self._call, "trial.resume", *self._place)
            for stage in ("likelihood", "calibration"):
                part(f"nadia/{stage}", self._stage, "nadia", stage)
            for method in ("beam", "sample", "greedy", "plans"):
                part(f"search/{method}", self._search, method)
        if "multi_generator" in systems:
            part("multi_generator", self._call, "trial.train", *self._place, "multi_generator")
            for stage in self._report.parts["multi_generator"].get("steps", ()):
                part(f"multi_generator/{stage}", self._stage, "multi_generator", stage)
        self.device.close()
        for name in self._timed:
            part(f"pytorch/{name}", self._pytorch, name)
        for name in self._checks:
            part(f"cpu/{name}", self._compare, name)

    def _call(self, name: str, *arguments: Any) -> Any:
        return self._report.wait(self.device, self.device.submit(name, *arguments))

    def _kill(self) -> dict[str, Any]:
        with contextlib.suppress(BrokenExecutor):
            self._call("trial.train_until_killed", *self._place)
        return {"after": json.loads((self._place[0] / "killed.json").read_text())}

    def _stage(self, system: str, stage: str) -> dict[str, Any]:
        found = self._call("trial.try_stage", *self._place, system, stage)
        again = self.cpu.submit("trial.first_step", *self._place, system, stage, found.pop("batch"))
        return self._noted(f"{system}/{stage}", found, again)

    def _search(self, method: str) -> dict[str, Any]:
        found = self._call("trial.try_search", *self._place, method)
        again = self.cpu.submit("trial.rescore", self._place[0], found.pop("outputs"))
        return self._noted(f"search/{method}", found, again)

    def _noted(self, name: str, found: dict[str, Any], again: Future[Any]) -> dict[str, Any]:
        self._checks[name] = found["values"], again
        if peer := found.pop("peer", None):
            self._timed[name] = peer
        return found

    def _pytorch(self, name: str) -> dict[str, Any]:
        ours, platform = self._report.parts[name], self._report.parts["device"]["platform"]
        theirs = self._call("trial_peer.measure", self._place[0], platform, self._timed[name])
        if "tokens_a_second" not in theirs:
            return theirs
        return theirs | {"speed_up": ours["tokens_a_second"] / theirs["tokens_a_second"]}

    def _compare(self, name: str) -> dict[str, Any]:
        ours, again = self._checks[name]
        theirs = self._report.wait(self.cpu, again)
        worst = max(abs(ours[key] - value) / max(abs(value), 1.0) for key, value in theirs.items())
        tolerance = _SAMPLING_TOLERANCE if name.endswith(_SAMPLING_STAGES) else _TOLERANCE
        agrees = worst <= tolerance and all(map(math.isfinite, [*ours.values(), *theirs.values()]))
        return {"ok": agrees, "values": theirs, "difference": worst, "tolerance": tolerance}


def _settle(environment: dict[str, str]) -> int:
    os.environ.update(environment)
    logging.set_verbosity(logging.ERROR)
    return os.getpid()


def main(_: list[str]) -> None:
    files.check_output(JSON.value)
    report = Report(Path(JSON.value), 60 * MINUTES.value)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HF_HUB_OFFLINE"] = "1"
        os.environ.setdefault("NADIA_CACHE", f"{scratch}/cache")
        trial = Trial(report, Path(scratch), TOY.value)
        with contextlib.closing(trial.device), contextlib.closing(trial.cpu):
            trial.run(SYSTEMS.value)
    for name, found in report.parts.items():
        print(f"{name}: {'ok' if found['ok'] else found.get('error', 'its results differ')}")
    if not all(found["ok"] for found in report.parts.values()):
        sys.exit(1)


if __name__ == "__main__":
    cli.run(main, reserves_memory=True)
