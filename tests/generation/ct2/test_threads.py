"""How CTranslate2's OpenMP is set up, on which half of a search's speed depends."""

import os
import subprocess
import sys
import threading

import pytest

from nadia_jax.generation.ct2 import library
from nadia_jax.generation.ct2.translator import Translator

SHOW = """
import os
from nadia_jax.generation.ct2 import library
library.load()
print(os.environ.get("GOMP_SPINCOUNT"))
"""


def test_the_thread_that_loads_a_model_ends_and_takes_its_team_along(monkeypatch, tmp_path):
    loaders = []
    monkeypatch.setattr(
        library.load(), "Translator", lambda *_, **__: loaders.append(threading.current_thread())
    )
    Translator(tmp_path)
    assert [loader.is_alive() for loader in loaders] == [False]


@pytest.mark.skipif(sys.platform != "linux", reason="Only its Linux build has GNU's OpenMP.")
@pytest.mark.parametrize(
    ("given", "polls", "left"),
    [({}, 1000, None), ({"GOMP_SPINCOUNT": "7"}, 7, 7), ({"OMP_WAIT_POLICY": "passive"}, 0, None)],
)
def test_threads_poll_briefly_unless_the_user_has_chosen(given, polls, left):
    others = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "GOMP_"))}
    variables = others | given | {"OMP_DISPLAY_ENV": "verbose"}
    shown = subprocess.run(
        [sys.executable, "-c", SHOW], env=variables, capture_output=True, text=True, check=True
    )
    assert f"GOMP_SPINCOUNT = '{polls}'" in shown.stderr
    assert shown.stdout == f"{left}\n"
