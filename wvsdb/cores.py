"""How many processes or threads to start."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

Result = TypeVar("Result")
_MAX_THREADS = 3  # more would only wait for the GIL


def available_cores() -> int:
    """The cores that this process may use, which a container or a batch system may limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_threads(calls: Iterable[Callable[[], Result]]) -> list[Result]:
    """The results, in order, of calls that spend about half their time or more in kernels, which release the GIL."""
    from concurrent.futures import ThreadPoolExecutor

    n_threads = min(available_cores(), _MAX_THREADS)
    if n_threads == 1 or "plpy" in sys.modules:  # PostgreSQL can cancel only its own thread
        return [call() for call in calls]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(lambda call: call(), calls))
