"""Asynchronous TAP jobs that survive a flaky service and an interrupted client.

A job's address and its reply are kept in a folder, under a digest of the query, until the caller has
stored the rows. The same query then picks up the job or the reply instead of asking again.
"""

import contextlib
import hashlib
import io
import random
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import pyvo
import requests

from wvsdb.archives.http import HTTP_ERRORS, Session
from wvsdb.errors import ArchiveError, InputError
from wvsdb.formats.table import Table, open_table
from wvsdb.formats.table.votable import RowLimitError

UPLOAD_NAME = "targets"
KEEP_DAYS = 3
_LONGEST_POLL_S = 15.0
_LONGEST_PAUSE_S = 300.0
_GONE = (404, 410)
_FAILED_PHASES = ("ERROR", "ABORTED", "ABORT", "CANCELLED")  # the last two are IRSA's own
# astropy's parser swaps the process's warning filters, which two threads must not do at once.
_PARSING = threading.Lock()

Result = TypeVar("Result")


class QueryError(ArchiveError):
    """The service is there, but could not answer this query."""


class _JobGoneError(ArchiveError):
    pass


@dataclass(frozen=True, slots=True)
class Patience:
    retries: int = 4
    backoff_s: float = 1.0  # the first pause; each is twice the last
    timeout_s: float = 120.0  # of silence on a connection
    job_timeout_s: float = 6 * 3600.0


@dataclass(frozen=True, slots=True)
class Query:
    adql: str
    needs: Sequence[str]  # keys of the columns without which a reply is no answer
    max_rows: int
    upload: bytes = b""  # a VOTable


@dataclass
class TapClient:
    """One thread's queries. `forget` drops what was kept of them."""

    url: str
    folder: Path
    patience: Patience
    stop: threading.Event
    _stems: list[Path] = field(default_factory=list)

    def ask(self, query: Query) -> Table:
        """The whole reply. Raises `RowLimitError` if it is truncated, and otherwise `ArchiveError`."""
        digest = hashlib.sha256(f"{self.url}\n{query.adql}\n{query.max_rows}\n".encode() + query.upload)
        stem = self.folder / digest.hexdigest()
        self._stems.append(stem)
        with Session(self.patience.timeout_s) as session:
            return self._retrying(lambda: self._attempt(session, query, stem))

    def forget(self) -> None:
        for stem in self._stems:
            for suffix in (".job", ".xml"):
                stem.with_suffix(suffix).unlink(missing_ok=True)

    def _attempt(self, session: Session, query: Query, stem: Path) -> Table:
        job_file, reply_file = stem.with_suffix(".job"), stem.with_suffix(".xml")
        try:
            if not reply_file.exists():
                if not (job_file.exists() and job_file.read_text()):
                    job_file.write_text(self._submit(session, query, reply_file))
                self._wait(session, job_file.read_text())
                _save(session.get(f"{job_file.read_text()}/results/result", stream=True), reply_file)
                _delete_job(session, job_file)
            return _read(reply_file, query)
        except (QueryError, _JobGoneError):
            _delete_job(session, job_file)
            raise

    def _submit(self, session: Session, query: Query, reply_file: Path) -> str:
        uploads = {UPLOAD_NAME: io.BytesIO(query.upload)} if query.upload else None
        request = pyvo.dal.TAPQuery(
            self.url, query.adql, mode="async", maxrec=query.max_rows, uploads=uploads, session=session
        )
        with request.submit() as response:
            if response.history:
                return str(response.url)
            # No redirect, so no job. IRSA sends its reason as a VOTable or a web page, often with HTTP 200.
            _save(response, reply_file)
        _read(reply_file, query)
        reply_file.unlink()
        raise ArchiveError("it started no job.")

    def _wait(self, session: Session, job_url: str) -> None:
        started = time.monotonic()
        job = _open_job(session, job_url)
        # A long job outlasts many passing faults, so each poll has its own retries.
        while (phase := self._retrying(lambda: _phase(job))) != "COMPLETED":
            waited_s = time.monotonic() - started
            if phase == "ARCHIVED":
                raise _JobGoneError("it discarded the job.")
            if phase in _FAILED_PHASES:
                summary = _polling(lambda: job.job.errorsummary)
                said = summary.message.content if summary and summary.message else "no reason given"
                raise QueryError(f"its job ended as {phase}: {' '.join(str(said).split())[:300]}")
            if waited_s > self.patience.job_timeout_s:
                raise QueryError(f"its job was still {phase} after {waited_s:.0f} s.")
            if phase in ("PENDING", "HELD"):
                job.run()
            self._pause(poll_pause_s(waited_s, self.patience.backoff_s))

    def _retrying(self, action: Callable[[], Result]) -> Result:
        n_failures = 0
        while True:
            try:
                return action()
            except (ArchiveError, pyvo.dal.DALAccessError, *HTTP_ERRORS) as error:
                n_failures += 1
                if n_failures > self.patience.retries:
                    raise _described(error) from error
                pause_s = self.patience.backoff_s * 2 ** (n_failures - 1) * random.uniform(0.75, 1.25)
                self._pause(min(max(pause_s, _retry_after_s(error)), _LONGEST_PAUSE_S))

    def _pause(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise InterruptedError


def poll_pause_s(waited_s: float, backoff_s: float) -> float:
    """Pauses double at first, so that a quick job is soon seen to end, and then grow by a quarter."""
    return min(backoff_s / 100 + waited_s, backoff_s / 5 + waited_s / 4, _LONGEST_POLL_S)


def sweep_folder(folder: Path) -> None:
    """Make the folder, and clear it of what no client came back for."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - KEEP_DAYS * 86_400:
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def _open_job(session: Session, job_url: str) -> pyvo.dal.AsyncTAPJob:
    return _polling(lambda: pyvo.dal.AsyncTAPJob(job_url, session=session))


def _phase(job: pyvo.dal.AsyncTAPJob) -> str:
    return _polling(lambda: str(job.phase))


def _polling(action: Callable[[], Result]) -> Result:
    try:
        return action()
    except pyvo.dal.DALServiceError as error:
        if error.code in _GONE:
            raise _JobGoneError("it lost the job.") from error
        raise
    except (ValueError, AttributeError) as error:  # how pyvo fails on a page that describes no job
        raise ArchiveError("it sent something other than the job's state.") from error


def _delete_job(session: Session, job_file: Path) -> None:
    """Spare the service a job that is of no more use. If that fails, the job expires."""
    with contextlib.suppress(FileNotFoundError, *HTTP_ERRORS):
        job_url = job_file.read_text()
        job_file.unlink()
        session.delete(job_url, allow_redirects=False)


def _save(response: requests.Response, path: Path) -> None:
    with response, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        if response.status_code in _GONE:
            raise _JobGoneError(f"HTTP {response.status_code} for {response.url}.")
        if response.status_code != 400:  # which comes with the reason
            response.raise_for_status()
        partial = Path(folder) / path.name
        with partial.open("wb") as file:
            file.writelines(response.iter_content(1 << 20))
        partial.replace(path)


def _read(path: Path, query: Query) -> Table:
    try:
        with _PARSING:
            table = open_table(path)
            if missing := [key for key in query.needs if not table.has(key)]:
                raise table.error(f"it is no table with the column {missing[0]}.")
            n_rows = sum(chunk.n_rows for chunk in table.chunks([table.find(query.needs[0])]))
    except RowLimitError:
        raise
    except InputError as error:
        path.unlink(missing_ok=True)
        raise QueryError(f"its reply is of no use: {str(error).removeprefix(f'{path}: ')}") from error
    if n_rows >= query.max_rows:
        raise RowLimitError(f"The reply reached the limit of {query.max_rows:,} rows.")
    return table


def _retry_after_s(error: Exception) -> float:
    response = getattr(getattr(error, "cause", None) or error, "response", None)
    stated = response.headers.get("Retry-After", "") if response is not None else ""
    return float(stated) if stated.isdecimal() else 0.0


def _described(error: Exception) -> ArchiveError:
    if isinstance(error, ArchiveError):
        return error
    cause = getattr(error, "cause", None) or error
    if isinstance(cause, requests.HTTPError) and cause.response is not None:
        return ArchiveError(f"it answered HTTP {cause.response.status_code} {cause.response.reason}.")
    if isinstance(cause, requests.Timeout):
        return ArchiveError("it timed out.")
    return ArchiveError(f"the connection failed: {cause}")
