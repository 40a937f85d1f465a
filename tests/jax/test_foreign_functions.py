import ctypes
import gc
import os
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import serialize_executable
from jax.experimental.buffer_callback import buffer_callback
from jax.ffi import ffi_call, pycapsule, register_ffi_target

import hlojit

library = ctypes.CDLL(os.environ["FFI_HANDLERS"])
for name in ["report", "count_up", "copy_first_byte"]:
    register_ffi_target(name, pycapsule(getattr(library, name)))

OPTIONS = {
    "real": np.float64(0.5),
    "text": 'a "b"\n',
    "list": np.int64([7, 7, 7]),
    "nested": {"flag": True},
}


@pytest.mark.parametrize("jit", [jax.jit, hlojit.jit])
def test_a_handler_gets_its_options_and_layouts(jit):
    x = np.float32([[1, 2, 3], [4, 5, 6]])
    result = jax.ShapeDtypeStruct((13,), "f4")
    by_rows, by_columns = (ffi_call("report", result, input_layouts=[o]) for o in [(0, 1), (1, 0)])
    found = jit(lambda x: (by_rows(x, **OPTIONS), by_columns(x, **OPTIONS)))(x)
    assert found[0].tolist() == [0.5, 1, 7, 7, 7, 2, 3, 1, 2, 3, 4, 5, 6]
    assert found[1].tolist() == [0.5, 1, 7, 7, 7, 2, 3, 1, 4, 2, 5, 3, 6]


def test_a_handlers_error_is_an_exception():
    report = ffi_call("report", jax.ShapeDtypeStruct((13,), "f4"))
    with pytest.raises(jax.errors.JaxRuntimeError, match='"report": wrong text'):
        report(np.ones((2, 3), "f4"), **OPTIONS | {"text": ""})
    with pytest.raises(jax.errors.JaxRuntimeError, match="Wrong buffer dtype"):
        report(np.ones((2, 3), "i4"), **OPTIONS)


def test_an_aliased_operand_is_the_result_and_the_call_may_finish_later():
    x = jnp.full((2, 2), 10)
    layout = {"input_layouts": [(1, 0)], "output_layouts": (1, 0)}
    y = ffi_call("count_up", x, input_output_aliases={0: 0}, **layout)(x)
    assert (x.tolist(), y.tolist()) == ([[10, 10], [10, 10]], [[10, 12], [11, 13]])


def test_narrow_elements_are_packed():
    byte, pair = jax.ShapeDtypeStruct((), "u1"), jax.ShapeDtypeStruct((2,), jnp.int4)
    assert ffi_call("copy_first_byte", byte)(np.array([1, -2], jnp.int4)) == 0xE1
    assert ffi_call("copy_first_byte", pair)(np.uint8(0xE1)).astype(int).tolist() == [1, -2]


def test_a_handlers_state_lasts_as_long_as_its_executable():
    jax.devices()  # This one is registered after the client is made.
    library.CounterId.restype = library.CounterInfo.restype = ctypes.c_void_p
    description = {"type_id": library.CounterId(), "type_info": library.CounterInfo()}
    jax.ffi.register_ffi_type("counter", {k: pycapsule(v) for k, v in description.items()})
    stages = {"instantiate": library.new_counter, "execute": library.next_count}
    register_ffi_target("counter", {k: pycapsule(v) for k, v in stages.items()})
    call = ffi_call("counter", jax.ShapeDtypeStruct((), "i4"), has_side_effect=True)
    count = jax.jit(lambda: call(start=np.int32(5)))
    assert [count(), count(), library.LiveCounters()] == [5, 6, 1]
    del count
    jax.clear_caches()
    gc.collect()
    assert library.LiveCounters() == 0


def test_an_untyped_function_runs():
    register_ffi_target("subtract", pycapsule(library.UntypedSubtract), api_version=0)
    subtract = ffi_call("subtract", jax.ShapeDtypeStruct((), "f4"), custom_call_api_version=1)
    assert subtract(5.0, 3.0) == 2


def test_an_executable_with_a_handler_can_be_stored():
    x = np.float32([[1, 2], [3, 4]])
    report = ffi_call("report", jax.ShapeDtypeStruct((11,), "f4"), input_layouts=[(1, 0)])
    compiled = jax.jit(lambda x: report(x, **OPTIONS)).lower(x).compile()
    stored = pickle.loads(pickle.dumps(serialize_executable.serialize(compiled)))
    loaded = serialize_executable.deserialize_and_load(*stored, execution_devices=jax.devices()[:1])
    assert loaded(x).tolist() == [0.5, 1, 7, 7, 7, 2, 2, 1, 3, 2, 4]


def test_jaxlibs_own_handlers_run():
    def triple(context, result, x):
        assert context.stream == 0
        np.asarray(result)[...] = 3 * np.asarray(x)

    x = jnp.arange(3)
    assert jax.jit(buffer_callback(triple, x))(x).tolist() == [0, 3, 6]
