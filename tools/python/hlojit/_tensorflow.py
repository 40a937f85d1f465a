"""tf.functions as modules. TensorFlow is never imported: whoever has such a function has done so.

TensorFlow calls every parameter `argN`. They are the function's arguments and then what it has
captured, less whatever it needs to compile, such as a shape. Updated variables follow the results.
"""

from __future__ import annotations

import inspect
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _native
from ._executable import Source


def is_of_tensorflow(f: object) -> bool:
    """Whether it is a tf.function, a concrete function, a tf.Module or a Keras model."""
    tf = sys.modules.get("tensorflow")
    return tf is not None and isinstance(f, tf.__internal__.tracking.Trackable)


def _named_tensors(tf: Any, name: str, structure: Any) -> Iterator[tuple[str, Any]]:
    """The tensors in it, each with a path as JAX would write it: batch['image']."""
    kinds = (tf.Tensor, tf.TensorSpec, tf.Variable, np.ndarray, np.generic)
    paths = tf.__internal__.nest.yield_flat_paths(structure)
    for keys, leaf in zip(paths, tf.nest.flatten(structure), strict=True):
        path = name + "".join(f"[{key!r}]" for key in keys)
        if isinstance(leaf, kinds):
            yield path, leaf
        elif isinstance(leaf, tf.__internal__.CompositeTensor):  # Such as a sparse gradient.
            yield from _named_tensors(tf, path, tf.nest.flatten(leaf, expand_composites=True))


def _made_unique(names: Iterable[str]) -> list[str]:
    unique: dict[str, None] = {}
    for name in names:
        candidate, number = name, 0
        while candidate in unique:
            number += 1
            candidate = f"{name}_{number}"
        unique[candidate] = None
    return [*unique]


def _module_of(compiled: Any, args: Sequence[Any]) -> _native.Source:
    proto = compiled.experimental_get_compiler_ir(*args)(stage="hlo_serialized")
    return Source(proto, "<tf.function>").native()


def _find_parameters(tf: Any, f: Any, args: Sequence[Any], captured: list[Any]) -> list[bool]:
    """Whether each input has become a parameter.

    TensorFlow does not say, so a second module also returns its inputs. Those that come back as
    constants were compiled in. A variable is always a parameter.
    """

    def inputs(arguments: Sequence[Any]) -> list[Any]:
        return [x for _, x in _named_tensors(tf, "", arguments)] + captured

    def probe(*arguments: Any) -> Any:
        results = f(*arguments)
        return [tf.identity(x) for x in inputs(arguments)], results

    passed_on = _native.returned_parameters(_module_of(tf.function(probe, jit_compile=True), args))
    return [isinstance(x, tf.Variable) or passed_on[i] for i, x in enumerate(inputs(args))]


def to_hlo(f: Any, args: Sequence[Any], *, text: bool) -> tuple[bytes, dict[str, Any]]:
    """The module of f(*args), and the present values of the parameters that f has captured."""
    tf = sys.modules["tensorflow"]
    compiled = tf.function(lambda *arguments: f(*arguments), jit_compile=True)
    concrete = compiled.get_concrete_function(*args)
    variables = {variable.handle.ref(): variable for variable in concrete.variables}
    captured = [variables.get(x.ref(), x) for x in concrete.captured_inputs]

    bound = inspect.signature(getattr(f, "python_function", f)).bind(*args).arguments
    arguments = [path for item in bound.items() for path, _ in _named_tensors(tf, *item)]
    others = [
        x.name.removesuffix(":0") if isinstance(x, tf.Variable) else "captured" for x in captured
    ]
    names = _made_unique(arguments + others)
    is_kept = _find_parameters(tf, f, args, captured)
    kept = [name for name, keep in zip(names, is_kept, strict=True) if keep]
    if fixed := [name for name in arguments if name not in kept]:
        message = f"TensorFlow has compiled in the present value of {', '.join(fixed)}"
        warnings.warn(message, stacklevel=3)
    results = [path for path, _ in _named_tensors(tf, "result", concrete.structured_outputs)]

    module = _native.to_hlo(_module_of(compiled, args), not text, kept, results)
    values = zip(names[len(arguments) :], captured, strict=True)
    return module, {name: np.asarray(x) for name, x in values if name in kept}
