"""Modules in, callables out."""

from __future__ import annotations

import math
import os
import pathlib
import threading
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np

from . import _native

# StableHLO (text, bytecode or a jax.export file), HLO text, a serialized HloModuleProto or
# HloProto, or the path of any of these. An HLO proto's path ends in .pb.
ModuleLike: TypeAlias = str | bytes | bytearray | os.PathLike[str]
# For a module with `?` in its types: the shape of every argument, with a `?` or without.
Shapes: TypeAlias = Iterable[Iterable[int]] | None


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
    shape: tuple[int, ...]  # With None for a size that each call decides.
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


def _specs(shapes: list[_native.Shape]) -> tuple[ArraySpec | None, ...]:
    return tuple(None if shape is None else ArraySpec(*shape) for shape in shapes)


class Source:
    """A module's contents. StableHLO is read at once, since it may be specialized many times."""

    def __init__(self, module: ModuleLike, name: str | None = None) -> None:
        if isinstance(module, str | bytes | bytearray):
            contents, self._name = module, name or "<module>"
            self._is_proto = not isinstance(module, str)
        else:
            path = pathlib.Path(module)
            contents, self._name = path.read_bytes(), name or str(path)
            self._is_proto = path.suffix == ".pb"
        self._module: str | bytes | _native.StableHlo
        if read := _native.read_stablehlo(contents, self._name):
            self._module, self.arguments, self.results = read[0], _specs(read[1]), _specs(read[2])
        else:
            self._module = contents if isinstance(contents, str) else bytes(contents)
            self.arguments = self.results = ()
        self.is_polymorphic = any(spec and None in spec.shape for spec in self.arguments)

    def native(self, shapes: Shapes = None) -> _native.Source:
        if shapes is not None and isinstance(self._module, str | bytes):
            raise TypeError("`shapes` is for StableHLO; the shapes of HLO are fixed")
        dims = None if shapes is None else [tuple(shape) for shape in shapes]
        return self._module, self._name, self._is_proto, dims


def shapes_of(arguments: Iterable[Any]) -> Iterator[tuple[int, ...]]:
    for argument in arguments:
        if isinstance(argument, tuple):
            yield from shapes_of(argument)
        else:
            yield tuple(argument.shape) if hasattr(argument, "shape") else np.shape(argument)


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
        self.arguments = _specs(arguments)
        self.results = _specs(results[:-1] if self._has_sizes else results)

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


class _PolymorphicExecutable(Executable):
    """Compiles the module for each new combination of shapes that it is called with."""

    def __init__(self, source: Source, options: _native.Options) -> None:
        self._source, self._options = source, options
        self._by_shapes: dict[tuple[tuple[int, ...], ...], Executable] = {}
        self._compiling = threading.Lock()
        self.arguments, self.results = source.arguments, source.results

    def __call__(self, *arguments: Any, seed: int = 0) -> Any:
        shapes = tuple(shapes_of(arguments))
        if shapes not in self._by_shapes:
            with self._compiling:
                if shapes not in self._by_shapes:
                    handle = _native.compile(self._source.native(shapes), self._options)
                    self._by_shapes[shapes] = Executable(handle)
        return self._by_shapes[shapes](*arguments, seed=seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        raise Error("a saved executable has fixed shapes; give `shapes` to hlojit.compile")


def compile(
    module: ModuleLike,
    /,
    *,
    name: str | None = None,
    shapes: Shapes = None,
    **options: Unpack[Options],
) -> Executable:
    """Compiles a module's contents, or the file at a pathlib.Path. Messages call it `name`.

    If its types hold `?`, it is compiled for `shapes` or, without them, for those of each call.
    """
    source = Source(module, name)
    if source.is_polymorphic and shapes is None:
        return _PolymorphicExecutable(source, native_options(options))
    return Executable(_native.compile(source.native(shapes), native_options(options)))


def load(path: str | os.PathLike[str], *, threads: int = 0) -> Executable:
    """Reads what Executable.save wrote, and compiles it again if its code does not fit here.

    The file holds machine code, so load only what you trust.
    """
    try:
        return Executable(_native.load(pathlib.Path(path).read_bytes(), threads))
    except Error as error:
        raise Error(f"{os.fspath(path)}: error: {error}") from None
