"""Modules in, callables out."""

from __future__ import annotations

import math
import os
import pathlib
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np

from . import _native

# HLO text, a serialized HloModuleProto or HloProto, or the path of either (a proto ends in .pb).
ModuleLike: TypeAlias = str | bytes | os.PathLike[str]


class Error(Exception):
    """A module is ill-formed or unsupported, a saved executable is refused, or a run failed."""

    __module__ = "hlojit"


class Options(TypedDict, total=False):
    """The keywords that say how to compile."""

    cpu: str  # LLVM's name for a processor. Default: this one.
    threads: int  # It changes no result. Default: all that the process may use.
    fast_math: bool  # Allows FMA, reciprocals and dropped roundings.
    flush_subnormals: bool  # Treats subnormal numbers as zero, as XLA does.
    cache_dir: str | os.PathLike[str]  # Machine code is kept there, and found there again.


class ArraySpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def native_options(options: Options) -> _native.Options:
    for name in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown option '{name}'; there are {', '.join(Options.__annotations__)}")
    return (
        options.get("cpu", ""),
        options.get("threads", 0),
        options.get("fast_math", False),
        options.get("flush_subnormals", False),
        os.fsencode(options.get("cache_dir", "")),
    )


def native_source(module: ModuleLike, name: str | None = None) -> _native.Source:
    if isinstance(module, str | bytes):
        return module, name or "<module>", isinstance(module, bytes)
    path = pathlib.Path(module)
    return path.read_bytes(), name or str(path), path.suffix == ".pb"


def write_whole(path: str | os.PathLike[str], contents: bytes) -> None:
    """A failure leaves the file as it was."""
    target = pathlib.Path(path).resolve()
    temporary = target.with_name(f"{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        temporary.write_bytes(contents)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _at_true_sizes(results: list[Any], sizes: Iterator[int]) -> list[Any]:
    """Each result's elements come first in its array, and `sizes` has all their dimensions."""
    for i, array in enumerate(results):
        if array is None:
            continue
        shape = tuple(next(sizes) for _ in array.shape)
        if shape != array.shape:
            results[i] = array.ravel()[: math.prod(shape)].reshape(shape).copy()
    return results


class Executable:
    """Machine code for one module, from `compile` or `load`. Threads may call it at once.

    `arguments` and `results` describe the arrays, with tuples flattened and None for a token. Where
    a result's size is dynamic, they give its bound.
    """

    def __init__(self, handle: _native.Handle) -> None:
        self._handle = handle
        arguments, results, self._has_sizes = _native.signature(handle)
        self.arguments, self.results = (
            tuple(None if shape is None else ArraySpec(*shape) for shape in shapes)
            for shapes in (arguments, results[:-1] if self._has_sizes else results)
        )

    def __call__(self, *arguments: Any, seed: int = 0) -> Any:
        """Returns a new NumPy array, or a flat tuple of them unless there is exactly one.

        An argument is a NumPy or DLPack array of the parameter's very type and shape, a Python
        number for a scalar, or a tuple of those. A dense, row-major one is read where it lies.
        `seed` is for the `rng` op. Other threads run meanwhile, and so do signal handlers.
        """
        results = _native.run(self._handle, arguments, seed)
        if self._has_sizes:
            results = _at_true_sizes(results[:-1], iter(results[-1].tolist()))
        return results[0] if len(results) == 1 else tuple(results)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the machine code, with the module and options from which to compile it again."""
        write_whole(path, _native.save(self._handle))


def compile(
    module: ModuleLike, /, *, name: str | None = None, **options: Unpack[Options]
) -> Executable:
    """Compiles text, a proto, or the file at a pathlib.Path. Messages call the module `name`."""
    return Executable(_native.compile(native_source(module, name), native_options(options)))


def load(path: str | os.PathLike[str], *, threads: int = 0) -> Executable:
    """Reads what Executable.save wrote, and compiles it again if its code does not fit here.

    The file holds machine code, so load only what you trust.
    """
    try:
        return Executable(_native.load(pathlib.Path(path).read_bytes(), threads))
    except Error as error:
        raise Error(f"{os.fspath(path)}: error: {error}") from None
