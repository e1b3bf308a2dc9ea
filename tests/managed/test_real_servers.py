"""The verdicts that docs/real-results.md rests on."""

import pytest

from examples.results import UNCONFIRMED, certify, confirm
from examples.servers.setups import SETUPS


@pytest.mark.servers
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lightrag-defaults", {"CACHE-02": "fail"}),
        ("lightrag-corrected", {"DEL-01": "pass", "CACHE-02": "pass"}),
        ("ogx-faiss", {"BACK-03": "fail"}),
        ("ogx-sqlite-vec", {"DEL-01": "pass", "STORE-01": "pass", "BACK-03": "pass"}),
        ("open-webui", {"DEL-01": "pass", "STORE-02": "fail"}),
    ],
)
def test_a_real_server_gets_its_known_verdicts(tmp_path, name, expected):
    report = certify(SETUPS[name], tmp_path / "out", "--only", ",".join(expected))
    verdicts = {scenario["id"]: scenario["verdict"] for scenario in report["scenarios"]}
    assert {id: verdicts[id] for id in expected} == expected
    assert UNCONFIRMED not in confirm(SETUPS[name], report)
