import concurrent.futures
import os
import signal
import threading
import tracemalloc

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

import hlojit

DOUBLE = "ENTRY e {{ x = {0} parameter(0)  y = add(x, x) }}"

FOREVER = """
yes { n = s32[] parameter(0)  t = pred[] constant(true) }
next { n = s32[] parameter(0)  m = add(n, n) }
ENTRY e { n = s32[] parameter(0)  m = while(n), condition=yes, body=next }
"""


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


@pytest.mark.parametrize(
    "name, dtype",
    [
        ("f32", np.float32),
        ("s8", np.int8),
        ("c64", np.complex64),
        ("bf16", ml_dtypes.bfloat16),
        ("f8e4m3fn", ml_dtypes.float8_e4m3fn),
    ],
)
def test_takes_numpy_and_dlpack_arrays(name, dtype):
    double = hlojit.compile(DOUBLE.format(f"{name}[2,3]"))
    assert double.arguments == double.results == (((2, 3), np.dtype(dtype)),)
    x = np.arange(6).reshape(2, 3).astype(dtype)
    for argument in x, np.asfortranarray(x), OnlyDlpack(jnp.asarray(x)):
        result = double(argument)
        assert result.dtype == dtype
        assert result.tolist() == [[0, 2, 4], [6, 8, 10]]


def test_copies_no_dense_argument():
    first = hlojit.compile("ENTRY e { x = f32[1000000] parameter(0)  y = slice(x), slice={[0:1]} }")
    x = np.ones(2_000_000, np.float32)

    def peak(argument):
        tracemalloc.start()
        assert first(argument) == 1
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(x[::2]) >= 4_000_000
    assert peak(x[:1_000_000]) < 100_000
    assert peak(OnlyDlpack(x[1_000_000:])) < 100_000


def test_flattens_tuples_and_takes_python_numbers():
    f = hlojit.compile("ENTRY e { p = (f32[], s8[]) parameter(0)  t = tuple(p, p) }")
    assert f((1.5, 2)) == f(1.5, 2) == (1.5, 2, 1.5, 2)
    with pytest.raises(OverflowError, match=r"argument 1 \(p.1\)"):
        f(1.5, 300)
    with pytest.raises(TypeError, match=r"expected s8\[\], found a Python float"):
        f(1.5, 2.5)


def test_names_what_is_wrong():
    double = hlojit.compile(DOUBLE.format("f32[2]"))
    with pytest.raises(TypeError, match=r"argument 0 \(x\): expected f32\[2\], found f64\[2\]"):
        double(np.zeros(2))
    with pytest.raises(TypeError, match=r"expected 1 \(x\), found 0"):
        double()
    with pytest.raises(hlojit.Error, match=r"mine:1:\d+: error"):
        hlojit.compile("ENTRY e { x = f32[] parametre(0) }", name="mine")
    with pytest.raises(TypeError, match="unknown option 'thread'"):
        hlojit.compile(DOUBLE.format("f32[2]"), thread=1)


def test_reads_files_and_saved_executables(tmp_path):
    module = tmp_path / "m.hlo"
    module.write_text(DOUBLE.format("s32[]") + "\n", encoding="utf-8-sig", newline="\r\n")
    saved = tmp_path / "m.bin"
    hlojit.compile(module, cache_dir=tmp_path / "cache").save(saved)
    assert len(os.listdir(tmp_path / "cache")) == 1
    assert hlojit.load(saved)(4) == 8
    saved.write_bytes(saved.read_bytes()[:-1])
    with pytest.raises(hlojit.Error, match="m.bin: error: .* damaged"):
        hlojit.load(saved)


def test_threads_share_an_executable():
    double = hlojit.compile(DOUBLE.format("s32[100000]"))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda i: set(double(np.full(100_000, i, np.int32))), range(40))
    assert list(results) == [{2 * i} for i in range(40)]


def test_another_thread_runs_meanwhile_and_ctrl_c_stops_a_loop():
    forever = hlojit.compile(FOREVER)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        forever(1)
    signal.signal(signal.SIGINT, previous)
