"""Fetch targets from IRSA in batches. Each batch's photometry and outcomes are stored in one transaction."""

import hashlib
import itertools
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wvsdb.archives.irsa import Cones, Holdings, ask_irsa
from wvsdb.archives.tap import Patience, QueryError, TapClient, sweep_folder
from wvsdb.errors import ArchiveError
from wvsdb.formats.table.votable import RowLimitError
from wvsdb.science.kernels import cache_root
from wvsdb.science.sky import separation_arcsec
from wvsdb.store import archives, sources
from wvsdb.store.archives import Outcome
from wvsdb.store.connection import Connection, Lock, lock_until_commit, scalar, storable
from wvsdb.store.files import FileCounts
from wvsdb.workflows.fetch_matching import find_sources, match_targets, query_radius_arcsec
from wvsdb.workflows.fetch_targets import Pick, Target, TargetList
from wvsdb.workflows.loader import store_download

log = logging.getLogger(__name__)

MAX_FAILURES_IN_A_ROW = 4  # of batches; then the service is taken to be down
_NO_SOURCE: tuple[int | None, str | None, str | None] = (None, None, None)


@dataclass(frozen=True, slots=True)
class FetchSettings:
    irsa_url: str
    batch_size: int = 500
    connections: int = 2  # jobs at IRSA at once
    refresh: bool = False  # ask again for targets that have an answer
    patience: Patience = field(default_factory=Patience)


class TargetReport(NamedTuple):
    target_id: str
    outcome: str
    separation_arcsec: float | None
    source_id: int | None
    name: str | None
    designation: str | None
    n_sources: int
    n_exposures: int
    note: str | None


def fetch(
    conn: Connection,
    targets: TargetList,
    settings: FetchSettings,
    on_progress: Callable[[int, int | None], None] = lambda done, total: None,
) -> list[TargetReport]:
    """A report for every target, in order. Those that an earlier fetch answered are not asked for again."""
    run = _Run(conn, targets, settings)
    with conn.transaction():
        answered = {} if settings.refresh else archives.answered_searches(conn, list(run.by_search))
        if targets.is_file:
            _withdraw_corrected(conn, targets)
        run.record(answered)
    with conn.transaction():
        unplaced = [
            (each, Outcome("failed", note=each.problem)) for each in targets.targets if each.ra is None
        ]
        run.write(unplaced)
    run.ask_for_the_rest(on_progress)

    outcomes = [
        run.outcomes.get(each.search) or Outcome("failed", note=each.problem) for each in targets.targets
    ]
    names = archives.source_names(conn, [each.source_id for each in outcomes if each.source_id])
    return [
        TargetReport(
            target.target_id,
            each.outcome,
            each.separation_arcsec,
            *names.get(each.source_id or 0, _NO_SOURCE),
            each.n_sources,
            each.n_exposures,
            each.note,
        )
        for target, each in zip(targets.targets, outcomes, strict=True)
    ]


def _withdraw_corrected(conn: Connection, targets: TargetList) -> None:
    """A target whose position was corrected must not leave its id on the star that it first hit."""
    by_id: dict[str, list[Target]] = {}
    for target in targets.targets:
        if target.search:
            by_id.setdefault(target.target_id, []).append(target)
    lock_until_commit(conn, Lock.SOURCES)
    asked = [(target_id, each.search) for target_id, same in by_id.items() for each in same]
    for target_id, source_id, former_ra, former_dec in archives.drop_superseded(conn, targets.name, asked):
        now = by_id[target_id]
        ra, dec, radius_arcsec = np.array([(t.ra, t.dec, t.radius_arcsec) for t in now], np.float64).T
        if (separation_arcsec(former_ra, former_dec, ra, dec) > 2 * radius_arcsec).all():
            archives.drop_aliases(conn, source_id, targets.name, target_id, now[0].name)
            sources.refresh_labels(conn, [source_id])
            log.info(
                "Target %r has moved. It no longer means source %s, which keeps its name.",
                target_id,
                source_id,
            )


class _Run:
    def __init__(self, conn: Connection, targets: TargetList, settings: FetchSettings) -> None:
        self._conn, self._list_name, self._settings = conn, targets.name, settings
        self.outcomes: dict[str, Outcome] = {}
        self.by_search: dict[str, list[Target]] = {}
        for target in targets.targets:
            if target.search:
                self.by_search.setdefault(target.search, []).append(target)

    def ask_for_the_rest(self, on_progress: Callable[[int, int | None], None]) -> None:
        """Threads talk to IRSA; this one alone stores. They are daemons, so Ctrl-C waits for no reply."""
        waiting = deque(self._batches())
        replies: queue.SimpleQueue[tuple[list[Target], TapClient, Holdings | Exception]] = queue.SimpleQueue()
        folder, stop = self._reply_folder(), threading.Event()

        def ask(batch: list[Target]) -> None:
            client = TapClient(self._settings.irsa_url.rstrip("/"), folder, self._settings.patience, stop)
            ra, dec = np.array([(target.ra, target.dec) for target in batch], np.float64).T
            try:
                replies.put((batch, client, ask_irsa(client, Cones(ra, dec, query_radius_arcsec(batch[0])))))
            except Exception as error:
                replies.put((batch, client, error))

        n_asking = n_failures = 0
        try:
            while waiting or n_asking:
                on_progress(len(self.outcomes), len(self.by_search))
                while waiting and n_asking < self._settings.connections:
                    threading.Thread(target=ask, args=[waiting.popleft()], daemon=True).start()
                    n_asking += 1
                batch, client, reply = replies.get()
                n_asking -= 1
                if isinstance(reply, Holdings):
                    self._store(batch, reply)
                    client.forget()
                    n_failures = 0
                    continue
                if not isinstance(reply, RowLimitError | ArchiveError):
                    raise reply
                can_halve = isinstance(reply, RowLimitError | QueryError) and len(batch) > 1
                n_failures += not can_halve
                if n_failures >= MAX_FAILURES_IN_A_ROW:
                    self._fail([*batch, *itertools.chain.from_iterable(waiting)], reply)
                    waiting.clear()
                elif can_halve:
                    # Halves bring a long reply under the limit, and close in on a target that IRSA refuses.
                    client.forget()
                    waiting.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
                else:
                    self._fail(batch, reply)
        finally:
            stop.set()

    def record(self, outcomes: dict[str, Outcome]) -> None:
        self.write([(target, each) for search, each in outcomes.items() for target in self.by_search[search]])
        self.outcomes |= outcomes

    def write(self, outcomes: Sequence[tuple[Target, Outcome]]) -> None:
        if not outcomes:
            return
        lock_until_commit(self._conn, Lock.SOURCES)
        rows = [(t.target_id, t.search, t.ra, t.dec, t.radius_arcsec, outcome) for t, outcome in outcomes]
        archives.record_fetches(self._conn, self._list_name, rows)
        own = [(t, each.source_id) for t, each in outcomes if each.source_id and t.pick is not Pick.ALL]
        aliases = [(source_id, "", target.name) for target, source_id in own if target.name]
        aliases += [
            (source_id, self._list_name, t.target_id) for t, source_id in own if t.target_id != t.name
        ]
        if aliases:
            sources.add_aliases(self._conn, aliases)
            sources.refresh_labels(self._conn, [source_id for source_id, _, _ in aliases])

    def _batches(self) -> list[list[Target]]:
        """The same targets always make the same batches, so an interrupted run's jobs are found again."""
        by_radius: dict[float, list[Target]] = {}
        for search, (target, *_) in self.by_search.items():
            if search not in self.outcomes:
                by_radius.setdefault(query_radius_arcsec(target), []).append(target)
        size = self._settings.batch_size
        return [
            same[start : start + size] for same in by_radius.values() for start in range(0, len(same), size)
        ]

    def _reply_folder(self) -> Path:
        root = cache_root().with_name("replies")
        sweep_folder(root)
        database = scalar(self._conn, "SELECT 'wvsdb'::regnamespace::oid || current_database()")
        folder = root / hashlib.sha256(f"{self._conn.info.dsn} {database}".encode()).hexdigest()[:16]
        sweep_folder(folder)
        return folder

    def _fail(self, batch: Sequence[Target], error: Exception) -> None:
        failure = Outcome("failed", note=storable(f"{self._settings.irsa_url} failed: {error}"))
        with self._conn.transaction():
            self.record({target.search: failure for target in batch})

    def _store(self, batch: Sequence[Target], holdings: Holdings) -> None:
        found = find_sources(holdings)
        matches = match_targets(batch, found)
        curves = {index: found[index].curve for match in matches for index in match.sources}
        for target, match in zip(reversed(batch), reversed(matches), strict=True):
            if target.name and match.sources:
                curves[match.sources[0]] = replace(curves[match.sources[0]], name=target.name)

        counts = FileCounts("IRSA TAP reply", holdings.n_rows, set_aside=dict(holdings.set_aside))
        with self._conn.transaction():
            entries = [found[index].entry for index in curves]
            _, stored = store_download(
                self._conn, self._settings.irsa_url, counts, list(curves.values()), entries
            )
            source_ids = dict(zip(curves, stored, strict=True))
            outcomes = {
                target.search: Outcome(
                    match.outcome,
                    source_ids[match.sources[0]] if match.sources else None,
                    None if match.separation_arcsec is None else round(match.separation_arcsec, 3),
                    len(match.sources),
                    sum(curves[index].n_exposures for index in match.sources),
                    match.note,
                )
                for target, match in zip(batch, matches, strict=True)
            }
            self.record(outcomes)
