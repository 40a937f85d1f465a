"""What we need from JAX beyond its public interface: its callbacks, and its foreign functions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from . import _native
from ._executable import Error

_STAGES = ("instantiate", "prepare", "initialize", "execute")


@contextlib.contextmanager
def private_hooks() -> Iterator[None]:
    """Around code that uses JAX's private names, which a release may move."""
    import jax

    try:
        yield
    except (AttributeError, ImportError, KeyError, TypeError) as error:
        raise Error(
            f"JAX {jax.__version__} has changed a private hook that hlojit {_native.version} "
            f"uses: {error!r}; hlojit is tested with JAX 0.10.2"
        ) from error


def callbacks_of(lowered: Any) -> tuple[Callable[..., Any], ...]:
    """The Python functions that a lowered program calls, by their index."""
    with private_hooks():
        return tuple(lowered._lowering.compile_args["host_callbacks"])


def _register(name: str, function: Any, *, is_typed: bool, replaces: bool) -> None:
    if is_typed:
        stages = function if isinstance(function, dict) else {"execute": function}
        function = tuple(stages.get(stage) for stage in _STAGES)
    _native.register_function(name, function, replaces)


def adopt_foreign_functions() -> None:
    """Registers those that jaxlib has. It does not tell a handler's `instantiate` stage."""
    with private_hooks():
        from jaxlib import _jax

        for name, function in _jax.custom_call_targets("cpu").items():
            _register(name, function, is_typed=isinstance(function, dict), replaces=False)


def watch_foreign_functions() -> None:
    """Registers all that jax.ffi is given, past and future. JAX's own CPU client gets them too."""
    with private_hooks():
        from jaxlib import _jax, xla_client

        def add_function(
            name: str, fn: Any, platform: str, /, api_version: int = 0, traits: Any = 0
        ) -> None:
            _jax.register_custom_call_target(name, fn, platform, api_version, traits)
            name = name.decode() if isinstance(name, bytes) else name
            _register(name, fn, is_typed=api_version == 1, replaces=True)

        def add_type(name: str, description: Any) -> None:
            _jax.register_custom_type(name, description)  # This gives the type its number.
            if "type_info" in description:
                _native.register_type(description["type_id"], description["type_info"])

        xla_client.register_custom_call_handler("cpu", add_function)
        xla_client.register_custom_type_handler("cpu", add_type)
    adopt_foreign_functions()
