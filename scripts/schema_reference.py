"""Write docs/schema.md from the comments in a database: python -m scripts.schema_reference"""

import re
from pathlib import Path

from wvsdb.workflows.database import open_database

PAGE = Path(__file__).parents[1] / "docs" / "schema.md"
FIRST = [
    "catalog",
    "epochs",
    "features",
    "sources",
    "labels",
    "classifications",
    "model_versions",
    "provenance",
]
RELATIONS = """
SELECT relname, CASE relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'table' WHEN 'v' THEN 'view' ELSE 'type' END,
    coalesce(obj_description(c.oid, 'pg_class'), obj_description(reltype, 'pg_type')),
    (SELECT json_agg(json_build_array(attname, format_type(atttypid, NULL), col_description(c.oid, attnum))
        ORDER BY attnum)
     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
FROM pg_class AS c
WHERE relnamespace = 'wvsdb'::regnamespace AND relkind IN ('r', 'p', 'v', 'c') AND NOT relispartition
    AND relname <> 'alembic_version'
ORDER BY array_position(%s, relname::text), relname"""
ROUTINES = """
SELECT proname, pg_get_function_arguments(oid), pg_get_function_result(oid), obj_description(oid, 'pg_proc')
FROM pg_proc WHERE pronamespace = 'wvsdb'::regnamespace AND obj_description(oid, 'pg_proc') IS NOT NULL
ORDER BY proname, pg_get_function_arguments(oid) COLLATE "C" """


def _short(sql_text):
    for verbose, brief in (("double precision", "float8"), ("timestamp with time zone", "timestamptz")):
        sql_text = sql_text.replace(verbose, brief)
    return re.sub(r"::[\w\[\]]+", "", sql_text).replace(" DEFAULT ", " = ")


def _cell(text):
    return (text or "").replace("|", "\\|")


def page(conn):
    lines = [
        "# Schema reference",
        "",
        "Everything is in the schema `wvsdb`. A unit follows its column's meaning in square brackets. This page is",
        "written from the database's own comments by `python -m scripts.schema_reference`.",
    ]
    listed = {}
    for name, kind, comment, columns in conn.execute(RELATIONS, [FIRST]):
        lines += ["", f"## `{name}` ({kind})", "", comment or ""]
        # A view that holds all of another's columns names them together.
        shared = next(
            (
                other
                for other in ("catalog", "features")
                if other in listed and listed[other] <= {c[0] for c in columns}
            ),
            None,
        )
        listed[name] = {column[0] for column in columns}
        if shared:
            columns = [column for column in columns if column[0] not in listed[shared]]
            lines += ["", f"It has the columns of `{shared}`{', and:' if columns else '.'}"]
        if columns:
            lines += ["", "| Column | Type | Meaning |", "|---|---|---|"]
            lines += [
                f"| `{column}` | {_short(sql_type)} | {_cell(meaning)} |"
                for column, sql_type, meaning in columns
            ]
    lines += ["", "## Functions", "", "| Function | Returns | Meaning |", "|---|---|---|"]
    for name, arguments, result, comment in conn.execute(ROUTINES):
        lines.append(f"| `{name}({_short(arguments)})` | `{_short(result or '')}` | {_cell(comment)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    with open_database() as connection:
        PAGE.write_text(page(connection), encoding="utf-8")
