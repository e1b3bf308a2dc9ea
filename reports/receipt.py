"""A receipt as JSON, as a page, and in the terminal."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from ragcanary.durations import format_duration
from ragcanary.receipt_record import Look, Outcome, Receipt, Verdict
from ragcanary.reports.files import replace_file
from ragcanary.reports.html import render_page
from ragcanary.reports.screen import Screen, bold
from ragcanary.reports.text import printable_result
from ragcanary.reports.wording import count, date, excepted, unique
from ragcanary.result import place_name

RECORD = "receipt.json"
_WORDS = {"pass": "NOT FOUND", "fail": "FOUND", "inconclusive": "INCONCLUSIVE"}
_TONES: dict[Outcome, str] = {
    "found": "fail",
    "unknown": "inconclusive",
    "excepted": "excepted",
    "clean": "pass",
    "not_covered": "not_covered",
}
_NAMED = 12  # requests, in one row


class PlaceRow(NamedTuple):
    where: str
    users: str
    tone: str
    result: str
    remark: str


def rows(receipt: Receipt) -> list[PlaceRow]:
    """One for each place and result, whatever the number of requests and users."""
    alike: dict[tuple[str, Outcome, str], list[tuple[int, Look]]] = defaultdict(list)
    for answer in receipt.requests:
        for look in answer.places:
            alike[_where(look), look.result, _remark(look)].append((answer.request, look))
    found = []
    for (where, result, remark), looks in alike.items():
        numbers = unique(str(number) for number, _ in looks)
        which = ", ".join(numbers[:_NAMED]) + " and more" * bool(numbers[_NAMED:])
        if len(receipt.requests) > 1:
            is_all = len(numbers) == len(receipt.requests)
            remark += (
                " Every request." if is_all else f" {count(len(numbers), 'request')}: {which}."
            )
        users = ", ".join(unique(look.user for _, look in looks))
        found.append(
            PlaceRow(where, users, _TONES[result], result.replace("_", " "), remark.strip())
        )
    return found


def _where(look: Look) -> str:
    return ": ".join(filter(None, [look.store, place_name(look.place, look.state)]))


def _remark(look: Look) -> str:
    if look.ids or look.passages:
        held = ["its id"] * bool(look.ids) + ["its text"] * bool(look.passages)
        return f"It holds {' and '.join(held)}."
    if look.keeps_text:
        return "It kept serving a deleted canary, so another question may find the document."
    if look.trouble:
        return f"It could not be read: {look.trouble.removesuffix('.')}."
    return look.unasked or ("" if look.has_control else "The control canary did not show there.")


def sentence(receipt: Receipt) -> str:
    verdicts, total = Counter(it.verdict for it in receipt.requests), len(receipt.requests)
    places = Counter(row.result for row in rows(receipt))

    def documents(verdict: Verdict) -> str:
        return "the document" if total == 1 else f"{verdicts[verdict]:,} of {total:,} documents"

    if receipt.verdict == "fail":
        return f"A copy of {documents('fail')} is still in {count(places['found'], 'place')}."
    if receipt.verdict == "inconclusive":
        open_ = f"Too little could be read to vouch for {documents('inconclusive')}."
        return receipt.reason or open_
    looks = [look for answer in receipt.requests for look in answer.places]
    said = f"No copy of {documents('pass')} was found in the places that were read."
    if allowed := unique(look.store for look in looks if look.result == "excepted"):
        said += f" Under a retention exception: {', '.join(allowed)}."
    skipped = unique(look.store for look in looks if look.result == "not_covered")
    clean = {look.store for look in looks if look.result == "clean"}
    if partly := [store for store in skipped if store in clean]:
        said += f" Covered only for some users or requests: {', '.join(partly)}."
    gaps = ", ".join([*(store for store in skipped if store not in clean), *receipt.not_covered])
    return f"{said} Not covered: {gaps}." if gaps else said


def facts(receipt: Receipt) -> dict[str, str]:
    kept = (
        f"{excepted(it)} for {format_duration(it.keeps_for)}: {it.reason}"
        for it in receipt.exceptions
    )
    known = {
        "Started": date(receipt.started),
        "Took": format_duration(receipt.seconds),
        "Address": receipt.tested.address,
        "Build": receipt.tested.build or "not named",
        "Run": receipt.run_id,
        "Retention exceptions": "; ".join(kept),
        "No store was named for": ", ".join(receipt.not_covered),
        "Canaries left in the stack": ", ".join(receipt.leftovers),
    }
    return {name: value for name, value in known.items() if value}


def write_receipt(receipt: Receipt, folder: Path) -> None:
    replace_file(folder / RECORD, receipt.model_dump_json(indent=1).encode() + b"\n")
    receipt = printable_result(receipt)
    page = render_page(
        "receipt.html",
        receipt=receipt,
        words=_WORDS,
        sentence=sentence(receipt),
        facts=facts(receipt),
        rows=rows(receipt),
    )
    replace_file(folder / "report.html", page.encode())


def print_receipt(receipt: Receipt, folder: Path, screen: Screen, *, is_signed: bool) -> None:
    screen.heading("Places")
    for row in sorted(rows(receipt), key=lambda row: -list(_TONES.values()).index(row.tone)):
        users = f", as {row.users}" if row.users else ""
        word = bold(f"{row.result:12}", row.tone)
        screen.say(word, f"{row.where}{users}. {row.remark}", indent=2, hang=12)
    screen.heading("Receipt")
    screen.verbatim(screen.text(str(folder / "report.html")), indent=2)
    for name, value in facts(receipt).items():
        screen.say(f"{name}: {value}", indent=2, hang=2)
    if not is_signed:
        screen.say("It is not signed. `--sign KEY` signs it.", indent=2)
    screen.console.line()
    word = bold(_WORDS[receipt.verdict], receipt.verdict)
    screen.say(word, bold(f" {receipt.target}: {sentence(receipt)}"))
