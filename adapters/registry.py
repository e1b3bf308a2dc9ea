"""Finds an adapter by the name that a target file gives."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ragcanary.adapters.errors import OptionError
from ragcanary.adapters.spelling import suggest

ENTRY_POINTS = "ragcanary.adapters"

BUILT_IN = {
    "http": "http.adapter:HttpAdapter",
    "openapi": "openapi:OpenApiStore",
    "files": "stores.files:FilesStore",
    "disk": "stores.disk:DiskStore",
    "sql": "stores.sql:SqlStore",
    "redis": "stores.redis:RedisStore",
    "chroma": "stores.chroma:ChromaStore",
    "elasticsearch": "stores.elasticsearch:ElasticsearchStore",
    "opensearch": "stores.opensearch:OpenSearchStore",
    "qdrant": "stores.qdrant:QdrantStore",
    "docker": "stores.docker:DockerAdapter",
    "qdrant_vectors": "qdrant_vectors:QdrantVectors",
    "langchain": "frameworks:LangChainAdapter",
    "llamaindex": "frameworks:LlamaIndexAdapter",
    "folder": "folder:FolderAdapter",
    "folder_source": "folder:FolderSource",
    "command": "command:CommandAdapter",
    "openai": "openai:OpenAIAdapter",
    "azure_search": "azure.push:AzurePushIndex",
    "azure_blob": "azure.blob:AzureBlobIndexer",
    "vertex": "vertex:VertexAdapter",
    "gemini": "gemini:GeminiAdapter",
    "bedrock": "aws.bedrock:BedrockAdapter",
    "s3_vectors": "aws.s3_vectors:S3VectorsStore",
    "s3_vectors_writer": "aws.s3_vectors:S3VectorsWriter",
    "milvus": "milvus.store:MilvusStore",
    "milvus_writer": "milvus.writer:MilvusWriter",
}
# Under `stack`, these names mean the adapter that also writes.
WRITING = {
    "qdrant": "qdrant_vectors",
    "folder": "folder_source",
    "milvus": "milvus_writer",
    "s3_vectors": "s3_vectors_writer",
}


def find(name: str, base_dir: Path, python: str = "") -> Any:
    """The class that `name` stands for: one of ours, a package's, or the user's `module:Class`.

    `python` is the interpreter in which the user's class is to run.
    """
    if name in BUILT_IN:
        return resolve_name(f"ragcanary.adapters.{BUILT_IN[name]}")

    from ragcanary.adapters.python.adapter import DistantClass
    from ragcanary.adapters.python.hosted.importing import import_object

    if ":" not in name:
        from importlib.metadata import entry_points

        registered = {point.name.lower(): point.value for point in entry_points(group=ENTRY_POINTS)}
        if name not in registered:
            fix = suggest(name, [*BUILT_IN, *registered])
            if not fix.endswith("?"):
                fix += ", or name a class of your own as `my_module:MyStack`"
            raise OptionError(f"unknown adapter `{name}`. {fix}", "adapter")
        name = registered[name]
    try:
        found = DistantClass(name, base_dir, python) if python else import_object(name, base_dir)
    except OptionError as error:
        raise OptionError(str(error), *(error.path or ["adapter"])) from None
    if not callable(found):
        raise OptionError(f"`{name}` is not a class", "adapter")
    return found


def create(name: str, factory: Callable[..., object], arguments: dict[str, Any]) -> object:
    if name in BUILT_IN:
        return factory(**arguments)

    from ragcanary.adapters.python.adapter import adapt

    return adapt(factory, arguments)
