"""Sends the requests of one call or probe, signed in as one user."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ragcanary.adapters.errors import CallError, Refused
from ragcanary.adapters.http import outcome, values
from ragcanary.adapters.http.login import Session, Ticket
from ragcanary.adapters.http.messages import Outgoing, basic, compose
from ragcanary.adapters.http.resources import Noun, Resources
from ragcanary.adapters.http.response import Response
from ragcanary.adapters.http.spec import Login, Request, UserSpec
from ragcanary.adapters.http.templates import Scope, uses
from ragcanary.adapters.http.trust import matchable
from ragcanary.adapters.http.wire import Wire
from ragcanary.adapters.port import Document, Effect, Line, Resource, T
from ragcanary.adapters.statuses import NOT_FOR_YOU


class _Expired(Refused):
    """A 401 that a new login may mend."""

    def __init__(self, label: str, ticket: Ticket) -> None:
        super().__init__(f"{label} answered 401, so the login is repeated")
        self.ticket = ticket


@dataclass
class Caller:
    """One call or probe: a user, and the values that its requests have captured so far."""

    wire: Wire
    resources: Resources
    tokens_placed: bool  # a template says where a login's token goes
    user: UserSpec
    session: Session | None
    line: Line
    scope: Scope
    new_connection: bool = False
    normal: Collection[int] = ()  # statuses that are an answer here, though not a 2xx
    may_be_gone: bool = False  # a deleted account's login is meant to be refused

    def learn(self, values: Mapping[str, Any]) -> None:
        self.scope |= values

    def enter(self, folder: Resource | None, name: str) -> None:
        """Outside a folder its templates are null, or the variables of their names."""
        if folder := self.resources.folder(folder, name):
            self.learn_resource("folder", folder)
        else:
            self.scope = self.scope.defaults(dict.fromkeys(self.resources.names("folder")))

    def learn_resource(self, noun: Noun, resource: Resource) -> None:
        self.scope = self.scope.without(self.resources.names(noun))
        self.learn(self.resources.values(noun, resource))

    def learn_document(self, document: Document, *, own_id: bool) -> None:
        """A key that it lacks has no value, even if its folder has one of that name."""
        self.scope = self.scope.without(self.resources.document_ids)
        self.learn(values.of_document(document, own_id=own_id))

    def look_at(self, document: Document) -> None:
        self.enter(None, document.folder)
        self.learn_document(document, own_id=self.resources.has_own_id)

    def sign_in(self, rejected: Ticket | None = None) -> None:
        if self.session:
            self.session.refresh(partial(self._log_in, self.session.login), rejected)

    def send(self, request: Request, then: Callable[[Response], T], effect: Effect = "read") -> T:
        """`then` reads the reply within the try, so that the history has its verdict too."""
        # The server may close an idle connection just then, and this can't be sent again.
        self.new_connection |= effect == "once"

        def examine(attempt: Callable[[], Response]) -> T:
            with _keeping_body(response := attempt()):
                return then(response)

        return self._logged_in(
            request,
            lambda it: self.line.send(partial(examine, it), effect=effect, label=request.label),
        )

    def follow(self, request: Request) -> None:
        self._logged_in(request, lambda attempt: self.line.follow(attempt, label=request.label))

    def _logged_in(self, request: Request, run: Callable[[Callable[[], Response]], T]) -> T:
        self.sign_in()
        outgoing = self._compose(request)  # an unset id stops it before it counts as sent
        try:
            return run(lambda: self._attempt(request, outgoing, may_expire=True))
        except _Expired as expired:
            self.sign_in(rejected=expired.ticket)
        return run(lambda: self._attempt(request, outgoing, may_expire=False))

    def _attempt(self, request: Request, outgoing: Outgoing, *, may_expire: bool) -> Response:
        ticket = self.session and self.session.ticket
        if ticket:  # it may have been renewed while this request waited its turn
            outgoing = self._compose(request)
        response = self.wire.exchange(request, outgoing, self.new_connection)
        if response.status == 401 and ticket and may_expire:
            raise _Expired(request.label, ticket)
        normal = self.normal
        if isinstance(request, Login):
            normal = (400, 401, *NOT_FOR_YOU) if self.may_be_gone else ()
        with _keeping_body(response):
            outcome.check_busy(request, response, self.scope, self.wire.network.retry_if)
            outcome.check(request, response, self.scope, normal)
        return response

    def _compose(self, request: Request) -> Outgoing:
        headers, params, scope = self.user.headers, self.user.params, self.scope
        implied = {}
        if auth := self.user.auth:
            implied["authorization"] = basic(scope.text(auth.username), scope.text(auth.password))
        if self.session and isinstance(request, Login):
            headers, params = (_without(request.captured, it) for it in (headers, params))
        elif self.session:
            ticket = self.session.ticket
            scope |= ticket.values
            if "token" in ticket.values and not self.tokens_placed:
                implied["authorization"] = scope.header("Bearer {{token}}")
            if ticket.cookie:
                implied["cookie"] = ticket.cookie
        outgoing = compose(request, scope, self.wire.network.base_url, headers, params)
        return replace(outgoing, headers=implied | outgoing.headers) if implied else outgoing

    def _log_in(self, login: Login) -> Response:
        attempt = partial(self._attempt, login, self._compose(login), may_expire=False)
        return outcome.require_present(self.line.send(attempt, label=login.label))


@contextmanager
def _keeping_body(response: Response) -> Iterator[None]:
    try:
        yield
    except CallError as error:
        error.body = matchable(response)
        raise


def _without(names: set[str], fields: dict[str, str]) -> dict[str, str]:
    return {k: v for k, v in fields.items() if names.isdisjoint(name for name, _ in uses(v))}
