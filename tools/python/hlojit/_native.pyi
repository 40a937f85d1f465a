from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

class Handle: ...

# The module, what messages call it, and whether it is a proto.
Source: TypeAlias = tuple[str | bytes, str, bool]
# cpu, threads, fast_math, flush_subnormals, cache_dir.
Options: TypeAlias = tuple[str, int, bool, bool, bytes]
# format, accumulate, rounding, saturate, only.
Simulation: TypeAlias = tuple[str, str, int, bool, list[str]]
# Dimensions and type, or None for a token.
Shape: TypeAlias = tuple[tuple[int, ...], np.dtype[Any]] | None

version: str

def compile(source: Source, options: Options, /) -> Handle: ...
def load(saved: bytes, threads: int, /) -> Handle: ...
def save(handle: Handle, /) -> bytes: ...

# The arguments, the results, and whether the last result holds the sizes of the others.
def signature(handle: Handle, /) -> tuple[list[Shape], list[Shape], bool]: ...
def run(handle: Handle, arguments: Sequence[Any], seed: int, /) -> list[Any]: ...
def signature_key(leaves: list[Any], /) -> bytes | None: ...
def simulate(source: Source, simulation: Simulation, /) -> str: ...

# These give the report as text and as JSON, and then the page or the mixed module.
def diagnose(
    source: Source, arguments: Sequence[Any], seed: int, simulation: Simulation, options: Options, /
) -> list[str]: ...
def search(
    source: Source,
    arguments: Sequence[Any],
    seed: int,
    type: str,
    tolerance: float,
    progress: Callable[[str], object],
    options: Options,
    /,
) -> list[str]: ...
