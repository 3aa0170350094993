import threading

import jax.numpy as jnp
import pytest

from nadia_jax.runtime import parallel


@pytest.fixture(params=[1, 2], ids=["one core", "two cores"])
def cores(request, monkeypatch):
    monkeypatch.setattr(parallel.loky, "cpu_count", lambda: request.param)
    return request.param


def test_results_come_in_order(cores):
    assert list(parallel.fetched(jnp.square, range(7))) == [n * n for n in range(7)]


def test_a_batch_that_fails_raises_in_the_caller(cores):
    with pytest.raises(ZeroDivisionError):
        list(parallel.fetched(lambda n: 1 / n, [2, 1, 0, 3]))


def test_two_cores_wait_for_two_batches_at_once(monkeypatch):
    monkeypatch.setattr(parallel.loky, "cpu_count", lambda: 2)
    both = threading.Barrier(2, timeout=60)
    monkeypatch.setattr(parallel.jax, "device_get", lambda _: both.wait())
    assert sorted(parallel.fetched(abs, [1, 2])) == [0, 1]
