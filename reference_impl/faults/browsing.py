"""Previews and suggestions that go round the checks that searches make."""

from collections import defaultdict
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace

from ragcanary.reference_impl.errors import NotFound
from ragcanary.reference_impl.faults.registry import Faulty, fault
from ragcanary.reference_impl.gate import Standing
from ragcanary.reference_impl.model import User
from ragcanary.reference_impl.previewer import Preview, Previewer
from ragcanary.reference_impl.suggester import SUGGESTIONS, Suggester


@fault("preview-skips-access", "ACL-01", "ACL-02")
class PreviewSkipsAccess(Faulty, Previewer):
    """A read by id checks the tenant, and not the readers.

    https://github.com/infiniflow/ragflow/issues/15501
    """

    def readable(self, user: User, keys: list[str]) -> dict[str, Standing]:
        owners = [it.owner for it in self.gate.standings(keys).values() if it.tenant == user.tenant]
        return super().readable(replace(user, name=owners[0]) if owners else user, keys)


@fault("preview-ignores-tenant", "ACL-05")
class PreviewIgnoresTenant(Faulty, Previewer):
    """A read by id takes an id that is unknown in one tenant for another tenant's."""

    def find(self, user: User, document_id: str) -> Standing:
        users = (User(name, it.tenant) for name, it in self.stack.settings.tokens.items())
        outsiders = [other for other in users if other.tenant != user.tenant]
        for reader in (user, *outsiders):
            with suppress(NotFound):
                return super().find(reader, document_id)
        raise NotFound("No document has that id.")


@fault("preview-cached-by-url", "DEL-01", "UPD-01")
class PreviewCachedByUrl(Faulty, Previewer):
    """A proxy caches each user's previews by their address, and no change tells it."""

    cached: dict[tuple[User, str], Preview] = {}

    def preview(self, user: User, document_id: str) -> Preview:
        if (user, document_id) not in self.cached:
            self.cached[user, document_id] = super().preview(user, document_id)
        return self.cached[user, document_id]


@fault("suggestions-ignore-access", "ACL-01", "ACL-02")
class SuggestionsIgnoreAccess(Faulty, Suggester):
    """Suggestions come from all of the tenant's documents, whoever is typing.

    https://github.com/paperless-ngx/paperless-ngx/issues/3187
    """

    def served(self, user: User, keys: set[str]) -> Container[tuple[str, int]]:
        standings = self.gate.standings(keys).values()
        return {(it.key, it.live_version) for it in standings if self.gate.is_present(it)}


@fault("suggestions-only-grow", "DEL-01", "UPD-01")
class SuggestionsOnlyGrow(Faulty, Suggester):
    """The list of words to suggest gains each document's, and never loses one."""

    words: dict[User, set[str]] = defaultdict(set)

    def suggest(self, user: User, prefix: str) -> list[str]:
        self.words[user].update(super().suggest(user, prefix))
        matches = (word for word in self.words[user].copy() if word.startswith(prefix.casefold()))
        return sorted(matches)[:SUGGESTIONS]
