"""The keys of the http adapter."""

import re
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    model_validator,
)

from ragcanary.adapters.formats import Format
from ragcanary.adapters.http.conditions import AnyOf, listed
from ragcanary.adapters.http.expressions import Expression
from ragcanary.adapters.http.templates import Place, names_in, uses
from ragcanary.adapters.port import (
    FOR_USERS,
    QUERIED,
    Effect,
    Kind,
    Seconds,
    Settings,
    SurfaceSettings,
)

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "QUERY"]
Shape = Literal["json", "text", "html", "sse", "ndjson"]


class Spec(Settings):
    model_config = ConfigDict(defer_build=True)  # so that a wrong file is refused sooner


def _valid_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ValueError("a header's name has only letters, digits and dashes")
        if re.search(r"[\0-\x08\n-\x1f]", value.strip()):
            raise ValueError(f"the value of `{name}` has a line break. Keep it on one line")
    return headers


Headers = Annotated[dict[str, str], AfterValidator(_valid_headers)]
Timeout = Annotated[Seconds, Field(gt=0, le=86_400)]


def usual_timeout(ingest_deadline: float) -> float:
    """A stack may ingest a document before it replies, and hold up other requests meanwhile."""
    return min(max(60, ingest_deadline), 86_400)


class Capture(Spec):
    """Where a value is in the reply. Bare text is `body`."""

    body: Expression | None = None
    header: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given) != 1:
            raise ValueError("give a JMESPath expression, or `{header: NAME}`")
        return {"body": given} if isinstance(given, str) else given


class Part(Spec):
    """A part of a multipart body. Bare text is a plain field, and a mapping is a file."""

    value: str | None = None
    filename: str | None = None
    content: str | None = None  # by default the whole canary, written as `format`
    content_type: str | None = None
    format: Format | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and {"content", "format"} <= given.keys():
            raise ValueError("`format` writes the file's content. Remove `content` or `format`")
        return given if isinstance(given, dict) else {"value": given}


def _as_files(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {name: {"content": p} if isinstance(p, str) else p for name, p in given.items()}


class Request(Spec):
    method: Annotated[Method | None, BeforeValidator(lambda m: m and str(m).upper())] = None
    path: str | None = None
    url: str | None = None  # a whole address, or one that an earlier request captured
    params: dict[str, str | list[str] | None] = {}
    headers: Headers = {}
    json_: Any = Field(None, alias="json")
    form: dict[str, str | list[str] | None] = {}
    body: Any = None
    multipart: dict[str, Part] = {}
    files: Annotated[dict[str, Part], BeforeValidator(_as_files)] = {}
    capture: dict[str, Capture] = {}
    until: AnyOf = []
    retry_if: AnyOf = []
    fail_if: AnyOf = []
    absent_if: AnyOf = []
    reply: Shape | None = None
    effect: Effect | None = None
    timeout: Timeout | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_line(cls, given: Any) -> Any:
        if isinstance(given, str) and (line := re.fullmatch(r"(?:(\w+) +)?(/.*|http.*)", given)):
            return {"method": line[1], "path": line[2]}
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.path is not None and self.url is not None:
            raise ValueError("give `path` or `url`, not both")
        if self.path is None and self.url is None and not getattr(self, "requests", None):
            raise ValueError("`path` is missing. Add it")
        bodies = [self.json_ is not None, self.body is not None, bool(self.form or self.parts)]
        if sum(bodies) > 1:
            raise ValueError("a request has one body. Keep `json`, `body`, `form` or `multipart`")
        return self

    @property
    def address(self) -> str:
        return self.url or self.path or ""

    @property
    def parts(self) -> dict[str, Part]:
        return self.multipart | self.files

    @property
    def verb(self) -> str:
        has_body = self.json_ is not None or self.body is not None or self.form or self.parts
        return self.method or ("POST" if has_body else "GET")

    @property
    def label(self) -> str:
        return f"{self.verb} {self.address.partition('?')[0]}"

    @property
    def lists_rows(self) -> bool:
        return False

    def as_written(self) -> dict[str, Any]:
        keys = self.model_fields_set & Request.model_fields.keys()
        return self.model_dump(by_alias=True, include=keys)

    @cached_property
    def used(self) -> list[tuple[str, Place]]:
        """Each template's name, and the keys that lead to it."""
        found = list(uses(self.as_written()))
        for name, part in self.parts.items():
            place = ("multipart" if name in self.multipart else "files", name)
            if part.value is None and part.content is None:
                found.append(("file", place))
            if part.value is None and part.filename is None:
                found.append(("id", place))
        return found


Requests = Annotated[list[Request], BeforeValidator(listed)]


class Paging(Spec):
    """`{{cursor}}`, `{{offset}}` or `{{page}}` in the request asks for each page."""

    cursor: Expression | None = None  # where the reply has the next {{cursor}}
    next: Expression | None = None  # where it has the next page's address
    more: Expression | None = None  # where it says whether there are more pages
    first_page: int = 1
    max_pages: PositiveInt = 1000


class SurfaceSpec(Request, SurfaceSettings):
    kind: Kind
    requests: Requests = []  # in place of one request. The last one's reply is read.
    results: Expression | None = None
    hit_id: Expression | None = None
    paging: Paging = Field(default_factory=Paging)

    @model_validator(mode="before")
    @classmethod
    def _lift(cls, given: Any) -> Any:
        """In a list of requests, the surface's own keys may stand on any of them."""
        surface = {"requests": given} if isinstance(given, list) else given
        items = surface.get("requests") if isinstance(surface, dict) else None
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            return surface
        own = cls.model_fields.keys() - Request.model_fields.keys()
        if stray := surface.keys() & {*Request.model_fields, "json"}:
            raise ValueError(f"move `{min(stray)}` into one of the `requests`")
        lifted = {key: value for item in items for key, value in item.items() if key in own}
        rest = [{key: value for key, value in item.items() if key not in own} for item in items]
        return lifted | surface | {"requests": rest}

    @cached_property
    def last(self) -> "SurfaceSpec":
        """The request whose reply is read, with the surface's own keys."""
        if not self.requests:
            return self
        parts = (self, self.requests[-1])
        given = {key: getattr(part, key) for part in parts for key in part.model_fields_set}
        del given["requests"]
        return SurfaceSpec.model_construct(**given)

    @property
    def steps(self) -> list[Request]:
        return [*self.requests[:-1], self.last]

    @property
    def is_asked(self) -> bool:
        return self.kind in QUERIED

    @property
    def lists_rows(self) -> bool:
        return self.kind not in FOR_USERS

    @property
    def captured(self) -> set[str]:
        return {name for request in self.steps for name in request.capture}


class Login(Request):
    """Without `capture`, `token` is captured. One that no template uses is sent as a bearer."""

    token: Expression | None = None
    expires_in: Expression = "expires_in"  # seconds
    refresh_every: Timeout | None = None

    @property
    def captured(self) -> set[str]:
        return {*self.capture, *(["token"] if self.token or not self.capture else [])}


class BasicAuth(Spec):
    username: str
    password: str = ""


class UserSpec(Spec):
    """Under the adapter, the same keys hold for every user."""

    tenant: str = ""
    headers: Headers = {}
    params: dict[str, str] = {}
    vars: dict[str, Any] = {}
    auth: BasicAuth | None = None
    login: Login | None = None

    @property
    def sign_in(self) -> dict[str, Any]:
        """What every request of this user carries, before its templates are filled."""
        return {
            "headers": {name.lower(): value.strip() for name, value in self.headers.items()},
            "params": self.params,
            "auth": self.auth and self.auth.model_dump(),
            "login": self.login and self.login.as_written(),
        }

    @property
    def signs_with(self) -> set[str]:
        return names_in(self.sign_in, self.vars)

    def under(self, shared: "UserSpec") -> "UserSpec":
        return UserSpec.model_construct(
            tenant=self.tenant,
            headers=shared.headers | self.headers,
            params=shared.params | self.params,
            vars=shared.vars | self.vars,
            auth=self.auth or shared.auth,
            login=self.login or shared.login,
        )


def _named(given: Any) -> Any:
    names = isinstance(given, list) and all(isinstance(name, str) for name in given)
    return {name: {} for name in given} if names else given


Users = Annotated[dict[str, UserSpec], BeforeValidator(_named)]
