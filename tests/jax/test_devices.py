import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

X = np.arange(32, dtype="f4").reshape(4, 8)
MESH = Mesh(np.array(jax.devices())[[2, 0, 3, 1]].reshape(2, 2), ("a", "b"))
SPECS = [P(), P("a"), P(None, "b"), P("b", "a"), P(("b", "a"))]
shard_map = functools.partial(jax.shard_map, mesh=MESH)


def put(x, spec):
    return jax.device_put(x, NamedSharding(MESH, spec))


def assert_shards(array, expected):
    for shard in array.addressable_shards:
        np.testing.assert_array_equal(shard.data, expected[shard.index])


def test_pmap_with_collectives():
    def f(x):
        passed = jax.lax.ppermute(x, "i", [(i, (i + 1) % 4) for i in range(4)])
        return jax.lax.psum(x, "i") + 100 * passed + jax.lax.axis_index("i")

    assert_shards(jax.pmap(f, "i")(X), X.sum(0) + 100 * np.roll(X, 1, 0) + np.arange(4)[:, None])


@pytest.mark.parametrize("has_shard_map", [False, True])
@pytest.mark.parametrize("given", SPECS)
@pytest.mark.parametrize("wanted", SPECS)
def test_from_any_sharding_to_any(has_shard_map, given, wanted):
    negate = shard_map(jnp.negative, in_specs=P("a", "b"), out_specs=P("a", "b"))
    f = jax.jit(
        lambda x: (negate(x) if has_shard_map else -x).cumsum(0)[::-1],
        out_shardings=NamedSharding(MESH, wanted),
    )
    assert_shards(f(put(X, given)), (-X).cumsum(0)[::-1])


def test_results_stay_sharded_and_arguments_can_be_donated():
    step = jax.jit(lambda x, w: (jnp.maximum(x @ w, 0), w + 1), donate_argnums=(0, 1))
    x, w = put(X, P("a")), put(np.eye(8, dtype="f4"), P())
    y, v = step(x, w)
    assert (y.sharding.spec, v.sharding.spec) == (P("a"), P())
    assert x.is_deleted() and w.is_deleted()
    assert_shards(y, X)
    assert_shards(v, np.eye(8) + 1)


def test_nested_shard_maps_in_a_loop_with_a_gradient():
    inner = jax.shard_map(
        lambda x: jax.lax.psum(x * x, "b"), in_specs=P(None, "b"), out_specs=P(), axis_names={"b"}
    )
    outer = shard_map(inner, in_specs=P("a"), out_specs=P("a"), axis_names={"a"})

    def loss(x):
        return jax.lax.map(lambda scale: outer(x * scale).sum(), jnp.arange(3.0)).sum()

    value, gradient = jax.jit(jax.value_and_grad(loss))(put(X, P("a", "b")))
    assert value == 5 * (X * X).sum()
    assert_shards(gradient, 10 * X)


def test_an_unreduced_array_is_the_sum_of_its_shards():
    with jax.set_mesh(jax.make_mesh((2, 2), ("a", "b"), (AxisType.Explicit,) * 2)):
        x, y = jax.device_put(X, P("a", "b")), jax.device_put(X.T, P("b"))
        product = jnp.dot(x, y, out_sharding=P("a", None, unreduced={"b"}))
        assert_shards(jax.reshard(product, P()), X @ X.T)


def test_a_callback_runs_once_for_whole_arrays_and_for_each_shard():
    whole, shards = [], []

    def remember(x):
        whole.append(x.shape)
        return x + len(whole)

    def body(x):
        jax.debug.callback(lambda x: shards.append(float(x[0, 0])), x)
        return x

    f = shard_map(body, in_specs=P("a", "b"), out_specs=P("a", "b"))
    assert_shards(jax.jit(lambda x: f(io_callback(remember, x, x)))(put(X, P("a"))), X + 1)
    assert (whole, sorted(shards)) == ([(4, 8)], [1, 5, 17, 21])


def test_ordered_callbacks_in_a_shard_map_without_results_may_use_jax():
    seen = []

    def body(x):
        for step in range(2):
            io_callback(lambda x: seen.append(int((x + 0)[0])), None, x + step, ordered=True)

    with jax.set_mesh(MESH):
        jax.jit(shard_map(body, in_specs=P(("a", "b")), out_specs=None))(np.arange(4) * 10)
    assert sorted(seen) == [0, 1, 10, 11, 20, 21, 30, 31]
    assert all(seen.index(x) < seen.index(x + 1) for x in [0, 10, 20, 30])


def test_a_failure_on_one_device_ends_the_call():
    def check(x):
        if x == 2:
            raise ValueError("two")
        return x

    f = jax.pmap(lambda x: jax.lax.psum(jax.pure_callback(check, x, x), "i"), "i")
    with pytest.raises(jax.errors.JaxRuntimeError, match="ValueError: two"):
        f(np.arange(4))
    assert f(np.arange(4) * 3).tolist() == [18] * 4


def test_a_result_goes_to_the_memory_that_it_names():
    pinned = NamedSharding(MESH, P("a"), memory_kind="pinned_host")
    y = jax.jit(jnp.negative, out_shardings=pinned)(put(X, P()))
    assert {shard.data.sharding.memory_kind for shard in y.addressable_shards} == {"pinned_host"}
    assert_shards(y, -X)
