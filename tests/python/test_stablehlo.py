"""StableHLO in each of its forms, against JAX, NumPy and SciPy."""

import concurrent.futures

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import scipy.special
import stablehlo_samples as samples
from jax import export, lax
from stablehlo_samples import any_rows, bytecode, exported, generic, matrix

import hlojit


def assert_like(results, expected):
    results, expected = jax.tree.leaves(results), jax.tree.leaves(expected)
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        wide = np.complex128 if wanted.dtype.kind == "c" else np.float64
        np.testing.assert_allclose(result.astype(wide), np.asarray(wanted).astype(wide), 1e-5, 1e-5)


FORMS = {
    "pretty": lambda f, x: jax.jit(f).lower(x).as_text(),
    "located": lambda f, x: jax.jit(f).lower(x).as_text(debug_info=True),
    "generic": lambda f, x: generic(jax.jit(f).lower(x).as_text(debug_info=True)),
    "export": exported,
    "platforms": lambda f, x: exported(f, x, platforms=("tpu", "cpu")),
}


@pytest.mark.parametrize("function", samples.FUNCTIONS)
def test_each_form_gives_what_jax_gives(function):
    x = matrix(4, 5)
    expected = jax.jit(function)(x)
    for form in FORMS.values():
        assert_like(hlojit.compile(form(function, x))(x), expected)


@pytest.mark.parametrize("minor", range(18))
def test_bytecode_of_each_version(minor):
    def function(x):
        return jnp.exp(x) @ jnp.tanh(x.T), x[jnp.array([2, 0])], x.at[1].add(2), samples.windows(x)

    x = matrix(4, 5)
    module = bytecode(jax.jit(function).lower(x).as_text(), f"1.{minor}.0")
    assert_like(hlojit.compile(module)(x), jax.jit(function)(x))


@pytest.mark.parametrize("element", ["f64", "f32", "bf16", "f8E5M2FNUZ", "f8E8M0FNU", "f4E2M1FN"])
def test_decimals_round_as_in_mlir(element):
    array = f"tensor<8x{element}>"
    text = f"""func.func @main() -> {array} {{
      %0 = stablehlo.constant dense<[0.0, 1.0e-400, 1.0e-60, 8.0e-39, 0.1, 1.5, 2.5, 3.0]> : {array}
      return %0 : {array}
    }}"""
    assert hlojit.compile(text)().tobytes() == hlojit.compile(bytecode(text))().tobytes()


@pytest.mark.parametrize("name", samples.BY_HAND)
def test_ops_that_jax_never_writes(name):
    x, text = matrix(2, 3), samples.module_by_hand(name)
    for module in [text, generic(text)] + ([] if "chlo" in text else [bytecode(text)]):
        np.testing.assert_allclose(hlojit.compile(module)(x), samples.BY_HAND[name][2](x), 1e-5)


@pytest.mark.parametrize("function", samples.FUNCTIONS)
def test_one_executable_specializes_to_each_shape(function):
    file = export.export(jax.jit(function))(any_rows())
    for module in (file.serialize(), file.mlir_module()):
        executable = hlojit.compile(module)
        assert executable.arguments == (hlojit.ArraySpec((None, 5), np.dtype(np.float32)),)
        for rows in (3, 8, 3):
            assert_like(executable(matrix(rows, 5)), jax.jit(function)(matrix(rows, 5)))


def test_jit_calls_a_polymorphic_export():
    def function(x):
        return x / x.shape[0]

    x = matrix(4, 5)
    assert_like(hlojit.jit(export.export(jax.jit(function))(any_rows()).call)(x), function(x))


def test_threads_share_a_polymorphic_executable():
    executable = hlojit.compile(exported(lambda x: x.sum(axis=0), any_rows()))
    arrays = [matrix(3 + i % 4, 5) for i in range(16)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert_like([*pool.map(executable, arrays)], [x.sum(axis=0) for x in arrays])


def test_shapes_that_do_not_fit_are_refused():
    executable = hlojit.compile(exported(jnp.add, any_rows(), jax.ShapeDtypeStruct((), np.float32)))
    with pytest.raises(hlojit.Error, match=r"n >= 3.*found -1.*'n' = 2"):
        executable(matrix(2, 5), 1.0)
    with pytest.raises(hlojit.Error, match=r"is f32\[\?,5\], but its argument is f32\[4,6\]"):
        executable(matrix(4, 6), 1.0)
    with pytest.raises(TypeError, match="expected 2, found 1"):
        executable(matrix(4, 5))


def test_a_polymorphic_module_is_saved_at_fixed_shapes(tmp_path):
    module, x = exported(lambda x: 2 * x, any_rows()), matrix(7, 5)
    with pytest.raises(hlojit.Error, match="give `shapes`"):
        hlojit.compile(module).save(tmp_path / "saved")
    hlojit.compile(module, shapes=[x.shape]).save(tmp_path / "saved")
    assert_like(hlojit.load(tmp_path / "saved")(x), 2 * x)


def test_unused_arguments_keep_their_places():
    def function(key, x, half, y):
        return x - y

    x, half, key = matrix(3, 5), np.ones(7, ml_dtypes.bfloat16), jax.random.key(0)
    executable = hlojit.compile(exported(function, key, x, half, x[0]))
    assert_like(executable(jax.random.key_data(key), x, half, x[0]), x - x[0])


def test_the_cpu_s_branch_is_taken_among_several_platforms():
    def function(x):
        return lax.platform_dependent(x, cpu=jnp.negative, default=jnp.square)

    x = matrix(3, 5)
    assert_like(hlojit.compile(exported(function, x, platforms=("cuda", "cpu", "tpu")))(x), -x)


def test_a_module_that_is_not_partitioned_yet_runs_on_whole_arrays():
    mesh = jax.sharding.AbstractMesh((4,), ("rows",))
    sharding = jax.sharding.NamedSharding(mesh, jax.P("rows"))

    def function(x):
        return (
            lax.with_sharding_constraint(x.astype(jnp.float8_e5m2), sharding).astype(x.dtype).sum(0)
        )

    x = np.arange(8, dtype=np.float32).reshape(4, 2)
    spec = jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding)
    assert_like(hlojit.compile(exported(function, spec))(x), x.sum(0))


def test_the_lab_names_the_python_line():
    def variance(x):
        return (x * x).mean() - x.mean() ** 2

    report = hlojit.diagnose(exported(variance, any_rows()), matrix(50, 5) + 1000)
    assert f"test_stablehlo.py:{variance.__code__.co_firstlineno + 1}" in str(report)


def test_bytecode_that_cannot_be_read_says_why():
    def function(x):
        return jnp.sin(x)

    module = bytecode(jax.jit(function).lower(1.0).as_text(debug_info=True))
    line = function.__code__.co_firstlineno + 1
    with pytest.raises(hlojit.Error, match=rf"(?s)'vhlo.sine_v3'.*version 2.*stablehlo.py:{line}"):
        hlojit.compile(module.replace(b"sine_v2", b"sine_v3"))
    for file, message in ((module, "damaged"), (exported(function, 1.0), "cut short")):
        with pytest.raises(hlojit.Error, match=message):
            hlojit.compile(file[: len(file) // 2])


GRID = np.concatenate([np.linspace(-30, 30, 2401) + 0.003, np.geomspace(1e-30, 1e30, 300)])
ORDERS = np.resize([0.0, 1, 2, 3, 6], GRID.shape)
SPECIAL_FUNCTIONS = {
    # The function, SciPy's, its arguments, and the magnitude below which errors are absolute.
    "lgamma": (lax.lgamma, scipy.special.gammaln, [GRID], 1),
    "digamma": (lax.digamma, scipy.special.digamma, [GRID], 1),
    "polygamma": (lax.polygamma, scipy.special.polygamma, [ORDERS, GRID.clip(None, 1e6)], 1),
    "zeta": (lax.zeta, scipy.special.zeta, [ORDERS * 3.5 + 1.25, abs(GRID).clip(0.1, 1e6)], 0),
    "bessel_i1e": (lax.bessel_i1e, scipy.special.i1e, [GRID], 0),
    "erfc": (lax.erfc, scipy.special.erfc, [GRID.clip(-6, 4)], 0),
    "erf_inv": (lax.erf_inv, scipy.special.erfinv, [np.linspace(-0.99, 0.99, 1000)], 0),
}


@pytest.mark.parametrize(("dtype", "bound"), [(np.float32, 1e-6), (np.float64, 1e-12)])
@pytest.mark.parametrize("name", SPECIAL_FUNCTIONS)
def test_special_functions(name, dtype, bound):
    function, reference, arguments, floor = SPECIAL_FUNCTIONS[name]
    arguments = [x.astype(dtype) for x in arguments]
    with jax.enable_x64(), np.errstate(over="ignore"):
        result = hlojit.compile(jax.jit(function).lower(*arguments).as_text())(*arguments)
        expected = reference(*[x.astype(np.float64) for x in arguments]).astype(dtype)
    np.testing.assert_allclose(result, expected, bound, max(floor * bound, np.finfo(dtype).tiny))


@pytest.mark.parametrize("name", SPECIAL_FUNCTIONS)
def test_special_functions_at_their_poles_and_ends(name):
    function, _, arguments, _ = SPECIAL_FUNCTIONS[name]
    x = np.array([0, -0.0, 1, -1, 2, -3, 0.5, 200, np.inf, -np.inf, np.nan], np.float32)
    # JAX's zeta is NaN at infinity, where the limit is 0.
    arguments = np.meshgrid(np.float32([1, 2, 3, 0.5]), x[x != np.inf]) if arguments[1:] else [x]
    result = hlojit.compile(jax.jit(function).lower(*arguments).as_text())(*arguments)
    np.testing.assert_allclose(result, function(*arguments), 1e-5, 1e-6)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fnuz])
def test_next_after(dtype):
    x, y = np.meshgrid(*[np.array([0, 1, -1, 2.0**-10, -(2.0**-10), 100, np.nan], dtype)] * 2)
    result = hlojit.compile(jax.jit(lax.nextafter).lower(x, y).as_text())(x, y)
    np.testing.assert_array_equal(result.astype(float), np.nextafter(x, y).astype(float))
