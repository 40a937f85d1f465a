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


def test_traces_again_when_jax_would():
    factor = [2]
    f = hlojit.jit(lambda a, b: (a + b) * factor[0])
    matrix, row = np.ones((2, 2), np.float32), np.ones(2, np.float32)
    assert f(matrix, row)[0, 0] == 4
    with jax.numpy_rank_promotion("raise"), pytest.raises(ValueError, match="rank_promotion"):
        f(matrix, row)
    factor[0] = 5
    assert f(matrix, row)[0, 0] == 4
    jax.clear_caches()
    assert f(matrix, row)[0, 0] == 10


def test_obeys_the_debugging_settings():
    seen = []
    log = hlojit.jit(lambda x: (seen.append(x), jnp.log(x))[1])
    assert np.isnan(log(-1.0))
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        log(-1.0)
    with jax.disable_jit():
        assert log(1.0) == 0 and seen[-1] == 1.0


def test_stateful_random_numbers_differ_between_calls():
    draw = hlojit.jit(lambda: jax.lax.rng_uniform(0.0, 1.0, (4,)))
    assert len({draw().tobytes() for _ in range(5)}) == 5


def test_takes_and_returns_the_tangents_of_integers():
    tangent = hlojit.jit(jax.grad(lambda n: n.sum() * 1.0, allow_int=True))(np.arange(3))
    assert (tangent.dtype, tangent.shape) == (jax.dtypes.float0, (3,))
    assert hlojit.jit(lambda t, x: x + t.size, static_argnums=None)(tangent, 1) == 4


@pytest.mark.filterwarnings("ignore:Some donated buffers")
def test_a_donation_deletes_a_jax_array_and_spares_a_numpy_one():
    bump = hlojit.jit(lambda x, y: x + y.sum(), donate_argnames=["x", "y"])
    x, y, kept = jnp.zeros(3), jnp.ones(2), np.zeros(3, np.float32)
    assert bump(x, y).tolist() == bump(kept, y).tolist() == [2, 2, 2]
    assert x.is_deleted() and not y.is_deleted() and not kept.any()


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return np.arange(3, dtype=np.float32)


def test_takes_what_has_only_an_array_method(tmp_path):
    assert hlojit.jit(lambda tree: tree["x"].sum())({"x": OnlyArray()}) == 3
    assert hlojit.diagnose(jnp.negative, OnlyArray()).result_errors == [0]
    hlojit.export(jnp.sum, OnlyArray(), path=tmp_path / "m.hlo")
    assert hlojit.compile(tmp_path / "m.hlo")(OnlyArray()) == 3


@pytest.mark.parametrize("jit", [jax.jit, hlojit.jit])
@pytest.mark.parametrize("name", ["m.hlo", "m.pb"])
def test_exports_donations_as_aliases(tmp_path, jit, name):
    x = np.zeros(4, np.float32)
    hlojit.export(jit(lambda unused, a: a + 1, donate_argnums=1), x, x, path=tmp_path / name)
    command = [os.environ["HLOJIT"], "opt", tmp_path / name, "--passes", "dce"]
    assert "input_output_alias={ {}: (1, {}" in subprocess.check_output(command, text=True)
