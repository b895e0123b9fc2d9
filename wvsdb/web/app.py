"""The pages put together, and what a failure looks like."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import psycopg
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from wvsdb.errors import ServerError, WvsdbError
from wvsdb.web import cone_search, diagrams, downloads, labelling, models, search, star
from wvsdb.web.access import Guard
from wvsdb.web.site import QUERY_SECONDS, Site


def create_app(site: Site) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with site.opened():
            yield

    def show_failure(request: Request, error: Exception) -> Response:
        status, message = _explained(error)
        if request.url.path == cone_search.PATH:
            return cone_search.error_response(message)
        if "text/html" not in request.headers.get("accept", ""):
            return PlainTextResponse(message, status)
        return site.page("failure", status, message=message)

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.site = site
    for module in (search, diagrams, downloads, star, labelling, models, cone_search):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("wvsdb.web", "static")]))
    for kind in (HTTPException, RequestValidationError, WvsdbError, psycopg.Error, UnicodeEncodeError):
        app.add_exception_handler(kind, show_failure)
    return Guard(app, site.access)


def _explained(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
        case psycopg.errors.QueryCanceled():
            return 503, f"The query was stopped after {QUERY_SECONDS} seconds. Narrow the search."
        case psycopg.OperationalError() | ServerError():
            # Their own messages name the database's host and user.
            return 503, "The database does not answer. Check it with `wvsdb status`, then try again."
        case psycopg.Error():
            is_denied = isinstance(error, psycopg.errors.InsufficientPrivilege)
            is_input = isinstance(error, psycopg.DataError | psycopg.IntegrityError)
            words = filter(None, [error.diag.message_primary or str(error), error.diag.message_hint])
            return 403 if is_denied else 400 if is_input else 500, " ".join(words)
    return 400, str(error)
