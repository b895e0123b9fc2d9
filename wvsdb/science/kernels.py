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


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with the cache above, the GIL released and numpy's rules for division by zero."""

    def compile_lazily(function: Function) -> Function:
        users_locators = numba.config.CACHE_LOCATOR_CLASSES
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.ContentLocator"
        try:
            jit = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
            return cast(Function, jit(function))
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = users_locators

    return compile_lazily
