"""The fixed costs under JAX: XLA's and hlojit's, which take turns in one process."""

import itertools
import pathlib
import timeit

import jax
import jax.numpy as jnp
import numpy as np

OPS = [
    *[jnp.exp, jnp.tanh, jnp.negative, jnp.abs, jnp.sum, jnp.max, jnp.transpose, jnp.ravel],
    *[jnp.argmax, jnp.cumsum, jnp.sort, jnp.zeros_like, jnp.isnan],
    *[lambda x: x + x, lambda x: x * 2, lambda x: x < 1, lambda x: x @ x.T, lambda x: x[1:]],
    *[lambda x: x.astype("int8"), lambda x: jnp.concatenate([x, x])],
]


jax.config.update("jax_platforms", "hlojit,cpu")
DEVICES = [jax.devices(platform)[0] for platform in ("cpu", "hlojit")]


def compile_seconds(count):
    """The time in each backend's compiler, over the first so many programs that eager ops make."""
    times = {device: [] for device in DEVICES}

    def record(event, seconds, **_):
        if event == "/jax/core/compile/backend_compile_duration":
            times[device].append(seconds)

    jax.monitoring.register_event_duration_secs_listener(record)
    for i in itertools.count():
        host = np.ones((3 + 5 * i, 200 - 3 * i), ["float32", "int32"][i % 2])
        for device in DEVICES:
            with jax.default_device(device):
                x = jax.device_put(host)
                for op in OPS:
                    op(x).block_until_ready()
        if min(map(len, times.values())) >= count:
            return [sum(times[device][:count]) for device in DEVICES]


def calls():
    """On the default device."""
    x, host = jnp.ones(100), np.ones(100, "f4")
    tree = [x + i for i in range(50)]
    add, add_to_all = jax.jit(lambda x: x + 1), jax.jit(lambda xs: [x + 1 for x in xs])
    return {
        "a jitted call": lambda: add(x),
        "  of a NumPy array": lambda: add(host),
        "  into a NumPy array": lambda: np.asarray(add(x)),
        "  of 50 arrays": lambda: add_to_all(tree),
        "an eager op": lambda: x * x,
    }


def microseconds(device, name):
    with jax.default_device(device):
        call = calls()[name]
        jax.block_until_ready(call())
        return timeit.timeit(lambda: jax.block_until_ready(call()), number=5000) * 200


def resident_megabytes():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def report(name, stock, ours, unit):
    print(f"{name:26} {stock:7.2f} {unit:2} {ours:7.2f} {unit:2} {ours / stock:6.2f}")


report("compiling 1,000 eager ops", *compile_seconds(1000), "s")
for name in calls():
    rounds = [[microseconds(device, name) for device in DEVICES] for _ in range(15)]
    report(name, *np.min(rounds, axis=0), "µs")
through_numpy = calls()["  of a NumPy array"]
through_numpy()
before = resident_megabytes()
for _ in range(100_000):
    np.asarray(through_numpy())
print(f"growth over 100,000 calls  {resident_megabytes() - before:7.2f} MB")
