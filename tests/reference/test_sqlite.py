from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import bindparam, select

from ragcanary.reference_impl.tables import documents, metadata

IDS = ["007", 'a"b\\c', "휴가 🙂", "null"]


def test_the_short_way_reads_what_sqlalchemy_does(alice):
    for id in IDS:
        alice.publish(id, "Ada Lovelace wrote. ![](data:image/png;base64,AAAA)", readers=IDS)
    alice.change("POST", IDS[0], "/trash")
    alice.delete(IDS[1])
    database = alice.stack.database
    for table in metadata.sorted_tables:
        with database.engine.connect() as connection:
            usual = [row._asdict() for row in connection.execute(select(table))]
        short = [row._asdict() for row in database.rows(select(table))]
        assert [repr([*it.values()]) for it in short] == [repr([*it.values()]) for it in usual]
        assert short == usual


@pytest.mark.parametrize("wanted", [[], IDS[:1], IDS[1:]])
def test_a_list_finds_its_own_members_alone(alice, wanted):
    for id in [*IDS, "7"]:
        alice.put(id, "Text.")
    rows, id = alice.stack.database.rows, documents.c.id
    given_later = rows(select(id).where(id.in_(bindparam("ids"))), ids=wanted)
    for found in (given_later, rows(select(id).where(id.in_(wanted)))):
        assert sorted(row.id for row in found) == sorted(wanted)


def test_each_thread_sees_a_commit_at_once(alice):
    rows, query = alice.stack.database.rows, select(documents.c.id)
    with ThreadPoolExecutor(1) as other:
        for count, id in enumerate(IDS, start=1):
            alice.put(id, "Text.")
            assert len(rows(query)) == len(other.submit(rows, query).result()) == count


def test_a_change_waits_for_the_disk_after_a_job_that_did_not(alice):
    alice.publish("leave", "Text.")
    with alice.stack.database.change("acme") as change:
        assert change.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
