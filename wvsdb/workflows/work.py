"""Keep a worker process running on each core, and replace any that dies."""

import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection as Pipe
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import psycopg

from wvsdb.errors import ServerError, WvsdbError
from wvsdb.store import queue
from wvsdb.store.connection import Connection, connect, scalar
from wvsdb.workflows.database import database_url

POLL_SECONDS = 0.25
RECONNECT_SECONDS = 60.0
MAX_EARLY_DEATHS = 20  # in a row, with no job done between them
_EXIT_CONNECTION_LOST = 75


@dataclass(frozen=True, slots=True)
class WorkSummary:
    n_classified: int
    n_failed: int  # all that are set aside, from earlier runs too


def work(
    url: str | None,
    n_workers: int,
    *,
    until_idle: bool,
    on_progress: Callable[[int, int | None], None] = lambda done, total: None,
) -> WorkSummary:
    """Run workers until interrupted or, with `until_idle`, until the queue is empty."""
    crew = _Crew(url, until_idle)
    try:
        first_id = crew.last_classification_id()
        if not (until_idle and queue.is_idle(crew.conn)):
            for _ in range(n_workers):
                crew.hire()
        while crew.workers:
            try:
                crew.replace_the_dead()
                done = crew.last_classification_id() - first_id
                on_progress(done, done + crew.estimate_waiting())
            except psycopg.OperationalError:
                crew.reconnect()
        query = "SELECT count(*) FROM wvsdb.classifications WHERE classification_id > %s"
        return WorkSummary(scalar(crew.conn, query, [first_id]), queue.count(crew.conn)[1])
    finally:
        crew.dismiss()


class _Crew:
    def __init__(self, url: str | None, until_idle: bool) -> None:
        self._asked_url, self._until_idle = url, until_idle
        self._url = database_url(url)
        self.conn: Connection = connect(self._url)
        self.workers: dict[Pipe, BaseProcess] = {}
        self._deaths_since: tuple[int, int] = (0, 0)  # (deaths, the last classification before them)
        self._waiting, self._next_count_at = 0, 0.0

    def hire(self) -> None:
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(
            target=_worker_main, args=(self._url, self._until_idle, sender), daemon=True
        )
        # A child inherits the blocked signal, so Ctrl-C reaches only this process, which stops them in order.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            process.start()
            self.workers[receiver] = process
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        sender.close()

    def replace_the_dead(self) -> None:
        ended = wait(list(self.workers), POLL_SECONDS)
        for pipe in [pipe for pipe in self.workers if pipe in ended]:
            process = self.workers.pop(pipe)
            with pipe:
                try:
                    message = pipe.recv()
                except EOFError:
                    message = None
            process.join()
            if message:
                raise WvsdbError(message)
            if process.exitcode:
                self.reconnect()
                self._count_death(process.exitcode)
                self.hire()

    def reconnect(self) -> None:
        """Wait for a server that is restarting; the embedded one is started again."""
        self.conn.close()
        deadline = time.monotonic() + RECONNECT_SECONDS
        while self.conn.closed:
            try:
                self._url = database_url(self._asked_url)
                self.conn = connect(self._url)
            except (ServerError, psycopg.OperationalError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(POLL_SECONDS)

    def last_classification_id(self) -> int:
        return int(scalar(self.conn, "SELECT coalesce(max(classification_id), 0) FROM wvsdb.classifications"))

    def estimate_waiting(self) -> int:
        """The length of the queue, counted so seldom that a long one costs the server little."""
        started = time.monotonic()
        if started >= self._next_count_at:
            self._waiting = queue.count(self.conn)[0]
            self._next_count_at = started + 100 * (time.monotonic() - started)
        return self._waiting

    def dismiss(self) -> None:
        """Let each worker finish its batch."""
        for process in self.workers.values():
            process.terminate()
        for pipe, process in self.workers.items():
            process.join()
            pipe.close()
        self.conn.close()

    def _count_death(self, exit_code: int) -> None:
        progress = self.last_classification_id() + queue.count(self.conn)[1]
        deaths = self._deaths_since[0] + 1 if progress == self._deaths_since[1] else 1
        self._deaths_since = (deaths, progress)
        if deaths > MAX_EARLY_DEATHS and not queue.is_idle(self.conn):
            raise WvsdbError(
                f"{deaths} workers in a row died before any did a job, the last with exit code {exit_code}."
            )


def _worker_main(url: str, until_idle: bool, errors: Pipe) -> None:
    from wvsdb.workflows.worker import run_worker  # the supervisor has no need of numba

    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    parent = multiprocessing.parent_process()
    try:
        with connect(url) as conn:
            run_worker(
                conn,
                until_idle=until_idle,
                should_stop=lambda: stopping.is_set() or not (parent and parent.is_alive()),
            )
    except (ServerError, psycopg.OperationalError) as error:
        if isinstance(error, psycopg.errors.DiskFull):
            errors.send(f"The database's disk is full: {error}")
        sys.exit(_EXIT_CONNECTION_LOST)
    except (WvsdbError, OSError, psycopg.Error) as error:
        errors.send(str(error))
