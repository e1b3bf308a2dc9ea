"""Judges a receipt from its evidence. `verify` calls this again."""

from collections.abc import Sequence

from ragcanary.receipt_record import Look, Outcome, Receipt, Verdict


def judged(receipt: Receipt) -> Receipt:
    receipt = receipt.model_copy(deep=True)
    for answer in receipt.requests:
        for look in answer.places:
            look.result = _outcome(look)
        answer.verdict = _verdict(answer.places, is_whole=not receipt.reason)
    verdicts = {answer.verdict for answer in receipt.requests}
    is_open = verdicts != {"pass"}
    receipt.verdict = "fail" if "fail" in verdicts else "inconclusive" if is_open else "pass"
    return receipt


def _outcome(look: Look) -> Outcome:
    if look.ids or look.passages:
        return "excepted" if look.is_excepted else "found"
    if look.keeps_text:
        return "unknown"
    if look.unasked:
        # Another detail in the request would let a store be searched, so none is passed over.
        is_passed_over = look.kind != "store" or look.is_log or look.is_excepted
        return "not_covered" if is_passed_over else "unknown"
    if look.has_control and not look.trouble:
        return "clean"
    return "excepted" if look.is_excepted else "unknown"


def _verdict(looks: Sequence[Look], *, is_whole: bool) -> Verdict:
    outcomes = {look.result for look in looks}
    if "found" in outcomes:
        return "fail"
    # A clean log says nothing of whether the document itself is gone.
    is_shown = any(look.result == "clean" and not look.is_log for look in looks)
    return "pass" if is_whole and is_shown and "unknown" not in outcomes else "inconclusive"
