"""Makes JAX's client for the PJRT plugin, when JAX_PLATFORMS names hlojit."""

from __future__ import annotations

import functools
import os
import pathlib
import re
import shlex
from typing import Any

from . import _native
from ._executable import Error
from ._jax_hooks import private_hooks, watch_foreign_functions

_NAME = "hlojit"
_LIBRARY = pathlib.Path(_native.__file__).with_name("libhlojit_pjrt.so")


def _options_from_environment() -> dict[str, str]:
    """HLOJIT_OPTIONS="fast_math threads=2" gives hlojit_fast_math=true and hlojit_threads=2."""
    try:
        words = shlex.split(os.environ.get("HLOJIT_OPTIONS", ""))
    except ValueError as error:
        raise Error(f"HLOJIT_OPTIONS cannot be read: {error}") from None
    parts = (word.partition("=") for word in words)
    return {
        "hlojit_" + name.removeprefix("hlojit_"): value if has_value else "true"
        for name, has_value, value in parts
    }


def _device_count(configured: int) -> str:
    """As for JAX's own CPU client."""
    flags = os.environ.get("XLA_FLAGS", "")
    counts = re.findall(r"--xla_force_host_platform_device_count=(\S+)", flags)
    return str(configured if configured >= 0 else counts[-1] if counts else 1)


@functools.cache
def _mend_dlpack_copies() -> None:
    """For from_dlpack(x, copy=True), jaxlib asks for a kind of copy that it denies any plugin."""
    import jax
    from jaxlib import _jax

    convert = _jax.dlpack_managed_tensor_to_buffer

    def convert_or_copy(tensor: Any, device: Any, stream: Any, copy: Any = None, *more: Any) -> Any:
        if not copy or _NAME not in device.client.platform_version:
            return convert(tensor, device, stream, copy, *more)
        return jax.device_put(convert(tensor, device, stream, None, *more), may_alias=False)

    setattr(_jax, "dlpack_managed_tensor_to_buffer", convert_or_copy)  # noqa: B010


def make_client() -> Any:
    import jax

    watch_foreign_functions()
    options = _options_from_environment()
    with private_hooks():
        from jax._src import xla_bridge
        from jaxlib import xla_client

        options["cpu_device_count"] = _device_count(xla_bridge.num_cpu_devices.value)
        if not xla_client.pjrt_plugin_loaded(_NAME):
            xla_client.load_pjrt_plugin_dynamically(_NAME, str(_LIBRARY))
        client = xla_bridge.make_pjrt_c_api_client(_NAME, options)
        _mend_dlpack_copies()
        # Callbacks, DLPack and many a script ask for the backend by this name.
        if "cpu" not in jax.config.values["jax_platforms"].split(","):
            xla_bridge._backends["cpu"] = client
    return client
