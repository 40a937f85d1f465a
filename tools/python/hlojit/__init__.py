"""Compiles StableHLO, HLO and JAX functions to native code for the CPU, and runs them."""

from . import _native
from ._executable import ArraySpec, Error, Executable, Options, compile, load
from ._jit import jit
from ._lab import Diagnosis, MixedModule, Simulation, diagnose, search, simulate
from ._tracing import export

__all__ = [
    "ArraySpec",
    "Diagnosis",
    "Error",
    "Executable",
    "MixedModule",
    "Options",
    "Simulation",
    "compile",
    "diagnose",
    "export",
    "jit",
    "load",
    "search",
    "simulate",
]
__version__ = _native.version
