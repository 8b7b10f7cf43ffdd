"""Numba decorators with one set of compiler options and a dependency-aware disk cache."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from numbers import Number
from types import ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba import extending, types
from numba.core.typing.templates import infer_global

from rootscreen_plugin.numerics.compiler import InnerCompiler, KernelCompiler

_JIT_OPTIONS: dict[str, Any] = {
    # Input validation excludes NaN. "ninf" is omitted because kernels use infinity.
    "fastmath": {"reassoc", "contract", "nnan", "nsz", "arcp"},
    "error_model": "numpy",
    # Kernels allocate nothing, and reference counts on shared arrays cause thread contention.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_PACKAGE = __name__.partition(".")[0]


def compile_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL."""
    # numba invalidates a cache only when the kernel's own file changes. The cache is named after
    # the function, so a hash in that name also invalidates it when a callee changes.
    function.__qualname__ += "_" + _hash_module(sys.modules[function.__module__])
    options = {"nogil": True, "pipeline_class": KernelCompiler, **_JIT_OPTIONS}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the package directory nor the user's cache is writable.
        return cast(Function, numba.njit(**options)(function))


class _InnerFunctionType(types.Dispatcher):  # type: ignore[misc]
    """A callee that is compiled once per signature, whatever its caller or constant arguments.

    `register_jitable` compiles once more for each set of caller options, and `njit` for each
    literal argument.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        # The base class holds only a weak reference.
        self._dispatcher = numba.njit(
            no_cpython_wrapper=True, pipeline_class=InnerCompiler, **_JIT_OPTIONS
        )(function)
        super().__init__(self._dispatcher)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return super().get_call_type(context, tuple(map(types.unliteral, args)), kws)


extending.register_model(_InnerFunctionType)(extending.models.OpaqueModel)


def compile_inner[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function when a kernel calls it. Calls from Python run uncompiled.

    It has no machine code of its own, so a compiled caller must use `KernelCompiler`.
    """
    infer_global(function, _InnerFunctionType(function))
    return function


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a function into its callers, as a SIMD loop body or a returned view requires."""
    return cast(Function, numba.njit(inline="always", pipeline_class=KernelCompiler)(function))


def define_intrinsic(
    fallback: Callable[..., Any],
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Define an operation in LLVM IR. Under NUMBA_DISABLE_JIT, `fallback` replaces it."""
    return (lambda _: fallback) if numba.config.DISABLE_JIT else extending.intrinsic


@cache
def _hash_module(module: ModuleType) -> str:
    """Hash the source of `module` and every import that its compiled code can use."""
    digest = hashlib.sha256(inspect.getsource(module).encode())
    for value in vars(module).values():
        if _is_constant(value):
            digest.update(repr(value.tolist() if isinstance(value, np.ndarray) else value).encode())
        elif (dependency := _find_compiled_module(value)) not in (None, module):
            digest.update(_hash_module(dependency).encode())
    return digest.hexdigest()[:12]


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, Number | np.ndarray)


def _find_compiled_module(value: object) -> ModuleType | None:
    """Return the module of this package that defines `value`, if a kernel can depend on it."""
    module = inspect.getmodule(value)
    if module is None or module.__name__.partition(".")[0] != _PACKAGE:
        return None
    uses_jit = any(getattr(item, "__module__", "") == __name__ for item in vars(module).values())
    is_named_tuple = isinstance(value, type) and issubclass(value, tuple)
    return module if uses_jit or is_named_tuple or value is module else None
