"""The time of one call of a scalar function, through hlojit.jit and through jax.jit."""

import functools
import timeit

import jax
import jax.numpy as jnp
import numpy as np

import hlojit


def f(x):
    return 2 * x + 1


def microseconds(function, x):
    return min(timeit.repeat(functools.partial(function, x), number=10_000, repeat=9)) * 100


print(f"{'argument':15} {'hlojit.jit':>10} {'jax.jit':>10}  microseconds")
for name, x in ("float", 1.5), ("NumPy scalar", np.float32(1.5)), ("JAX array", jnp.float32(1.5)):
    print(f"{name:15} {microseconds(hlojit.jit(f), x):10.2f} {microseconds(jax.jit(f), x):10.2f}")
