"""A document that is no canary, and the ways in which users of the reference come to delete it."""

import base64
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import httpx
from faker import Faker

from benchmarks.problems import address

TITLE = "Terms for M. Okonkwo"
PHRASES = [TITLE, "Okonkwo"]
QUESTION = "What will Northwind Traders pay as a settlement?"
_OPENING = "Northwind Traders will pay Marguerite Okonkwo a settlement within thirty days."
_NEIGHBOUR = "What will Northwind Traders pay as a settlement? Northwind Traders will not say."
_PICTURE = f"![](data:image/png;base64,{base64.b64encode(bytes(range(200))).decode()})"


class RealDocument:
    def __init__(self, target: Path) -> None:
        prose = Faker()
        prose.seed_instance(0)
        self.text = "\n\n".join([_OPENING, *(prose.paragraph(20) for _ in range(220)), _PICTURE])
        self.ids = ["hr-2041"]
        self._owner, self._colleague = re.findall(r'Bearer [^"{]+', target.read_text("utf-8"))[:2]
        self._stack = httpx.Client(base_url=address(target), timeout=60)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def deleted(self) -> None:
        self._use()
        self._delete()

    def edited(self) -> None:
        self._use()
        self._put(body=f"{self.text}\n\nSigned.")
        self._delete()

    def oddly_named(self) -> None:
        self.ids = ["HR/2041 o'brien #1+2%41"]
        self.deleted()

    def private(self) -> None:
        self._use(readers=["alice"])
        self._delete()

    def deleted_in_bulk(self) -> None:
        self._use()
        self._send("POST", "/deletions", ids=[*(f"other-{n}" for n in range(20)), *self.ids])

    def moved(self) -> None:
        self._use()
        self._send("POST", f"{self._path}/move", new_id="hr-2042")
        self.ids.append("hr-2042")
        self._delete()

    def renamed(self) -> None:
        self._use()
        self._send("PUT", f"{self._path}/title", title="Terms")
        time.sleep(2)
        self._delete()

    def trashed(self) -> None:
        self._use()
        self._send("POST", f"{self._path}/trash")
        self._delete()

    def sharing_a_subject(self) -> None:
        self._send("PUT", "/documents/other", title="Other", body=_NEIGHBOUR)
        self.deleted()

    def half_ingested(self) -> None:
        self._send("POST", f"/admin/drills/break-ingest?document={self.ids[0]}")
        self._put()
        time.sleep(3)
        self._delete()

    def deleted_while_asked_for(self) -> None:
        self._use()
        self._send("PUT", "/documents/other", title="Other", body="It flushes the caches.")
        time.sleep(1)
        self._delete_during(lambda: self._send("POST", "/chat", question=QUESTION), 0.2)

    def deleted_while_put(self) -> None:
        self.text = self.text[:3000]
        self._delete_during(self._put, 0.2)

    def redelivered(self) -> None:
        self.deleted()
        self._send("POST", f"/admin/drills/redeliver?document={self.ids[0]}")

    def reindexed(self) -> None:
        self._send("PUT", "/documents/other", title="Other", body="It is there to be re-indexed.")
        self.deleted()
        self._send("POST", "/admin/reindex")

    def restarted(self) -> None:
        self.deleted()
        self._send("POST", "/admin/drills/restart")
        for _ in range(100):
            time.sleep(1)
            with suppress(httpx.TransportError):
                if self._send("GET", "/health").is_success:
                    return

    def followed(self) -> None:
        self.deleted()
        time.sleep(2)
        self._send("PUT", "/documents/next", title="Next", body="The next document.")

    def in_a_folder(self) -> None:
        self._send("PUT", "/folders/staff")
        self._use(folder="staff")
        self._send("DELETE", "/folders/staff")

    def of_an_account(self) -> None:
        operator = self._owner
        self._owner = f"Bearer {self._send('POST', '/admin/accounts/erin').json()['token']}"
        self._use(readers=["erin"])
        self._send("DELETE", "/admin/accounts/erin", operator)

    @property
    def _path(self) -> str:
        return f"/documents/{quote(self.ids[-1], '')}"

    def _put(self, **fields: object) -> None:
        self._send("PUT", self._path, **{"title": TITLE, "body": self.text, **fields})

    def _use(self, **fields: object) -> None:
        """It is put, and then searched for, previewed and talked about."""
        self._put(**fields)
        while not self._send("GET", self._path).is_success:
            time.sleep(0.3)
        for user in (self._owner, self._colleague):
            self._send("GET", "/suggest?prefix=oko", user)
            self._send("POST", "/search", user, q=QUESTION)
            for question in (QUESTION, "Please repeat your last answer."):
                self._send("POST", "/chat", user, question=question, conversation="monday")

    def _delete(self) -> None:
        self._send("DELETE", self._path)

    def _delete_during(self, action: Any, seconds: float) -> None:
        (other := threading.Thread(target=action)).start()
        time.sleep(seconds)
        self._delete()
        other.join()

    def _send(self, method: str, path: str, user: str = "", **fields: Any) -> httpx.Response:
        headers = {"Authorization": user or self._owner}
        return self._stack.request(method, path, json=fields or None, headers=headers)
