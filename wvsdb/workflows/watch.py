"""Load what is new and complete in a watched folder."""

import fcntl
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import wvsdb
from wvsdb.formats import find_files
from wvsdb.store import files
from wvsdb.store.connection import Connection
from wvsdb.workflows.ingest import FileReport, ingest


def ingest_new(
    conn: Connection,
    paths: Sequence[Path],
    sources_path: Path | None = None,
    *,
    quiet_seconds: float,
    survey: str | None = None,
    dataset: str | None = None,
    replaces: bool = False,
) -> Iterator[FileReport]:
    """Like `ingest`, but a file that was seen as it is now is not read, and one being written is left."""
    if sources_path and _is_being_written(sources_path, quiet_seconds):
        yield FileReport(sources_path, "still being written")
        return
    how = (wvsdb.__version__, sources_path and files.signature(sources_path), survey)
    signatures = {
        path: f"{files.signature(path)} {how}"
        for path in find_files(paths, leave_out=sources_path, may_be_empty=True)
    }
    seen = files.watched(conn, [files.real_path(path) for path in signatures])
    new = [path for path, signature in signatures.items() if seen.get(files.real_path(path)) != signature]
    unfinished = {path for path in new if _is_being_written(path, quiet_seconds)}
    yield from (FileReport(path, "still being written") for path in sorted(unfinished))
    complete = [path for path in new if path not in unfinished]
    for report in ingest(conn, complete, sources_path, survey=survey, dataset=dataset, replaces=replaces):
        # The signature from before the load: a file that changed since then is new again next time.
        files.mark_watched(conn, files.real_path(report.path), signatures[report.path])
        yield report


def _is_being_written(path: Path, quiet_seconds: float) -> bool:
    try:
        # Unlike the modification time, which copying programs set back, this moves with every write.
        if time.time() - path.stat().st_ctime < quiet_seconds:
            return True
        if sys.platform == "linux":
            with path.open("rb") as stream:
                # The kernel grants a read lease only if nobody has the file open for writing. A writer that
                # then arrives sends a signal; SIGURG is ignored, where the default SIGIO would kill.
                fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:
        pass  # another user's file, or a network disk, has no leases; one that cannot be read is refused later
    return False
