"""StableHLO on the command line: shapes, names and limits."""

import os
import pathlib
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export
from stablehlo_samples import any_rows, bytecode, exported, matrix

HLOJIT = os.environ["HLOJIT"]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hlojit(command, module, *flags, status=0, limit=f"--as={4 << 30}"):
    pathlib.Path("m").write_bytes(module.encode() if isinstance(module, str) else module)
    line = ["prlimit", limit, HLOJIT, command, "m", *flags]
    done = subprocess.run(line, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr[:1000]
    return done.stderr if status else done.stdout


def test_shapes_come_from_the_inputs_or_from_a_flag():
    module = exported(lambda x, scale: x.sum(axis=1) * scale, any_rows(), 1.0)
    np.save("x.npy", np.ones((3, 5), np.float32))
    for x in ("x=x.npy", "x.npy"):
        assert hlojit("run", module, "--input", x, "--input", "scale=2") == "f32[3] {10, 10, 10}\n"
    for flag in ("7x5", "x=7,5"):
        assert "x = f32[7,5] parameter(0)" in hlojit("opt", module, "--shape", flag)
    hlojit("compile", module, "--shape", "9x5", "--emit", "object", "-o", "model.o")
    assert "f32[9,5]" in pathlib.Path("model.h").read_text()
    assert "(x) is f32[?,5], and nothing gives" in hlojit("bench", module, status=1)
    assert "names no parameter" in hlojit("opt", module, "--shape", "y=7x5", status=1)
    assert "'n' = 2" in hlojit("opt", module, "--shape", "2x5", status=1)
    assert "8x4" in hlojit("opt", module, "--shape", "7by5", status=2)


def test_an_unused_argument_may_be_given_or_left_out():
    module = exported(lambda x, unused, y: x - y, 1, 1.0, 1)
    for unused in ([], ["--input", "arg1=0.5"]):
        assert hlojit("run", module, "--input", "y=2", "--input", "x=7", *unused) == "s32[] 5\n"


def update(params, moments, x):
    moments = jax.tree.map(lambda m, p: m + p * x.sum(), moments, params)
    return jax.tree.map(jnp.subtract, params, moments), moments, x.mean()


def loss_first(params, moments, x):
    params, moments, loss = update(params, moments, x)
    return loss, params, moments


def by_name(params, moments, x):
    return dict(zip(("params", "moments", "loss"), update(params, moments, x), strict=True))


@pytest.mark.parametrize("extension", ["npz", "safetensors"])
@pytest.mark.parametrize("step", [update, loss_first, by_name])
def test_a_step_s_named_results_are_the_next_one_s_inputs(step, extension):
    params = {"w": matrix(3, 5), "b": np.float32(2)}
    moments, x = jax.tree.map(np.ones_like, params), matrix(4, 5) / 9
    module, state = exported(step, params, moments, any_rows()), f"state.{extension}"
    trees = {"params": params, "moments": moments}
    np.savez("first.npz", **{f"{a}.{k}": v for a, tree in trees.items() for k, v in tree.items()})
    np.save("x.npy", x)
    for source, target in (("first.npz", state), (state, state), (state, "last.npz")):
        hlojit(
            "run", module, "--input", source, "--input", "x.npy", "--named-results", "-o", target
        )
        params, moments, _ = update(params, moments, x)
    key = {update: "result[0]", loss_first: "result[1]", by_name: "result['params']"}[step]
    np.testing.assert_allclose(np.load("last.npz")[f"{key}['w']"], params["w"], 1e-5)


W, V = {"w": np.float32([1, 2])}, {"w": np.float32([3, 4])}
PAIRINGS = {
    # A step that adds 1 to each argument that it reads, and its first arguments.
    "loss_first": (lambda w, b: (w.sum(), w + 1, b + 1), [np.ones(2), np.zeros(3)]),
    "scalars": (lambda a, b: (a + 1, b + 1, a * b), [1.0, 5.0]),
    "carry": (lambda p, m: ((plus_one(p), plus_one(m)), 0.5), [W, V]),
    "nested": (lambda p, m: (0.5, {"p": plus_one(p), "m": plus_one(m)}), [W, V]),
    "dropped_argument": (lambda p, last, m: (plus_one(p), p, plus_one(m)), [W, W, V]),
    "dropped_leaf": (lambda p: {"p": {"a": 0.5, "w": p["w"] + 1}}, [{"a": 0.5, **W}]),
}


def plus_one(tree):
    return jax.tree.map(lambda x: x + 1, tree)


@pytest.mark.parametrize("name", PAIRINGS)
def test_each_result_finds_its_argument(name):
    step, arguments = PAIRINGS[name]
    module = exported(step, *arguments)
    np.savez("first.npz", *map(np.float32, jax.tree.leaves(arguments)))
    hlojit("run", module, "--input", "first.npz", "--named-results", "-o", "state.npz")
    hlojit("run", module, "--input", "state.npz", "-o", "out.npz")
    expected = jax.tree.leaves(step(*plus_one(arguments)))
    np.testing.assert_equal([*np.load("out.npz").values()], expected)


@pytest.mark.parametrize(
    ("step", "inputs", "message"),
    [
        (lambda p, m: {"new_p": p, "new_m": m}, [], "clearly meant"),
        (lambda p, m: (p, m), ["--input", "first.npz"], "still free"),
        (lambda p, m: (p, m["w"].sum()), [], "none for parameter 1"),
    ],
)
def test_results_are_not_given_to_arguments_in_doubt(step, inputs, message):
    module = exported(step, W, V)
    np.savez("first.npz", **{"p.w": W["w"], "m.w": V["w"]})
    hlojit("run", module, "--input", "first.npz", "--named-results", "-o", "out.npz")
    assert message in hlojit("run", module, *inputs, "--input", "out.npz", status=1)


def test_a_loss_is_not_taken_for_a_learning_rate():
    module = exported(lambda w, rate: (w * rate, w.sum()), matrix(3, 5), 1.0)
    hlojit("run", module, "--named-results", "-o", "out.npz")
    assert "none for parameter 1 (rate)" in hlojit("run", module, "--input", "out.npz", status=1)
    hlojit("run", module, "--input", "out.npz", "--input", "rate=2", "-o", "next.npz")
    assert (np.load("next.npz")["0"] == 2 * np.load("out.npz")["result[0]"]).all()


def test_names_stay_text_and_survive_conversion():
    key = '../"é\\'
    module = exported(lambda x: {key: x + 1}, 1.0)
    name = f"result[{key!r}]"
    for converted in ("m.hlo", "m.pb"):
        hlojit("opt", module, "-o", converted)
        line = [HLOJIT, "run", converted, "--input", "x=1", "--named-results"]
        assert subprocess.check_output(line, text=True) == f"{name} = f32[] 2\n"
    hlojit("run", module, "--named-results", "-o", "out.npz", "--output-dir", "out")
    assert [*np.load("out.npz")] == [name]
    assert os.listdir("out") == [name.replace("/", "%2F") + ".npy"]


@pytest.mark.parametrize("x", [matrix(3000, 5), any_rows()])
def test_donations_and_source_lines_carry_over(x):
    def function(scale, x):
        return scale, jnp.cumsum(x, axis=0)

    module = export.export(jax.jit(function, donate_argnums=1))(1.0, x).serialize()
    flags = [] if isinstance(x, np.ndarray) else ["--shape", "3000x5"]
    assert "input_output_alias={ {1}: (1, {}, may-alias) }" in hlojit("opt", module, *flags)
    profile = hlojit("bench", module, "--profile", "--seconds", "0", *flags)
    assert f"commands.py:{function.__code__.co_firstlineno + 1}" in profile


def chain(count, size, calls=1):
    """Functions that each call the one before."""
    t = f"tensor<{size}xf32>"
    text = f"func.func private @f0(%x0: {t}) -> {t} {{ return %x0 : {t} }}\n"
    for i in range(1, count + 1):
        body = "".join(f"%x{k + 1} = call @f{i - 1}(%x{k}) : ({t}) -> {t}\n" for k in range(calls))
        name = "main" if i == count else f"f{i}"
        text += f"func.func @{name}(%x0: {t}) -> {t} {{ {body} return %x{calls} : {t} }}\n"
    return text


def nested_branches(count):
    t = "tensor<i32>"
    opening = "".join(f'%y{i} = "stablehlo.case"(%x) ({{\n' for i in range(count))
    closing = "".join(
        f"}}) : ({t}) -> {t}\nstablehlo.return %y{i} : {t}\n" for i in reversed(range(count))
    )
    return f"func.func @main(%x: {t}) -> {t} {{ {opening} stablehlo.return %x : {t} {closing} }}"


@pytest.mark.parametrize("size", ["2", "?"])
def test_the_limits_on_calls(size):
    flags = ["--shape", "2"] if size == "?" else []
    assert hlojit("run", chain(9_999, size), *flags).startswith("f32[2]")
    assert "10000 deep" in hlojit("run", chain(50_000, size), *flags, status=1)
    assert "2000000 instructions" in hlojit("run", chain(60, size, calls=2), *flags, status=1)


def test_a_function_is_specialized_once_for_each_shape():
    block = jax.jit(lambda x: jnp.sin(x) / x.shape[0])
    module = exported(lambda x: (block(block(block(x))), block(x[1:])), any_rows())
    assert hlojit("opt", module, "--shape", "4x5").count(" sine(") == 2


def test_the_limits_on_nesting():
    for form in (str, bytecode):
        assert hlojit("run", form(nested_branches(256)), "--input", "arg0=7") == "s32[] 7\n"
        assert "256 deep" in hlojit("run", form(nested_branches(257)), status=1)
    assert "300 levels" in hlojit("run", nested_branches(100_000), status=1)


@pytest.mark.parametrize("form", ["text", "export"])
def test_a_large_constant_is_copied_once(form):
    table = np.arange(25_000_000, dtype=np.int32)
    pick = jax.jit(lambda i: jnp.asarray(table)[i])
    module = pick.lower(1).as_text() if form == "text" else exported(pick, 1)
    # This limit counts all that the process may write to, and not the file, which it maps.
    plan = hlojit("compile", module, "--emit", "plan", limit=f"--data={table.nbytes * 3 // 2}")
    assert "dynamic-slice" in plan


def test_branches_share_a_constant():
    table = np.arange(250_000, dtype=np.int32)
    branches = [lambda i, k=k: jnp.asarray(table)[i * k] for k in (1, 2, 3)]
    module = exported(lambda i: jax.lax.switch(i, branches, i), 1)
    hlojit("compile", module, "--emit", "object", "-o", "model.o")
    assert table.nbytes < os.path.getsize("model.o") < 2 * table.nbytes
    assert hlojit("run", module, "--input", "i=2") == "s32[] 6\n"
