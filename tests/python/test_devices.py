"""Runs partitioned modules on threads and under mpirun. NumPy is the oracle."""

import os
import pathlib
import shlex
import signal
import subprocess
import sys
import time

import ml_dtypes
import numpy as np
import pytest
import stablehlo_samples as samples

HLOJIT = os.environ["HLOJIT"]
MPIRUN = shlex.split(os.environ.get("MPIRUN", ""))
needs_mpi = pytest.mark.skipif(not MPIRUN, reason="this build has no MPI")
both = pytest.mark.parametrize("mpi", [False, pytest.param(True, marks=needs_mpi)])

REDUCERS = """
add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
add_bf16 { a = bf16[] parameter(0)  b = bf16[] parameter(1)  c = add(a, b) }
halve_and_add { a = f32[] parameter(0)  b = f32[] parameter(1)
                c = add(multiply(a, f32[] constant(0.5)), b) }
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(mpi, devices, *flags, module="m.hlo", ranks=None):
    launcher = [*MPIRUN, "-n", str(ranks or devices)] if mpi else []
    flags = ["--devices", str(devices), "-o", "out.npz", *flags, *["--mpi"] * mpi]
    return [*launcher, HLOJIT, "run", module, *flags]


def write(text, header=""):
    pathlib.Path("m.hlo").write_text(f"HloModule m{header}\n{REDUCERS}{text}")


def run(mpi, devices, *flags, **options):
    subprocess.run(command(mpi, devices, *flags, **options), check=True, timeout=300)
    with np.load("out.npz") as results:
        return list(results.values())


def fail(*arguments, **options):
    done = subprocess.run(
        command(*arguments, **options), capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert not os.path.exists("out.npz")
    return done.stderr


def normal(*shape):
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    np.save("x.npy", x)
    return x


def everywhere(x, devices=4):
    return np.stack([x] * devices)


@both
@pytest.mark.parametrize("flags", [["--check"], ["--backend", "interpreter"]])
def test_every_collective(mpi, flags):
    write("""ENTRY e {
      x = f32[4,3] parameter(0)
      odd = f32[4,3] all-reduce(x), replica_groups={{3,1,2},{0}}, to_apply=halve_and_add
      pair = (f32[4,3], f32[4,3]) all-reduce(x, negate(x)), replica_groups=[2,2]<=[2,2]T(1,0),
        to_apply=add
      gathered = f32[4,12] all-gather(x), dimensions={1}
      scattered = f32[1,3] reduce-scatter(x), dimensions={0}, to_apply=add
      swapped = f32[4,3] all-to-all(x), dimensions={0}
      parts = (f32[4,3], f32[4,3]) all-to-all(x, negate(x)), replica_groups={{0,1},{2,3}}
      moved = f32[4,3] collective-permute(x), source_target_pairs={{0,2},{2,1}}
      spread = f32[4,3] collective-broadcast(x), replica_groups={{2,0,3}}
      started = (f32[4,3], f32[8,3]) all-gather-start(x), dimensions={0},
        replica_groups={{0,1},{2,3}}
      done = f32[8,3] all-gather-done(started)
      id = u32[] replica-id()
      all = tuple(odd, pair, gathered, scattered, swapped, parts, moved, spread, done, id)
    }""")
    x = normal(4, 4, 3)
    zero, odd, pairs = 0 * x[0], (x[3] / 2 + x[1]) / 2 + x[2], [x[0] + x[2], x[1] + x[3]] * 2
    expected = [
        [x[0], odd, odd, odd],
        pairs,
        np.negative(pairs),
        everywhere(np.hstack(x)),
        (x[0] + x[1] + x[2] + x[3])[:, None],
        x.transpose(1, 0, 2),
        [x[0], -x[0], x[2], -x[2]],
        [x[1], -x[1], x[3], -x[3]],
        [zero, x[2], x[0], zero],
        [x[2], zero, x[2], x[2]],
        np.repeat(x.reshape(2, 8, 3), 2, axis=0),
        range(4),
    ]
    for actual, wanted in zip(run(mpi, 4, "--input", "x.npy", *flags), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)


@pytest.mark.parametrize(
    "attributes, sums",
    [
        ("replica_groups={{0,1}}", [101, 1010, 101, 1010]),
        ("replica_groups={{0},{1}}, channel_id=1", [11, 11, 1100, 1100]),
        (
            "replica_groups={{0,3},{1,2}}, channel_id=1, use_global_device_ids=true",
            [1001, 110, 110, 1001],
        ),
        (
            "replica_groups=mesh['a'=2,'b'=2] {'b'}, channel_id=1, use_global_device_ids=true",
            [11, 11, 1100, 1100],
        ),
    ],
)
def test_what_groups_number(attributes, sums):
    write(
        f"ENTRY e {{ x = f32[] parameter(0)  y = f32[] all-reduce(x), {attributes}, to_apply=add"
        "  r = u32[] replica-id()  p = u32[] partition-id()  t = tuple(y, r, p) }",
        ", replica_count=2, num_partitions=2",
    )
    np.save("x.npy", np.float32([1, 10, 100, 1000]))
    subprocess.run([HLOJIT, "opt", "m.hlo", "-o", "m.pb"], check=True)
    for module in "m.hlo", "m.pb":
        results = run(False, 4, "--input", "x.npy", module=module)
        assert [result.tolist() for result in results] == [sums, [0, 0, 1, 1], [0, 1, 0, 1]]


@both
@pytest.mark.parametrize("size", [5, 100_001])
def test_a_narrow_sum_accumulates_in_f32_in_the_groups_order(mpi, size):
    shape = f"bf16[{size}]"
    write(f"ENTRY e {{ x = {shape} parameter(0)  y = {shape} all-reduce(x), to_apply=add_bf16 }}")
    x = normal(3, size).astype(ml_dtypes.bfloat16)
    np.save("x.npy", np.asfortranarray(x))
    wide = x.astype(np.float32)
    expected = everywhere((wide[0] + wide[1] + wide[2]).astype(x.dtype), 3)
    assert run(mpi, 3, "--input", "x.npy")[0].tobytes() == expected.tobytes()


def loop(trips):
    return f"""
    go_on {{ x = f32[] parameter(0)  more = compare(x, {trips}), direction=LT }}
    step {{
      x = f32[] parameter(0)  y = f32[] all-reduce(f32[] constant(1)), to_apply=add  z = add(x, y)
    }}
    ENTRY e {{ x = f32[] parameter(0)  y = while(x), condition=go_on, body=step }}"""


@both
def test_devices_that_part_ways_fail_and_do_not_hang(mpi):
    write(loop("f32[] constant(10)"))
    np.save("x.npy", np.float32([0, 1]))
    assert run(mpi, 2, "--input", "x.npy")[0].tolist() == [10, 11]
    os.remove("out.npz")
    np.save("x.npy", np.float32([0, 4]))
    assert "device 0 waits in a collective for device 1" in fail(mpi, 2, "--input", "x.npy")


@both
def test_wrong_counts(mpi):
    write(loop("f32[] constant(10)"), ", replica_count=2")
    assert "the module is for 2 devices, not 3" in fail(mpi, 3)
    normal(3)
    assert "needs a leading axis of 2" in fail(mpi, 2, "--input", "x.npy")
    alone = subprocess.run([HLOJIT, "run", "m.hlo"], capture_output=True, text=True)
    assert "give --devices 2" in alone.stderr
    if mpi:
        assert "the number of MPI ranks is 3" in fail(mpi, 2, ranks=3)


@needs_mpi
def test_one_rank_lacks_its_input():
    write(loop("f32[] constant(10)"))
    normal(2)
    second = command(False, 2, "--input", "missing.npy")
    errors = fail(True, 2, "--input", "x.npy", "--mpi", ":", "-n", "1", *second, ranks=1)
    assert "device 1 failed: missing.npy: error: cannot read" in errors


@needs_mpi
def test_a_rank_dies():
    write(loop("f32[] constant(inf)"))
    rank = f"echo $$ >> ranks; exec {shlex.join(command(False, 2, '--mpi'))}"
    job = subprocess.Popen([*MPIRUN, "-n", "2", "sh", "-c", rank])
    ranks = pathlib.Path("ranks")
    while not ranks.exists() or len(ranks.read_text().split()) < 2:
        time.sleep(0.1)
    time.sleep(1)  # Whenever it dies the job has to end, but most likely this is within the loop.
    os.kill(int(ranks.read_text().split()[1]), signal.SIGKILL)
    assert job.wait(timeout=60) != 0
    assert not os.path.exists("out.npz")


@both
@pytest.mark.skipif(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") < 14e9, reason="memory")
def test_a_message_over_2_gib(mpi):
    count = 2**29 + 3
    write(f"""ENTRY e {{
      ids = u32[{count}] broadcast(u32[] replica-id()), dimensions={{}}
      i = u32[{count}] iota(), iota_dimension=0
      y = u32[{count}] collective-permute(add(i, ids)), source_target_pairs={{{{0,1}},{{1,0}}}}
      z = u32[3] slice(y), slice={{[0:{count}:{2**28 + 1}]}}
    }}""")
    assert run(mpi, 2)[0].tolist() == [[1, 2**28 + 2, count], [0, 2**28 + 1, count - 1]]


@both
def test_the_example_reaches_one_loss_on_any_number_of_devices(mpi):
    script = pathlib.Path(__file__).parents[2] / "examples/data_parallel/export.py"
    losses = []
    for devices in 1, 2, 4:
        subprocess.run([sys.executable, script, str(devices)], check=True)
        first, last = (
            run(mpi, devices, "--input", "shards.npz", "--input", f"steps={n}", module="step.hlo")[
                0
            ]
            for n in (0, 200)
        )
        assert (last < first / 3).all()
        losses.extend(last)
    np.testing.assert_allclose(losses, losses[0], rtol=1e-4)


@pytest.mark.parametrize("form", ["text", "generic", "export"])
def test_a_shard_map_needs_no_partitioner(form):
    exported = samples.sharded()
    text = exported.mlir_module()
    forms = {"text": text.encode(), "generic": samples.generic(text).encode()}
    pathlib.Path("m").write_bytes(forms.get(form, exported.serialize()))
    x = normal(4, 2, 5)
    (y,) = run(False, 4, "--input", "x.npy", module="m")
    np.testing.assert_allclose(y, everywhere(2 * x.sum(0) + 1), atol=1e-5)
