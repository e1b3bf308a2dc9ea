import gzip
import pickle

import pytest

from ragcanary.adapters.errors import CallError, Denied, Misconfigured, OptionError
from ragcanary.adapters.port import Document
from ragcanary.adapters.stores.sql import SqlStore
from tests.stores.looking import ID, OTHER_ID, OTHER_SECRET, SECRET, rows, shows, surface


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    engine = request.getfixturevalue(request.param)
    engine.add("ours", ID, SECRET, meta={"source": {"id": ID}})
    engine.add("other", OTHER_ID, OTHER_SECRET)
    return engine


def querying(database, query):
    return database.store(table="", query=query)


@pytest.mark.parametrize(
    "condition",
    [
        "source_document_id = :id",
        "source_document_id = {{id}};",
        "source_document_id = '{{ id }}' -- it's :that one",
        "source_document_id LIKE '{{id}}%' AND body <> '{\"a\":b}'",
        "source_document_id = {{key}}",
    ],
)
def test_a_query_for_one_document_gets_its_id_as_a_value(database, condition):
    store = querying(database, f"SELECT body FROM chunks WHERE {condition}")
    (row,) = rows(store, Document(ID, keys={"key": ID}))
    assert (row.content, row.doc_id) == ({"body": SECRET}, ID)
    awkward = "x' OR ''='"
    assert rows(store, Document(awkward, keys={"key": awkward})) == []


def test_a_query_whose_key_is_unknown_is_not_sent(database):
    with pytest.raises(CallError, match="key"):
        rows(querying(database, "SELECT * FROM chunks WHERE id = {{key}}"), ID)


def test_a_query_for_all_rows_serves_probes_and_the_audit(database):
    store = querying(database, "WITH c AS (SELECT * FROM chunks) SELECT body AS Text FROM c")
    assert surface(store).listing
    assert shows(store)
    assert sorted(row["TEXT"] for row in store.list_rows(["TEXT"])) == [SECRET, OTHER_SECRET]


def test_the_id_field_may_be_inside_json(database):
    assert [row.doc_id for row in rows(database.store(id_field="meta.source.id"), ID)] == [ID]
    with pytest.raises(Misconfigured, match="Did you mean `source_document_id`"):
        rows(database.store(id_field="source_doc_id"), ID)


def test_odd_names_and_binary_columns_are_read(database):
    table, column = '"My; Table"', '"select ""%"" :x"'
    database.run(f"DROP TABLE IF EXISTS {table}")
    database.run(f"CREATE TABLE {table} ({column} bytea, n int)".replace(":", r"\:"))
    packed = gzip.compress(pickle.dumps({"answer": SECRET}))
    database.run(f"INSERT INTO {table} VALUES (:packed, 7)", packed=packed)
    assert shows(database.store(table="my; table"))
    assert shows(database.store(table="My; Table", id_field="n"), document="7")


def test_a_mistake_in_a_query_is_named(database):
    with pytest.raises(Misconfigured, match="nope"):
        rows(querying(database, "SELECT nope FROM chunks"))


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM chunks",
        "WITH gone AS (DELETE FROM chunks RETURNING *) SELECT * FROM gone",
        "SELECT 1) AS one; COMMIT; DELETE FROM chunks; COMMIT; SELECT * FROM (SELECT 1",
    ],
)
def test_a_query_cannot_write(database, query):
    with pytest.raises((OptionError, CallError)):
        rows(querying(database, query))
    assert shows(database.store())


def test_a_function_cannot_write(postgres):
    postgres.run("CREATE SEQUENCE IF NOT EXISTS numbers")
    with pytest.raises(Misconfigured, match="read-only"):
        list(querying(postgres, "SELECT nextval('numbers') AS n").list_rows(["n"]))


def test_rows_hidden_by_a_policy_are_not_taken_for_deleted(postgres):
    postgres.run("CREATE ROLE reader LOGIN")
    postgres.run("GRANT SELECT ON chunks TO reader")
    postgres.run("ALTER TABLE chunks ENABLE ROW LEVEL SECURITY")
    url = postgres.options["url"].replace("postgresql+psycopg://postgres", "postgres://reader")
    with pytest.raises(Denied, match="row-level security"):
        rows(postgres.store(url=url, table="public.chunks"))


@pytest.mark.parametrize(
    ("wrong", "error"), [("//nobody@{}/postgres", Denied), ("//postgres@{}/nope", Misconfigured)]
)
def test_a_wrong_role_or_database_is_named(postgres, wrong, error):
    address = postgres.options["url"].partition("@")[2].partition("/")[0]
    with pytest.raises(error, match="does not exist"):
        rows(postgres.store(url=f"postgresql:{wrong.format(address)}"))


def test_an_sqlite_url_starts_at_the_target_file(sqlite, tmp_path):
    sqlite.add("ours", ID, SECRET)
    assert shows(SqlStore(url="sqlite:///rag.db", base_dir=tmp_path))


@pytest.mark.parametrize("url", ["", "rag.db", "nosuch://me:hunter2@host/db"])
def test_a_wrong_url_is_refused_without_being_repeated(url):
    with pytest.raises(OptionError, match="url") as raised:
        SqlStore(url=url, table="chunks")
    assert "hunter2" not in str(raised.value)


def test_a_captured_number_that_no_row_of_ours_has_is_no_id(database):
    database.add("real", "17", "Someone else's document")
    store, document = (
        database.store(id_field="source_document_id"),
        Document(ID, keys={"job": "17"}),
    )
    assert shows(store, document=document)
    database.remove("ours")
    assert rows(store, document) == []
