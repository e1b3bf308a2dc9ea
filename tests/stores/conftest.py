from contextlib import closing

import pytest

from tests import services
from tests.stores import engines

# As pgvector's type looks to a client: named `vector`, and sent as the text "[1,2,3]".
VECTOR_TYPE = """
    CREATE TYPE vector;
    CREATE FUNCTION vector_in(cstring) RETURNS vector AS 'textin' LANGUAGE internal STRICT;
    CREATE FUNCTION vector_out(vector) RETURNS cstring AS 'textout' LANGUAGE internal STRICT;
    CREATE TYPE vector (INPUT = vector_in, OUTPUT = vector_out, LIKE = text);
"""


@pytest.fixture(scope="session")
def postgres_url():
    import psycopg

    with services.postgres() as url:
        with psycopg.connect(url.replace("+psycopg", ""), autocommit=True) as connection:
            connection.execute(VECTOR_TYPE)
        yield url


@pytest.fixture(scope="session")
def chroma_url(tmp_path_factory):
    with engines.chroma_server(tmp_path_factory.mktemp("chroma")) as url:
        yield url


@pytest.fixture(scope="session")
def opensearch_url():
    with engines.opensearch_server() as url:
        yield url


@pytest.fixture
def sqlite(tmp_path):
    with closing(engines.Sql(f"sqlite:///{tmp_path}/rag.db")) as engine:
        yield engine


@pytest.fixture
def postgres(postgres_url):
    with closing(engines.Sql(postgres_url)) as engine:
        yield engine


@pytest.fixture
def chroma_folder(tmp_path):
    with closing(engines.chroma_client(path=tmp_path)) as client:
        yield engines.Chroma(client, path=tmp_path)


@pytest.fixture
def chroma_server(chroma_url):
    return engines.Chroma(engines.chroma_client(host=chroma_url), url=chroma_url)


@pytest.fixture
def qdrant_folder(tmp_path):
    from qdrant_client import QdrantClient

    with closing(QdrantClient(path=tmp_path)) as client:
        yield engines.Qdrant(client, path=tmp_path)


@pytest.fixture
def qdrant_fake():
    with engines.qdrant_fake() as engine:
        yield engine


@pytest.fixture
def elasticsearch_fake():
    with engines.index_fake("elasticsearch") as engine:
        yield engine


@pytest.fixture
def opensearch_fake():
    with engines.index_fake("opensearch") as engine:
        yield engine


@pytest.fixture
def opensearch(opensearch_url):
    with closing(engines.OpenSearch(opensearch_url)) as engine:
        yield engine
