import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from nadia_jax.generation.turns import Turns


@pytest.mark.parametrize("timeout", [60, 1e12, math.inf])
def test_callers_are_served_in_order_and_one_that_returns_goes_last(timeout):
    turns, served = Turns(1), []

    def call(name):
        with turns.take(timeout):
            served.append(name)

    with ThreadPoolExecutor(3) as threads:
        with turns.take():
            for ahead, name in enumerate("abc", 1):
                future = threads.submit(call, name)
                while len(turns._queue) == ahead and not future.done():
                    time.sleep(0.001)
            assert served == []
        call("again")
    assert served == ["a", "b", "c", "again"]


def test_a_caller_that_fails_or_stops_waiting_leaves_its_place():
    turns = Turns(2)
    with pytest.raises(KeyError), turns.take(), turns.take(), turns.take(timeout=0.01):
        raise KeyError
    assert turns._queue == []
