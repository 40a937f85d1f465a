"""Past a limit comes a refusal, within 4 GB of address space. The timeouts only end a hang."""

import os
import signal
import struct
import subprocess

import numpy as np
import pytest

HLOJIT = os.environ["HLOJIT"]
MILLION = 10**6


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text, *flags, status=0, limit=f"--as={4 << 30}"):
    with open("m.hlo", "w") as file:
        file.write(text)
    restricted = ["prlimit", limit, "env", "--ignore-signal=XFSZ"]
    command = [*restricted, HLOJIT, "run", "m.hlo", "--threads", "2", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr[:1000]
    return done.stderr if status else done.stdout


def entry(body):
    return f"ENTRY e {{ {body} }}"


def levels(count, body):
    """Computations that each use the one before, which `body` calls NEXT."""
    start = "x = f32[] parameter(0)"
    text = f"test {{ {start} p = is-finite(x) }}\nc0 {{ {start} y = add(x, x) }}\n"
    for i in range(1, count + 1):
        text += f"c{i} {{ {start} {body.replace('NEXT', f'c{i - 1}')} }}\n"
    return text + entry(f"{start} y = call(x), to_apply=c{count}")


LOOP = "condition=test, body=NEXT"
REFUSALS = {
    "shape": (entry(f"x = {'(' * MILLION}f32[]{')' * MILLION} parameter(0)"), "100 levels"),
    "operands": (entry(f"y = {'negate(' * MILLION}"), "100 levels"),
    "literal": (entry(f"x = f32[1] constant({'{' * MILLION}"), "expected a decimal number"),
    "rank": (entry(f"x = f32[{'1,' * 1000}1] parameter(0)"), "the limit is 64"),
    "bytes": (entry("x = f32[4000000000,4000000000] parameter(0)"), "the limit is 2^56 bytes"),
    "argument": (entry("x = f32[1000000000000] parameter(0)"), "m.hlo:1:34: error: out of memory"),
    "result": (entry("x = f32[1000000000000] iota(), iota_dimension=0"), "out of memory"),
    "arena": (
        entry(
            "x = f32[1000000000000] iota(), iota_dimension=0"
            "  y = f32[1] slice(opt-barrier(x)), slice={[0:1]}"
        ),
        "out of memory",
    ),
    "calls": (levels(60, "y = call(x), to_apply=NEXT z = call(y), to_apply=NEXT"), "2000000"),
    "loops": (levels(60, f"y = while(x), {LOOP} z = while(y), {LOOP}"), "2000000"),
    "branches": (
        levels(
            60, "y = conditional(is-finite(x), x, x), true_computation=NEXT, false_computation=NEXT"
        ),
        "2000000",
    ),
    "call depth": (levels(20_000, "y = call(x), to_apply=NEXT"), "more than 10000 deep"),
    "loop depth": (levels(1000, f"y = while(x), {LOOP}"), "more than 256 deep"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refuses(name):
    text, cause = REFUSALS[name]
    assert cause in run(text, status=1)


def test_refuses_a_header_that_lies():
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000000,), }\n"
    with open("x.npy", "wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + bytes(4))
    assert "but the data has 4" in run(
        entry("x = f32[1] parameter(0)"), "--input", "x.npy", status=1
    )


@pytest.mark.parametrize("backend", ["jit", "interpreter"])
def test_a_chain_of_a_million_instructions(backend):
    chain = "".join(f"x{i} = add(x{i - 1}, x0)\n" for i in range(1, MILLION))
    text = entry(f"x0 = f32[] parameter(0)\n{chain}")
    assert run(text, "--input", "x0=1", "--backend", backend) == "f32[] 1e+06\n"


def test_more_than_2_to_the_31_elements():
    count = 2**31 + 256 + 3
    text = "add { a = u64[] parameter(0) b = u64[] parameter(1) c = add(a, b) }" + entry(f"""
      i = u8[{count}] iota(), iota_dimension=0
      x = opt-barrier(i)
      wide = u64[{count}] convert(x)
      sum = reduce(wide, u64[] constant(0)), dimensions={{0}}, to_apply=add
      last = u8[2] slice(x), slice={{[{count - 2}:{count}]}}
      both = tuple(sum, last)""")
    assert run(text) == f"u64[] {count // 256 * sum(range(256)) + 3}\nu8[2] {{1, 2}}\n"


LARGE_RESULT = entry("x = s32[50000000] iota(), iota_dimension=0")


def test_a_write_that_fails_leaves_the_old_file():
    np.save("out.npy", [1])
    assert "out.npy: error: cannot write" in run(
        LARGE_RESULT, "-o", "out.npy", status=1, limit=f"--fsize={MILLION}"
    )
    assert sorted(os.listdir()) == ["m.hlo", "out.npy"] and np.load("out.npy") == [1]


def test_ctrl_c_leaves_no_part_of_the_output():
    with open("m.hlo", "w") as file:
        file.write(entry("x = s32[] constant(1)  t = tuple(x, x)"))
    # Nobody reads the second output, so the run waits there with the first one half done.
    os.mkdir("out")
    os.mkfifo("out/1.npy")
    command = [HLOJIT, "run", "m.hlo", "--output-dir", "out"]
    process = subprocess.Popen(["env", "--default-signal=INT", *command])
    while len(os.listdir("out")) < 2:
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert os.listdir("out") == ["1.npy"]
