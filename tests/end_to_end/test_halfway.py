"""A scenario tries more than the simplest case of what its title says."""

import pytest

from tests.end_to_end.cli import BROKEN, INCONCLUSIVE, PASS, run
from tests.stacks import flushing
from tests.stacks.catalogue import FLUSHING, HALFWAY, SOUND_TWINS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "stack"), HALFWAY.items(), ids=HALFWAY)
def test_only_the_sound_twin_passes(serve, name, stack):
    status, verdict = (PASS, "pass") if name in SOUND_TWINS else (BROKEN, "fail")
    outcome = run(serve(name), "--only", stack.scenarios).expect(status)
    assert outcome.having(verdict) == set(stack.scenarios.split(","))


@pytest.mark.parametrize(("name", "stack"), FLUSHING.items(), ids=FLUSHING)
def test_one_call_does_not_empty_the_cache_for_another(serve, name, stack):
    status, failed = (PASS, set()) if stack in flushing.SOUND else (BROKEN, {stack.scenarios})
    others = "NEW-02,DEL-08,UPD-02,UPD-03,UPD-10,CACHE-01,CACHE-03,ACL-03,ACL-10,DIR,USER"
    outcome = run(serve(name), "--only", f"{stack.scenarios},{others}").expect(status)
    assert outcome.having("fail") >= failed


def test_a_canary_that_outlives_the_clean_up_is_no_pass(serve):
    outcome = run(serve("keeps-edited-documents"), "--only", "UPD-01").expect(INCONCLUSIVE)
    assert outcome.having("pass") == {"UPD-01"}
    assert "although it accepted the delete" in " ".join(outcome.text.split())


def test_a_stack_may_refuse_to_share_what_is_in_the_trash(serve):
    outcome = run(serve("locks-the-trash"), "--only", "ACL-11,ACL-14").expect(PASS)
    assert "ACL-14" in outcome.having("not_applicable")


def test_a_survivor_is_not_missed_once_its_folder_is_deleted(serve, tmp_path):
    feature = tmp_path / "own.feature"
    feature.write_text(
        """Feature: Folders
          @OWN-01
          Scenario: A folder is deleted after one of its documents
            Given "memo" and "note" are in a folder
            And "memo" and "note" are served by search
            When "note" is deleted
            Then "memo" is still served by search
            When the folder of "memo" is deleted
            Then "memo" leaves search in time
        """
    )
    run(serve("copies-folder-readers"), "--features", feature, "--only", "OWN-01").expect(PASS)


def test_a_canary_that_is_checked_too_often_gets_advice(serve, tmp_path):
    there_and_back = """
            When "memo" is made private
            Then "memo" leaves search for a colleague in time
            When "memo" is shared with everyone
            Then "memo" shows in search for a colleague in time"""
    feature = tmp_path / "own.feature"
    feature.write_text(
        f"""Feature: Access
          @OWN-01
          Scenario: Access comes and goes
            Given "memo" is served by search for a colleague{there_and_back * 3}
        """
    )
    outcome = run(serve("plain"), "--features", feature, "--only", "OWN-01").expect(INCONCLUSIVE)
    assert "Use a new canary for this step." in " ".join(outcome.text.split())


def test_the_report_says_that_only_the_start_of_a_long_document_was_tested(serve):
    outcome = run(serve("indexes-only-the-start"), "--only", "DEL-03").expect(PASS)
    assert "only that part was tested" in " ".join(outcome.text.split())
