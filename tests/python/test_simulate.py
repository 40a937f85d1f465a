"""The oracles are ml_dtypes's conversions, exact fractions, and loops in NumPy."""

import fractions
import math

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import hlojit
from hlojit import Simulation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f4e2m1fn": ml_dtypes.float4_e2m1fn,
    **{
        f"f8{name}": getattr(ml_dtypes, f"float8_{name}")
        for name in "e3m4 e4m3 e4m3fn e4m3fnuz e4m3b11fnuz e5m2 e5m2fnuz e8m0fnu".split()
    },
}


def every(dtype):
    return np.arange(1 << 16, dtype=np.uint16).view(dtype)


def run(f, simulation, *arguments, threads=0, seed=0):
    text = jax.jit(f).lower(*arguments).as_text("hlo")
    return hlojit.compile(hlojit.simulate(text, simulation), threads=threads)(*arguments, seed=seed)


def rounded(x, simulation, **options):
    return run(lambda x: x, simulation, x, **options)


def assert_same(actual, expected):
    actual, expected = (np.asarray(x).astype(np.float64) for x in (actual, expected))
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )


@pytest.mark.parametrize("source", ["f16", "bf16"])
@pytest.mark.parametrize("name", TYPES)
def test_a_named_type_gives_the_bits_of_a_convert(source, name):
    x = every(TYPES[source])
    there_and_back = hlojit.compile(
        f"ENTRY e {{ x = {source}[65536] parameter(0)  y = {name}[65536] convert(x)"
        f"  z = {source}[65536] convert(y) }}"
    )
    actual = rounded(x, name)
    assert_same(actual, there_and_back(x))
    # ml_dtypes treats f4e2m1fn's NaNs and the least f8e8m0fnu's neighbours otherwise.
    ordinary = np.abs(x.astype(np.float32)) >= 2.0**-126
    assert_same(
        actual[ordinary], x[ordinary].astype(np.float32).astype(TYPES[name]).astype(x.dtype)
    )


def exactly(x, exponent_bits, mantissa_bits, to_integer):
    if x == 0 or not math.isfinite(x):
        return x
    bias = 2 ** (exponent_bits - 1) - 1
    step = fractions.Fraction(2) ** (max(math.frexp(x)[1] - 1, 1 - bias) - mantissa_bits)
    magnitude = to_integer(abs(fractions.Fraction(x)) / step) * step
    largest = (2 - fractions.Fraction(1, 2**mantissa_bits)) * 2**bias
    overflow = math.inf if to_integer is round else largest
    return math.copysign(magnitude if magnitude <= largest else overflow, x)


@pytest.mark.parametrize("e, m", [(2, 0), (2, 3), (5, 2), (6, 9), (8, 3), (10, 4), (5, 30)])
@pytest.mark.parametrize("rounding, to_integer", [("nearest", round), ("toward-zero", math.floor)])
def test_any_format_rounds_as_ieee_would(e, m, rounding, to_integer):
    x = np.concatenate([every(t)[::7].astype(np.float32) for t in (np.float16, ml_dtypes.bfloat16)])
    expected = np.float32([exactly(float(value), e, m, to_integer) for value in x])
    assert_same(rounded(x, Simulation(f"e{e}m{m}", rounding=rounding)), expected)


def test_saturates():
    x = np.float32([1e9, -np.inf, 464, np.nan, -0.0])
    assert_same(rounded(x, "f8e4m3fn"), [np.nan, np.nan, 448, np.nan, -0.0])
    assert_same(rounded(x, Simulation("f8e4m3fn", saturate=True)), [448, -448, 448, np.nan, -0.0])
    assert_same(rounded(x, Simulation("e3m1", saturate=True)), [12, -12, 12, np.nan, -0.0])


@pytest.mark.parametrize("low, high", [(1, 1.125), (-28, -26), (0, 2.0**-9)])
@pytest.mark.parametrize("fraction", [0, 1 / 64, 0.3, 0.5, 0.99])
def test_stochastic_rounding_is_unbiased(low, high, fraction):
    count = 1_000_000
    x = np.full(count, low + fraction * (high - low), np.float32)
    y = rounded(x, Simulation("f8e4m3fn", rounding="stochastic"))
    assert set(y) <= {low, high}
    assert abs(np.mean(y == high) - fraction) <= 4 * math.sqrt(fraction * (1 - fraction) / count)


def test_stochastic_rounding_depends_on_the_seed_alone():
    x, simulation = np.full(1_000_000, 1.06, np.float32), Simulation("e4m3", rounding="stochastic")
    assert_same(rounded(x, simulation, threads=1), rounded(x, simulation, threads=7))
    assert np.mean(rounded(x, simulation, seed=1) != rounded(x, simulation, seed=2)) > 0.45


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_stochastic_rounding_draws_anew_on_each_trip(dtype):
    def count(x):
        return jax.lax.fori_loop(0, 4000, lambda _, total: total + 1, x)

    start = np.zeros(1000, dtype)
    assert set(run(count, "bf16", start)) == {256}
    totals = run(count, Simulation("bf16", rounding="stochastic"), start).astype(np.float64)
    assert abs(totals.mean() - 4000) < 4 * totals.std() / math.sqrt(1000) < 40


def test_rounds_each_result_and_constant_but_keeps_a_mask():
    def f(x):
        return jnp.where(x > 2, -jnp.inf, x * 1.3 + x)

    def r(x):
        return np.float32(x).astype(ml_dtypes.float8_e4m3fn).astype(np.float32)

    x = np.linspace(0, 3, 100, dtype=np.float32)
    assert_same(run(f, "f8e4m3fn", x), np.where(r(x) > 2, -np.inf, r(r(r(x) * r(1.3)) + r(x))))
    only = Simulation("f8e4m3fn", only="multiply")
    assert_same(run(f, only, x), np.where(x > 2, -np.inf, r(x * np.float32(1.3)) + x))


def in_order(terms):
    total = np.zeros(terms[0].shape)
    for term in terms:
        total = (total + term).astype(np.float16).astype(np.float64)
    return total


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def test_accumulates_sums_and_dots_in_index_order():
    x, y, f16 = normal(3, 50, 4), normal(5, 3, 50), Simulation(accumulate="f16")
    wide = x.astype(np.float64)
    assert_same(run(lambda x: x.sum(1), f16, x), in_order(wide.transpose(1, 0, 2)))
    assert_same(
        run(lambda x, y: jnp.einsum("bki,jbk->bij", x, y), f16, x, y),
        in_order(np.einsum("bki,jbk->kbij", wide, y)),
    )
    assert_same(run(jnp.cumsum, f16, y[0, 0]), [in_order(y[0, 0, : i + 1]) for i in range(50)])


@pytest.mark.parametrize("features, batches", [(1, 1), (2, 1), (1, 2)])
def test_accumulates_convolutions(features, batches):
    def convolve(x, w):
        return jax.lax.conv_general_dilated(
            x, w, [2, 1], [(1, 2), (0, -1)], [1, 2], [2, 1], None, features, batches
        )

    x, w = normal(4, 4, 7, 5), normal(6, 4 // features, 3, 2)
    terms = []
    for row, column, feature in np.ndindex(3, 2, 4 // features):
        tap = np.zeros(w.shape)
        tap[:, feature, row, column] = w[:, feature, row, column]
        with jax.enable_x64():
            terms.append(np.asarray(convolve(x.astype(np.float64), tap)))
    assert_same(run(convolve, Simulation(accumulate="f16"), x, w), in_order(terms))


@pytest.mark.parametrize("name, element, top", [("mxfp8", "f8e4m3fn", 8), ("mxfp4", "f4e2m1fn", 2)])
def test_scales_the_blocks_of_a_dots_operands(name, element, top):
    x = normal(3, 70) * np.float32([[1], [1e-9], [1e9]])
    largest = float(ml_dtypes.finfo(TYPES[element]).max)
    blocks = []
    for block in np.split(x, [32, 64], axis=1):
        scale = np.exp2(np.floor(np.log2(np.abs(block).max(1, keepdims=True))) - top)
        blocks.append(np.clip(block / scale, -largest, largest).astype(TYPES[element]) * scale)
    np.testing.assert_array_equal(run(jnp.dot, name, x, np.eye(70, dtype="f")), np.hstack(blocks))


def test_refuses_what_it_does_not_know():
    x = np.float32(1)
    with pytest.raises(hlojit.Error, match="(?s)unknown format 'bf61'.*bf16"):
        rounded(x, "bf61")
    with pytest.raises(hlojit.Error, match="2 to 11 exponent bits"):
        rounded(x, "e12m3")
    with pytest.raises(hlojit.Error, match="'dott' is neither an opcode nor"):
        rounded(x, Simulation("f16", only="dott"))
