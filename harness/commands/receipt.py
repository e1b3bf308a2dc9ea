"""`ragcanary receipt`: is this real document gone? It deletes nothing but its own canaries."""

import hmac
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ragcanary.check.receipts import judged
from ragcanary.driver.clock import Halted
from ragcanary.errors import Exit, UsageError
from ragcanary.folders import RunFolder, new_folder
from ragcanary.history.events import End
from ragcanary.history.index import History
from ragcanary.receipt.reader import readable_whole
from ragcanary.receipt.requests import Sought, read_requests, request
from ragcanary.receipt.search import Search
from ragcanary.receipt_record import Answer, Look, Receipt
from ragcanary.reports.keys import load_signing_key
from ragcanary.reports.manifest import write_manifest
from ragcanary.reports.receipt import print_receipt, write_receipt
from ragcanary.reports.screen import Screen, terminal
from ragcanary.result import Tested
from ragcanary.runner.session import Agenda, Session
from ragcanary.scripts.recording import recording
from ragcanary.target.load import load_target

_STAGES = {
    "source": "the source",
    "queue": "queues",
    "chunks": "parsed text",
    "index": "the rows of the indexes",
    "cache": "caches",
    "logs": "logs",
    "backups": "backups",
}


def main(
    target: Path,
    out: Path | None = None,
    ids: Sequence[str] | None = None,
    files: Sequence[Path] | None = None,
    phrases: Sequence[str] | None = None,
    questions: Sequence[str] | None = None,
    requests: Path | None = None,
    sign: Path | None = None,
) -> Exit:
    if bool(requests) == bool(ids or files or phrases) or (requests and questions):
        raise UsageError("give --id, --file or --phrase for one document, or else --requests.")
    sought = (
        read_requests(requests)
        if requests
        else [request(1, ids or (), files or (), phrases or (), questions or ())]
    )
    key = load_signing_key(sign) if sign else None
    loaded, screen = readable_whole(recording(load_target(target))), Screen(terminal())
    folder = RunFolder(out or new_folder(f"{loaded.mask(loaded.plan.name)}-receipt"))
    session = Session.begin(loaded, folder, Agenda(seed=secrets.randbelow(10**6), needs=()))
    search = Search(session, sought)
    try:
        with suppress(Halted):
            search.run(screen.say)
    finally:
        history = session.end()

    receipt = judged(_receipt(history, sought, search.looks))
    write_receipt(receipt, folder.path)
    write_manifest(folder.path, key)
    print_receipt(receipt, folder.path, screen, is_signed=key is not None)
    return Exit[receipt.verdict.upper()]


def _receipt(history: History, sought: list[Sought], looks: dict[Sought, list[Look]]) -> Receipt:
    start, end, salt = history.start, history.all(End)[0], secrets.token_hex(16)

    def hashes(values: Sequence[str | bytes]) -> list[str]:
        encoded = (it if isinstance(it, bytes) else it.encode(errors="replace") for it in values)
        return [hmac.new(salt.encode(), value, "sha256").hexdigest() for value in encoded]

    order = list(start.surfaces)
    answers = [
        Answer(
            request=each.number,
            ids=hashes(each.ids),
            files=hashes(each.files),
            phrases=hashes(each.phrases),
            passages=len(each.passages),
            places=sorted(looks.get(each, ()), key=lambda it: (order.index(it.store), it.user)),
        )
        for each in sought
    ]
    staged = {facts.stage for facts in start.surfaces.values()}
    return Receipt(
        target=start.target,
        tested=Tested(address=start.address, build=start.build),
        run_id=start.run_id,
        version=start.version,
        started=start.at,
        seconds=round(end.at - start.at, 3),
        reason=end.reason,
        salt=salt,
        requests=answers,
        exceptions=start.exceptions,
        not_covered=[words for stage, words in _STAGES.items() if stage not in staged],
        leftovers=end.leftovers,
    )
