"""One worker: claim jobs, measure and classify their sources, store the results."""

import time
from collections.abc import Callable, Sequence

from wvsdb.errors import InputError, SchemaError
from wvsdb.science.classification import decide
from wvsdb.store import installed, queue
from wvsdb.store.connection import Connection, fetcher
from wvsdb.store.reading import (
    Sample,
    StoredMeasurement,
    read_curves,
    read_measurements,
    read_model,
    read_samples,
)
from wvsdb.store.results import Result, store_results
from wvsdb.workflows.analysis import measure_curve

BATCH_SECONDS = 0.5  # long enough to hide the round trips; short enough to stop quickly and end together
LARGEST_BATCH = 512
CURVES_IN_MEMORY = 64


def run_worker(
    conn: Connection, *, until_idle: bool, should_stop: Callable[[], bool] = lambda: False
) -> None:
    """Work until told to stop or, with `until_idle`, until no job is left to any worker."""
    queue.register_worker(conn)
    batch_size = queue.FIRST_BATCH
    while not should_stop():
        queue.run_sweeps(conn)
        # Asked before a claim, so that workers left over from before an upgrade take nothing.
        if not installed.is_current(conn):
            raise SchemaError("The database was upgraded while this worker ran. Start `wvsdb work` again.")
        if source_ids := queue.claim(conn, batch_size):
            started = time.monotonic()
            _process(conn, source_ids)
            fitting = int(len(source_ids) * BATCH_SECONDS / (time.monotonic() - started))
            batch_size = max(1, min(fitting, 4 * batch_size, LARGEST_BATCH))
        elif until_idle and queue.is_idle(conn):
            return
        else:
            queue.wait_for_jobs(conn, timeout_s=0.02 if until_idle else 1.0)


def _process(conn: Connection, source_ids: Sequence[int]) -> None:
    fetch = fetcher(conn)
    model = read_model(fetch)  # after the claim: a promotion from now on queues these jobs again
    known = read_measurements(fetch, source_ids)
    fresh, errors = _measure(conn, [source_id for source_id in source_ids if source_id not in known])
    measured = known | fresh
    stored_samples = read_samples(fetch, model.name, source_ids)
    samples = [stored_samples.get(source_id, Sample()) for source_id in measured]
    decisions = decide(
        model,
        [each.measurement for each in measured.values()],
        training_rows=[sample.training_row for sample in samples],
    )
    results = [
        Result(
            source_id, each.photometry_version, each.measurement, source_id in fresh, decision, sample.name
        )
        for (source_id, each), decision, sample in zip(measured.items(), decisions, samples, strict=True)
    ]
    with conn.transaction():
        still_mine = queue.finish(conn, [source_id for source_id in source_ids if source_id not in errors])
        store_results(conn, model.name, [result for result in results if result.source_id in still_mine])
        queue.set_aside(conn, errors)


def _measure(
    conn: Connection, source_ids: Sequence[int]
) -> tuple[dict[int, StoredMeasurement], dict[int, str]]:
    measured, errors = {}, {}
    for start in range(0, len(source_ids), CURVES_IN_MEMORY):
        for source_id, stored in read_curves(
            fetcher(conn), source_ids[start : start + CURVES_IN_MEMORY]
        ).items():
            try:
                measured[source_id] = StoredMeasurement(
                    stored.photometry_version, measure_curve(stored.curve)
                )
            except OSError:
                raise  # the machine's fault, such as a full disk under the kernel cache, and not the star's
            except Exception as error:
                errors[source_id] = str(error) if isinstance(error, InputError) else repr(error)
    return measured, errors
