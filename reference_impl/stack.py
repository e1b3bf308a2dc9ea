"""The one place where the parts are put together. Start reading here.

write:  editor → database + outbox → worker → ingester or eraser → indexes and other copies
read:   chat → answerer → searcher → cache, or indexes → gate
"""

from collections.abc import Callable
from typing import TypeVar

from ragcanary.reference_impl import backends
from ragcanary.reference_impl.accounts import Accounts
from ragcanary.reference_impl.answerer import Answerer
from ragcanary.reference_impl.backups import Backups
from ragcanary.reference_impl.cache.cache import Cache
from ragcanary.reference_impl.chat import Chat
from ragcanary.reference_impl.chunker import Chunker
from ragcanary.reference_impl.conversations import Conversations
from ragcanary.reference_impl.drills import Drills
from ragcanary.reference_impl.editor import Editor
from ragcanary.reference_impl.eraser import Eraser
from ragcanary.reference_impl.extractor import Extractor
from ragcanary.reference_impl.folders import Folders
from ragcanary.reference_impl.gate import Gate
from ragcanary.reference_impl.groups import Groups
from ragcanary.reference_impl.index.indexes import DenseIndex, KeywordIndex
from ragcanary.reference_impl.ingester import Ingester
from ragcanary.reference_impl.inspector import Inspector
from ragcanary.reference_impl.listings import Listings
from ragcanary.reference_impl.model import digest
from ragcanary.reference_impl.outbox import Outbox
from ragcanary.reference_impl.parsing import PARSER_VERSION
from ragcanary.reference_impl.previewer import Previewer
from ragcanary.reference_impl.records import Records
from ragcanary.reference_impl.reindexer import Reindexer
from ragcanary.reference_impl.searcher import Searcher
from ragcanary.reference_impl.settings import Settings
from ragcanary.reference_impl.source import Source
from ragcanary.reference_impl.suggester import Suggester
from ragcanary.reference_impl.summaries import Summaries
from ragcanary.reference_impl.worker import Worker, repeat

Part = TypeVar("Part")


class Stack:
    def __init__(self, settings: Settings, *replacements: type) -> None:
        """Each of `replacements` is a subclass of one part, and is built in its place."""

        def part(usual: type[Part]) -> type[Part]:
            return next((it for it in replacements if issubclass(it, usual)), usual)

        settings.data.mkdir(parents=True, exist_ok=True)
        self.settings = settings
        self.database = database = backends.database(settings)
        database.prepare()
        shelf, engine = backends.shelf(settings), backends.engine(settings)
        embedder, writer = (
            backends.embedder(settings),
            backends.writer(settings, settings.chat_model),
        )
        self.chunker = part(Chunker)(settings.chunk_chars)
        pipeline = f"{PARSER_VERSION}+{self.chunker.version}+{embedder.version}"
        self.pipeline_version = pipeline

        self.outbox = outbox = part(Outbox)(database, settings.lease)
        self.source = source = part(Source)(database)
        self.editor = editor = part(Editor)(database, outbox)
        self.folders = part(Folders)(database, editor)
        self.groups = part(Groups)(database, editor)
        self.conversations = conversations = part(Conversations)(database)
        self.accounts = part(Accounts)(database, editor, conversations, settings.tokens)
        self.reindexer = part(Reindexer)(database, outbox)
        self.drills = Drills(database)

        # Vectors of two models can't be compared, so each model has its own collection.
        dense_name = f"dense_{digest(embedder.version)[:8]}"
        self.reindexer.adopt(pipeline)
        engine.keep_only([dense_name, "bm25"])
        self.dense = part(DenseIndex)(engine.collection(dense_name), embedder)
        self.keyword = part(KeywordIndex)(engine.collection("bm25"))
        self.indexes = indexes = (self.dense, self.keyword)

        self.gate = gate = part(Gate)(database)
        self.cache = cache = part(Cache)(shelf, gate)
        self.records = records = part(Records)(
            settings.data / "records", gate, backends.lock(settings)
        )
        self.searcher = part(Searcher)(self.dense, self.keyword, gate, cache, pipeline)
        self.summaries = part(Summaries)(database, gate)
        self.answerer = part(Answerer)(self.searcher, self.summaries, writer, cache)
        self.chat = part(Chat)(self.answerer, conversations, gate)
        self.previewer = part(Previewer)(database, gate)
        self.suggester = part(Suggester)(database, gate)

        summariser = backends.writer(settings, settings.summary_model)
        self.extractor = extractor = part(Extractor)(database, summariser)
        self.backups = backups = part(Backups)(settings.data / "backups")
        self.ingester = part(Ingester)(
            database=database,
            source=source,
            outbox=outbox,
            chunker=self.chunker,
            indexes=indexes,
            extractor=extractor,
            backups=backups,
            cache=cache,
            conversations=conversations,
            records=records,
            drills=self.drills,
            pipeline_version=pipeline,
            grace=settings.grace,
        )
        self.eraser = part(Eraser)(
            database=database,
            source=source,
            outbox=outbox,
            indexes=indexes,
            keyword=self.keyword,
            extractor=extractor,
            backups=backups,
            cache=cache,
            conversations=conversations,
            records=records,
            source_retention=settings.source_retention,
        )
        self.worker = part(Worker)(
            outbox,
            backends.queue(settings),
            handlers={
                "ingest": self.ingester.ingest,
                "relabel": self.ingester.relabel,
                "retire": self.ingester.retire,
                "erase": self.eraser.erase,
                "expire": self.eraser.release_source,
            },
        )
        self.inspector = part(Inspector)(database, shelf)
        self.listings = part(Listings)(database, indexes, shelf, pipeline)

    def start_working(self, name: str) -> None:
        self.worker.start(name, self.settings.worker_threads)
        repeat(self.outbox.prune, every=3600)
        # Deleted rows and points linger in files until those are rewritten.
        for store in (self.database, self.dense.collection, self.keyword.collection):
            repeat(store.compact, every=self.settings.compact_every)


Build = Callable[[Settings], Stack]
