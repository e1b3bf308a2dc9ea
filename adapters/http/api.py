"""What an http entry knows of its API, for a store that reads the same one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ragcanary.adapters.http.client import Client
from ragcanary.adapters.http.spec import Request
from ragcanary.adapters.http.templates import names_in


@dataclass(frozen=True)
class Api:
    client: Client
    base_url: str
    requests: list[tuple[str, str, Request]]  # each with its call or kind, and its whole address
    ids: set[str]  # the templates that name a document
    settings: set[str]  # the other templates that have a value in any read
    variables: Mapping[str, Any]
    owners: set[str]  # the first user of each tenant
    has_colleagues: bool

    def names_in(self, template: object) -> set[str]:
        return names_in(template, self.variables)
