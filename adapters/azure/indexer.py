"""One blob indexer: its data source, and its runs, which many writes share."""

import threading
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import unquote

from azure.core.credentials import AzureKeyCredential
from azure.core.exceptions import ResourceExistsError
from azure.search.documents.indexes import SearchIndexerClient

from ragcanary.adapters.azure.sdk import client_options, translated
from ragcanary.adapters.errors import Busy, CallError, NotYet, Refused
from ragcanary.adapters.port import Line

_CHECK = "Check `endpoint` and `indexer`"


@dataclass(frozen=True)
class Run:
    """A run has no id. It is the first to start after `previous`."""

    asked: float
    previous: datetime | None


class Indexer:
    def __init__(self, endpoint: str, name: str, api_key: str, timeout: float) -> None:
        key = AzureKeyCredential(api_key)
        self._client = SearchIndexerClient(endpoint, key, **client_options(timeout))
        self._name = name
        self._lock = threading.Lock()
        self._latest: Run | None = None
        self.close = self._client.close

    def data_source(self, line: Line) -> Any:
        get = translated(lambda: self._client.get_indexer(self._name).data_source_name, _CHECK)
        name = line.send(get, label="GET /indexers/{{indexer}}")
        fetch = translated(partial(self._client.get_data_source_connection, name), _CHECK)
        return line.send(fetch, label="GET /datasources/{{name}}")

    def start(self, line: Line) -> Run:
        """A run that begins after this call. One under way may have passed the blob already."""
        request = translated(partial(self._start, time.monotonic()), _CHECK)
        return line.send(request, effect="repeatable", label="POST /indexers/{{indexer}}/run")

    def scheduled(self, line: Line) -> Run:
        last = line.send(translated(self._last, _CHECK), label="GET /indexers/{{indexer}}/status")
        return Run(time.monotonic(), last.start_time if last else None)

    def require_finished(self, run: Run, blob: str) -> None:
        status = translated(self._status, _CHECK)()
        # Other writes may have started the next run by now, so the history counts too.
        later = [
            result
            for result in (status.last_result, *(status.execution_history or ()))
            if result and result.status not in ("inProgress", "reset")
            if run.previous is None or result.start_time > run.previous
        ]
        if not later:
            raise NotYet("The indexer has not finished a run since the change")
        ours = min(later, key=lambda result: result.start_time)
        for error in ours.errors or ():
            if blob in unquote(unquote(error.key or "")):  # a URL within a query string
                raise Refused("The indexer failed on the blob", detail=error.error_message)
        if ours.status != "success":
            raise CallError("The indexer's run failed", detail=ours.error_message or "")

    def _start(self, since: float) -> Run:
        with self._lock:
            if self._latest is None or self._latest.asked <= since:
                last = self._last()
                if last and last.status == "inProgress":
                    raise Busy("The indexer is running")
                run = Run(time.monotonic(), last.start_time if last else None)
                try:
                    self._client.run_indexer(self._name)
                except ResourceExistsError as error:
                    raise Busy("The indexer is running") from error
                self._latest = run
            return self._latest

    def _last(self) -> Any:
        return self._status().last_result

    def _status(self) -> Any:
        return self._client.get_indexer_status(self._name)
