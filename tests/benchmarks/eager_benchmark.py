"""The fixed costs of a backend under JAX. Run it with JAX_PLATFORMS=cpu, and with hlojit."""

import itertools
import pathlib
import time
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


def compile_seconds(count):
    """The time in the backend's compiler, over the first so many programs that eager ops make."""
    times = []

    def record(event, seconds, **_):
        if event == "/jax/core/compile/backend_compile_duration":
            times.append(seconds)

    jax.monitoring.register_event_duration_secs_listener(record)
    for i in itertools.count():
        x = jax.device_put(np.ones((3 + 5 * i, 200 - 3 * i), ["float32", "int32"][i % 2]))
        for op in OPS:
            op(x).block_until_ready()
        if len(times) >= count:
            return sum(times[:count])


def resident_megabytes():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def microseconds(call):
    jax.block_until_ready(call())
    return min(timeit.repeat(lambda: jax.block_until_ready(call()), number=5000, repeat=7)) * 200


start = time.perf_counter()
print(f"compiling 1,000 eager ops  {compile_seconds(1000):7.2f} s")
print(f"  with JAX's own work      {time.perf_counter() - start:7.2f} s")
x, host = jnp.ones(100), np.ones(100, "f4")
tree = [x + i for i in range(50)]
add, add_to_all = jax.jit(lambda x: x + 1), jax.jit(lambda xs: [x + 1 for x in xs])
calls = {
    "a jitted call": lambda: add(x),
    "  of a NumPy array": lambda: add(host),
    "  into a NumPy array": lambda: np.asarray(add(x)),
    "  of 50 arrays": lambda: add_to_all(tree),
    "an eager op": lambda: x * x,
}
for name, call in calls.items():
    print(f"{name:26} {microseconds(call):7.2f} µs")
before = resident_megabytes()
for _ in range(100_000):
    np.asarray(add(host))
print(f"growth over 100,000 calls  {resident_megabytes() - before:7.2f} MB")
