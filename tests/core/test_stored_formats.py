"""What users have stored must open in every later release. Never regenerate the archive."""

import shutil
from pathlib import Path

from ragcanary.commands import clean, verify
from ragcanary.errors import Exit
from ragcanary.folders import RunFolder


def test_a_run_of_format_1_still_opens_and_verifies(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    verdicts = {each.id: each.verdict for each in RunFolder(tmp_path).result().scenarios}
    assert (verdicts["NEW-01"], verdicts["CACHE-02"]) == ("pass", "fail")
    assert verify.main(tmp_path) is Exit.PASS
    assert clean.main(tmp_path) is Exit.PASS
