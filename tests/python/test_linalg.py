"""Linear algebra: accuracy against LAPACK's, and the odd cases against XLA."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg
from jax.experimental import sparse
from jax.experimental.control_deps import control_dep
from jax.lax import linalg

import hlojit

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
# A batch and a size for each method: generated code, lanes, a single matrix in lanes, one panel,
# blocks for each matrix, and blocks that threads share.
SHAPES = [(4001, 3), (19, 11), (1, 7), (2, 15), (17, 40), (1, 333)]


@pytest.fixture(autouse=True)
def wide_types():
    with jax.enable_x64():
        yield


def run(function, *arguments, **options):
    text = jax.jit(function).lower(*arguments).as_text("hlo")
    return [np.asarray(x) for x in jax.tree.leaves(hlojit.compile(text, **options)(*arguments))]


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def normal(dtype, *shape):
    x = np.random.default_rng(shape).standard_normal((2, *shape))
    return (x[0] + 1j * x[1] if np.dtype(dtype).kind == "c" else x[0]).astype(dtype)


def graded(dtype, batch, m, n, condition, is_definite=False):
    """Matrices whose singular values fall evenly, by their logarithms, from 1 to 1 / condition."""
    k = min(m, n)
    u = np.linalg.qr(normal(dtype, batch, m, k).astype(np.result_type(dtype, np.float64)))[0]
    v = u if is_definite else np.linalg.qr(normal(u.dtype, batch, n, k)[::-1, ::-1])[0]
    return ((u * np.geomspace(1, 1 / condition, k)) @ adjoint(v)).astype(dtype)


def condition_near_the_limit(dtype):
    return 0.01 / np.finfo(dtype).eps


def error(left, right, product):
    """The largest backward error of left @ right = product."""
    norm = functools.partial(np.linalg.norm, axis=(-1, -2))
    left, right = left.astype(np.complex128), right.astype(np.complex128)
    return (norm(left @ right - product) / (norm(left) * norm(right))).max()


def assert_as_accurate(ours, lapacks, dtype):
    assert ours <= 3 * lapacks + np.finfo(dtype).eps


every_method = pytest.mark.parametrize(
    ("dtype", "batch", "n"), [(dtype, *shape) for dtype in TYPES for shape in SHAPES]
)


@every_method
@pytest.mark.parametrize("extra_rows", [-2, 0, 5])
def test_lu_of_ill_conditioned_matrices(dtype, batch, n, extra_rows):
    a = graded(dtype, batch, n + extra_rows, n, condition_near_the_limit(dtype))
    k = min(a.shape[1:])
    packed, _, rows = run(linalg.lu, a)
    lower = np.tril(packed, -1)[..., :k] + np.eye(a.shape[1], k)
    ours = error(lower, np.triu(packed)[:, :k], np.take_along_axis(a, rows[..., None], 1))
    assert_as_accurate(ours, error(*scipy.linalg.lu(a, permute_l=True), a), dtype)
    assert np.abs(lower).max() < 1.5  # Complex pivots are chosen by |re| + |im|.


@every_method
@pytest.mark.parametrize("lower", [False, True])
def test_cholesky_of_ill_conditioned_matrices(dtype, batch, n, lower):
    a = graded(dtype, batch, n, n, condition_near_the_limit(dtype), is_definite=True)
    shape = f"{np.dtype(dtype).kind}{8 * np.dtype(dtype).itemsize}[{batch},{n},{n}]"
    text = f"e {{ a = {shape} parameter(0)  f = cholesky(a), lower={str(lower).lower()} }}"
    is_read = np.tri(n, dtype=bool) if lower else np.tri(n, dtype=bool).T
    factor = np.asarray(hlojit.compile(text)(np.where(is_read, a, np.nan)))
    factor = factor if lower else adjoint(factor)
    lapacks = scipy.linalg.cholesky(a, lower=True)
    assert_as_accurate(
        error(factor, adjoint(factor), a), error(lapacks, adjoint(lapacks), a), dtype
    )


@every_method
@pytest.mark.parametrize("extra_rows", [-2, 0, 70])
def test_qr_of_ill_conditioned_matrices(dtype, batch, n, extra_rows):
    a = graded(dtype, batch, n + extra_rows, n, condition_near_the_limit(dtype))
    q, r = run(jnp.linalg.qr, a)
    lapacks = scipy.linalg.qr(a, mode="economic")
    assert_as_accurate(error(q, r, a), error(*lapacks, a), dtype)
    identity = np.eye(q.shape[-1])
    assert_as_accurate(
        error(adjoint(q), q, identity), error(adjoint(lapacks[0]), lapacks[0], identity), dtype
    )


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize(("batch", "n", "k"), [(3000, 3, 2), (5, 9, 4), (1, 150, 1), (2, 150, 70)])
def test_each_kind_of_triangular_solve(dtype, batch, n, k):
    r = np.linalg.qr(graded(dtype, batch, n, n, condition_near_the_limit(dtype)))[1]
    for left, lower, transposed, conjugated, unit in itertools.product([False, True], repeat=5):
        a = adjoint(r) if lower else r
        a = np.where(np.eye(n, dtype=bool), 1, a) if unit else a
        unread = np.triu(np.ones((n, n), bool), 1 - unit)
        given = np.where(unread if lower else unread.T, np.nan, a)
        b = normal(dtype, batch, *((n, k) if left else (k, n)))
        options = {"transpose_a": transposed, "conjugate_a": conjugated, "unit_diagonal": unit}
        solve = functools.partial(linalg.triangular_solve, left_side=left, lower=lower, **options)
        a = a.swapaxes(1, 2) if transposed else a
        a = a.conj() if conjugated else a
        ours, lapacks = (
            error(a, x, b) if left else error(x, a, b)
            for x in (run(solve, given, b)[0], np.asarray(solve(given, b)))
        )
        assert_as_accurate(ours, lapacks, dtype)


@every_method
def test_products_with_q(dtype, batch, n):
    q = np.linalg.qr(a := normal(dtype, batch, n + 1, n), mode="complete")[0]
    reflectors, taus = np.linalg.qr(a, mode="raw")
    for left, transpose in itertools.product([False, True], repeat=2):
        c = normal(dtype, batch, *((n + 1, 2) if left else (2, n + 1)))
        multiply = functools.partial(linalg.ormqr, left=left, transpose=transpose)
        (product,) = run(multiply, reflectors.swapaxes(1, 2), taus, c)
        factor = adjoint(q) if transpose else q
        assert error(*((factor, c) if left else (c, factor)), product) < 8 * np.finfo(dtype).eps


def all_factors(a):
    definite = a @ adjoint(a) + jnp.eye(a.shape[-1], dtype=a.dtype)
    return linalg.lu(a), jnp.linalg.qr(a), jnp.linalg.cholesky(definite), jnp.linalg.inv(definite)


@pytest.mark.parametrize(("dtype", "n"), [(np.float32, 1100), (np.complex128, 270)])
def test_threads_change_no_bit(dtype, n):
    a = normal(dtype, n, n)
    one = run(all_factors, a, threads=1)
    for threads in (2, 5):
        for x, y in zip(one, run(all_factors, a, threads=threads), strict=True):
            assert x.tobytes() == y.tobytes()


def odd_matrices(n):
    definite = 4 * np.eye(n) + np.tril(np.ones((n, n))) @ np.triu(np.ones((n, n))) / n

    def changed(place, value):
        a = definite.copy()
        a[place] = value
        return a

    middle = n // 2
    singular = [np.zeros((n, n)), np.ones((n, n)), changed(np.s_[:, middle], 0)]
    indefinite = [-definite, changed((middle, middle), -1)]
    return np.stack([*singular, *indefinite, changed((-1, -1), np.nan), changed((-1, -1), np.inf)])


@pytest.mark.parametrize("n", [1, 2, 4, 12, 100])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_singular_indefinite_and_non_finite_matrices_give_what_xla_gives(dtype, n):
    def factors(a):
        return linalg.lu(a)[:2], jnp.linalg.cholesky(a), jnp.linalg.slogdet(a)

    a = odd_matrices(n).astype(dtype)
    expected = jax.tree.leaves(factors(a))
    # The loop makes single matrices of them.
    for function in (factors, functools.partial(jax.lax.map, factors)):
        for ours, xlas in zip(run(function, a), expected, strict=True):
            np.testing.assert_allclose(ours, xlas, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("n", [3, 100])
def test_info_names_the_first_column_that_fails(n):
    a = np.eye(n, dtype=np.float32)
    a[n - 2 :, n - 2 :] = 0
    for routine, pivots in (("spotrf", ""), ("sgetrf", f"s32[{n}], ")):
        text = f"""e {{ a = f32[{n},{n}] parameter(0)
          r = (f32[{n},{n}], {pivots}s32[]) custom-call(a),
            custom_call_target="lapack_{routine}_ffi", backend_config={{uplo = 76 : ui8}} }}"""
        assert hlojit.compile(text)(a)[-1] == n - 1


@pytest.mark.parametrize("n", [3, 50])
@pytest.mark.parametrize("dtype", TYPES)
def test_the_ends_of_the_range_lose_nothing(dtype, n):
    a = graded(dtype, 1, n, n, 10)
    lu, q, r = linalg.lu(a)[0], *jnp.linalg.qr(a)
    limits = np.finfo(dtype)
    # At the low end the elements are subnormal, and so have fewer bits.
    for scale, tolerance in ((limits.max / 64, 1e3), (limits.tiny / 4, 1e6)):
        ours = run(lambda a: (linalg.lu(a)[0], jnp.linalg.qr(a)), a * dtype(scale))
        close = functools.partial(np.testing.assert_allclose, rtol=0, atol=tolerance * limits.eps)
        close(np.tril(ours[0], -1), np.tril(lu, -1))
        close(ours[1], q)
        close(ours[2].real / scale, r.real)


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (0, 0), (3, 0), (0, 3)])
def test_empty_matrices(shape):
    def factors(a):
        square = a @ a.mT
        rest = jnp.linalg.cholesky(square), jnp.linalg.eigh(square), jnp.linalg.svd(a)
        return linalg.lu(a), jnp.linalg.qr(a, mode="complete"), linalg.qr(a, pivoting=True), rest

    a = np.zeros(shape, np.float32)
    for ours, xlas in zip(run(factors, a), jax.tree.leaves(jax.jit(factors)(a)), strict=True):
        np.testing.assert_array_equal(ours, xlas, strict=True)


def test_an_empty_matrix_takes_no_time_however_wide():
    text = """e { a = f32[100,0,2000000000] parameter(0)
      r = (f32[100,0,2000000000], s32[100,0], s32[100]) custom-call(a),
        custom_call_target="lapack_sgetrf_ffi" }"""
    assert not np.any(hlojit.compile(text)(np.zeros((100, 0, 2_000_000_000), np.float32))[2])


def svd_by_qr(a):
    u, s, vt = linalg.svd(a, full_matrices=False, algorithm=linalg.SvdAlgorithm.QR)
    return s, (u * s[..., None, :]) @ vt


def schur_product(a):
    t, z = linalg.schur(a)
    return jnp.tril(t, -2), z @ t @ adjoint(z)


ITERATIVE = [
    svd_by_qr,
    schur_product,
    jnp.linalg.svdvals,
    jnp.linalg.eigvalsh,
    lambda a: jnp.sort(abs(jnp.linalg.eigvals(a))),
]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "function",
    [
        *ITERATIVE,
        linalg.hessenberg,
        linalg.tridiagonal,
        functools.partial(linalg.tridiagonal, lower=False),
        functools.partial(linalg.qr, pivoting=True),
    ],
)
def test_the_targets_that_go_to_lapack(function, dtype):
    for n in (1, 9):
        a = normal(dtype, 70, n, n)
        for ours, xlas in zip(run(function, a), jax.tree.leaves(function(a)), strict=True):
            np.testing.assert_allclose(ours, xlas, rtol=0, atol=1e4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("function", ITERATIVE)
def test_iterations_give_nan_for_a_matrix_that_is_not_finite(function, capfd):
    a = normal(np.float32, 3, 30, 30)
    a[0, 7, 3], a[1, 7, 3] = np.nan, np.inf
    result = run(function, a)[-1]
    assert np.isnan(result[:2]).all()
    assert np.isfinite(result[2]).all()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [1, 2, 30])
def test_the_perturbed_tridiagonal_solve(dtype, n):
    solve = functools.partial(linalg.tridiagonal_solve, perturb_singular=True)
    lower, diagonal, upper = normal(dtype, 3, 4, n)
    lower[:, 0] = upper[:, -1] = 0
    b = normal(dtype, 4, n, 3)
    if n > 1:  # Exactly singular, by two equal rows.
        diagonal[0, :2] = upper[0, 0] = lower[0, 1] = 1
        upper[0, 1] = 0
    (x,) = run(solve, lower, diagonal, upper, b)
    np.testing.assert_allclose(x, solve(lower, diagonal, upper, b), rtol=2e3 * np.finfo(dtype).eps)
    assert np.isfinite(x).all()


@pytest.mark.parametrize("dtype", [*TYPES, np.int32, np.int64])
@pytest.mark.parametrize("columns", [(), (1,), (45,)])
def test_the_sparse_product(dtype, columns):
    a = np.round(normal(dtype, 50, 300)).astype(dtype)
    a[7] = 0
    x = np.round(normal(dtype, 300, *columns)).astype(dtype)
    for index_dtype in (np.int32, np.int64):
        matrix = sparse.BCSR.fromdense(a, index_dtype=index_dtype)
        np.testing.assert_array_equal(hlojit.jit(lambda m, x: m @ x)(matrix, x), a @ x)


def test_sparse_indices_may_be_anything():
    text = """e {
      values = f32[3] constant({1, 10, 100})  starts = s32[4] parameter(0)
      columns = s32[3] parameter(1)  x = f32[2] constant({1, 2})
      y = f32[3] custom-call(values, starts, columns, x),
        custom_call_target="cpu_csr_sparse_dense_ffi" }"""
    y = hlojit.compile(text)(np.int32([-9, 2, 1 << 30, 0]), np.int32([1, -1, 1 << 30]))
    np.testing.assert_array_equal(y, [2, 0, 0])


def test_a_hint_takes_its_values_and_does_nothing():
    def function(x):
        jax.lax.dce_sink(x * 2, prevent_mlir_dce=True)
        control_dep(x * 3, x + 1)
        return x + 1

    assert run(function, np.float32(1)) == [2]
