"""Searching and asking."""

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from ragcanary.reference_impl.api.inputs import Body, Caller, Query
from ragcanary.reference_impl.model import Mode, User
from ragcanary.reference_impl.stack import Stack


class Search(Body):
    q: Query


class Question(Body):
    question: Query


class Citation(BaseModel, frozen=True):
    id: str
    version: int
    title: str


class Hit(Citation, frozen=True):
    text: str


class Hits(BaseModel):
    hits: list[Hit]


class Reply(BaseModel):
    answer: str
    citations: list[Citation]


def routes(stack: Stack) -> APIRouter:
    router = APIRouter(tags=["queries"])

    def hits(user: User, mode: Mode, query: str) -> Hits:
        passages = stack.searcher.search(user, mode, query)
        stack.records.note_query(user, mode, passages)
        return Hits(hits=[Hit(**vars(passage)) for passage in passages])

    async def found(user: User, mode: Mode, query: str) -> Hits:
        if stack.settings.embedded:  # nothing is waited for, and a thread would double the cost
            return hits(user, mode, query)
        return await run_in_threadpool(hits, user, mode, query)

    @router.post("/search")
    async def keyword_search(search: Search, user: Caller) -> Hits:
        return await found(user, "keyword", search.q)

    @router.get("/similar")
    async def semantic_search(q: Query, user: Caller) -> Hits:
        return await found(user, "semantic", q)

    @router.post("/chat")
    def chat(asked: Question, user: Caller) -> Reply:
        answer = stack.answerer.answer(user, asked.question)
        stack.records.note_answer(user, asked.question, answer)
        citations = dict.fromkeys(Citation(**vars(passage)) for passage in answer.passages)
        return Reply(answer=answer.text, citations=list(citations))

    return router
