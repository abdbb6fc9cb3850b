"""Finding the secrets in any Python value, and writing the value out without them."""

import inspect
import re
from annotationlib import Format
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from math import isfinite
from numbers import Integral, Number
from types import FunctionType, ModuleType, NoneType
from typing import Any

import numpy as np

from racecourse.secrecy.names import is_secret
from racecourse.secrecy.text import MASK, hide, secrets_in_environment, secrets_in_text

#: A longer collection is data, such as a vocabulary or weights, and is neither searched nor shown.
_MOST_ITEMS = 5000
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def secrets_in(value: Any) -> frozenset[str]:
    """The secrets at any depth of a value, be it a container, an estimator or any other object."""
    found: set[str] = set()
    of_environment = secrets_in_environment()
    seen: dict[tuple[int, bool], Any] = {}
    pending = [(value, False)]
    while pending:
        item, secret = pending.pop()
        if isinstance(item, bytes) and (secret or not _is_data(item)):
            item = item.decode(errors="replace")
        if isinstance(item, str):
            found |= secrets_in_text(item) | {known for known in of_environment if known in item}
            found.update([str(item)] * secret)
        elif item is None or isinstance(item, Number | type | FunctionType | ModuleType):
            continue
        elif (id(item), secret) not in seen:
            seen[id(item), secret] = item
            for name, part in _contents(item):
                named = is_secret(name, part)
                found.update([str(part)] if named and isinstance(part, Integral) else [])
                pending.append((part, secret or named))
    return frozenset(found - {""})


def _contents(value: Any) -> Iterator[tuple[Any, Any]]:
    """What a value holds, each part with its name if it has one."""
    if _is_data(value):
        return
    if isinstance(value, Mapping):
        yield from value.items()
        yield None, [key for key in value if "://" in str(key)]
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        yield from zip(value._fields, value, strict=True)
    elif isinstance(value, set | frozenset):
        yield from ((None, item) for item in value)
    elif isinstance(value, list | tuple):
        yield from ((None, item) for item in value)
        # Headers as pairs, and the arguments of a command.
        if all(isinstance(item, list | tuple) and len(item) == 2 for item in value):
            yield from ((name, item) for name, item in value if isinstance(item, str | bytes))
        yield from (pair for pair in pairwise(value) if _is_flag(pair[0]))
    elif isinstance(value, np.ndarray):
        yield None, value.tolist() if value.dtype.kind in "OSU" else None
    else:
        # What pickle would send covers slots and the objects of compiled libraries too.
        try:
            parts = value.__reduce_ex__(4)[1:]
        except Exception:
            parts = [getattr(value, "__dict__", None)]
        yield from ((None, list(part) if isinstance(part, Iterator) else part) for part in parts)


def _is_data(value: Any) -> bool:
    if isinstance(value, bytes | dict | list | tuple | set | frozenset):
        return len(value) > _MOST_ITEMS
    return isinstance(value, np.ndarray) and value.size > _MOST_ITEMS


def _is_flag(item: Any) -> bool:
    return isinstance(item, str) and item.startswith("--") and "=" not in item


def parameters_of(model: Any) -> dict[str, Any]:
    """The arguments that an object was made with, as far as it has kept them."""
    with suppress(AttributeError, TypeError, RuntimeError):
        return dict(model.get_params(deep=False))
    state = getattr(model, "__dict__", {})
    return {name: state[name] for name in _defaults(model) if name in state}


def as_json(value: Any, secrets: Collection[str], name: Any = None) -> Any:
    """A value as a study file would hold it, with any object in it spelled out."""
    if is_secret(name, value):
        return MASK
    if isinstance(value, str):
        return hide(value, secrets).encode(errors="replace").decode()
    if isinstance(value, dict) and not _is_data(value):
        return {hide(str(key), secrets): as_json(part, secrets, key) for key, part in value.items()}
    if isinstance(value, list | tuple) and not _is_data(value):
        return [as_json(part, secrets) for part in value]
    is_plain = type(value) in (NoneType, bool, int) or (type(value) is float and isfinite(value))
    return value if is_plain else spelled(value, secrets)


def shown(parameters: Mapping[str, Any], secrets: Collection[str]) -> dict[str, Any]:
    """Parameters to print: a number or a string as itself, and any other as Python spells it.

    >>> shown({"api_key": "abc", "alpha": 2, "grid": {"p": [1, 2]}}, ["abc"])
    {'api_key': '***', 'alpha': 2, 'grid': "{'p': [1, 2]}"}
    """
    return {
        name: spelled(value, secrets)
        if isinstance(value, dict | list | tuple) and not is_secret(name, value)
        else as_json(value, secrets, name)
        for name, value in parameters.items()
    }


def spelled(value: Any, secrets: Collection[str], within: tuple[int, ...] = ()) -> str:
    """Like `repr`, but without secrets or addresses, and with no estimator cut short."""
    if id(value) in within:
        return "..."

    def spell(part: Any, name: Any = None) -> str:
        return repr(MASK) if is_secret(name, part) else spelled(part, secrets, (*within, id(value)))

    if _is_data(value):
        return f"<{type(value).__name__} of {getattr(value, 'size', len(value)):,} items>"
    if isinstance(value, str):
        return repr(hide(str(value), secrets))
    if isinstance(value, np.ndarray | np.generic):
        return spell(value.tolist())
    if value is None or isinstance(value, Number):
        return repr(value)
    if isinstance(value, type | np.ufunc) or inspect.isroutine(value):
        return str(getattr(value, "__name__", "function"))
    if isinstance(value, Mapping):
        return (
            f"{{{', '.join(f'{spell(key)}: {spell(part, key)}' for key, part in value.items())}}}"
        )
    if type(value) is list:
        return f"[{', '.join(map(spell, value))}]"
    if type(value) is tuple:
        return f"({', '.join(map(spell, value))}{',' * (len(value) == 1)})"
    if isinstance(value, set | frozenset) and value:
        return f"{{{', '.join(sorted(map(spell, value)))}}}"
    if hasattr(value, "dist") and hasattr(value, "kwds"):  # One of SciPy's distributions.
        name, arguments = value.dist.name, list(map(spell, value.args))
        keywords = value.kwds
    elif hasattr(value, "get_params") or _has_no_repr(type(value)):
        name, arguments, keywords = type(value).__name__, [], _changed(value)
    else:
        return hide(_ADDRESS.sub("", safe_repr(value)), secrets)
    arguments += [f"{key}={spell(part, key)}" for key, part in keywords.items()]
    return f"{name}({', '.join(arguments)})"


def _has_no_repr(kind: type) -> bool:
    return not any("__repr__" in vars(base) for base in kind.__mro__[:-1])


def safe_repr(value: Any) -> str:
    """scikit-learn's `repr` raises for a model that does not store its arguments."""
    try:
        return repr(value)
    except AttributeError:
        return type(value).__name__


def _changed(model: Any) -> dict[str, Any]:
    defaults = _defaults(model)
    return {
        name: value
        for name, value in parameters_of(model).items()
        if type(value) is not type(default := defaults.get(name))
        or safe_repr(value) != safe_repr(default)
    }


def _defaults(model: Any) -> dict[str, Any]:
    try:
        signature = inspect.signature(type(model), annotation_format=Format.FORWARDREF)
        return {name: each.default for name, each in signature.parameters.items()}
    except TypeError, ValueError:
        return {}
