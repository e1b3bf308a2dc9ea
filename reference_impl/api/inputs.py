"""What every route takes: the caller, and checked values."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path
from fastapi.concurrency import run_in_threadpool
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints

from ragcanary.reference_impl.accounts import Accounts
from ragcanary.reference_impl.errors import Forbidden
from ragcanary.reference_impl.model import User

MAX_BODY_BYTES = 2_000_000
MAX_LIST = 1000

_NO_NUL = r"^[^\x00]*$"  # PostgreSQL can't store it
Text = Annotated[str, StringConstraints(pattern=_NO_NUL)]
Line = Annotated[str, StringConstraints(max_length=2000, pattern=_NO_NUL)]
Query = Annotated[str, StringConstraints(min_length=1, max_length=2000, pattern=_NO_NUL)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=512, pattern=_NO_NUL)]
Names = Annotated[list[Name], Field(max_length=MAX_LIST)]
PathId = Annotated[Name, BeforeValidator(lambda raw: unquote(raw, errors="strict")), Path()]


class Body(BaseModel, extra="forbid"):
    """A misspelt key is refused, or a typo in `readers` would publish a document to everyone."""


class _Caller(HTTPBearer):
    """One dependency, since FastAPI's work for a request grows with their number."""

    async def __call__(self, request: HTTPConnection) -> Any:
        accounts: Accounts = request.app.state.accounts
        token = bearer.credentials if (bearer := await super().__call__(request)) else ""
        if user := accounts.configured(token) or await run_in_threadpool(accounts.holder_of, token):
            return user
        raise HTTPException(401, "Unknown token.", {"WWW-Authenticate": "Bearer"})


class _Operator(_Caller):
    async def __call__(self, request: HTTPConnection) -> Any:
        user = await super().__call__(request)
        if not user.operator:
            raise Forbidden("Only an operator may make this call.")
        return user


Caller = Annotated[User, Depends(_Caller(scheme_name="HTTPBearer"))]
Operator = Annotated[User, Depends(_Operator(scheme_name="HTTPBearer"))]
