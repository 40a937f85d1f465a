from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

class Handle: ...
class StableHlo: ...

# The module, what messages call it, whether it is a proto, and for StableHLO the arguments' shapes.
Source: TypeAlias = tuple[str | bytes | StableHlo, str, bool, list[tuple[int, ...]] | None]
# cpu, threads, fast_math, flush_subnormals, cache_dir.
Options: TypeAlias = tuple[str, int, bool, bool, bytes]
# format, accumulate, rounding, saturate, only.
Simulation: TypeAlias = tuple[str, str, int, bool, list[str]]
# What the lab examines: the module, its arguments, any names for its last results, its callbacks if
# it is from JAX, the seed, the options, and functions that read a source file and show progress.
Subject: TypeAlias = tuple[
    Source,
    Sequence[Any],
    list[str],
    tuple[Callable[..., Any], ...] | None,
    int,
    Options,
    Callable[[str], str],
    Callable[[str], object],
]
# Dimensions, with None for one that is unknown, and type; or None for a token.
Shape: TypeAlias = tuple[tuple[Any, ...], np.dtype[Any]] | None

version: str

# The module, its arguments and its results. None if the contents are not StableHLO.
def read_stablehlo(
    contents: str | bytes | bytearray, name: str, /
) -> tuple[StableHlo, list[Shape], list[Shape]] | None: ...

# For each result, whether it is a parameter passed on.
def returned_parameters(source: Source, /) -> list[bool]: ...

# The module as text or a proto, with new names if there are any. A result past `results` is named
# after the parameter that it updates.
def to_hlo(
    source: Source, as_proto: bool, parameters: list[str] = ..., results: list[str] = ..., /
) -> bytes: ...
def compile(source: Source, options: Options, makes_foreign_calls: bool = ..., /) -> Handle: ...
def load(saved: bytes, threads: int, /) -> Handle: ...
def save(handle: Handle, /) -> bytes: ...

# The arguments, the results, and whether the last result holds the sizes of the others.
def signature(handle: Handle, /) -> tuple[list[Shape], list[Shape], bool]: ...
def run(
    handle: Handle,
    arguments: Sequence[Any],
    seed: int,
    callbacks: tuple[Callable[..., Any], ...] = ...,
    /,
) -> list[Any]: ...
def signature_key(leaves: list[Any], /) -> bytes | None: ...

# `function` is the capsule of an untyped one, or a capsule or None for each stage of a typed one.
def register_function(name: str, function: object, replaces: bool, /) -> None: ...

# The capsules of an XLA_FFI_TypeId and its XLA_FFI_TypeInfo.
def register_type(type_id: object, type_info: object, /) -> None: ...
def simulate(source: Source, simulation: Simulation, /) -> str: ...

# These give the report as text and as JSON, and then the page or the mixed module.
def diagnose(
    subject: Subject, simulation: Simulation, tolerance: float | None, exhaustive: bool, /
) -> tuple[str, str, str]: ...
def search(
    subject: Subject,
    type: str,
    tolerance: float,
    validation_arguments: Sequence[Any] | None,
    should_stop: Callable[[], bool],
    /,
) -> tuple[str, str, str, Handle]: ...
