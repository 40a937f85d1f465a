import json
import os
import subprocess
from fractions import Fraction

import jax
import jax.experimental
import jax.experimental.ode
import jax.numpy as jnp
import numpy as np
import pytest
from faulty_programs import PROGRAMS

import hlojit


def variance(x):
    return jnp.mean(x * x) - jnp.mean(x) ** 2


def model(x, w):
    return jnp.tanh(x @ w) * variance(x + 30)


def arguments():
    random = np.random.default_rng(0)
    return random.normal(size=(32, 64)).astype("f"), random.normal(size=(64, 8)).astype("f") / 8


def test_diagnoses_a_jax_function_by_its_source_line():
    found = hlojit.diagnose(variance, 1000 + np.sin(np.arange(1000)))
    worst = found.instructions[0]
    assert worst["opcode"] == "subtract"
    assert worst["source"].endswith(f"test_lab.py:{variance.__code__.co_firstlineno + 1}")
    assert worst["name"] in found.html


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_first_entry_is_the_line_to_change(name):
    program = PROGRAMS[name]
    with jax.enable_x64(program.x64):
        faulty = hlojit.diagnose(program.faulty, *program.arguments)
        mended = hlojit.diagnose(program.mended, *program.arguments)
    first = faulty.lines[0]
    assert not faulty.clean and first["text"].endswith("# fault"), faulty
    assert first["function"].startswith(name) and first["share"] > 0.9
    assert program.advice in first["advice"]
    assert f"1. {first['file']}:{first['line']}, in {name}" in str(faulty)
    assert mended.clean and not any(line["advice"] for line in mended.lines), mended


def norm(x):
    return jnp.sqrt((x * x).sum(-1))


def total_of_norms(x):
    def step(total, row):
        return total + norm(row).sum(), None

    return jax.lax.scan(step, 0.0, x)[0]


def export_as(form, f, x, path):
    lowered = jax.jit(f).lower(x)
    if form == "jaxexport":
        path.write_bytes(jax.export.export(jax.jit(f))(x).serialize())
    elif form == "mlir":
        path.write_text(lowered.as_text(debug_info=True))
    else:
        hlojit.export(f, x, path=path)


@pytest.mark.parametrize("form", ["hlo", "pb", "mlir", "jaxexport"])
def test_a_birthplace_has_its_stack_trip_index_and_operands(form, tmp_path):
    x = np.ones((5, 4, 3), np.float32)
    x[3, 2] = 0
    export_as(form, jax.grad(total_of_norms), x, tmp_path / f"m.{form}")
    birth = hlojit.diagnose(tmp_path / f"m.{form}", x).first_non_finite
    assert [(frame["function"], frame["text"].strip()) for frame in birth["stack"][:3]] == [
        ("norm", "return jnp.sqrt((x * x).sum(-1))"),
        ("total_of_norms.step", "return total + norm(row).sum(), None"),
        ("total_of_norms", "return jax.lax.scan(step, 0.0, x)[0]"),
    ]
    assert (birth["trip"], birth["index"], birth["operands"]) == (3, [2], [0.5, 0])
    assert birth["backward"]
    assert not hlojit.diagnose(lambda x: jnp.log(x), x).first_non_finite["backward"]


def function_in(path, text, name):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text)
    names = {"jnp": jnp}
    exec(compile(text, str(path), "exec"), names)
    return names[name]


def test_a_librarys_lines_count_as_the_line_that_calls_it(tmp_path):
    spread = function_in(
        tmp_path / "site-packages" / "library.py",
        b"def spread(x):\n    return (x * x).mean() - x.mean() ** 2\n",
        "spread",
    )
    x = 1000 + np.sin(np.arange(1000))
    assert "2 * spread(x)" in hlojit.diagnose(lambda x: 2 * spread(x), x).lines[0]["text"]
    assert hlojit.diagnose(spread, x).lines[0]["function"] == "spread"


@pytest.mark.parametrize(
    ("name", "head", "line_end", "text"),
    [
        ("crlf.py", b"\xef\xbb\xbf#", b"\r\n", "    return (x + 1e6) - 1e6"),
        ("latin.py", b"# coding: latin-1\n# \xe9", b"\n", "    return (x + 1e6) - 1e6"),
        ("secret.txt", b"#", b"\n", ""),
    ],
)
def test_only_python_files_are_shown_however_they_are_saved(name, head, line_end, text, tmp_path):
    source = line_end.join([head, b"def f(x):", b"    return (x + 1e6) - 1e6", b""])
    f = function_in(tmp_path / name, source, "f")
    hlojit.export(f, 0.3, path=tmp_path / "m.hlo")
    command = [os.environ["HLOJIT"], "precision", tmp_path / "m.hlo", "--input", "x=0.3", "--json"]
    assert json.loads(subprocess.check_output(command))["lines"][0]["text"] == text
    assert hlojit.diagnose(f, 0.3).lines[0]["text"] == text


def test_a_training_step_with_pytrees_callbacks_and_keys():
    seen = []

    def next_batch():
        seen.append("batch")
        return np.linspace(1, 2, 8, dtype=np.float32)

    def step(params, key):
        x = jax.experimental.io_callback(next_batch, params["w"], ordered=True)
        key, sample = jax.random.split(key)
        noisy = x + jax.random.normal(sample, x.shape) / 100
        gradients = jax.grad(lambda p: variance(p["w"] * noisy / 100 + p["b"]))(params)
        jax.debug.callback(lambda g: seen.append("log"), gradients["w"])
        return {"key": key, "w": jax.pure_callback(np.tanh, x, gradients["w"]), "x": x}

    params = {"w": np.ones(8, np.float32), "b": 1000.0}
    found = hlojit.diagnose(step, params, jax.random.key(0))
    assert sorted(seen) == ["batch", "log"] and found.lines[0]["error_if_exact"] < 1e-6
    assert found.lines[0]["function"] == "variance" and found.lines[0]["backward"]
    assert found.errors["w"] > 1e-3 and found.errors["x"] == found.errors["key"] == 0
    assert "result['w']" in str(found) and len(found.no_wider) == 1


def test_a_result_that_is_zero_but_for_rounding_is_left_out():
    def loss(params, x):
        h = x * params["scale"] + params["bias"]
        return jnp.tanh(h - h.mean(0)).sum()

    params = {"scale": np.linspace(1, 2, 64, dtype="f"), "bias": np.ones(64, "f")}
    found = hlojit.diagnose(jax.grad(loss), params, arguments()[0][:31])
    assert found.clean and found.noise_results == [0] and found.result_errors[0] > 1e4
    mixed = hlojit.search(jax.grad(loss), params, arguments()[0][:31], type="f16", tolerance=0.1)
    assert mixed.noise_results == [0] and not mixed.wide


def test_an_adaptive_solver_is_compared_with_one_that_chooses_its_own_steps():
    def pendulum(y):
        def slope(y, t):
            return jnp.stack([y[1], -jnp.sin(y[0])])

        return jax.experimental.ode.odeint(slope, y, jnp.arange(40.0), rtol=1e-6, atol=1e-6)

    start = np.array([1, 0], np.float32)
    found = hlojit.diagnose(pendulum, start)
    assert found.clean and found.disputed
    assert found.result_errors[0] < 10 * relative_error(pendulum, start) < 1e-3


def test_takes_a_jitted_function_with_static_arguments():
    f = jax.jit(lambda n, x: (x + 10**n) - 10**n, static_argnums=0, donate_argnums=1)
    assert hlojit.diagnose(f, 1, 0.3).clean and not hlojit.diagnose(f, 6, 0.3).clean


def test_the_tolerance_says_what_is_a_fault():
    def f(x):
        return (x + 100) - 100

    x = np.linspace(1, 2, 100, dtype=np.float32)
    assert hlojit.diagnose(f, x).clean
    assert "nearly equal" in hlojit.diagnose(f, x, tolerance=1e-7).lines[0]["advice"]


def test_a_stray_conversion_is_checked_by_giving_its_users_the_exact_value():
    def f(x, w):
        h = jnp.tanh(x @ w)
        h = h.astype(jnp.float16).astype(jnp.float32).T
        return jnp.exp(h).sum(0)

    first = hlojit.diagnose(f, *arguments(), tolerance=1e-6).lines[0]
    assert first["cause"] == "rounds to f16" and first["share"] > 0.9
    assert first["error_if_exact"] < 1e-6


def exact_solve(a, b):
    rows = np.concatenate([a, b], axis=1)
    for i in range(len(a)):
        rows[i] /= rows[i, i]
        others = np.arange(len(a)) != i
        rows[others] -= rows[others, i : i + 1] * rows[i]
    return rows[:, len(a) :]


def with_segments(add_at):
    return lambda a, b: add_at(0 * b[:3], np.arange(len(b)) % 3, b * a[0, 1])


def numpy_add_at(zeros, indices, values):
    np.add.at(zeros, indices, values)
    return zeros


def cholesky_solve(lower):
    return lambda a, b: jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(a, lower), b)


@pytest.mark.parametrize(
    ("f", "exact"),
    [
        (lambda a, b: (a @ a) @ b, None),
        (lambda a, b: (a * a[0]).sum(1), None),
        (lambda a, b: (a * a[0]).cumsum(1), None),
        (lambda a, b: (a * a[0]).max(1) + (b * b).prod(1), None),
        (lambda a, b: jnp.convolve(a[0], b[:, 0]), lambda a, b: np.convolve(a[0], b[:, 0])),
        (lambda a, b: jnp.sort(b / 3, axis=0), lambda a, b: np.sort(b / 3, axis=0)),
        (lambda a, b: jax.lax.top_k(a[0] / 3, 4)[0], lambda a, b: np.sort(a[0] / 3)[:-5:-1]),
        (with_segments(lambda zeros, i, x: zeros.at[i].add(x)), with_segments(numpy_add_at)),
        (lambda a, b: jnp.linalg.solve(a[::-1] / 3, b), lambda a, b: exact_solve(a[::-1] / 3, b)),
        (cholesky_solve(lower=True), exact_solve),
        (cholesky_solve(lower=False), exact_solve),
    ],
)
def test_an_f64_program_has_the_error_that_fractions_show(f, exact):
    a = 1 / (np.arange(8.0)[:, None] + np.arange(8) + 1)
    b = np.random.default_rng(0).normal(size=(8, 5))
    fractions = np.vectorize(Fraction, otypes=[object])
    expected = (exact or f)(fractions(a), fractions(b))
    with jax.enable_x64():
        actual = fractions(hlojit.jit(f)(a, b))
        found = hlojit.diagnose(f, a, b)
    error = float(abs(actual - expected).sum() / abs(expected).sum())
    assert error > 0 and found.result_errors == [pytest.approx(error, rel=0.01, abs=0)]
    assert not found.no_wider


def test_says_where_the_shadow_is_no_wider():
    def f(a):
        return jnp.linalg.eigvalsh(jax.lax.erf(a)), jnp.fft.fft(a) * (1 + 1j) / 3

    with jax.enable_x64():
        found = hlojit.diagnose(f, np.eye(4) + 0.1)
    assert sorted(x["opcode"] for x in found.no_wider) == ["custom-call", "erf", "fft"]
    assert 0 < found.result_errors[1] < 1e-15 and "no wider" in str(found)


def test_counts_the_trips_of_nested_loops_and_follows_branches():
    def grow(x):
        def step(i, x):
            return jax.lax.cond(i % 2 == 0, lambda: x * 2, lambda: x)

        return jax.lax.fori_loop(0, 30, lambda _, x: jax.lax.fori_loop(0, 20, step, x), x)

    # The 128th doubling is the eighth of the thirteenth ten.
    birth = hlojit.diagnose(grow, 1.0).first_non_finite
    assert (birth["opcode"], birth["trips"], birth["trip"]) == ("multiply", [12, 14], 14)


def test_the_command_line(tmp_path):
    def command(*words):
        return subprocess.check_output([os.environ["HLOJIT"], *words], text=True, cwd=tmp_path)

    hlojit.export(model, *arguments(), path=tmp_path / "m.hlo")
    found = json.loads(command("precision", "m.hlo", "--json", "--html", "m.html"))
    errors = [instruction["local_error"] for instruction in found["instructions"]]
    assert errors == sorted(errors, reverse=True) and found["first_non_finite"] is None
    assert "<svg" in (tmp_path / "m.html").read_text()

    assert "had to stay wide" in command("precision", "m.hlo", "--search", "f16", "-o", "mixed.pb")
    assert "f16[" in command("opt", "mixed.pb")

    hlojit.export(lambda x: x + 1, 0.0, path=tmp_path / "add.hlo")
    flags = ["--simulate", "e4m1", "--rounding", "toward-zero"]
    assert command("run", "add.hlo", "--input", "x=1.9", "--check", *flags) == "f32[] 2\n"
    command("opt", "add.hlo", "-o", "simulated.hlo", *flags)
    assert command("run", "simulated.hlo", "--input", "x=1.9") == "f32[] 2\n"


def relative_error(f, x):
    with jax.enable_x64():
        exact = np.asarray(jax.jit(f)(x.astype(np.result_type(x, np.float64))))
    return np.abs(hlojit.jit(f)(x) - exact).sum() / np.abs(exact).sum()


def test_an_ill_conditioned_solve_has_the_error_that_f64_shows():
    def solve(steps):
        return jnp.linalg.solve(1 / (steps[:, None] + steps + 1), jnp.ones_like(steps))

    steps = np.arange(8, dtype=np.float32)
    (error,) = hlojit.diagnose(solve, steps).result_errors
    assert error > 0.1 and error == pytest.approx(relative_error(solve, steps), rel=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize(
    "f",
    [
        lambda a: jnp.linalg.inv(jnp.sign(a) / 3 + jnp.eye(12) / 7),  # Its pivots tie.
        lambda a: jnp.linalg.cholesky(a @ a.conj().swapaxes(1, 2) + jnp.eye(12)),
        lambda a: jnp.linalg.svd(a[:, :7], full_matrices=False),
        lambda a: jnp.linalg.svd(a, compute_uv=False),
        lambda a: jax.lax.linalg.svd(a, algorithm=jax.lax.linalg.SvdAlgorithm.QR),
        lambda a: jax.lax.linalg.tridiagonal_solve(
            a[:, 0], a[:, 1] + 5, a[:, 2], a, perturb_singular=True
        ),
        jnp.linalg.qr,
        jnp.linalg.eigh,
        jnp.linalg.eig,
    ],
)
def test_other_pivots_signs_and_orders_in_f64_are_no_error(f, dtype):
    a = np.random.default_rng(0).standard_normal((2, 40, 12, 12))
    a = (a[0] + 1j * a[1] if dtype is np.complex64 else a[0]).astype(dtype)
    errors = hlojit.diagnose(f, a).result_errors
    assert all(1e-9 < error < 1e-4 for error in errors), errors
