"""The user's object: where its methods run, and what their exceptions mean."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from ragcanary.adapters.errors import Absent, CallError, OptionError
from ragcanary.adapters.port import User
from ragcanary.adapters.python.importing import describe
from ragcanary.adapters.python.methods import FIELDS, Method
from ragcanary.adapters.python.worker import Worker

CLOSE_TIMEOUT = 10


class Stack:
    def __init__(self, instance: Any, worker: Worker) -> None:
        self.instance = instance
        self.name = type(instance).__name__
        self._worker = worker
        self._run = worker.at_once if self.flag("thread_safe", False) else worker.in_turn
        self.functions = {  # found statically, so that no property is run
            name: getattr(instance, name)
            for name, member in inspect.getmembers_static(instance)
            if not name.startswith("_") and _is_method(member)
        }
        users = self._run(lambda: getattr(instance, "users", None)) or ()
        if isinstance(users, str) or not isinstance(users, Collection):
            raise OptionError(f"{self.name}.users must be a list of names", "adapter")
        self.users = [user if isinstance(user, User) else User(str(user)) for user in users]

    def flag(self, name: str, default: bool) -> bool:
        return bool(getattr(self.instance, name, default))

    def method(self, name: str, in_order: list[str]) -> Method:
        named = {"user", "tenant"}
        if "doc" in in_order:
            named |= {*FIELDS, "key"}
        if "docs" in in_order:
            named.add("ids")
        return Method(f"{self.name}.{name}", self.functions[name], in_order, named)

    def acting_as(self, name: str) -> dict[str, Any]:
        return {"user": name, "tenant": next((u.tenant for u in self.users if u.name == name), "")}

    def run(self, label: str, job: Callable[[], Any], removing: Collection[str] = ()) -> Any:
        """A `KeyError` for an id that it is `removing` says that there is no such document."""
        try:
            return self._run(job)
        except CallError:
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, KeyError) and error.args and str(error.args[0]) in removing:
                raise Absent("there is no such document") from error
            raise CallError(f"{label} raised {describe(error)}", detail=str(error)) from error

    def close(self) -> None:
        # Its turn never comes behind a call that blocks, and its failure changes no verdict.
        with suppress(Exception):
            self._worker.submit(self.functions.get("close", tuple)).result(CLOSE_TIMEOUT)
        self._worker.stop()


def _is_method(member: object) -> bool:
    """Also a decorated one. A client or an index that is kept in an attribute is not."""
    wraps = callable(member) and "__wrapped__" in getattr(member, "__dict__", ())
    return (
        wraps or isinstance(member, classmethod) or (callable(member) and inspect.isroutine(member))
    )
