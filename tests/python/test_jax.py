import os
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hlojit


def test_traces_once_for_each_signature():
    traces = []

    @hlojit.jit(static_argnames="power")
    def f(tree, power, *, offset=0):
        traces.append(power)
        return {"y": tree["a"] ** power + offset, "rest": (tree["b"], None)}

    tree = {"a": np.arange(3, dtype=np.float32), "b": jnp.int32(7)}
    assert f(tree, 2)["y"].tolist() == [0, 1, 4]
    assert f(tree, 2)["rest"] == (7, None)
    assert traces == [2]
    assert f(tree, power=3, offset=1.0)["y"].tolist() == [1, 2, 9]
    assert f({**tree, "a": np.ones(2, np.float32)}, 2)["y"].tolist() == [1, 1]
    assert traces == [2, 3, 2]
    with pytest.raises(TypeError, match="static argument 1 has to be hashable"):
        f(tree, [2])


@pytest.mark.parametrize(
    "x", [2, 2.5, True, np.float64(2), np.arange(3), jnp.bfloat16(2), jnp.asarray(2.0)]
)
def test_promotes_types_as_jax_does(x):
    def f(x, unused):
        return x * np.float16(3)

    result, expected = hlojit.jit(f)(x, 0), jax.jit(f)(x, 0)
    assert result.dtype == expected.dtype
    np.testing.assert_array_equal(result, expected)


def test_takes_and_returns_random_keys():
    def f(key):
        key, other = jax.random.split(key)
        return key, jax.random.bits(other, (5,))

    (key, bits), (expected_key, expected_bits) = (g(jax.random.key(1)) for g in (hlojit.jit(f), f))
    assert key == expected_key
    np.testing.assert_array_equal(bits, expected_bits)


def test_nests_in_transformations():
    cube = hlojit.jit(lambda x: x**3)
    assert jax.grad(cube)(2.0) == 12
    assert hlojit.jit(jax.grad(cube))(2.0) == 12


@pytest.mark.parametrize("name", ["m.hlo", "m.pb"])
def test_exports_constants_whole(tmp_path, name):
    table = np.arange(5000, dtype=np.float32) ** 2
    path = tmp_path / name
    hlojit.export(lambda i: jnp.asarray(table)[i], jax.ShapeDtypeStruct((), np.int32), path=path)
    assert hlojit.compile(path)(1000) == 1e6
    command = [os.environ["HLOJIT"], "run", path, "--input", "i=12"]
    assert subprocess.check_output(command, text=True) == "f32[] 144\n"
