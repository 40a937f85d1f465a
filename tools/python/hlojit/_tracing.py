"""JAX functions as modules. JAX is imported only when one of these is called."""

from __future__ import annotations

import inspect
import itertools
import os
import pathlib
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _native, _tensorflow
from ._executable import Error, Source, write_whole

if TYPE_CHECKING:
    import jax

Numbers: TypeAlias = int | Iterable[int] | None
Names: TypeAlias = str | Iterable[str] | None


def _as_tuple(items: Any) -> Any:
    return items if items is None or isinstance(items, int | str) else tuple(items)


class Traceable:
    """A function, with the arguments that are compiled in and those that are donated."""

    def __init__(
        self,
        f: Callable[..., Any],
        static_argnums: Numbers = None,
        static_argnames: Names = None,
        donate_argnums: Numbers = None,
        donate_argnames: Names = None,
    ) -> None:
        import jax

        numbers, names = _as_tuple(static_argnums), _as_tuple(static_argnames)
        self.numbers = {numbers} if isinstance(numbers, int) else set(numbers or ())
        self.names = {names} if isinstance(names, str) else set(names or ())
        self.has_statics = bool(self.numbers or self.names)
        if self.has_statics:  # Each may be passed by position or by name.
            for number, parameter in enumerate(inspect.signature(f).parameters.values()):
                named = number in self.numbers or parameter.name in self.names
                if named and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
                    self.numbers.add(number)
                    self.names.add(parameter.name)
        # With keep_unused, the module has a parameter for every leaf of the other arguments.
        self.jax_jit = jax.jit(
            f,
            static_argnums=[*self.numbers],
            static_argnames=[*self.names],
            donate_argnums=_as_tuple(donate_argnums),
            donate_argnames=_as_tuple(donate_argnames),
            keep_unused=True,
        )

    def static_positions(self, count: int) -> list[int]:
        return [i for i in range(count) if i in self.numbers or i - count in self.numbers]

    def split(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, Hashable]:
        """The other arguments, and a key for the static ones, with their types since 1 == 1.0."""
        fixed = self.static_positions(len(args))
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

    def for_jax(
        self, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """The same arguments, with NumPy arrays for the objects that only offer `__array__`."""
        import jax

        def convert(leaf: Any) -> Any:
            is_known = isinstance(leaf, np.ndarray | np.generic | jax.Array)
            return leaf if is_known or not hasattr(leaf, "__array__") else np.asarray(leaf)

        fixed = self.static_positions(len(args))
        return (
            [x if i in fixed else jax.tree.map(convert, x) for i, x in enumerate(args)],
            {k: x if k in self.names else jax.tree.map(convert, x) for k, x in kwargs.items()},
        )

    def trace(self, args: Sequence[Any], kwargs: dict[str, Any]) -> jax.stages.Traced:
        args, kwargs = self.for_jax(args, kwargs)
        return self.jax_jit.trace(*args, **kwargs)


# For each function that `hlojit.jit` has made.
jitted: weakref.WeakKeyDictionary[object, Traceable] = weakref.WeakKeyDictionary()


def traceable_of(f: Callable[..., Any], args: Sequence[Any]) -> Traceable:
    import jax

    if f in jitted:
        return jitted[f]
    if not isinstance(f, jax.stages.Wrapped):
        return Traceable(f)
    # Inside another jit, that of jax.jit would lose its static arguments and its donations.
    fixed = getattr(getattr(f, "_jit_info", None), "static_argnums", ())
    traceable = Traceable(f, fixed)
    infos, _ = f.trace(*traceable.for_jax(args, {})[0]).args_info
    others = [i for i in range(len(args)) if i not in traceable.static_positions(len(args))]
    is_donated = [any(x.donated for x in jax.tree.leaves(info)) for info in infos]
    return Traceable(f, fixed, donate_argnums=itertools.compress(others, is_donated))


def lower(traced: jax.stages.Traced) -> jax.stages.Lowered:
    lowered: jax.stages.Lowered = traced.lower(lowering_platforms=("cpu",))
    return lowered


def to_hlo(traced: jax.stages.Traced, *, text: bool) -> str | bytes:
    return lowered_to_hlo(traced, lower(traced), text=text, takes_tokens=False)


def _functions(lowered: jax.stages.Lowered) -> dict[str, Any]:
    module: Any = lowered.compiler_ir("stablehlo")
    return {op.name.value: op for op in module.body if op.operation.name == "func.func"}


def count_tokens(lowered: jax.stages.Lowered) -> int:
    """Each ordered effect puts a token before the arguments, and one before the results."""
    return sum(str(x.type) == "!stablehlo.token" for x in _functions(lowered)["main"].arguments)


def lowered_to_hlo(
    traced: jax.stages.Traced, lowered: jax.stages.Lowered, *, text: bool, takes_tokens: bool
) -> str | bytes:
    import jax

    functions = _functions(lowered)
    tokens = count_tokens(lowered) if takes_tokens else 0
    if len(functions["main"].arguments) != tokens + len(jax.tree.leaves(traced.args_info)):
        effect = "" if takes_tokens else "has an ordered effect, "
        raise Error(
            f"the module of {traced.fun_name} needs more than its arguments: it {effect}"
            "uses a jax.Ref, or jax_use_simplified_jaxpr_constants is on"
        )
    if any("?" in str(function.type) for function in functions.values()):
        # It calls an exported function, whose unknown sizes JAX would leave in the HLO.
        source = Source(lowered.as_text(debug_info=True), traced.fun_name)
        hlo = _native.to_hlo(source.native(), not text)
        return hlo.decode() if text else hlo
    if text:
        return str(lowered.as_text("hlo", debug_info=True))
    module: Any = lowered.compiler_ir("hlo")
    return bytes(module.as_serialized_hlo_module_proto())


def export(f: Callable[..., Any], *args: Any, path: str | os.PathLike[str]) -> dict[str, Any]:
    """Writes the module of f(*args), constants and all: a proto if `path` ends in .pb, or text.

    Of a JAX function, the arguments may be jax.ShapeDtypeStructs. The module has a parameter for
    each of their leaves, used or not, except for those that `hlojit.jit` or `jax.jit` has made
    static. What they donate becomes the module's aliases.

    Of a tf.function or a Keras model, they may be tf.TensorSpecs. The variables and tensors that it
    has captured become further parameters, and are returned as NumPy arrays, under their names.
    """
    text = pathlib.Path(path).suffix != ".pb"
    module: str | bytes
    if _tensorflow.is_of_tensorflow(f):
        module, captured = _tensorflow.to_hlo(f, args, text=text)
    else:
        module, captured = to_hlo(traceable_of(f, args).trace(args, {}), text=text), {}
    write_whole(path, module.encode() if isinstance(module, str) else module)
    return captured
