"""What every route takes: the caller, and checked values."""

import hashlib
from collections.abc import Mapping
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel, BeforeValidator, StringConstraints

from ragcanary.reference_impl.errors import Forbidden
from ragcanary.reference_impl.model import User
from ragcanary.reference_impl.settings import Account

MAX_BODY_BYTES = 2_000_000
MAX_LIST = 1000

_NO_NUL = r"^[^\x00]*$"  # PostgreSQL can't store it
Text = Annotated[str, StringConstraints(pattern=_NO_NUL)]
Line = Annotated[str, StringConstraints(max_length=2000, pattern=_NO_NUL)]
Query = Annotated[str, StringConstraints(min_length=1, max_length=2000)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=512, pattern=_NO_NUL)]
PathId = Annotated[Name, BeforeValidator(lambda raw: unquote(raw, errors="strict")), Path()]


class Body(BaseModel, extra="forbid"):
    """A misspelt key is refused, or a typo in `readers` would publish a document to everyone."""


class Users:
    def __init__(self, accounts: Mapping[str, Account]) -> None:
        self._by_hash: dict[bytes, User] = {}
        operators: dict[str, str] = {}
        for name, account in accounts.items():
            operator = operators.setdefault(account.tenant, name)
            self._by_hash[_hash(account.token)] = User(name, account.tenant, name == operator)

    def holder_of(self, token: str) -> User | None:
        return self._by_hash.get(_hash(token))


def _hash(token: str) -> bytes:
    """Compared in place of the token, so that timing gives none of it away."""
    return hashlib.sha256(token.encode()).digest()


async def _caller(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> User:
    users: Users = request.app.state.users
    if user := users.holder_of(bearer.credentials):
        return user
    raise HTTPException(401, "Unknown token.", {"WWW-Authenticate": "Bearer"})


Caller = Annotated[User, Depends(_caller)]


async def _operator(user: Caller) -> User:
    if not user.operator:
        raise Forbidden("Only an operator may make this call.")
    return user


Operator = Annotated[User, Depends(_operator)]
