"""What the precision lab examines: a module or a JAX function, with its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._executable import Executable, ModuleLike, Source, shapes_of
from ._jit import Lowering, Specialization
from ._tracing import traceable_of


class ModuleSubject:
    def __init__(self, source: _native.Source, arguments: Sequence[Any]) -> None:
        self._source, self._arguments = source, arguments
        self._callbacks: tuple[Callable[..., Any], ...] | None = None
        self._result_names: list[str] = []

    def native(
        self,
        seed: int,
        options: _native.Options,
        read_source: Callable[[str], str],
        progress: Callable[[str], object],
    ) -> _native.Subject:
        arrays = self.arrays_of(self._arguments)
        names, callbacks = self._result_names, self._callbacks
        return self._source, arrays, names, callbacks, seed, options, read_source, progress

    def arrays_of(self, arguments: Sequence[Any]) -> Sequence[Any]:
        return arguments

    def as_results(self, values: list[Any]) -> Any:
        """Given one value for each of the module's results."""
        return values

    def as_function(self, handle: _native.Handle) -> Callable[..., Any]:
        return Executable(handle)


class FunctionSubject(ModuleSubject):
    def __init__(self, f: Callable[..., Any], arguments: Sequence[Any]) -> None:
        import jax

        self._traceable = traceable_of(f, arguments)
        self._traced = self._traceable.trace(arguments, {})
        self._lowering = Lowering(self._traced)
        super().__init__(self._lowering.source, arguments)
        self._callbacks = self._lowering.callbacks
        results, self._result_tree = jax.tree.flatten_with_path(self._traced.out_info)
        self._result_names = [f"result{jax.tree_util.keystr(path)}" for path, _ in results]
        _, self._structure = self._flatten(arguments)

    def _flatten(self, arguments: Sequence[Any]) -> tuple[list[Any], Any]:
        import jax

        dynamic, static = self._traceable.split(*self._traceable.for_jax(arguments, {}))
        leaves, tree = jax.tree.flatten(dynamic)
        return leaves, (tree, static)

    def _leaves_of(self, arguments: Sequence[Any]) -> list[Any]:
        import jax

        leaves, structure = self._flatten(arguments)
        if structure != self._structure:
            raise TypeError(f"expected arguments like {self._structure}, found {structure}")
        arrays = [jax.numpy.asarray(leaf) for leaf in leaves]
        is_key = [jax.numpy.issubdtype(x.dtype, jax.dtypes.prng_key) for x in arrays]
        return [jax.random.key_data(x) if key else x for x, key in zip(arrays, is_key, strict=True)]

    def arrays_of(self, arguments: Sequence[Any]) -> Sequence[Any]:
        return [None] * self._lowering.tokens + self._leaves_of(arguments)

    def as_results(self, values: list[Any]) -> Any:
        import jax

        return jax.tree.unflatten(self._result_tree, values[self._lowering.tokens :])

    def as_function(self, handle: _native.Handle) -> Callable[..., Any]:
        run = Specialization(self._traced, self._lowering, handle, self._leaves_of(self._arguments))
        return lambda *arguments: run(self._leaves_of(arguments))


def subject_of(module: ModuleLike | Callable[..., Any], arguments: Sequence[Any]) -> ModuleSubject:
    if callable(module):
        return FunctionSubject(module, arguments)
    source = Source(module)
    shapes = shapes_of(arguments) if source.is_polymorphic else None
    return ModuleSubject(source.native(shapes), arguments)
