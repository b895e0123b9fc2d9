"""Keep a worker process running on each core, replace any that dies, and start due schedules."""

import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection as Pipe
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import psycopg

from wvsdb.errors import ServerError, WvsdbError
from wvsdb.store import queue, schedules
from wvsdb.store.connection import Connection, connect, scalar
from wvsdb.workflows.database import database_url, wait_for_database
from wvsdb.workflows.schedule import Runner, run_if_due

POLL_SECONDS = 0.25
MAX_FRUITLESS_DEATHS = 50  # of workers in a row, with no job done between them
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
    runner: Runner | None = None,
    on_progress: Callable[[int, int | None], None] = lambda done, total: None,
) -> WorkSummary:
    """Work until interrupted or, with `until_idle`, until nothing is queued. With a `runner`, run schedules."""
    crew = _Crew(url, until_idle)
    try:
        first_id = crew.last_classification_id()
        while True:
            try:
                if runner:
                    crew.start_due_schedules(runner)
                crew.hire(queue.workers_needed(crew.conn, n_workers) if until_idle else n_workers)
                if not crew.children:
                    query = "SELECT count(*) FROM wvsdb.classifications WHERE classification_id > %s"
                    return WorkSummary(scalar(crew.conn, query, [first_id]), queue.count(crew.conn)[1])
                crew.collect_the_ended()
                done = crew.last_classification_id() - first_id
                on_progress(done, done + crew.estimate_waiting())
            except psycopg.OperationalError:
                crew.reconnect()
    finally:
        crew.dismiss()


@dataclass(frozen=True, slots=True)
class _Child:
    process: BaseProcess
    schedule_id: int | None  # None for a worker


class _Crew:
    def __init__(self, url: str | None, until_idle: bool) -> None:
        self._asked_url, self._until_idle = url, until_idle
        self._url = database_url(url)
        self.conn: Connection = connect(self._url)
        self.children: dict[Pipe, _Child] = {}
        self._has_run: set[int] = set()
        self._deaths, self._progress_at_last_death = 0, 0
        self._waiting, self._next_count_at = 0, 0.0

    def hire(self, n_workers: int) -> None:
        for _ in range(n_workers - sum(child.schedule_id is None for child in self.children.values())):
            self._start(partial(_work, self._until_idle), None)

    def start_due_schedules(self, runner: Runner) -> None:
        """Each in a process of its own, so that a long fetch holds up neither the queue nor other schedules."""
        running = {child.schedule_id for child in self.children.values()}
        for schedule_id in schedules.unclaimed(self.conn):
            # Or a timetable that is tighter than its task is long would never let the work be idle.
            if schedule_id not in running and not (self._until_idle and schedule_id in self._has_run):
                self._start(partial(_run_schedule, self._url, schedule_id, runner), schedule_id)

    def collect_the_ended(self) -> None:
        ended = wait(list(self.children), POLL_SECONDS)
        for pipe in [pipe for pipe in self.children if pipe in ended]:
            child = self.children.pop(pipe)
            with pipe:
                try:
                    message = pipe.recv()
                except EOFError:
                    message = None
            child.process.join()
            if message:
                raise WvsdbError(message)
            if child.process.exitcode:
                self._count_death(child.process.exitcode)
            elif child.schedule_id is not None:
                self._has_run.add(child.schedule_id)

    def reconnect(self) -> None:
        self.conn.close()
        self._url, self.conn = wait_for_database(self._asked_url)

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
        """Workers finish their batch; a scheduled command is interrupted, and stays due."""
        for child in self.children.values():
            child.process.terminate()
        for pipe, child in self.children.items():
            child.process.join()
            pipe.close()
        self.conn.close()

    def _start(self, task: Callable[[Connection], None], schedule_id: int | None) -> None:
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_child_main, args=(self._url, task, sender))
        # A child inherits the blocked signal, so Ctrl-C reaches only this process, which stops them in order.
        resource_tracker.ensure_running()  # starting it would unblock the signal
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            process.start()
            self.children[receiver] = _Child(process, schedule_id)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        sender.close()

    def _count_death(self, exit_code: int) -> None:
        progress = self.last_classification_id() + queue.count(self.conn)[1]
        self._deaths = self._deaths + 1 if progress == self._progress_at_last_death else 1
        self._progress_at_last_death = progress
        if self._deaths > MAX_FRUITLESS_DEATHS:
            raise WvsdbError(
                f"{self._deaths} workers died with no job done, the last with exit code {exit_code}."
            )


def _child_main(url: str, task: Callable[[Connection], None], errors: Pipe) -> None:
    try:
        with connect(url) as conn:
            task(conn)
    except KeyboardInterrupt:
        pass
    except (ServerError, psycopg.OperationalError) as error:
        if isinstance(error, psycopg.errors.DiskFull):
            errors.send(f"The database's disk is full: {error}")
        sys.exit(_EXIT_CONNECTION_LOST)
    except (WvsdbError, OSError, psycopg.Error) as error:
        errors.send(str(error))


def _work(until_idle: bool, conn: Connection) -> None:
    from wvsdb.workflows.worker import run_worker  # the supervisor has no need of numba

    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    parent = multiprocessing.parent_process()
    run_worker(
        conn,
        until_idle=until_idle,
        should_stop=lambda: stopping.is_set() or not (parent and parent.is_alive()),
    )


def _run_schedule(url: str, schedule_id: int, runner: Runner, conn: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run_if_due(conn, url, schedule_id, runner)
