"""A table's description, and one chunk of its rows with their conversions."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wvsdb.errors import InputError
from wvsdb.formats.table import arrow, roles
from wvsdb.formats.table.arrow import Array
from wvsdb.formats.table.ids import RoundedIdError, canonical_ids
from wvsdb.formats.table.streams import refusing_damage
from wvsdb.science.arrays import Floats, Ints, Mask

CHUNK_ROWS = 65_536
MAX_COLUMNS = 5_000
MAX_NAME_LENGTH = 200  # of an id, a name, a band or a type

# Only a column of numbers reads NA as missing: as text it is a type of nova.
_DASHES = ("-", "--", "---", "\N{EM DASH}", "\N{EN DASH}")
_NO_TEXT: tuple[str, ...] = (
    "",
    "null",
    "NULL",
    "Null",
    "nan",
    "NaN",
    "NAN",
    "None",
    "N/A",
    "n/a",
    "#N/A",
    *_DASHES,
)
_NO_TEXT += ("\\N", "<NA>")
_NO_NUMBER = (*_NO_TEXT, "nul", "NA", "na", "none", "NONE", "?", ".", "...", "masked", "INDEF", "NaT", "\xa0")
_MISSING_TEXT, _MISSING_NUMBER = (pc.SetLookupOptions(arrow.from_texts(x)) for x in (_NO_TEXT, _NO_NUMBER))
_GROUPED_DIGITS = re.compile(
    r"[-+]?\d{1,3}(?P<mark>[,. '\xa0\u202f])\d{3}(?:(?P=mark)\d{3})*(?!(?P=mark))[.,]\d*"
)


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    index: int
    name: str
    key: str  # see `roles`
    unit: str  # lower case; empty if the file gives none


def columns_named(names: Sequence[str], units: Sequence[str] = ()) -> list[Column]:
    """Files with the same header get the same objects, by which they are known to be alike."""
    return list(_columns(tuple(names), tuple(units)))


@functools.lru_cache(maxsize=16)
def _columns(names: tuple[str, ...], units: tuple[str, ...]) -> list[Column]:
    columns = []
    for index, name in enumerate(names):
        key, bracketed = roles.key_and_unit(name)
        unit = units[index].strip(' "()[]-').lower() if index < len(units) else ""
        columns.append(Column(index, name.strip(), key, unit or bracketed))
    return columns


def refuse_too_wide(path: Path, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{path}: it has {n_columns:,} columns; the limit is {MAX_COLUMNS:,}.")


@dataclass(slots=True)
class Table:
    """What a file says before its rows. `read` yields the arrays of the columns that it is given."""

    path: Path
    columns: list[Column]
    read: Callable[[list[Column]], Iterable[list[Array]]]
    keywords: dict[str, str] = field(default_factory=dict)  # an IPAC table's, in lower case
    has_header: bool = True  # if not, the columns are col1, col2, ...
    is_small: bool = False  # it is text that `read_head` gave whole
    _by_key: dict[str, list[Column]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        refuse_too_wide(self.path, len(self.columns))
        for column in self.columns:
            self._by_key.setdefault(column.key, []).append(column)

    def has(self, *keys: str) -> bool:
        return any(key in self._by_key for key in keys)

    def find(self, *keys: str) -> Column | None:
        """The column with the first of these keys that the table has."""
        for key in keys:
            if found := self._by_key.get(key):
                # VizieR marks the decimal position that it adds with an underscore: _RAJ2000.
                if len({column.name.startswith("_") for column in found}) < len(found):
                    raise self.error(f"two columns are named {found[-1].name!r}. Rename or remove one.")
                return min(found, key=lambda column: not column.name.startswith("_"))
        return None

    def chunks(self, columns: Iterable[Column | None]) -> Iterator["Chunk"]:
        """These columns (None is passed over), a bounded number of rows at a time. No chunk is empty."""
        wanted = list(dict.fromkeys(column for column in columns if column))
        n_before = 0
        with refusing_damage(self.path):
            for arrays in self.read(wanted):
                if n_rows := len(arrays[0]):
                    yield Chunk(self.path, n_before, n_rows, dict(zip(wanted, arrays, strict=True)))
                    n_before += n_rows

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}: {message}")

    def lacks(self, what: str, examples: str) -> InputError:
        """The error for a table that has no column for a role."""
        if not self.has_header:
            return self.error(f"it has no header row. Add one that names the {what} column ({examples}).")
        names = ", ".join(column.name[:30] for column in self.columns[:20])
        more = ", ..." if len(self.columns) > 20 else ""
        return self.error(f"it has no {what} column. Name one {examples}. Its columns are: {names}{more}.")


@dataclass(frozen=True, slots=True)
class Chunk:
    """Consecutive rows. Errors count rows from 1, without the header and blank lines."""

    path: Path
    n_before: int
    n_rows: int
    arrays: dict[Column, Array]
    _numbers: dict[Column, Floats] = field(default_factory=dict)

    def error(self, row: int, column: Column, message: str) -> InputError:
        return InputError(f"{self.path}, row {self.n_before + row + 1}, column {column.name!r}: {message}")

    def is_text(self, column: Column) -> bool:
        kind = self.arrays[column].type
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return any(name in str(kind) for name in ("string", "binary")) and not pa.types.is_nested(kind)

    def text(self, column: Column, *, numeric: bool = False) -> Array:
        """Trimmed Arrow text, null where the cell is empty or says that it has no value."""
        return self._trimmed(column, self.arrays[column], numeric)

    def first_text(self, column: Column) -> str:
        """The first value that is not missing, or an empty string."""
        present = pc.drop_null(self.text(column, numeric=True))
        return str(present[0].as_py()) if len(present) else ""

    def texts(self, column: Column) -> list[str | None]:
        return list(self.text(column).to_pylist())

    def numbers(self, column: Column) -> Floats:
        """Read-only float64, NaN where missing."""
        if column not in self._numbers:
            array = self.arrays[column]
            if not (pa.types.is_floating(array.type) or pa.types.is_integer(array.type)):
                array = self.text(column, numeric=True)
            try:
                self._numbers[column] = arrow.floats(array)
            except pa.ArrowInvalid:
                self._numbers[column] = self._typed_numbers(column, array)
        return self._numbers[column]

    def read_bounds(self, column: Column) -> Mask:
        """Which cells begin with `<` or `>`. After this, `numbers` reads them without the sign."""
        try:
            self.numbers(column)
        except InputError:
            text = self.text(column, numeric=True)
            self._numbers[column] = self._typed_numbers(column, pc.utf8_ltrim(text, "<> "))
            return arrow.is_true(pc.match_substring_regex(text, "^[<>]"))
        return np.zeros(self.n_rows, bool)

    def categories(self, column: Column) -> tuple[Ints, list[str]]:
        """For each row an index, -1 where missing, into a list of the values as text."""
        array = self.arrays[column]
        if not pa.types.is_dictionary(array.type):
            self._require_plain(column, array)
            array = pc.dictionary_encode(pc.cast(array, pa.string()) if array.type == pa.null() else array)
        codes = arrow.filled(pc.cast(array.indices, pa.int64()), np.int64, len(array.dictionary))
        in_use = np.zeros(len(array.dictionary) + 1, bool)
        in_use[codes] = True
        used = np.flatnonzero(in_use[:-1])
        text = self._trimmed(column, pc.take(array.dictionary, arrow.from_numpy(used)), numeric=False)
        present = used[arrow.is_valid(text)]
        renumbered = np.full(len(in_use), -1)
        renumbered[present] = np.arange(len(present))
        codes, texts = renumbered[codes], pc.drop_null(text).to_pylist()
        if max(map(len, texts), default=0) > MAX_NAME_LENGTH:
            row = int(np.argmax(codes == texts.index(max(texts, key=len))))
            message = f"the cell has more than {MAX_NAME_LENGTH} characters, the limit. Check its quotes."
            raise self.error(row, column, message)
        return codes, texts

    def names(self, column: Column) -> list[str | None]:
        """`texts`, for short ones."""
        codes, texts = self.categories(column)
        return [texts[code] if code >= 0 else None for code in codes.tolist()]

    def id_categories(self, column: Column) -> tuple[Ints, list[str]]:
        """The same for identifiers, in the one spelling of `canonical_ids`. The list may repeat an id."""
        codes, texts = self.categories(column)
        kind = self.arrays[column].type
        if pa.types.is_integer(kind):
            return codes, texts
        try:
            return codes, canonical_ids(texts, kind.bit_width if pa.types.is_floating(kind) else None)
        except RoundedIdError as rounded:
            raise self.error(
                int(np.argmax(codes == rounded.index)),
                column,
                f"the id {texts[rounded.index]} has lost digits, as in a spreadsheet or a floating-point "
                "column, so different stars may share it. Export the ids again as text.",
            ) from None

    def ids(self, column: Column | None) -> list[str | None]:
        if column is None:
            return [None] * self.n_rows
        codes, ids = self.id_categories(column)
        return [ids[code] if code >= 0 else None for code in codes.tolist()]

    def _require_plain(self, column: Column, array: Array) -> None:
        if pa.types.is_nested(array.type):
            raise self.error(0, column, "a cell holds several values. Give the table one value a cell.")

    def _trimmed(self, column: Column, array: Array, numeric: bool) -> Array:
        if array.type != pa.string():
            self._require_plain(column, array)
            try:
                array = pc.cast(array, pa.string())
            except pa.ArrowInvalid:
                raise InputError(
                    f"{self.path}, column {column.name!r}: the text is not UTF-8. Save the file as UTF-8."
                ) from None
        # call_function skips the checks of pyarrow's wrappers, which cost a small file more than the work.
        if not numeric and pc.call_function("string_is_ascii", [array]).false_count:
            # One spelling of accents and spaces.
            cells = [
                unicodedata.normalize("NFC", cell or "").replace("\xa0", " ") for cell in array.to_pylist()
            ]
            array = arrow.from_texts(cells)
        text = pc.call_function("ascii_trim_whitespace" if numeric else "utf8_trim_whitespace", [array])
        missing = pc.call_function("is_in", [text], _MISSING_NUMBER if numeric else _MISSING_TEXT)
        return arrow.with_nulls(text, arrow.is_true(missing)) if missing.true_count else text

    def _typed_numbers(self, column: Column, text: Array) -> Floats:
        """Numbers as people type them: decimal commas, grouped digits, a typographic minus."""
        has_comma, has_point = (arrow.is_true(pc.match_substring(text, mark)) for mark in ",.")
        if (has_comma & ~has_point).any() and (has_point & ~has_comma).any():
            row = int(np.argmax(has_comma & ~has_point))
            message = (
                f"{text[row].as_py()!r} has a comma where other rows have a decimal point. Use one mark."
            )
            raise self.error(row, column, message)
        try:
            return arrow.floats(pc.replace_substring(text, ",", "."))
        except pa.ArrowInvalid:
            numbers = np.full(self.n_rows, np.nan)
        for row, cell in enumerate(text.to_pylist()):
            if cell is not None:
                plain = cell.replace("\N{MINUS SIGN}", "-").lstrip("'")
                if grouped := _GROUPED_DIGITS.fullmatch(plain):
                    plain = plain.replace(grouped["mark"], "")
                try:
                    numbers[row] = float(plain.replace(",", ".").replace("D", "e").replace("_", "?"))
                except ValueError:
                    message = f"{cell[:60]!r} is not a number. Correct it, or leave the cell empty."
                    raise self.error(row, column, message) from None
        return numbers
