"""The application: its routes, its limits, and how errors become replies."""

import sqlite3

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolExhausted
from starlette.types import ASGIApp, Receive, Scope, Send

from ragcanary.reference_impl.api import (
    admin,
    browsing,
    documents,
    folders,
    monitoring,
    people,
    queries,
)
from ragcanary.reference_impl.api.inputs import MAX_BODY_BYTES
from ragcanary.reference_impl.errors import Conflict, Forbidden, NotFound, Outage, Refused, Rejected
from ragcanary.reference_impl.stack import Stack

STATUS = {Forbidden: 403, NotFound: 404, Conflict: 409, Rejected: 502}


def create_app(stack: Stack) -> FastAPI:
    app = FastAPI(
        title="ragcanary reference stack",
        description=f"A request body may have up to {MAX_BODY_BYTES:,} bytes.",
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.accounts = stack.accounts
    app.include_router(queries.routes(stack))
    app.include_router(documents.routes(stack.editor))
    app.include_router(browsing.routes(stack))
    app.include_router(folders.routes(stack.folders))
    app.include_router(people.routes(stack))
    app.include_router(admin.routes(stack))
    app.include_router(monitoring.routes(stack))
    if stack.settings.drills:
        app.include_router(admin.drill_routes(stack))
    app.add_middleware(_route_before_unescaping)

    @app.exception_handler(Refused)
    @app.exception_handler(Rejected)
    async def refused(request: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, STATUS[type(error)])

    @app.exception_handler(Outage)
    @app.exception_handler(OperationalError)
    @app.exception_handler(sqlite3.OperationalError)
    @app.exception_handler(PoolExhausted)
    async def unavailable(request: Request, error: Exception) -> JSONResponse:
        detail = str(error) if isinstance(error, Outage) else "The database is not answering."
        return JSONResponse({"detail": detail}, 503, {"Retry-After": "1"})

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        """Unlike the usual reply, this doesn't echo the document."""
        problems = [f"{list(it['loc'])!a}: {it['msg']}" for it in error.errors()[:10]]
        return JSONResponse({"detail": problems}, 422)

    return app


def _route_before_unescaping(app: ASGIApp) -> ASGIApp:
    """Keeps the id `a%2Freaders` from being taken for a call about `a`. `PathId` unescapes it."""

    async def middleware(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope = {**scope, "path": scope["raw_path"].decode(errors="replace")}
        await app(scope, receive, send)

    return middleware
