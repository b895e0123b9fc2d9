"""Queries, errors and cancelling inside a PostgreSQL backend."""

import functools
import inspect
import itertools
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar, cast

import plpy  # type: ignore[import-not-found]  # it exists only inside the server

from wvsdb.errors import InputError, WvsdbError

Function = TypeVar("Function", bound=Callable[..., Any])

_INVALID_PARAMETER_VALUE = "22023"
_NOT_IN_PREREQUISITE_STATE = "55000"
_QUICK_POINTS = 20_000  # a curve of fewer takes about a tenth of a second at most
_POLL_S = 0.05


def fetch(query: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The `Fetch` that `wvsdb.store.reading` asks for. The query's columns need distinct names."""
    result = plpy.execute(_plan(query), list(parameters))
    columns = result.colnames()
    return [tuple(row[name] for name in columns) for row in result]


def notice(text: str) -> None:
    plpy.notice(text)


@functools.cache
def _plan(query: str) -> Any:
    types = {int(number): kind for number, kind in re.findall(r"\$(\d)::([\w\[\]]+)", query)}
    return plpy.prepare(query, [types[number] for number in sorted(types)])


@contextmanager
def interruptible(n_points: int = _QUICK_POINTS) -> Iterator[None]:
    """Let `statement_timeout` or a cancel end the science on a long curve, between one kernel and the next.

    PostgreSQL looks for either only while it runs a query, so an empty one is run now and then.
    """
    due = 0.0

    def poll(frame: FrameType, event: str, argument: object) -> None:
        nonlocal due
        # Not from a library's frames, which may be in no state to unwind.
        if time.monotonic() > due and frame.f_globals.get("__name__", "").startswith("wvsdb.science."):
            plpy.execute(_plan("SELECT"))
            due = time.monotonic() + _POLL_S

    sys.setprofile(poll if n_points >= _QUICK_POINTS else None)
    try:
        yield
    finally:
        sys.setprofile(None)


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
