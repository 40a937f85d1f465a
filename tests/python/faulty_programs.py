"""Programs with a known numerical fault, each beside its mended form.

The line that has to change ends in `# fault`.
"""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

random = np.random.default_rng(0)


def normal(*shape, dtype=np.float32):
    return random.normal(size=shape).astype(dtype)


@dataclasses.dataclass
class Program:
    faulty: Callable
    mended: Callable
    arguments: tuple
    advice: str
    x64: bool = False


PROGRAMS = {}


def program(advice, *arguments, x64=False):
    """The function takes `mended` first."""

    def register(f):
        PROGRAMS[f.__name__] = Program(
            lambda *xs: f(False, *xs), lambda *xs: f(True, *xs), arguments, advice, x64
        )
        return f

    return register


@program("subtract the mean", 300 + normal(64, 512), normal(512, 10) / 20)
def one_pass_variance(mended, x, w):
    mean = x.mean(-1, keepdims=True)
    mean_square = (x * x).mean(-1, keepdims=True)
    if mended:
        variance = ((x - mean) ** 2).mean(-1, keepdims=True)
    else:
        variance = mean_square - mean**2  # fault
    scaled = (x - mean) * jax.lax.rsqrt(variance + 1e-5)
    return jax.nn.log_softmax(jnp.tanh(scaled) @ w)


@program("subtract the mean", 1e4 + normal(8, 256) / 4)
def negative_variance(mended, x):
    variance = x.var(-1) if mended else (x * x).mean(-1) - x.mean(-1) ** 2  # fault
    return jnp.sqrt(variance)


@program("Subtract the maximum", 6 * normal(32, 16), 6 * normal(48, 16), normal(48, 16))
def softmax_without_shift(mended, q, k, v):
    scores = q @ k.T / 4
    if mended:
        scores = scores - scores.max(-1, keepdims=True)
    weights = jnp.exp(scores)  # fault
    weights = weights / weights.sum(-1, keepdims=True)
    return weights @ v


def small_network():
    return {"hidden": normal(32, 64) / 6, "out": normal(64, 16) / 8}


@program("Multiply the loss", small_network(), normal(512, 32), normal(512, 16))
def f16_gradients_underflow(mended, params, x, y):
    scale = 2.0**20 if mended else 1.0

    def loss(params):
        half = jax.tree.map(lambda w: w.astype(jnp.float16), params)
        hidden = jnp.tanh(x.astype(jnp.float16) @ half["hidden"])
        out = hidden @ half["out"]
        return scale * 1e-4 * jnp.mean((out.astype(jnp.float32) - y) ** 2)  # fault

    return jax.tree.map(lambda g: g / scale, jax.grad(loss)(params))


@program("is 0 in f16 too", *(normal(64, 64, dtype="f2") * s for s in (1, 0.02)))
def adam_epsilon_in_f16(mended, w, g):
    if mended:
        g = g.astype(jnp.float32)
    m = 0.1 * g
    v = 0.001 * g * g
    step = m / (jnp.sqrt(v) + 1e-8)  # fault
    return w - (1e-3 * step).astype(w.dtype)


@program("builds up over 200000 trips", np.float32(1e-4))
def long_time_integration(mended, dt):
    def step(i, state):
        t, x = state
        x = x + 100 * dt * (jnp.sin(t) - x)
        t = (i + 1) * dt if mended else t + dt  # fault
        return t, x

    return jax.lax.fori_loop(0, 200_000, step, (0.0, 0.0))[1]


@program("epsilon under the root", normal(20, 3))
def sqrt_at_zero_in_a_gradient(mended, points):
    def energy(points):
        offsets = points[:, None] - points
        squares = (offsets**2).sum(-1)
        distances = jnp.sqrt(squares + 1e-12 if mended else squares)  # fault
        return jnp.exp(-distances).sum()

    return jax.value_and_grad(energy)(points)


@program("Guard the operand too", jax.nn.relu(normal(100)), normal(100))
def where_hides_a_nan(mended, p, w):
    def entropy(p):
        logs = jnp.log(jnp.where(p > 0, p, 1) if mended else p)  # fault
        terms = jnp.where(p > 0, p * logs, 0)
        return -(w * terms).sum()

    return jax.value_and_grad(entropy)(p)


@program("lstsq", np.linspace(0, 1, 200), normal(200, dtype="f8"), x64=True)
def normal_equations_in_f64(mended, t, y):
    a = t[:, None] ** jnp.arange(10)
    if mended:
        q, r = jnp.linalg.qr(a)
        return jax.scipy.linalg.solve_triangular(r, q.T @ y)
    moments = a.T @ y
    return jnp.linalg.solve(a.T @ a, moments)  # fault


@program("1 - cos(x)", np.geomspace(1e-7, 1, 100), x64=True)
def one_minus_cosine_in_f64(mended, x):
    cosine = jnp.cos(x)
    rise = 2 * jnp.sin(x / 2) ** 2 if mended else 1 - cosine  # fault
    return rise / x**2


@program("expm1", (normal(256) + 1j * normal(256)).astype("c8") * 1e-5, normal(256))
def complex_exponential_integrator(mended, z, u):
    growth = jnp.exp(z)
    change = jnp.expm1(z) if mended else growth - 1  # fault
    return jnp.fft.ifft(change / z * jnp.fft.fft(u))


@program("Subtract the maximum", 40 * normal(8, 100))
def overflow_inside_a_reducer(mended, x):
    def combine(a, b):
        top = jnp.maximum(a, b) if mended else 0.0
        total = jnp.exp(a - top) + jnp.exp(b - top)  # fault
        return top + jnp.log(total)

    return jax.lax.reduce(x, np.float32(-1e30), combine, (1,))


@program("log1p", np.abs(normal(1000)) * 1e-6, np.float32(30))
def log_of_one_plus(mended, rate, years):
    factor = 1 + rate
    growth = jnp.log1p(rate) if mended else jnp.log(factor)  # fault
    return years * growth
