"""Any supported table, recognised by content and read in chunks, with columns found by their role."""

from wvsdb.formats.table.model import Chunk, Column, Table
from wvsdb.formats.table.opening import open_table

__all__ = ["Chunk", "Column", "Table", "open_table"]
