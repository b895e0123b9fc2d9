"""Download a catalogue from VizieR's TAP service, in as many pages as its row limit needs.

VizieR may cut a reply short without saying so, and sends errors with HTTP 200. So each page is counted
first, and accepted only when that many rows have come.
"""

import itertools
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyvo

from wvsdb.archives.http import HTTP_ERRORS, Session, busy_retries
from wvsdb.errors import ArchiveError, InputError
from wvsdb.formats.labels.catalogues import Catalogue
from wvsdb.formats.table import Table, open_table
from wvsdb.formats.table.votable import RowLimitError

TAP_URL = "https://tapvizier.cds.unistra.fr/TAPVizieR/tap"
PAGE_ROWS = 200_000
TIMEOUT_SECONDS = 600
RETRIES = busy_retries(3, backoff_s=2)
_NARROWEST_PAGE_DEG = 1e-4


def download(
    catalogue: Catalogue, folder: Path, url: str, on_progress: Callable[[int, int], None]
) -> list[Path]:
    """VOTables in `folder` that together hold every row. Raises `ArchiveError` if they cannot be had."""
    with Session(TIMEOUT_SECONDS, RETRIES) as session:
        download = _Download(catalogue, folder, pyvo.dal.TAPService(url, session=session))
        n_rows, n_done, pages = download.count(""), 0, []
        for page, n_in_page in download.pages("", n_rows, (0.0, 360.0)):
            pages.append(page)
            n_done += n_in_page
            on_progress(n_done, n_rows)
    if n_done != n_rows or n_rows == 0:
        raise download.error(f"it lists {n_rows:,} rows but gave {n_done:,}.")
    return pages


class _Download:
    def __init__(self, catalogue: Catalogue, folder: Path, service: Any) -> None:
        self._catalogue, self._service = catalogue, service
        self._paths = (folder / f"reply-{number}.xml" for number in itertools.count())

    def count(self, where: str) -> int:
        reply = self._ask("COUNT(*) AS n", where, max_rows=2)
        counts = [n for chunk in reply.chunks(reply.columns[:1]) for n in chunk.texts(reply.columns[0])]
        if len(counts) != 1 or not (counts[0] or "").isdecimal():
            raise self.error("its reply to a count of the rows is no number.")
        return int(counts[0] or 0)

    def pages(
        self, where: str, n_rows: int, ra_range: tuple[float, float] | None
    ) -> Iterator[tuple[Path, int]]:
        """The rows that meet `where`, which confines them to `ra_range`; halved until each half comes whole."""
        if n_rows == 0:
            return
        if n_rows <= PAGE_ROWS and (page := self._whole_page(where, n_rows)):
            yield page, n_rows
            return
        if ra_range is None or ra_range[1] - ra_range[0] < _NARROWEST_PAGE_DEG:
            raise self.error(f"it keeps truncating a reply of {n_rows:,} rows.")
        ra, (low, high) = f'"{self._catalogue.vizier_ra}"', ra_range
        middle = (low + high) / 2
        parts: list[tuple[str, tuple[float, float] | None]] = [
            (
                f" WHERE {ra} >= {start:.20f} AND {ra} {'<=' if stop == 360 else '<'} {stop:.20f}",
                (start, stop),
            )
            for start, stop in ((low, middle), (middle, high))
        ]
        for part, part_range in parts if where else [*parts, (f" WHERE {ra} IS NULL", None)]:
            yield from self.pages(part, self.count(part), part_range)

    def error(self, cause: str) -> ArchiveError:
        return ArchiveError(
            f"Cannot fetch {self._catalogue.origin} from {self._service.baseurl}: {cause} Nothing was imported. "
            f"Try again later, or download {self._catalogue.vizier_table} and use `wvsdb labels import`."
        )

    def _whole_page(self, where: str, n_rows: int) -> Path | None:
        columns = ", ".join(f'"{name}"' for name in self._catalogue.vizier_columns) or "*"
        try:
            # One more than is expected: a service may report overflow on merely reaching the limit.
            reply = self._ask(columns, where, max_rows=n_rows + 1, may_overflow=True)
        except RowLimitError:
            return None
        n_given = sum(chunk.n_rows for chunk in reply.chunks(reply.columns[:1]))
        return reply.path if n_given == n_rows else None

    def _ask(self, columns: str, where: str, max_rows: int, may_overflow: bool = False) -> Table:
        path = next(self._paths)
        adql = f'SELECT {columns} FROM "{self._catalogue.vizier_table}"{where}'
        try:
            with (
                self._service.create_query(adql, maxrec=max_rows).submit() as response,
                path.open("wb") as file,
            ):
                shutil.copyfileobj(response.raw, file)
        except HTTP_ERRORS as error:
            raise self.error(f"{error}.") from error
        status = "" if response.ok else f"HTTP {response.status_code}: "
        try:
            reply = open_table(path)
        except InputError as error:
            if may_overflow and isinstance(error, RowLimitError):
                raise
            raise self.error(status + str(error).removeprefix(f"{path}: ")) from error
        if status or not reply.columns:
            raise self.error(f"{status}its reply is no table.")
        return reply
