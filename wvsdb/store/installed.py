"""Whether a database holds this version's schema. Every command asks, so this imports nothing heavy."""

import functools
import hashlib
from pathlib import Path

import psycopg

import wvsdb
from wvsdb.errors import SchemaError
from wvsdb.store.connection import Connection, scalar

_PACKAGE = Path(wvsdb.__file__).parent
_INSTALLED_FROM_PACKAGE = (
    "columns.py",
    "science/classes.py",
    "science/features/*.py",
    "starter/*.*",
    "store/tables/*.py",
)


def data_folder(name: str) -> Path:
    """`db` or `migrations`: inside the package when installed, beside it in a checkout."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parent / name


@functools.cache
def package_digest() -> str:
    """A checksum of everything that `install` puts in a database."""
    digest = hashlib.sha256(wvsdb.__version__.encode())
    patterns = [(data_folder("db"), "*.sql"), (data_folder("migrations"), "versions/*.py")]
    for folder, pattern in (*patterns, *((_PACKAGE, pattern) for pattern in _INSTALLED_FROM_PACKAGE)):
        for path in sorted(folder.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def exists(conn: Connection) -> bool:
    return bool(scalar(conn, "SELECT to_regclass('wvsdb.installation')"))


def is_current(conn: Connection) -> bool:
    try:
        with conn.transaction():
            return bool(scalar(conn, "SELECT digest FROM wvsdb.installation") == package_digest())
    except psycopg.errors.UndefinedTable:
        return False


def refuse_newer(conn: Connection) -> None:
    """Raise SchemaError if a later wvsdb set the database up: installing this one would undo its work."""
    from packaging.version import Version

    from wvsdb.science.features import FEATURE_VERSION

    if not exists(conn):
        return
    query = (
        "SELECT wvsdb_version, feature_version, version_num FROM wvsdb.installation, wvsdb.alembic_version"
    )
    for version, feature_version, revision in conn.execute(query):
        if (
            Version(version) > Version(wvsdb.__version__)
            or feature_version > FEATURE_VERSION
            or not any(data_folder("migrations").glob(f"versions/{revision}_*.py"))
        ):
            raise SchemaError(
                f"The database was set up by a newer wvsdb ({version}: tables {revision}, features "
                f"{feature_version}) than this one ({wvsdb.__version__}, in {_PACKAGE}). Upgrade wvsdb."
            )
