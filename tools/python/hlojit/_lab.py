"""The precision lab. docs/precision.md defines the formats and the figures."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import linecache
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, Unpack, get_args

from . import _native
from ._executable import ModuleLike, Options, Shapes, Source, native_options
from ._subjects import subject_of

# In the order of tools/lab/simulate.h.
Rounding = Literal["nearest", "toward-zero", "stochastic"]
Progress = Callable[[str], object]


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
    """Prints as a report. The fields up to `errors` are those of `hlojit precision --json`."""

    clean: bool
    lines: list[dict[str, Any]]
    instructions: list[dict[str, Any]]
    first_non_finite: dict[str, Any] | None
    result_errors: list[float | None]
    result_names: list[str]
    unknown_errors: list[dict[str, Any]]
    noise_results: list[int]
    disputed: list[dict[str, Any]]
    no_wider: list[dict[str, Any]]
    compile_seconds: float
    run_seconds: float
    errors: Any  # `result_errors`, in the pytree of a JAX function's results.
    html: str
    _text: str

    def __repr__(self) -> str:
        return self._text


@dataclasses.dataclass(frozen=True, repr=False)
class MixedModule:
    """Prints as a report, and is called as what was searched is, with arguments of the same shapes.

    `module` is HLO text, and the rest is as with `--search --json`.
    """

    module: str
    narrowed: int
    wide: list[dict[str, Any]]
    lines: list[dict[str, Any]]
    error: float
    validation_error: float | None
    noise_results: list[int]
    interrupted: bool
    original_seconds: float
    mixed_seconds: float
    _text: str
    _function: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __repr__(self) -> str:
        return self._text


def _native_simulation(simulation: Simulation | str) -> _native.Simulation:
    s = Simulation(simulation) if isinstance(simulation, str) else simulation
    roundings = get_args(Rounding)
    if s.rounding not in roundings:
        raise ValueError(f"unknown rounding '{s.rounding}'; there are {', '.join(roundings)}")
    only = [s.only] if isinstance(s.only, str) else [*s.only]
    return s.format, s.accumulate, roundings.index(s.rounding), s.saturate, only


def _read_source(file: str) -> str:
    """A notebook's cells are in the cache alone. Of files, only Python is read, as in C++."""
    if not file.endswith(".py") and file not in linecache.cache:
        return ""
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


@contextlib.contextmanager
def _status_line() -> Iterator[Progress]:
    """Shows how far the work is on one line of the terminal, if there is one."""

    def show(text: str) -> None:
        if sys.stderr and sys.stderr.isatty():
            printable = "".join(filter(str.isprintable, text))
            print(f"\r\033[K{printable[:78]}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        show("")


@contextlib.contextmanager
def _first_interrupt() -> Iterator[Callable[[], bool]]:
    """Gives a test for Ctrl-C, which raises only if it comes a second time."""
    seen: list[object] = []

    def note(number: int, frame: object) -> None:
        seen.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    traps = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if traps:
        signal.signal(signal.SIGINT, note)
    try:
        yield lambda: bool(seen)
    finally:
        if traps:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def simulate(module: ModuleLike, simulation: Simulation | str, /, *, shapes: Shapes = None) -> str:
    """The text of a module that behaves as if its floats had another format."""
    return _native.simulate(Source(module).native(shapes), _native_simulation(simulation))


def diagnose(
    module: ModuleLike | Callable[..., Any],
    /,
    *arguments: Any,
    simulate: Simulation | str = "",
    tolerance: float | None = None,
    exhaustive: bool = False,
    progress: Progress | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Diagnosis:
    """Runs a module or a JAX function beside a wider shadow, and finds the lines to change."""
    subject = subject_of(module, arguments)
    with _status_line() as show:
        text, fields, html = _native.diagnose(
            subject.native(seed, native_options(options), _read_source, progress or show),
            _native_simulation(simulate),
            tolerance,
            exhaustive,
        )
    found = json.loads(fields)
    errors = subject.as_results(found["result_errors"])
    return Diagnosis(**found, errors=errors, html=html, _text=text)


def search(
    module: ModuleLike | Callable[..., Any],
    /,
    *arguments: Any,
    type: str = "bf16",
    tolerance: float = 1e-2,
    validate_on: Sequence[Any] | None = None,
    progress: Progress | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> MixedModule:
    """Finds what of a module or a JAX function can run in `type`, within a relative error.

    `validate_on` is a second tuple of arguments. Ctrl-C gives the best so far.
    """
    subject = subject_of(module, arguments)
    second = None if validate_on is None else subject.arrays_of(validate_on)
    with _status_line() as show, _first_interrupt() as is_interrupted:
        text, fields, mixed, handle = _native.search(
            subject.native(seed, native_options(options), _read_source, progress or show),
            type,
            tolerance,
            second,
            is_interrupted,
        )
    function = subject.as_function(handle)
    return MixedModule(**json.loads(fields), module=mixed, _text=text, _function=function)
