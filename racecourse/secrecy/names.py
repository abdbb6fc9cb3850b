"""Which names of parameters, headers and variables announce a secret."""

import re
from functools import lru_cache

#: These patterns apply to a name's words, in lower case and joined by "_".
_ANYWHERE = re.compile(
    r"pass_?(word|wd|phrase|code)|(^|_)(secrets?|credentials?|creds|authorization|bearer)(_|$)"
    r"|(api|access|account|app|auth|client|consumer|encryption|licen[cs]e|master|private|refresh"
    r"|security|service|session|signing|ssh|subscription)_?(key|token)s?(_|$)"
    r"|conn(ection)?_?str|webhook"
)
_AT_THE_END = re.compile(
    r"(^|_)(token|o?auth|authentication|cookies?|dsn|jwt|pass|pw|pwd|sas)"
    r"(_(headers?|str|string|value))?$"
)
#: Names that only speak of a secret, and words of text models that only look like one.
_HARMLESS = re.compile(
    r"_(col|column|count|dir|env|file|len|length|method|mode|name|path|pattern|size|type|var)$"
    r"|(^|_)(bos|cls|end|eos|mask|max|min|n|num|oov|pad|per|sep|start|stop|unk)_token$"
    r"|(^|_)(band|first|high|low|max|multi|n|num|one|second|single|two)_pass$"
    r"|(^|_)(cache|column|foreign|group|index|join|merge|partition|primary|sort)_keys?$"
)
#: Under these names, such as `key` or `openai_key`, only the value tells.
_PERHAPS = re.compile(r"(^|_)(auth|keys?|tokens?)(_|$)")
#: Eight or more characters that mix letters and digits, or 24 of any kind: no word or column.
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.:~-]{8,}|[\w+/=.:~-]{24,}")


def is_secret(name: object, value: object) -> bool:
    """Whether a value that goes by this name is a secret, or holds nothing but secrets.

    >>> is_secret("model__apiKey", "abc"), is_secret("max_tokens", 5), is_secret("key", "price")
    (True, False, False)
    """
    if not isinstance(name, str) or value is None or isinstance(value, bool | float):
        return False
    sure, perhaps = _judge(name)
    return sure or (perhaps and isinstance(value, str) and bool(_GENERATED.fullmatch(value)))


@lru_cache(maxsize=4096)
def _judge(name: str) -> tuple[bool, bool]:
    words = "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    if _HARMLESS.search(words):
        return False, False
    return bool(_ANYWHERE.search(words) or _AT_THE_END.search(words)), bool(_PERHAPS.search(words))
