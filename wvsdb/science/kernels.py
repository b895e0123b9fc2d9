"""Compile numba kernels once per machine, into a cache that cannot serve stale code.

numba notices changes to a kernel's own file only, not to a callee or constant in another. Here the
cache is keyed by the content of the kernel's whole folder, so a kernel may use anything defined
beside it, and nothing from other folders. The key holds no path: a cache can be copied between
installations of the same code.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


def cache_root() -> Path:
    """The folder of compiled kernels: `WVSDB_CACHE`, or the platform's user cache."""
    return Path(os.environ.get("WVSDB_CACHE") or platformdirs.user_cache_path("wvsdb")) / "kernels"


@functools.cache
def _folder_key(folder: Path) -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(folder.glob("*.py")):
        digest.update(source.read_bytes())
    return f"{folder.name}-{digest.hexdigest()[:16]}"


class ContentLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Tells numba to keep a kernel under the key of its folder."""

    def get_cache_path(self) -> str:
        return str(cache_root() / _folder_key(Path(self._py_file).parent))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler, and scipy: half a second that loading does not need.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with the cache above, the GIL released and numpy's rules for division by zero."""

    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        users_locators = numba.config.CACHE_LOCATOR_CLASSES
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.ContentLocator"
        try:
            compiled._cache = _Cache(function)
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = users_locators
        return cast(Function, compiled)

    return compile_lazily
