"""`hlojit.jit`: an executable for each way in which a JAX function is called."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ParamSpec, Unpack, overload

import numpy as np

from . import _native
from ._executable import Executable, Options, Source, native_options
from ._jax_hooks import adopt_foreign_functions, callbacks_of
from ._tracing import Names, Numbers, Traceable, count_tokens, jitted, lower, lowered_to_hlo

if TYPE_CHECKING:
    import jax

P = ParamSpec("P")

# The stateful `rng` op has to give other numbers on each call.
_seeds = itertools.count()


class Lowering:
    """The module of a traced function, and the Python functions that it calls."""

    def __init__(self, traced: jax.stages.Traced) -> None:
        lowered = lower(traced)
        module = lowered_to_hlo(traced, lowered, text=False, takes_tokens=True)
        assert isinstance(module, bytes)
        if b"custom-call" in module:
            adopt_foreign_functions()
        self.source = Source(module, traced.fun_name).native()
        self.callbacks = callbacks_of(lowered) if b"python_cpu_callback" in module else ()
        self.tokens = count_tokens(lowered)


class Specialization:
    """A traced function, compiled for leaves that are like these."""

    def __init__(
        self,
        traced: jax.stages.Traced,
        lowering: Lowering,
        handle: _native.Handle,
        leaves: list[Any],
    ) -> None:
        import jax

        self._handle, self._callbacks = handle, lowering.callbacks
        self._tokens = [None] * lowering.tokens
        specs = Executable(handle).arguments
        # Unless x64 is on, JAX takes a 64-bit array as a 32-bit one. A float0 becomes a pred.
        self._casts = [
            (i, spec.dtype)
            for i, (leaf, spec) in enumerate(zip(leaves, specs[len(self._tokens) :], strict=True))
            if spec is not None and getattr(leaf, "dtype", spec.dtype) != spec.dtype
        ]
        outputs, tree = jax.tree.flatten(traced.out_info)
        self._unflatten = functools.partial(jax.tree_util.tree_unflatten, tree)
        self._wrappers: list[tuple[int, Callable[[Any], Any]]] = []
        for i, output in enumerate(outputs):
            if output.dtype == jax.dtypes.float0:
                self._wrappers.append((i, functools.partial(np.zeros_like, dtype=output.dtype)))
            elif jax.numpy.issubdtype(output.dtype, jax.dtypes.prng_key):
                wrap = functools.partial(jax.random.wrap_key_data, dtype=output.dtype)
                self._wrappers.append((i, wrap))
        # As with jax.jit, a donation takes effect only if a result can use it.
        unpaired = [(output.shape, output.dtype) for output in outputs]
        self.donated: list[int] = []
        for i, info in enumerate(jax.tree.leaves(traced.args_info)):
            if info.donated and (info.shape, info.dtype) in unpaired:
                unpaired.remove((info.shape, info.dtype))
                self.donated.append(i)

    def __call__(self, leaves: list[Any]) -> Any:
        for i, dtype in self._casts:
            leaf = leaves[i]
            leaves[i] = leaf.astype(dtype) if leaf.itemsize else np.zeros(leaf.shape, dtype)
        if self._tokens:
            import jax

            # Earlier effects may still be on their way.
            jax.effects_barrier()  # type: ignore[no-untyped-call]
            leaves = self._tokens + leaves
        results = _native.run(self._handle, leaves, next(_seeds), self._callbacks)
        del results[: len(self._tokens)]
        for i, wrap in self._wrappers:
            results[i] = wrap(results[i])
        return self._unflatten(results)


class _Cache:
    """jax.clear_caches() calls `cache_clear`, and holds this object only weakly."""

    def __init__(self) -> None:
        import jax.extend.backend

        self.specializations: dict[Hashable, Specialization] = {}
        jax.extend.backend.register_backend_cache(self, "hlojit.jit")

    def cache_clear(self) -> None:
        self.specializations.clear()


def _to_numpy(leaves: list[Any]) -> Hashable:
    """Converts in place. Returns a key for what that loses, or None if a leaf is a tracer."""
    import jax

    lost = []
    for i, leaf in enumerate(leaves):
        if isinstance(leaf, jax.core.Tracer):
            return None
        if type(leaf) in (float, int, bool, complex):
            continue
        if isinstance(leaf, jax.Array) and not isinstance(leaf.dtype, np.dtype):
            lost.append((i, leaf.dtype))
            leaf = jax.random.key_data(leaf)
        elif getattr(leaf, "weak_type", False):
            lost.append((i, "weak"))
        leaves[i] = np.asarray(leaf)
    return tuple(lost)


def _has_non_finite(result: Any) -> bool:
    import jax

    arrays = [x for x in jax.tree.leaves(result) if jax.numpy.issubdtype(x.dtype, np.inexact)]
    return not all(np.isfinite(x).all() for x in arrays)


def _jit(f: Callable[P, Any], traceable: Traceable, options: Options) -> Callable[P, Any]:
    import jax

    # All the settings on which a trace depends. jax.jit's cache has the same key.
    from jax._src.config import debug_infs, debug_nans, disable_jit, trace_context

    flatten, has_statics = jax.tree_util.tree_flatten, traceable.has_statics
    cache = _Cache()
    compiling = threading.RLock()

    def through_jax(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        positional, named = traceable.for_jax(args, kwargs)
        return traceable.jax_jit(*positional, **named)

    @functools.wraps(f, updated=())
    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        dynamic, static = traceable.split(args, kwargs) if has_statics else ((args, kwargs), None)
        leaves, tree = flatten(dynamic)
        lost: Hashable = ()
        shapes = _native.signature_key(leaves)
        if shapes is None:
            lost = _to_numpy(leaves)
            shapes = _native.signature_key(leaves)
        if lost is None or disable_jit.value:
            return through_jax(args, kwargs)
        signature = (tree, shapes, lost, static, trace_context())
        run = cache.specializations.get(signature)
        if run is None:
            with compiling:
                run = cache.specializations.get(signature)
                if run is None:
                    traced = traceable.trace(args, kwargs)
                    if len(traced.jaxpr.in_avals) > len(leaves):  # It closes over a tracer.
                        return through_jax(args, kwargs)
                    lowering = Lowering(traced)
                    handle = _native.compile(lowering.source, native_options(options), True)
                    run = Specialization(traced, lowering, handle, leaves)
                    cache.specializations[signature] = run
        result = run(leaves)
        if (debug_nans.value or debug_infs.value) and _has_non_finite(result):
            return through_jax(args, kwargs)  # JAX finds the op, and raises.
        if run.donated:
            originals, _ = flatten(dynamic)
            for i in run.donated:
                if isinstance(originals[i], jax.Array):
                    originals[i].delete()
        return result

    jitted[call] = traceable
    return call


@overload
def jit(
    f: Callable[P, Any],
    /,
    *,
    static_argnums: Numbers = None,
    static_argnames: Names = None,
    donate_argnums: Numbers = None,
    donate_argnames: Names = None,
    **options: Unpack[Options],
) -> Callable[P, Any]: ...


@overload
def jit(
    *,
    static_argnums: Numbers = None,
    static_argnames: Names = None,
    donate_argnums: Numbers = None,
    donate_argnames: Names = None,
    **options: Unpack[Options],
) -> Callable[[Callable[P, Any]], Callable[P, Any]]: ...


def jit(
    f: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: Numbers = None,
    static_argnames: Names = None,
    donate_argnums: Numbers = None,
    donate_argnames: Names = None,
    **options: Unpack[Options],
) -> Callable[..., Any]:
    """Like jax.jit, but hlojit compiles and runs the function, and the results are NumPy arrays.

    Inside a JAX transformation, or another function that is being traced, `f` becomes part of the
    outer program, as it would with jax.jit. A donated jax.Array is deleted by the call, and a NumPy
    array is never changed.
    """
    native_options(options)  # A misspelt option fails here, and not at the first call.

    def decorate(f: Callable[..., Any]) -> Callable[..., Any]:
        traceable = Traceable(f, static_argnums, static_argnames, donate_argnums, donate_argnames)
        return _jit(f, traceable, options)

    return decorate if f is None else decorate(f)
