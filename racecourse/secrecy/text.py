"""Finding secrets inside text, and blanking them."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from racecourse.secrecy.names import is_secret

MASK = "***"
#: A shorter secret could be part of an ordinary word, so it is blanked only where it stands alone.
_DISTINCTIVE = 8
#: This many characters of a secret, next to a cut, are taken for what is left of it.
_REMNANT = 5

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*["]"""
_SCHEME = "(?:Bearer|Basic|Token) "
#: In each, the first group is a secret.
_SHAPES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        # A password may hold a slash or an @, but "host:8000/" is a port.
        r"://[^/\s:@\[]*:(?!\d+[/?])([^\s@]+(?:@[^\s/@'\"]*)*)@",
        r"https?://([^/\s:@?]+):?@",
        r"(?i)[?&](?:code|key|sig|[\w-]*signature)=([^\s&#'\"]+)",
        r"\b(?:Bearer|Basic) (?![a-z]+\.?(?:[\s,]|$))([\w+/=.~-]{8,})",
        r"\b((?:sk|xox[abp])-[\w-]{16,}|(?:gh[pos]|github_pat|hf)_\w{30,}|A[KS]IA[A-Z\d]{16})",
        r"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
        r"PRIVATE KEY-----(.+?)(?:-----END|\Z)",
    )
]
#: The start of `name=value`, `name: value`, `"name":value` or `--name value`.
_NAMED = re.compile(r"(?<![\w-])(?:([\w-]{2,64})(?:['\"]? ?= ?|['\"]: ?|: )|--([\w-]{2,64}) )")
_VALUE = re.compile(
    rf"b?(?P<quoted>{_QUOTED})|[\w.]*(?P<bracket>[(\[{{])"
    rf"|['\"]?(?:{_SCHEME})?(?P<bare>(?:[^\s;&,'\")]|,(?!\s|\w+=))+)"
)
_SETTING = re.compile(r"[^;'\"\n]+")
_NO_SECRET = re.compile(r"None|True|False|null|true|false|\d*\.\d+")
#: Where a `repr`, a message or a log has been shortened.
_CUT = re.compile(r"(?=(\.\.\.|…|\n\[[\d,]+ bytes left out\]\n|\Z))")

Span = tuple[int, int]


def secrets_in_text(text: str) -> set[str]:
    """The parts of a text that their shape, or a name before them, shows to be secret."""
    return {text[start:stop] for start, stop in _recognised(text)} - {"", MASK}


def secrets_in_environment() -> set[str]:
    found = {
        value for name, value in os.environ.items() if is_secret(name, value) and name != "PWD"
    }
    found.update(*(secrets_in_text(value) for value in os.environ.values() if "://" in value))
    return {secret for secret in found if len(secret) >= _DISTINCTIVE}


def hide(text: str, secrets: Collection[str] = ()) -> str:
    """Blank these `secrets` in a text, and any others that can be recognised.

    >>> hide("postgres://ann:hunter2@db/sales refused abc", ["abc"])
    'postgres://ann:***@db/sales refused ***'
    """
    spans = list(_recognised(text))
    for secret in secrets:
        for spelling in _spellings(secret):
            spans += _occurrences(text, spelling)
    return _blanked(text, spans)


def _recognised(text: str) -> Iterator[Span]:
    for shape in _SHAPES:
        yield from (match.span(1) for match in shape.finditer(text))
    for named in _NAMED.finditer(text):
        value = _VALUE.match(text, named.end())
        if not value or not is_secret(named[1] or named[2], value[0].strip("'\"")):
            continue
        if value["quoted"]:
            yield value.start("quoted") + 1, value.end() - 1
        elif value["bracket"]:
            yield from _bracketed(text, value.start("bracket"))
        elif text[named.start() - 1 : named.start()] == ";":
            # In a connection string, only a semicolon ends a value.
            yield (_SETTING.match(text, named.end()) or value).span()
        elif not _NO_SECRET.fullmatch(value["bare"].rstrip("]}")):
            yield value.span("bare")


def _bracketed(text: str, start: int) -> Iterator[Span]:
    """The strings in the bracket that opens at `start`, dicts' keys aside; or else all it holds."""
    depth, stop, strings = 0, len(text), []
    for token in re.compile(rf"{_QUOTED}|[(\[{{}}\])]").finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth == 0:
            stop = token.start()
            break
        if len(token[0]) > 1 and not text.startswith(":", token.end()):
            strings.append((token.start() + 1, token.end() - 1))
    yield from strings or [(start + 1, stop)]


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    escaped = repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(raw, safe=""), quote_plus(raw)
    return {secret, re.sub(f"^{_SCHEME}", "", secret), unquote(secret), *escaped}


def _occurrences(text: str, secret: str) -> Iterator[Span]:
    alone = len(secret) < _DISTINCTIVE
    # scikit-learn's `repr` breaks a long string at a space, and quotes each line.
    pattern = r"\s+(?:['\"]\s+['\"])?".join(map(re.escape, secret.split()))
    pattern = rf"(?<![^\W_]){pattern}(?![^\W_])" if alone else pattern
    yield from (match.span() for match in re.finditer(pattern, text))
    if alone or (secret[:_REMNANT] not in text and secret[-_REMNANT:] not in text):
        return
    for start, stop in (cut.span(1) for cut in _CUT.finditer(text)):
        for size in range(_REMNANT, len(secret)):
            if text.endswith(secret[:size], 0, start):
                yield start - size, start
            if text.startswith(secret[-size:], stop):
                yield stop, stop + size


def _blanked(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, stop in sorted(span for span in spans if span[0] < span[1]):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, stop)
    return "".join([*pieces, text[done:]])
