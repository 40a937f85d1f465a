import os

import jax
import numpy as np
import pytest

SHOW_BACKEND = (
    "import sys; print(jax.devices()[0].client.platform_version, 'hlojit' in sys.modules)"
)


def test_is_the_cpu_backend():
    assert "hlojit" in jax.devices()[0].client.platform_version
    assert jax.devices("cpu") == jax.devices("hlojit") == jax.devices()
    assert [repr(d) for d in jax.devices()] == [f"CpuDevice(id={i})" for i in range(4)]


@pytest.mark.parametrize("platforms", ["", "cpu"])
def test_stays_out_unless_it_is_named(script, platforms):
    assert script(SHOW_BACKEND, JAX_PLATFORMS=platforms) == (0, "cpu False\n")


def test_runs_beside_the_stock_backend(script):
    source = """
x = jax.device_put(jnp.arange(3.0) * 2, jax.devices("cpu")[0]) + 1
print(x, x.device.client.platform_version, jax.pure_callback(np.sum, x[0], jnp.ones(2)))"""
    assert script(source, JAX_PLATFORMS="hlojit,cpu") == (0, "[1. 3. 5.] cpu 2.0\n")


def test_names_a_hook_that_has_moved(script):
    status, output = script("del jax._src.xla_bridge.make_pjrt_c_api_client\njnp.ones(1)")
    assert status == 1
    assert "has changed a private hook" in output
    assert "make_pjrt_c_api_client" in output


def test_an_op_that_is_lacking_is_an_exception():
    with pytest.raises(jax.errors.JaxRuntimeError, match=r'(?s)"nowhere".*test_client.py'):
        jax.ffi.ffi_call("nowhere", jax.ShapeDtypeStruct((), "f4"))(1.0)


def test_takes_options_for_one_function():
    def halve(x):
        return x / 2

    tiny = np.float32(2.0**-126)
    assert jax.jit(halve, compiler_options={"xla_cpu_enable_fast_math": True})(tiny).item() > 0
    options = {"hlojit_flush_subnormals": True, "hlojit_threads": 1}
    assert jax.jit(halve, compiler_options=options)(tiny).item() == 0
    with pytest.raises(jax.errors.JaxRuntimeError, match="hlojit_threads has to be a count"):
        jax.jit(halve, compiler_options={"hlojit_threads": "many"})(tiny)


def test_takes_options_for_a_script(script, tmp_path):
    source = "print(jax.jit(lambda x: x + 0.0)(np.float32(-0.0)))"
    assert script(source) == (0, "0.0\n")
    options = f"dump_dir='my dumps' plugin={os.environ['PLANTED_PLUGIN']}"
    assert script(source, HLOJIT_OPTIONS=options) == (0, "-0.0\n")
    assert len(list(tmp_path.glob("my dumps/0000-jit__lambda/*-drop-zeros.hlo"))) == 1
    status, output = script(source, HLOJIT_OPTIONS="fastmath")
    assert status == 1
    assert "No such compile option: 'hlojit_fastmath'" in output


def test_the_persistent_cache_serves_the_same_options_only(script, tmp_path):
    source = """
jax.monitoring.register_event_listener(lambda e, **_: e.endswith("cache_hits") and print("hit"))
print(jax.jit(lambda x: x / 2)(np.float32(2.0**-126)).item() > 0)"""
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    assert script(source, **cache) == (0, "True\n")
    assert script(source, **cache, HLOJIT_OPTIONS="flush_subnormals") == (0, "False\n")
    assert script(source, **cache) == (0, "hit\nTrue\n")


def test_describes_an_executable():
    x, w = np.ones((8, 16), "f4"), np.ones((16, 16), "f4")
    compiled = jax.jit(lambda x, w: -(x @ w), donate_argnums=0).lower(x, w).compile()
    assert "f32[8,16]{1,0} dot(" in compiled.as_text()
    cost = compiled.cost_analysis()
    assert cost["flops"] == 2 * 8 * 16 * 16 + 8 * 16
    assert cost["bytes accessed"] >= 2 * x.nbytes + w.nbytes
    memory = compiled.memory_analysis()
    assert memory.argument_size_in_bytes == x.nbytes + w.nbytes
    assert memory.output_size_in_bytes == memory.alias_size_in_bytes == x.nbytes


FOREVER = "lambda x: jax.lax.while_loop(lambda x: (x >= 0).all(), lambda x: x + 1, x)"


@pytest.mark.parametrize("transform", ["jit", "pmap"])
def test_ctrl_c_stops_a_loop(script, transform):
    # On the later calls, no Python lies between the script and the plugin. Device 0 ends at once.
    source = f"""
import os, signal, threading
f = jax.{transform}({FOREVER})
for _ in range(2):
    f(-jnp.ones(4)).block_until_ready()
x = jnp.{"ones(4)" if transform == "jit" else "arange(4.0) - 1"}
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    f(x)
except KeyboardInterrupt:
    print("stopped", f(-jnp.ones(4)).sum())"""
    assert script(source) == (0, "stopped -4.0\n")
