"""Pixels on a Dask cluster. Only this module needs the `scan` extra."""

import logging
import signal
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask
import distributed

from wvsdb.archives.bulk import PixelFile
from wvsdb.errors import WvsdbError
from wvsdb.science.sky.cells import pixels_around
from wvsdb.workflows.scan_pixel import Harvest, Screening, finish_pixel, inner_harvest, read_pixel, rim_for

CONNECT_SECONDS = 30
_PIXELS_AHEAD_PER_THREAD = 8
_MAX_FRUITLESS_ROUNDS = 2
_START_ATTEMPTS = 10
_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1h",
}

log = logging.getLogger(__name__)


@contextmanager
def dask_client(scheduler: str | None, n_workers: int) -> Iterator[Any]:
    with ExitStack() as stack:
        address = scheduler or _start_local_cluster(stack, n_workers)
        try:
            client = stack.enter_context(
                distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise WvsdbError(f"Cannot use the Dask scheduler {scheduler}: {error}") from error
        if not client.nthreads():
            log.info("Waiting for workers to join %s.", scheduler)
        yield client


def _start_local_cluster(stack: ExitStack, n_workers: int) -> Any:
    """Whoever can reach a scheduler can run code, so it takes loopback connections only, with one-off TLS keys."""
    stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="wvsdb-", ignore_cleanup_errors=True))
    # Workers inherit the blocked signal, so Ctrl-C reaches only this process, which stops them.
    resource_tracker.ensure_running()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return stack.enter_context(_new_cluster(n_workers, folder, _START_ATTEMPTS))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _new_cluster(n_workers: int, folder: str, n_attempts: int) -> Any:
    """Dask replaces a worker that dies later, but gives up if one dies while the cluster starts."""
    try:
        return distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or its empty web server takes port 8787
            local_directory=folder,
            silence_logs=logging.CRITICAL,
        )
    except RuntimeError as error:
        if n_attempts == 1:
            raise WvsdbError(
                f"Dask's workers do not start: {error.__cause__ or error}. Lower --jobs."
            ) from error
    return _new_cluster(n_workers, folder, n_attempts - 1)


def harvests(
    client: Any, screening: Screening, files: Mapping[int, Sequence[PixelFile]], pixels: Sequence[int]
) -> Iterator[tuple[int, Harvest]]:
    """Each pixel's harvest, in order whatever the cluster, so that sources get the same ids on any.

    Dask repeats the work of a worker that dies. A pixel that it gives up on, after several deaths, is tried
    again at the end for as long as that gets any done.
    """
    n_fruitless = 0
    while pixels:
        given_up = []
        for pixel, future in _submitted(client, screening, files, pixels):
            try:
                harvest = future.result()
            except distributed.KilledWorker:
                given_up.append(pixel)
                continue
            except CancelledError as error:
                raise WvsdbError("The Dask scheduler was lost. Run the scan again to go on.") from error
            except (WvsdbError, OSError):
                raise  # the machine's fault, such as a full disk, and not the pixel's
            except Exception as error:
                harvest = Harvest(error=f"It or a neighbour raised {error!r}.")
            yield pixel, harvest
        n_fruitless = n_fruitless + 1 if len(given_up) == len(pixels) else 0
        if n_fruitless == _MAX_FRUITLESS_ROUNDS:
            cause = "Every worker that took it or a neighbour died, perhaps for lack of memory. Lower --jobs."
            yield from ((pixel, Harvest(error=cause)) for pixel in given_up)
            return
        pixels = given_up


def _submitted(
    client: Any, screening: Screening, files: Mapping[int, Sequence[PixelFile]], pixels: Sequence[int]
) -> Iterator[tuple[int, Any]]:
    """Futures, submitted only a little ahead of the one that is awaited."""
    wanted = set(pixels)
    inner: dict[int, Any] = {}
    rims: dict[int, dict[int, Any]] = {}  # by the pixel that needs them, then by the one that gives them
    read: set[int] = set()
    ahead: deque[tuple[int, Any]] = deque()
    for place, pixel in enumerate(pixels):
        options = {"pure": False, "priority": -place}
        for each in pixels_around(pixel):
            if each in files and each not in read:
                read.add(each)
                reading = client.submit(
                    read_pixel, screening, each, files[each], each not in wanted, **options
                )
                if each in wanted:
                    inner[each] = client.submit(inner_harvest, reading, **options)
                for user in wanted.intersection(pixels_around(each)):
                    rims.setdefault(user, {})[each] = client.submit(rim_for, reading, user, **options)
        future = client.submit(finish_pixel, screening, pixel, inner.pop(pixel), rims.pop(pixel), **options)
        ahead.append((pixel, future))
        while len(ahead) > _PIXELS_AHEAD_PER_THREAD * sum(client.nthreads().values()):
            yield ahead.popleft()
    while ahead:
        yield ahead.popleft()
