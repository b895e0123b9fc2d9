"""Backup and restore, by PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from wvsdb.errors import InputError, ServerError
from wvsdb.server.installation import find_installation
from wvsdb.store import installed
from wvsdb.store.connection import Connection, connect, scalar
from wvsdb.workflows.database import database_url, initialise, server_url

_ROLE_IN_DUMP = re.compile(
    r'^(?:GRANT .* TO|ALTER .* OWNER TO) ("(?:[^"\n]|"")+"|[a-z_][\w$]*)[ ;]', re.MULTILINE
)


def backup(url: str | None, path: Path) -> None:
    """Write one consistent snapshot, while workers go on. The file appears whole or not at all."""
    if path.exists():
        raise InputError(f"{path} exists. Name a new file.")
    address = database_url(url)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".wvsdb-") as folder:
        partial = Path(folder, "backup")
        _run(address, "pg_dump", "--format=custom", "--compress=1", f"--file={partial}")
        partial.chmod(0o600)
        partial.rename(path)


def restore(url: str | None, path: Path) -> list[str]:
    """Load a backup into a database that holds nothing, and upgrade it. Gives the roles that had to be made."""
    address = server_url(url)
    with connect(address) as conn:
        definitions = _run(
            address, "pg_restore", "--schema-only", "--file=-", "--", str(path), connected=False
        )
        if "CREATE TABLE wvsdb.installation" not in definitions:
            raise InputError(f"{path} is not a backup of a wvsdb database.")
        _require_empty(conn)
        # The first installation makes wvsdb's roles, which belong to the server and so are in no backup.
        initialise(url)
        missing_roles = [
            role
            for role in sorted(set(_ROLE_IN_DUMP.findall(definitions)))
            if not scalar(conn, "SELECT to_regrole(%s)", [role])
        ]
        for role in missing_roles:
            conn.execute(f"CREATE ROLE {role} NOLOGIN")  # as pg_restore quoted it
        conn.execute("DROP SCHEMA wvsdb CASCADE; DROP EXTENSION q3c")
        try:
            _run(address, "pg_restore", "--single-transaction", "--", str(path))
            conn.execute("ANALYZE")
        finally:
            if not installed.is_current(conn):
                initialise(url)
    return missing_roles


def _require_empty(conn: Connection) -> None:
    """Anything that a user put there counts, since the schema is dropped to make room."""
    relations = conn.execute(
        """SELECT c.oid::regclass::text, nspname = 'wvsdb', relname
        FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'm') AND nspname = 'wvsdb'
            OR relkind IN ('r', 'p', 'm', 'v') AND nspname !~ '^(pg_|information_schema$|wvsdb$)'"""
    ).fetchall()
    for name, is_ours, table in relations:
        condition = _ADDED_BY_USERS.get(table, "true")
        if not is_ours or scalar(conn, f"SELECT EXISTS (SELECT FROM {name} WHERE {condition})"):
            raise InputError(
                f"The database is not empty ({name}), and a restore never overwrites. "
                "Restore into a new WVSDB_HOME, or a new database with --url."
            )


# For the tables that `wvsdb init` fills, the rows that it did not put there.
_ADDED_BY_USERS = {
    "classes": "NOT built_in",
    "model_versions": "NOT is_starter",
    **dict.fromkeys(
        ("alembic_version", "installation", "feature_slots", "model_files", "model_promotions", "sweeps"),
        "false",
    ),
}


def _run(url: str, program: str, *arguments: str, connected: bool = True) -> str:
    with connect(url) as conn:
        installation = find_installation(conn.info.server_version // 10000)
    executable = str(installation.program(program)) if installation else shutil.which(program)
    if executable is None:
        raise ServerError(f"{program} is not installed. On Debian or Ubuntu it is in postgresql-client.")
    environment = os.environ | (installation.library_path() if installation else {})
    settings = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    if "password" in settings:
        environment["PGPASSWORD"] = settings.pop("password")  # other users can read a command's arguments
    command = [executable, *([f"--dbname={make_conninfo(**settings)}"] if connected else []), *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise ServerError(done.stderr.strip())
    return done.stdout
