"""Queries and errors inside a PostgreSQL backend."""

import functools
import inspect
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import plpy  # type: ignore[import-not-found]  # it exists only inside the server

from wvsdb.errors import InputError, WvsdbError

Function = TypeVar("Function", bound=Callable[..., Any])

_INVALID_PARAMETER_VALUE = "22023"
_NOT_IN_PREREQUISITE_STATE = "55000"


def fetch(query: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The `Fetch` that `wvsdb.store.reading` asks for. The query's columns need distinct names."""
    result = plpy.execute(_plan(query), list(parameters))
    columns = result.colnames()
    return [tuple(row[name] for name in columns) for row in result]


@functools.cache
def _plan(query: str) -> Any:
    types = {int(number): kind for number, kind in re.findall(r"\$(\d)::([\w\[\]]+)", query)}
    return plpy.prepare(query, [types[number] for number in sorted(types)])


@contextmanager
def _as_sql_errors() -> Iterator[None]:
    try:
        yield
    except WvsdbError as error:
        state = _INVALID_PARAMETER_VALUE if isinstance(error, InputError) else _NOT_IN_PREREQUISITE_STATE
        plpy.error(str(error), sqlstate=state)


def entry_point(function: Function) -> Function:
    """Report a function's or generator's expected failures with their own message and SQLSTATE."""

    def generate(*arguments: Any) -> Iterator[Any]:
        # PL/Python hides the message of an error during iteration, so the checks before the first row run now.
        rows = function(*arguments)
        return itertools.chain(list(itertools.islice(rows, 1)), rows)

    return cast(Function, _as_sql_errors()(generate if inspect.isgeneratorfunction(function) else function))
