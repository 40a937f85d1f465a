"""Compiles HLO modules and JAX functions to native code for the CPU, and runs them."""

from . import _native
from ._executable import ArraySpec, Error, Executable, Options, compile, load
from ._jax import export, jit

__all__ = ["ArraySpec", "Error", "Executable", "Options", "compile", "export", "jit", "load"]
__version__ = _native.version
