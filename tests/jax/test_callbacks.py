import concurrent.futures

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback

import hlojit

pytestmark = pytest.mark.parametrize("jit", [jax.jit, hlojit.jit])


def test_prints_each_time_and_in_order(jit, capsys):
    @jit
    def f(n):
        for _ in range(2):
            jax.debug.print("start")
        jax.lax.fori_loop(0, n, lambda i, _: jax.debug.print("trip {}", i, ordered=True), None)
        return n + 1

    assert f(3) == 4
    assert capsys.readouterr().out == "start\nstart\ntrip 0\ntrip 1\ntrip 2\n"


def test_a_pure_callback_may_return_any_strides(jit):
    x = np.arange(6, dtype="f4").reshape(2, 3)
    shapes = jax.ShapeDtypeStruct((3, 2), "f4"), jax.ShapeDtypeStruct((2, 3), jnp.int4)

    def host(x):
        return np.asarray(x).T, np.asarray(-x).astype(jnp.int4)

    transposed, narrow = jit(lambda x: jax.pure_callback(host, shapes, x + 1))(x)
    np.testing.assert_array_equal(transposed, x.T + 1)
    np.testing.assert_array_equal(np.asarray(narrow).astype(int), -x - 1)


def test_ordered_callbacks_keep_state_and_their_arguments(jit):
    seen = []

    def remember(x):
        seen.append(x)
        return np.int32(len(seen))

    @jit
    def f(xs):
        return jax.lax.map(lambda x: io_callback(remember, x, x * 10, ordered=True), xs)

    assert [f(np.int32([1, 2])).tolist(), f(np.int32([3, 4])).tolist()] == [[1, 2], [3, 4]]
    assert seen == [10, 20, 30, 40]


def test_an_exception_ends_the_call_and_no_more(jit):
    def check(x):
        if x < 0:
            raise ValueError("négatif")
        return x

    f = jit(lambda x: jax.pure_callback(check, x, x) + 1)
    with pytest.raises((jax.errors.JaxRuntimeError, hlojit.Error), match="ValueError: négatif"):
        f(-1.0)
    assert f(1.0) == 2


def test_keyboard_interrupt_in_a_callback_stays_one(jit):
    def interrupt(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jit(lambda x: jax.pure_callback(interrupt, x, x))(1.0)


def test_jax_runs_inside_callbacks_on_four_threads(jit):
    def innermost(n):
        return np.asarray(jnp.arange(int(n)).sum())  # It compiles.

    inner = jit(lambda n: 2 * jax.pure_callback(innermost, n, n))
    outer = jit(lambda n: jax.pure_callback(lambda n: np.asarray(inner(n)), n, n + 1))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outer, np.int32(range(8)))) == [n * (n + 1) for n in range(8)]
