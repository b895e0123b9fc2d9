"""What every table definition shares."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from wvsdb.columns import FIELDS, comment

SCHEMA = "wvsdb"
metadata = sa.MetaData(
    schema=SCHEMA,
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    },
)

_SQL_TYPES: dict[type, Any] = {
    int: sa.Integer,
    float: sa.Double,
    bool: sa.Boolean,
    str: sa.Text,
    list: ARRAY(sa.Text),
    dict: JSONB,
}


def column(name: str, kind: Any, doc: str, *items: Any, unit: str = "", **options: Any) -> sa.Column[Any]:
    """A documented column, NOT NULL unless it says otherwise. `kind` is a Python or SQLAlchemy type."""
    options.setdefault("nullable", False)
    return sa.Column(name, _SQL_TYPES.get(kind, kind), *items, comment=comment(doc, unit), **options)


def shared(name: str, *items: Any, **options: Any) -> sa.Column[Any]:
    """A column that `wvsdb.columns` defines."""
    field = FIELDS[name]
    kind = sa.BigInteger if name.endswith("_id") else field.kind
    return column(name, kind, field.doc, *items, unit=field.unit, **options)


def optional(*names: str) -> list[sa.Column[Any]]:
    """Shared columns that may be NULL."""
    return [shared(name, nullable=True) for name in names]


def timestamp(name: str, doc: str) -> sa.Column[Any]:
    return column(name, sa.DateTime(timezone=True), doc, server_default=sa.text("now()"))


def role_name(name: str, doc: str) -> sa.Column[Any]:
    return column(name, str, doc, server_default=sa.text("CURRENT_USER"))
