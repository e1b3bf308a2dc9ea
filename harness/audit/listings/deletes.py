"""The columns by which a listing says that a row is deleted."""

import re
from collections.abc import Iterator

from ragcanary.adapters.errors import OptionError
from ragcanary.audit.database import Database, literal
from ragcanary.audit.listings.columns import Wanted, locate, spelling
from ragcanary.audit.listings.scan import Field, Scan

_GONE = "delet|remov|trash|tombston|purg|archiv|erase|discard|retire|withdrawn|inactive|disabled"
# Names of columns, each with the test for a `value` that may mean deleted, and such a value.
_LOOK_ALIKES = (
    (r".*(deletable|removable|url|uri|link|path)|(can|allow).*", "false", ""),
    (rf".*({_GONE}|삭제).*|(is)?del(flag|flg|yn|ind|at|date|dt)?", "NOT is_unset(value)", "true"),
    (r"(is)?(active|enabled|live|visible)(flag|yn)?", "value <> '' AND is_unset(value)", "false"),
    (r".*(status|state)|lifecycle", f"regexp_full_match(value, '\\w*({_GONE})\\w{{0,8}}')", ""),
)
_ALIKE = ({"true", "t", "yes", "y", "1", "1.0"}, {"false", "f", "no", "n", "0", "0.0"})


def deletion(db: Database, scan: Scan, wanted: Wanted) -> Field | None:
    """One `deleted_at` from all that say so. Raises if the source may say so in another way too."""
    found = [it for name in wanted.names["deleted_at"] if (it := scan.field(name))]
    found += _conditions(db, scan, wanted)
    field = next(iter(found), None)
    if len(found) > 1:
        texts = ", ".join(it.text for it in found)
        field = Field(f"first_set([{texts}])", "plain_text", all(it.nested for it in found))
    if wanted.is_unsure_of_deletes:
        _refuse_look_alikes(db, scan, wanted, field)
    return field


def _conditions(db: Database, scan: Scan, wanted: Wanted) -> Iterator[Field]:
    for name, values in (wanted.deleted_if or {}).items():
        field = scan.field(name)
        if field is None or (wanted.role == "source" and _is_in_no_row(db, scan, field)):
            raise OptionError(f"the {wanted.role} has no column {name!r}", "deleted_if", name)
        words = {str(value).strip().lower() for value in values}
        words |= {word for alike in _ALIKE if words & alike for word in alike}
        test = f"list_contains({literal(sorted(words))}, lower(trim({field.text})))"
        yield Field(
            f"CASE WHEN {field.sql} IS NOT NULL THEN {test} END", "plain_text", field.nested
        )


def _is_in_no_row(db: Database, scan: Scan, field: Field) -> bool:
    having = f"SELECT 1 FROM {scan.relation} WHERE {field.sql} IS NOT NULL LIMIT 1"
    return field.nested and not db.rows(having)


def _refuse_look_alikes(db: Database, scan: Scan, wanted: Wanted, known: Field | None) -> None:
    """Only one that marks a document which would otherwise count as live."""
    used = {place[0] for name in wanted.fields if (place := locate(name, scan.fields))}
    is_live = f"is_unset(given({known.text}))" if known else "true"
    alike = {
        name: like
        for name in sorted(scan.fields.keys() - used)
        for like in _LOOK_ALIKES[::-1]  # so the first that fits is kept
        if re.fullmatch(like[0], spelling(name.rpartition(".")[2]))
    }
    if not alike:
        return
    texts, marks = [], []
    for number, (name, (_, test, _)) in enumerate(alike.items()):
        value = f"value{number}"
        texts.append(f"lower(given({scan.fields[name].text})) AS {value}")
        is_no_header = f"{value} <> {literal(name.lower())}"
        marks.append(f"min({value}) FILTER ({test.replace('value', value)} AND {is_no_header})")
    values = f"SELECT {', '.join(texts)} FROM {scan.relation} WHERE {is_live}"
    for name, value in zip(
        alike, db.row(f"SELECT {', '.join(marks)} FROM ({values})"), strict=True
    ):
        if value:
            # `true` would not match a mark such as `x`. Any longer value may be a name or a time.
            is_mark = re.fullmatch(rf"[^\W01]|\w*({_GONE})\w{{0,8}}", value)
            raise OptionError(
                f"does the column {name!r} say that a document is deleted? If so, add "
                f"`deleted_if: {{{name}: {value if is_mark else alike[name][2]}}}`, or `columns: "
                f"{{deleted_at: {name}}}` if it holds the time. If not, add `deleted_if: {{}}`"
            )
