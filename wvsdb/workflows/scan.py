"""Scan the bulk Parquet copy. Each pixel's candidates and its record are stored in one transaction."""

import hashlib
import importlib.util
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import psycopg

from wvsdb.archives.bulk import BulkCopy, PixelFile
from wvsdb.errors import InputError, WvsdbError
from wvsdb.science.sky.cells import N_PIXELS, pixels_around
from wvsdb.store import archives
from wvsdb.store.archives import PixelRecord
from wvsdb.store.connection import Connection, storable
from wvsdb.store.files import FileCounts
from wvsdb.workflows.database import open_database, wait_for_database
from wvsdb.workflows.loader import store_download
from wvsdb.workflows.scan_pixel import Harvest, Screening, harvests_in_turn

_MAX_STORE_ATTEMPTS = 20
_CLUSTER_BYTES = 100_000_000  # about three seconds of work, which is what a cluster takes to start
_PIXEL_BYTES = 2_000_000  # as much work as an empty pixel is


@dataclass(frozen=True, slots=True)
class ScanReport:
    records: list[PixelRecord]  # by pixel
    n_done_before: int


def parse_pixels(text: str) -> set[int]:
    """Numbers and ranges, such as `1986,2000-2010`."""
    pixels: set[int] = set()
    for part in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split() or [""]:
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not span or not int(span[1]) <= int(span[2] or span[1]) < N_PIXELS:
            raise InputError(
                f"{part!r} is no pixel or range. Write 1986,2000-2010, from 0 to {N_PIXELS - 1}."
            )
        pixels.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return pixels


def scan(
    url: str | None,
    copy: BulkCopy,
    *,
    pixels: Collection[int] | None = None,
    min_score: float = 1.0,
    scheduler: str | None = None,
    n_workers: int = 1,
    on_progress: Callable[[int, int | None], None] = lambda done, total: None,
) -> ScanReport:
    """Store and queue the candidates of every pixel that is not yet done with these files and this score."""
    files = copy.files_by_pixel()
    wanted = sorted(files if pixels is None else files.keys() & pixels)
    if not wanted:
        raise InputError(f"{copy.location} has none of these pixels. Its first is {min(files)}.")
    fingerprints = {pixel: _fingerprint(files, pixel, min_score) for pixel in wanted}

    with ExitStack() as stack:
        conn = stack.enter_context(open_database(url))
        records = {
            pixel: record
            for pixel, record in archives.scanned_pixels(conn, copy.location).items()
            if (record.outcome, record.fingerprint) == ("done", fingerprints.get(pixel))
        }
        if waiting := [pixel for pixel in wanted if pixel not in records]:
            on_progress(len(records), len(wanted))
            harvests = _harvests(stack, Screening(copy, min_score), files, waiting, scheduler, n_workers)
            for pixel, harvest in harvests:
                for attempt in range(1, _MAX_STORE_ATTEMPTS + 1):
                    try:
                        records[pixel] = _store(conn, copy, pixel, fingerprints[pixel], harvest)
                        break
                    except psycopg.OperationalError:
                        if not conn.broken or attempt == _MAX_STORE_ATTEMPTS:
                            raise
                        conn = stack.enter_context(wait_for_database(url)[1])
                on_progress(len(records), len(wanted))
    return ScanReport([records[pixel] for pixel in wanted], len(wanted) - len(waiting))


def _harvests(
    stack: ExitStack,
    screening: Screening,
    files: Mapping[int, Sequence[PixelFile]],
    pixels: Sequence[int],
    scheduler: str | None,
    n_workers: int,
) -> Iterator[tuple[int, Harvest]]:
    """From a cluster, unless the local files would be done before one had started."""
    needed = {each: files[each] for pixel in pixels for each in pixels_around(pixel) if each in files}
    n_bytes = sum(_PIXEL_BYTES + sum(file.size_bytes for file in own) for own in needed.values())
    if scheduler is None and screening.copy.is_local and n_bytes < _CLUSTER_BYTES:
        return harvests_in_turn(screening, needed, pixels)
    if not all(map(importlib.util.find_spec, ("dask", "distributed", "cryptography"))):
        raise WvsdbError("`wvsdb scan` needs Dask. Install it with: pip install 'wvsdb[scan]'")
    from wvsdb.workflows.scan_cluster import dask_client, harvests

    client = stack.enter_context(dask_client(scheduler, min(n_workers, len(needed))))
    return harvests(client, screening, needed, pixels)


def _fingerprint(files: Mapping[int, Sequence[PixelFile]], pixel: int, min_score: float) -> str:
    """A new year's files, or a neighbour's that was missing, make a pixel due again."""
    needed = [tuple(file) for each in pixels_around(pixel) for file in files.get(each, ())]
    return hashlib.sha256(ascii((float(min_score), needed)).encode()).hexdigest()[:32]


def _store(conn: Connection, copy: BulkCopy, pixel: int, fingerprint: str, harvest: Harvest) -> PixelRecord:
    outcome = "done" if harvest.error is None else "partial" if harvest.n_rows else "failed"
    with conn.transaction():
        file_id = None
        if outcome != "failed":
            counts = FileCounts(
                "candidates of a scanned pixel", harvest.n_rows, set_aside=dict(harvest.set_aside)
            )
            origin = storable(f"{copy.location} healpix_k5={pixel}")
            file_id, _ = store_download(conn, origin, counts, harvest.candidates)
        totals = (harvest.n_rows, harvest.n_sources, len(harvest.candidates))
        record = PixelRecord(
            pixel, fingerprint, outcome, *totals, harvest.error and storable(harvest.error), file_id
        )
        archives.record_pixel(conn, copy.location, record)
    return record
