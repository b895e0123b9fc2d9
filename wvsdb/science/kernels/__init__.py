"""Numba kernels that are compiled once per machine, and then run without importing numba.

Importing numba and loading from its own cache would take half of a one-star command, and that cache
serves stale code after a callee in another file changes. A kernel may use anything defined in its own
folder, and nothing from other folders: the folder's content is the key of its compiled form.
"""

import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from wvsdb.science.kernels.cache import cache_root, folder_key, kept

__all__ = ["cache_root", "kernel", "trailing_zeros"]

Function = TypeVar("Function", bound=Callable[..., Any])

_C_ORDER, _F_ORDER, _WRITEABLE = 0x1, 0x2, 0x400  # numpy's flags
_FLAGS = _C_ORDER | _F_ORDER | _WRITEABLE
# To numba, an array that is in both orders is in C's.
_LAYOUTS = [flags & ~_F_ORDER if flags & _C_ORDER else flags for flags in range(_FLAGS + 1)]
# And it takes Python's numbers for numpy's.
_SCALARS: dict[type, type] = {bool: bool, np.bool_: bool, float: float, np.float64: float, np.int64: int}
_LOADING = threading.RLock()


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, with the GIL released and numpy's rules for division by zero."""

    def decorate(function: Function) -> Function:
        return cast(Function, Kernel(function, options))

    return decorate


class Kernel:
    """Takes arrays, numbers, None and tuples of those, and has machine code for each set of their types."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        # numba looks for these two names when it inlines one kernel in another.
        self.py_func, self.targetoptions = function, options
        self.compiled: dict[object, Callable[..., Any]] = {}
        self._source = Path(function.__code__.co_filename)
        self._key = folder_key(
            self._source.parent
        )  # now, since an upgrade may replace the files of running code

    def __call__(self, *arguments: Any) -> Any:
        types = _types(arguments)
        return (self.compiled.get(types) or self._load(types, arguments))(*arguments)

    @functools.cached_property
    def _dispatcher(self) -> Any:
        from wvsdb.science.kernels.compiler import dispatcher

        return dispatcher(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        """What numba takes this for when another kernel calls it."""
        return self._dispatcher._numba_type_

    def _load(self, types: object, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        from wvsdb.science.kernels import loader

        def compile_now() -> loader.MachineCode:
            from wvsdb.science.kernels.compiler import machine_code

            return machine_code(self._dispatcher, arguments)

        with _LOADING:
            if types not in self.compiled:
                name = f"{self._source.stem}.{self.py_func.__name__}"
                code = kept(self._key, name, f"{types!r} {loader.platform()}", compile_now)
                self.compiled[types] = loader.load(code, self.py_func)
        return self.compiled[types]


class _TrailingZeros:
    """numba's intrinsic of that name, for use within kernels."""

    @property
    def _numba_type_(self) -> Any:
        from wvsdb.science.kernels.compiler import trailing_zeros_type

        return trailing_zeros_type()


trailing_zeros = cast(Callable[[Any], int], _TrailingZeros())


def _types(values: tuple[Any, ...]) -> object:
    """All that numba tells apart. Machine code does not check what it is given, so nothing may be left out."""
    return tuple(
        [
            (value.dtype, value.ndim, _LAYOUTS[value.flags.num & _FLAGS])
            if (kind := type(value)) is np.ndarray
            else _SCALARS.get(kind) or _other_type(value)
            for value in values
        ]
    )


def _other_type(value: Any) -> object:
    if isinstance(value, tuple):
        return type(value), _types(value)
    if type(value) is int and -(2**63) <= value < 2**63:
        return int
    if value is None or isinstance(value, np.number):
        return type(value)
    if isinstance(value, np.ndarray) and not hasattr(value, "mask"):  # such as an array mapped from a file
        return type(value), _types((np.asarray(value),))
    raise TypeError(
        f"A kernel takes unmasked arrays, 64-bit numbers, None and tuples, not {type(value).__name__}."
    )
