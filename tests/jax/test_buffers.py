import gc
import pathlib

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest


def address(array):
    return array.__array_interface__["data"][0]


def resident_bytes():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * 4096


def test_numpy_and_dlpack_share_the_memory():
    x = jnp.arange(1000.0)
    assert address(np.asarray(x)) == address(np.from_dlpack(x)) == x.unsafe_buffer_pointer()
    host = np.arange(6, dtype="f4")
    assert jax.dlpack.from_dlpack(host).unsafe_buffer_pointer() == address(host)
    np.testing.assert_array_equal(
        jax.dlpack.from_dlpack(host.reshape(2, 3).T) + 0, [[0, 3], [1, 4], [2, 5]]
    )


def test_dlpack_copies_when_it_is_asked_to():
    host = np.arange(6, dtype="f4")
    copied = jax.dlpack.from_dlpack(host, copy=True)
    host += 1
    assert copied.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("view", [np.asarray, np.from_dlpack])
def test_a_view_outlives_deletion_and_donation(view):
    x = jnp.arange(100_000) + 1
    seen = view(x)
    assert jax.jit(lambda x: x * 0, donate_argnums=0)(x).sum() == 0
    x.delete()
    del x
    gc.collect()
    others = [jnp.zeros(100_000, int) + i for i in range(3)]
    np.testing.assert_array_equal(seen, np.arange(100_000) + 1)
    del seen
    assert others[2][0] == 2


def test_takes_any_strides():
    base = np.arange(24_000, dtype="i2").reshape(20, 30, 40)
    unaligned = np.frombuffer(bytes(range(9)), "i4", offset=1)
    for host in [base.T, base[::-1, 3::7, ::-2], np.broadcast_to(base[0, 0], (3, 40)), unaligned]:
        np.testing.assert_array_equal(jax.jit(jnp.negative)(host), -host)


def test_a_later_write_to_the_numpy_array_changes_nothing():
    host = np.zeros(4096, "f4")
    arrays = [jax.device_put(host[i:]) for i in range(16)]  # At every alignment.
    host += 1
    assert not any(x.any() for x in arrays)


@pytest.mark.parametrize("name", ["int2", "uint2", "int4", "uint4", "float4_e2m1fn"])
def test_takes_and_gives_narrow_types(name):
    host = np.array([[0, 1, -2], [1, 1, 0]]).astype(getattr(ml_dtypes, name)).T
    wide, same = jax.jit(lambda x: (x.astype("f4"), x[::-1]))(host)
    np.testing.assert_array_equal(wide, host.astype("f4"))
    np.testing.assert_array_equal(np.asarray(same).astype("f4"), host[::-1].astype("f4"))


def test_donation_is_in_place_and_happens_once():
    step = jax.jit(lambda x, y: x.at[3].add(y[0]), donate_argnums=0)
    x, y = jnp.zeros(1000), jnp.ones(1000)
    with pytest.raises(jax.errors.JaxRuntimeError, match="only once"):
        step(x, x)
    before = x.unsafe_buffer_pointer()
    z = step(x, y)
    assert (z.unsafe_buffer_pointer(), z[3], x.is_deleted()) == (before, 1, True)
    with pytest.raises((RuntimeError, ValueError), match="deleted"):
        step(x, y)


@pytest.mark.parametrize("f", [lambda x: x.T.ravel(), lambda x: (x + 1).astype("i4")])
def test_a_result_of_another_shape_or_type_takes_a_donation(f):
    host = np.arange(6000, dtype="f4").reshape(60, 100)
    x = jnp.asarray(host) * 2
    before = x.unsafe_buffer_pointer()
    y = jax.jit(f, donate_argnums=0)(x)
    assert (y.unsafe_buffer_pointer(), x.is_deleted()) == (before, True)
    np.testing.assert_array_equal(y, f(host * 2))


def test_memory_is_given_back():
    f = jax.jit(lambda x: jnp.sort(x * jnp.arange(40_000_000, dtype="u4")[::-1].reshape(-1, 4)))
    before = resident_bytes()
    y = f(np.uint32(3))
    assert resident_bytes() - before > 150e6
    del y
    assert resident_bytes() - before < 80e6


def test_an_array_too_large_is_an_exception():
    with pytest.raises(jax.errors.JaxRuntimeError, match="out of memory"):
        jnp.ones((2**24, 2**22))
