"""JAX imports each module of this namespace package when it starts, and calls its `initialize`."""

from typing import Any


def _make_client() -> Any:
    from hlojit._pjrt import make_client

    return make_client()


def initialize() -> None:
    """Unless it is asked for, hlojit stays out of the way, and is not even imported.

    All that can fail waits until JAX makes the client: here, JAX would only log an exception.
    """
    import jax

    if "hlojit" in (jax.config.values["jax_platforms"] or "").split(","):
        import jax.extend.backend

        jax.extend.backend.register_backend_factory("hlojit", _make_client, fail_quietly=False)
