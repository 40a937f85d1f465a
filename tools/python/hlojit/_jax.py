"""JAX functions as modules. JAX is imported only when one of these is called."""

from __future__ import annotations

import functools
import inspect
import os
import pathlib
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, Unpack, overload

import numpy as np

from . import _native
from ._executable import Error, Options, compile, native_options, write_whole

if TYPE_CHECKING:
    import jax

P = ParamSpec("P")

# For each function that `jit` has made.
_jitted: weakref.WeakKeyDictionary[object, _Statics] = weakref.WeakKeyDictionary()


class _Statics:
    """A function's arguments that are compiled in. Each may be passed by position or by name."""

    def __init__(
        self, f: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
    ) -> None:
        self.f = f
        self.numbers = {numbers} if isinstance(numbers, int) else set(numbers)
        self.names = {names} if isinstance(names, str) else set(names)
        if self.numbers or self.names:
            for number, parameter in enumerate(inspect.signature(f).parameters.values()):
                named = number in self.numbers or parameter.name in self.names
                if named and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                    self.numbers.add(number)
                    self.names.add(parameter.name)

    def jax_jit(self) -> jax.stages.Wrapped:
        """With keep_unused, the module has a parameter for every leaf of the other arguments."""
        import jax

        return jax.jit(
            self.f, static_argnums=[*self.numbers], static_argnames=[*self.names], keep_unused=True
        )

    def split(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, Hashable]:
        """The other arguments, and a key for these. It holds their types, since 1 == 1.0."""
        count = len(args)
        fixed = [i for i in range(count) if i in self.numbers or i - count in self.numbers]
        key = (
            *[(i, type(args[i]), args[i]) for i in fixed],
            *[(name, type(kwargs[name]), kwargs[name]) for name in self.names if name in kwargs],
        )
        for place, kind, value in key:
            try:
                hash(value)
            except TypeError:
                message = f"static argument {place} has to be hashable, but is a {kind.__name__}"
                raise TypeError(message) from None
        others = (
            [value for i, value in enumerate(args) if i not in fixed],
            {name: value for name, value in kwargs.items() if name not in self.names},
        )
        return others, key


def _to_hlo(traced: jax.stages.Traced, *, text: bool) -> str | bytes:
    import jax

    lowered = traced.lower(lowering_platforms=("cpu",))
    module = lowered.compiler_ir("hlo")
    assert module is not None
    if len(module.program_shape().parameter_shapes()) != len(jax.tree.leaves(traced.args_info)):
        raise Error(
            f"the module of {traced.fun_name} needs more than its arguments: it has an ordered "
            "effect, uses a jax.Ref, or jax_use_simplified_jaxpr_constants is on"
        )
    if text:
        return str(lowered.as_text("hlo", debug_info=True))
    return bytes(module.as_serialized_hlo_module_proto())


def _statics_of(f: Callable[..., Any]) -> _Statics:
    return _jitted[f] if f in _jitted else _Statics(f, (), ())


def _trace(f: Callable[..., Any], args: Sequence[Any]) -> jax.stages.Traced:
    return _statics_of(f).jax_jit().trace(*args)


def lower_with_leaves(f: Callable[..., Any], args: Sequence[Any]) -> tuple[str | bytes, list[Any]]:
    """The text of f(*args), and the arrays that it takes."""
    import jax

    dynamic, _ = _statics_of(f).split(args, {})
    arrays = [jax.numpy.asarray(leaf) for leaf in jax.tree.leaves(dynamic)]
    leaves = [x if isinstance(x.dtype, np.dtype) else jax.random.key_data(x) for x in arrays]
    return _to_hlo(_trace(f, args), text=True), leaves


def export(f: Callable[..., Any], *args: Any, path: str | os.PathLike[str]) -> None:
    """Writes the module of f(*args), constants and all: a proto if `path` ends in .pb, or text.

    The arguments may be jax.ShapeDtypeStructs. The module has a parameter for each of their leaves,
    used or not, except for the arguments that `hlojit.jit` has made static.
    """
    module = _to_hlo(_trace(f, args), text=pathlib.Path(path).suffix != ".pb")
    write_whole(path, module.encode() if isinstance(module, str) else module)


def _specialize(
    traced: jax.stages.Traced, leaves: list[Any], options: Options
) -> Callable[[list[Any]], Any]:
    """Compiles a function from leaves that are like these to the traced function's result."""
    import jax

    executable = compile(_to_hlo(traced, text=False), name=traced.fun_name, **options)
    handle = executable._handle
    # Unless x64 is on, JAX takes a 64-bit array as a 32-bit one.
    casts = [
        (i, spec.dtype)
        for i, (leaf, spec) in enumerate(zip(leaves, executable.arguments, strict=True))
        if spec is not None and getattr(leaf, "dtype", spec.dtype) != spec.dtype
    ]
    outputs, tree = jax.tree.flatten(traced.out_info)
    keys = [
        (i, output.dtype)
        for i, output in enumerate(outputs)
        if jax.numpy.issubdtype(output.dtype, jax.dtypes.prng_key)
    ]

    def run(leaves: list[Any]) -> Any:
        for i, dtype in casts:
            leaves[i] = leaves[i].astype(dtype)
        results = _native.run(handle, leaves, 0)
        for i, dtype in keys:
            results[i] = jax.random.wrap_key_data(results[i], dtype=dtype)
        return jax.tree_util.tree_unflatten(tree, results)

    return run


def _jit(f: Callable[P, Any], statics: _Statics, options: Options) -> Callable[P, Any]:
    import jax

    twin = statics.jax_jit()
    has_statics = bool(statics.numbers or statics.names)
    flatten, x64 = jax.tree_util.tree_flatten, jax.enable_x64
    array_type, tracer_type = jax.Array, jax.core.Tracer
    specializations: dict[Hashable, Callable[[list[Any]], Any]] = {}
    compiling = threading.RLock()

    def to_numpy(leaves: list[Any]) -> Hashable:
        """Converts in place. Returns a key for what that loses, or None if a leaf is a tracer."""
        lost = []
        for i, leaf in enumerate(leaves):
            if isinstance(leaf, tracer_type):
                return None
            if type(leaf) in (float, int, bool, complex):
                continue
            if isinstance(leaf, array_type) and not isinstance(leaf.dtype, np.dtype):
                lost.append((i, leaf.dtype))
                leaf = jax.random.key_data(leaf)
            elif getattr(leaf, "weak_type", False):
                lost.append((i, "weak"))
            leaves[i] = np.asarray(leaf)
        return tuple(lost)

    @functools.wraps(f, updated=())
    def call(*args: P.args, **kwargs: P.kwargs) -> Any:
        dynamic, static = statics.split(args, kwargs) if has_statics else ((args, kwargs), None)
        leaves, tree = flatten(dynamic)
        lost: Hashable = ()
        shapes = _native.signature_key(leaves)
        if shapes is None:
            lost = to_numpy(leaves)
            if lost is None:
                return twin(*args, **kwargs)
            shapes = _native.signature_key(leaves)
        signature = (tree, shapes, lost, static, x64.value)
        run = specializations.get(signature)
        if run is None:
            with compiling:
                if signature not in specializations:
                    traced = twin.trace(*args, **kwargs)
                    if len(traced.jaxpr.in_avals) > len(leaves):  # It closes over a tracer.
                        return twin(*args, **kwargs)
                    specializations[signature] = _specialize(traced, leaves, options)
                run = specializations[signature]
        return run(leaves)

    _jitted[call] = statics
    return call


@overload
def jit(
    f: Callable[P, Any],
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    **options: Unpack[Options],
) -> Callable[P, Any]: ...


@overload
def jit(
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    **options: Unpack[Options],
) -> Callable[[Callable[P, Any]], Callable[P, Any]]: ...


def jit(
    f: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    **options: Unpack[Options],
) -> Callable[..., Any]:
    """Like jax.jit, but hlojit compiles and runs the function, and the results are NumPy arrays.

    Inside a JAX transformation, or another function that is being traced, `f` becomes part of the
    outer program, as it would with jax.jit.
    """
    native_options(options)  # A misspelt option fails here, and not at the first call.

    def decorate(f: Callable[..., Any]) -> Callable[..., Any]:
        return _jit(f, _Statics(f, static_argnums, static_argnames), options)

    return decorate if f is None else decorate(f)
