"""Finds the credentials in a target file, and hides them."""

import base64
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from urllib.parse import quote, quote_plus, unquote

from ragcanary.target.yaml_reader import Scalar

HIDDEN = "***"
SHORTEST = 4  # anything shorter is hidden only in the file's copy: it would match everywhere
DISTINCTIVE = 8  # anything shorter is hidden only as a whole word

_WORDS = (
    r"authorization|auth(?![a-z])|bearer|cookie|token(?!s\b|iz)|secret|passw|passphrase|pwd|jwt"
    r"|credential|signature|(?<![a-z])(?:sig|sas|pass|pin|pat)(?![a-z])"
    r"|(?:api|access|account|admin|auth|master|private|subscription)[-_ ]?key"
)
_NAME = re.compile(_WORDS, re.IGNORECASE)
_ABOUT_ONE = re.compile(r"(url|uri|endpoint|path|file|type|field)$", re.IGNORECASE)
_SENT = {"headers", "params", "json", "form", "data", "multipart", "vars", "env"}
_FIELD_NAMES = {"capture", "columns", "lineage", "known_failures", "paging", "deadlines"}
_NAMED_BY_USERS = {"stores", "surfaces", "users", *_SENT}
_TEMPLATE = re.compile(r"\{\{.*?\}\}")
_SCHEME = re.compile(r"^(bearer|basic|token|api-?key|key)(\s+|$)", re.IGNORECASE)
_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])[\w.+=~-]{16,}")
# Any other header or parameter may be a credential, whatever it is called.
_HARMLESS = re.compile(
    r"accept.*|content-.*|user-agent|cache-control|prefer|host|origin|x-requested-with|.*version"
    r"|.*beta|limit|(top_?)?k|n|size|page.*|per_page|offset|max_.*|format|sort.*|order.*|mode|type"
    r"|fields?|include.*|lang(uage)?|stream|force|refresh|wait.*|timeout|.*threshold",
    re.IGNORECASE,
)
_PLAIN_WORD = re.compile(r"[a-z_]{1,9}")
_EMBEDDED = (
    re.compile(r"://[^/\s:@]*:([^/\s]+)@"),
    # An unescaped password may hold any sign. Amid other words, a number is taken for a port.
    re.compile(r"^[\w+.-]+://[^/\s:\[]*:(.+)@"),
    re.compile(r"://[^/\s:\[]*:(?!\d+[/?#;\s\"'])(.+)@"),
    re.compile(r"https?://([^/\s:@]+):?@"),
    re.compile(r"authorization: *[\w-]+ +([^\s\"']+)", re.I),
    re.compile(
        rf"(?<!\S)--[\w-]*(?:{_WORDS})[\w-]*(?<!file)(?<!path) +[\"']?([^\s\"'-][^\s\"']*)", re.I
    ),
    re.compile(r"(?<!\S)(?:-u|--user) +[\"']?[^\s:]+:([^\s\"']+)"),
    re.compile(r"\b(?:Bearer|Basic) +([\w.+/=~-]{8,})"),
    re.compile(rf"(?:{_WORDS}|\bkey)[\"']?(?:=|: *)[\"']?(?!Bearer|Basic)([^\s&;\"']+)", re.I),
)


def names_a_credential(name: str) -> bool:
    return bool(_NAME.search(name))


class Mask:
    """Hides credentials in a text, also where they are URL-, JSON- or base64-encoded."""

    def __init__(self, scalars: Collection[Scalar]) -> None:
        self._scalars = scalars
        self._typed = {scalar.path: set(_credentials(scalar)) for scalar in scalars}
        for scalar in (*_after_flags(scalars), *_vars_sent_as_credentials(scalars)):
            self._typed[scalar.path].add(scalar.text)
        named = {part for scalar in scalars for part in scalar.path}
        named |= {it.text for it in scalars if it.path[-1:] == ("tenant",)}
        for scalar in scalars:
            self._typed[scalar.path].update(_sent_values(scalar, named))
        variables = {
            value
            for scalar in scalars
            for name, value in scalar.variables.items()
            if _NAME.search(name) or not _harmless(value)
        }
        self._known = frozenset(variables.union(*self._typed.values()))
        self._sources: list[Callable[[], Iterable[str]]] = []

    def include(self, source: Callable[[], Iterable[str]]) -> None:
        """Also hide what `source` gives at the time, such as tokens got by logging in."""
        self._sources.append(source)

    def __call__(self, text: str) -> str:
        pattern = _pattern(self._known.union(*(source() for source in self._sources)))
        return pattern.sub(HIDDEN, text)

    def copy_of(self, text: str) -> str:
        """The file's text, less its credentials and any comment that may hold an old one."""
        parts, position = [], 0
        for scalar in sorted(self._scalars, key=lambda s: (s.start, not self._typed[s.path])):
            if scalar.start >= position:
                parts += [
                    re.sub(r"#.*", _comment, text[position : scalar.start]),
                    self._scalar(scalar, text[scalar.start : scalar.end]),
                ]
                position = scalar.end
        return "".join([*parts, re.sub(r"#.*", _comment, text[position:])])

    def hides_only_in_place(self, scalar: Scalar) -> bool:
        """It holds a credential that is too short or too plain to be told in any other text."""
        return any(len(c) < SHORTEST or c.endswith(f"={scalar.text}") for c in self._in(scalar))

    def _in(self, scalar: Scalar) -> list[str]:
        filled_in = scalar.variables.values()
        return [c for c in self._typed[scalar.path] if not any(c in v for v in filled_in)]

    def _scalar(self, scalar: Scalar, source: str) -> str:
        if not self._in(scalar) and self(source) == source:
            return source
        anchor = re.match(r"(&\S+\s+)?", source)
        ending = source[len(source.rstrip()) :]
        value = HIDDEN if self.hides_only_in_place(scalar) else self(scalar.text)
        return f"{anchor[0] if anchor else ''}{json.dumps(value, ensure_ascii=False)}{ending}"


def _comment(match: re.Match[str]) -> str:
    risky = _NAME.search(match[0]) or re.search(r"key\W*[:=]|://\S+@", match[0], re.IGNORECASE)
    return f"# {HIDDEN}" if risky or _RANDOM_LOOKING.search(match[0]) else match[0]


def _harmless(value: str) -> bool:
    """A port number or a short word, which would mangle the output and protects nothing."""
    return len(value) < DISTINCTIVE and (value.isdigit() or value.isalpha())


def _after_flags(scalars: Collection[Scalar]) -> Iterator[Scalar]:
    """The last of `[sync, --token, VALUE]`, or of `[curl, -u, NAME:PASSWORD]`."""
    for flag, scalar in pairwise(scalars):
        is_login = flag.text in ("-u", "--user") and ":" in scalar.text
        if is_login or (re.fullmatch(r"--?[\w-]+", flag.text) and _NAME.search(flag.text)):
            yield scalar


def _vars_sent_as_credentials(scalars: Collection[Scalar]) -> Iterator[Scalar]:
    """The variable in `Authorization: "{{mine}}"`, whatever its name."""
    places = {
        ("vars", template.strip("{ }").rpartition(".")[2])
        for scalar in scalars
        if _NAME.search(str(scalar.path[-1:]))
        for template in _TEMPLATE.findall(scalar.text)
    }
    return (s for s in scalars if s.path[-2:] in places and not _TEMPLATE.search(s.text))


def _sent_values(scalar: Scalar, named: Collection[object]) -> Iterator[str]:
    """Of headers and parameters. What the file also uses as a name, such as a user's, is none."""
    names = [part for part in scalar.path if isinstance(part, str)]
    pairs = []
    if names[-2:-1] in (["headers"], ["params"]) and not _names_a_field(names):
        pairs.append((names[-1], scalar.text.strip()))
    elif re.match(r"(\w+ +)?(/|https?://)", scalar.text):
        pairs += re.findall(r"[?&]([^=&]+)=([^&#]+)", scalar.text)
    for name, value in pairs:
        is_plain = re.fullmatch(r"(?i)|true|false|null|none|-?\d{1,3}(\.\d+)?", value)
        if is_plain or value in named or _HARMLESS.fullmatch(name):
            continue
        if any(filled in value for filled in scalar.variables.values()):
            continue  # the rule for variables holds
        if _TEMPLATE.search(value):
            words = re.findall(r"[\w+/=~-]{8,}", _TEMPLATE.sub(" ", value))
            yield from (word for word in words if not re.fullmatch(r"[A-Z]?[a-z_=/-]+", word))
        elif _PLAIN_WORD.fullmatch(value):  # by itself, it would be hidden in our own sentences
            yield f"{name}={value}"
        else:
            yield from (bare := _SCHEME.sub("", value), unquote(bare))


def _credentials(scalar: Scalar) -> Iterator[str]:
    names = [part for part in scalar.path if isinstance(part, str)]
    if not names or _names_a_field(names):
        return
    for pattern in _EMBEDDED:
        for found in pattern.findall(scalar.text):
            if "{{" not in found:
                yield from (found, unquote(found))
    for cookies in re.findall(r"(?i)cookie: (.*)", f"{names[-1]}: {scalar.text}"):
        yield from re.findall(r"=(?!\{\{)([^;\s\"']+)", cookies)
    if not _TEMPLATE.search(scalar.text) and _holds_credential(names, scalar.text):
        value = _SCHEME.sub("", scalar.text.strip())
        yield value
        if names[-1].lower().endswith("authorization"):
            yield value.split(maxsplit=1)[-1] if value else value  # after a scheme of its own
        if scalar.text.lower().startswith("basic "):
            with suppress(ValueError):
                yield base64.b64decode(value).decode().partition(":")[2]


def _names_a_field(names: list[str]) -> bool:
    """As under `capture`, unless that word is only what the user called a store."""
    return names[-2:] == ["login", "token"] or any(
        name in _FIELD_NAMES and parent not in _NAMED_BY_USERS
        for parent, name in pairwise(["", *names[:-1]])
    )


def _holds_credential(names: list[str], text: str) -> bool:
    name = names[-1]
    if text.lower() in ("", "true", "false", "null") or _ABOUT_ONE.search(name):
        return False
    if name.lower().endswith("header") and re.fullmatch(r"[A-Za-z-]+", text):  # its name
        return False
    if _NAME.search(name) or ("headers" in names and "session" in name.lower()):
        return True
    if name.lower().endswith("key"):  # `key: chunk_id` names a column
        return bool(_SENT.intersection(names)) or not re.fullmatch(r"[a-z_.]+", text)
    return bool({"headers", "vars", "auth"}.intersection(names) and _RANDOM_LOOKING.fullmatch(text))


@lru_cache(maxsize=4)
def _pattern(credentials: frozenset[str]) -> re.Pattern[str]:
    forms = {form for c in credentials if len(c) >= SHORTEST for form in _forms(c)}
    options = [
        re.escape(form) if len(form) >= DISTINCTIVE else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.compile("|".join(options) or "(?!)")


def _forms(credential: str) -> Iterator[str]:
    raw = credential.encode(errors="replace")
    yield from (credential, quote(raw), quote(raw, safe=""), quote_plus(raw))
    yield from (json.dumps(credential, ensure_ascii=only)[1:-1] for only in (True, False))
    yield json.dumps(credential)[1:-1].replace("/", "\\/")
    # Inside a longer base64 text, such as Basic's `user:password`, it has one of three spellings.
    for skipped in range(3):
        whole = raw[skipped:][: (len(raw) - skipped) // 3 * 3]
        if len(encoded := base64.b64encode(whole).decode()) >= DISTINCTIVE:
            yield encoded
