"""Operators' calls. Each reaches only the operator's own tenant."""

import asyncio
import json
import os
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Path
from fastapi.responses import Response, StreamingResponse

from ragcanary.reference_impl.api.inputs import Name, Operator
from ragcanary.reference_impl.api.threads import quick_read
from ragcanary.reference_impl.errors import RESTART
from ragcanary.reference_impl.inspector import Row
from ragcanary.reference_impl.stack import Stack

Rows = dict[str, list[Row]]


def routes(stack: Stack) -> APIRouter:
    router = APIRouter(prefix="/admin", tags=["operators"])
    inspector = stack.inspector
    quick = quick_read(stack.settings)

    @router.get("/chunks")
    @quick
    def chunks(document: Name, user: Operator, index: Literal["dense", "bm25"] = "dense") -> Rows:
        chosen = stack.dense if index == "dense" else stack.keyword
        return {"rows": inspector.chunks(chosen, inspector.keys(user.tenant, document))}

    @router.get("/source")
    @quick
    def source(document: Name, user: Operator) -> Rows:
        return {"rows": inspector.versions(inspector.keys(user.tenant, document))}

    @router.get("/extracts")
    @quick
    def extracts(document: Name, user: Operator) -> Rows:
        """Parsed text, summaries, pictures in Base64, and the words for suggestions."""
        return {"rows": inspector.extracts(inspector.keys(user.tenant, document))}

    @router.get("/conversations")
    @quick
    def conversations(document: Name, user: Operator) -> Rows:
        return {"rows": inspector.answers(inspector.keys(user.tenant, document))}

    @router.get("/backups")
    @quick
    def backups(document: Name, user: Operator) -> Rows:
        return {"rows": stack.backups.read(inspector.keys(user.tenant, document))}

    @router.get("/cache")
    @quick
    def cache(document: Name, user: Operator) -> Rows:
        return {"rows": inspector.cached(inspector.keys(user.tenant, document))}

    @router.get("/deletions")
    @quick
    def completed_deletions(document: Name, user: Operator) -> Rows:
        return {"events": inspector.audit_events(user.tenant, document)}

    @router.get("/status")
    def status(document: Name, user: Operator) -> Row:
        """The document's versions and jobs, and each step of each delete."""
        return inspector.status(user.tenant, document)

    @router.get("/jobs/failed")
    def failed_jobs(user: Operator) -> Rows:
        return {"jobs": inspector.failed_jobs(user.tenant)}

    @router.post("/jobs/{job}/retry", status_code=204)
    def retry(job: Annotated[int, Path(ge=0, lt=2**63)], user: Operator) -> None:
        stack.outbox.retry(user.tenant, job)

    @router.post("/reindex", status_code=204)
    def reindex(user: Operator) -> None:
        stack.reindexer.reindex(user.tenant)

    @router.get("/listings/{name}.jsonl")
    def listing(name: Literal["source", "index", "cache", "jobs"], user: Operator) -> Response:
        rows = getattr(stack.listings, name)(user.tenant)
        pages = iter(lambda: "".join(json.dumps(row) + "\n" for row in islice(rows, 1000)), "")
        return StreamingResponse(pages, media_type="application/jsonl")

    return router


def drill_routes(stack: Stack) -> APIRouter:
    router = APIRouter(prefix="/admin/drills", tags=["drills"])

    @router.post("/redeliver", status_code=204)
    def redeliver(document: Name, user: Operator) -> None:
        """Deliver all of the document's change events again, oldest last."""
        stack.outbox.redeliver(stack.inspector.keys(user.tenant, document))

    @router.post("/break-ingest", status_code=204)
    def break_ingest(document: Name, user: Operator) -> None:
        """Make the document's ingestions fail half way, until it is deleted. It may be new."""
        stack.drills.break_ingest(user.tenant, document)

    @router.post("/restart", status_code=204)
    async def restart(user: Operator, after_reply: BackgroundTasks) -> None:
        """End every process as a crash would, whatever it is doing."""

        async def crash() -> None:
            await asyncio.sleep(0)  # the event loop may not have sent the reply yet
            os._exit(RESTART)

        after_reply.add_task(crash)

    return router
