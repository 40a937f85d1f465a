"""The precision lab. docs/precision.md defines the formats and the figures."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Unpack, get_args

from . import _native, _tracing
from ._executable import ModuleLike, Options, Shapes, Source, native_options, shapes_of

# In the order of tools/lab/simulate.h.
Rounding = Literal["nearest", "toward-zero", "stochastic"]


@dataclasses.dataclass(frozen=True)
class Simulation:
    """A format is a float type's name, or eXmY. `format` may also be mxfp8 or mxfp4."""

    format: str = ""
    _: dataclasses.KW_ONLY
    accumulate: str = ""
    rounding: Rounding = "nearest"
    saturate: bool = False
    only: str | Iterable[str] = ()  # Opcodes and instructions' names.


@dataclasses.dataclass(frozen=True, repr=False)
class Diagnosis:
    """Prints as a ranked table. The first four fields are those of `hlojit precision --json`."""

    instructions: list[dict[str, Any]]
    first_non_finite: dict[str, Any] | None
    result_errors: list[float | None]
    unknown_errors: list[dict[str, Any]]
    html: str
    _text: str

    def __repr__(self) -> str:
        return self._text


@dataclasses.dataclass(frozen=True, repr=False)
class MixedModule:
    """Prints as a report. `module` is HLO text, and the rest is as with `--search --json`."""

    module: str
    narrowed: int
    wide: list[dict[str, Any]]
    error: float
    original_seconds: float
    mixed_seconds: float
    _text: str

    def __repr__(self) -> str:
        return self._text


def _native_simulation(simulation: Simulation | str) -> _native.Simulation:
    s = Simulation(simulation) if isinstance(simulation, str) else simulation
    roundings = get_args(Rounding)
    if s.rounding not in roundings:
        raise ValueError(f"unknown rounding '{s.rounding}'; there are {', '.join(roundings)}")
    only = [s.only] if isinstance(s.only, str) else [*s.only]
    return s.format, s.accumulate, roundings.index(s.rounding), s.saturate, only


def _subject(
    module: ModuleLike | Callable[..., Any], arguments: Sequence[Any]
) -> tuple[_native.Source, Sequence[Any]]:
    if not callable(module):
        source = Source(module)
        return source.native(shapes_of(arguments) if source.is_polymorphic else None), arguments
    text, leaves = _tracing.lower_with_leaves(module, arguments)
    return Source(text, getattr(module, "__name__", None)).native(), leaves


def simulate(module: ModuleLike, simulation: Simulation | str, /, *, shapes: Shapes = None) -> str:
    """The text of a module that behaves as if its floats had another format."""
    return _native.simulate(Source(module).native(shapes), _native_simulation(simulation))


def diagnose(
    module: ModuleLike | Callable[..., Any],
    /,
    *arguments: Any,
    simulate: Simulation | str = "",
    seed: int = 0,
    **options: Unpack[Options],
) -> Diagnosis:
    """Runs a module or a JAX function beside an f64 shadow, and finds where it loses accuracy."""
    text, fields, html = _native.diagnose(
        *_subject(module, arguments), seed, _native_simulation(simulate), native_options(options)
    )
    return Diagnosis(**json.loads(fields), html=html, _text=text)


def search(
    module: ModuleLike | Callable[..., Any],
    /,
    *arguments: Any,
    type: str = "bf16",
    tolerance: float = 1e-2,
    progress: Callable[[str], object] = lambda line: None,
    seed: int = 0,
    **options: Unpack[Options],
) -> MixedModule:
    """Finds what of a module or a JAX function can run in `type`, within a relative error."""
    text, fields, mixed = _native.search(
        *_subject(module, arguments), seed, type, tolerance, progress, native_options(options)
    )
    return MixedModule(**json.loads(fields), module=mixed, _text=text)
