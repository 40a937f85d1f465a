import json
import os
import pty
import signal
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from test_lab import arguments, model

import hlojit


def test_the_search_keeps_the_tolerance_and_what_cancels_wide():
    lines = []
    found = hlojit.search(model, *arguments(), tolerance=0.02, progress=lines.append)
    expected, actual = model(*arguments()), hlojit.compile(found.module)(*arguments())
    assert 0 < np.abs(actual - expected).max() / np.abs(expected).max() <= 0.02
    assert 0 < np.linalg.norm(actual - expected) / np.linalg.norm(expected) <= 0.02
    wide = {place["opcode"] for place in found.wide}
    assert "subtract" in wide and "dot" not in wide
    assert "bf16[32,8]" in found.module and lines
    assert hlojit.search(model, *arguments(), tolerance=1e9).wide == []


def test_the_search_gives_up_on_a_loop_that_no_longer_ends():
    def count(x):
        return jax.lax.while_loop(lambda x: x < 1000, lambda x: x + 1, x)

    assert [place["opcode"] for place in hlojit.search(count, 0.0).wide] == ["add"]


def test_an_exception_in_the_progress_function_ends_the_search():
    with pytest.raises(ZeroDivisionError):
        hlojit.search(model, *arguments(), progress=lambda line: 1 / 0)


def test_the_result_is_called_as_the_function_is():
    logged = []

    def step(params, key):
        noise = jax.random.normal(key, params["x"].shape)
        out = model(params["x"] + noise, params["w"])
        jax.debug.callback(logged.append, out.sum())
        return {"out": out}

    x, w = arguments()
    first, second = ({"x": x, "w": w}, jax.random.key(0)), ({"x": -x, "w": w}, jax.random.key(1))
    found = hlojit.search(step, *first, tolerance=0.02, validate_on=second)
    assert len(logged) == 1
    expected, actual = step(*second)["out"], found(*second)["out"]
    measures = [np.linalg.norm(actual - expected) / np.linalg.norm(expected)]
    measures.append(np.abs(actual - expected).max() / np.abs(expected).max())
    assert found.validation_error == pytest.approx(max(measures), rel=0.2)
    (line,) = [line for line in found.lines if line["function"] == "variance"]
    assert line["wide"] and line["text"].strip() in str(found)
    with pytest.raises(TypeError, match="expected arguments like"):
        found({"x": x}, jax.random.key(0))


def test_ctrl_c_gives_the_best_so_far():
    def interrupt(line):
        os.kill(os.getpid(), signal.SIGINT)

    found = hlojit.search(model, *arguments(), progress=interrupt)
    assert found.interrupted and "best so far" in str(found)
    assert found(*arguments()).shape == (32, 8)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_terminal_shows_progress_and_ctrl_c_writes_the_best_so_far(tmp_path):
    def deep(x, w):
        for i in range(300):
            x = jnp.tanh(x @ w + i) - jnp.tanh(x + i)
        return x

    x = arguments()[0]
    hlojit.export(deep, x, x.T @ x / 64, path=tmp_path / "m.hlo")
    flags = ["--tolerance", "0", "--json", "-o", "out.hlo"]  # That takes thousands of trials.
    terminal, device = pty.openpty()
    search = subprocess.Popen(
        [os.environ["HLOJIT"], "precision", "m.hlo", "--search", "bf16", *flags],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=device,
    )
    os.close(device)
    shown = b""
    while b"weighing" not in shown:
        shown += os.read(terminal, 100)
    search.send_signal(signal.SIGINT)
    assert json.loads(search.communicate()[0])["interrupted"] and search.returncode == 0
    os.close(terminal)
    assert hlojit.compile(tmp_path / "out.hlo")(x, x.T @ x).shape == x.shape
