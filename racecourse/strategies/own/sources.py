"""Code as a key sees it: what it does, without its comments, docstrings, lines or paths."""

import ast
import dis
import hashlib
import inspect
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType
from typing import Any

from racecourse.strategies.catalogue import BUILTINS
from racecourse.strategies.own.loading import location
from racecourse.support.fingerprint import digest

#: Bytes of source that take about a second to parse. A larger package is hashed as text.
_MOST_PARSED = 2_000_000
_PADDING = ("NOP", "EXTENDED_ARG")
#: What the body of a class stores about itself.
_NOTES = ("__doc__", "__firstlineno__")
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_KINDS_OF_ARGUMENTS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


def behaviour(code: CodeType, describe: Callable[[Any], Any]) -> list[Any]:
    """A function's signature and instructions, with each constant as `describe` gives it."""
    bytecode, steps = dis.Bytecode(code), list[dis.Instruction]()
    for step in bytecode:
        if step.opname == "STORE_NAME" and step.argval in _NOTES:
            steps.pop()
        elif step.opname not in _PADDING:
            steps.append(step)
    offsets = [step.offset for step in steps]

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasconst and step.arg is not None:
            return describe(code.co_consts[step.arg])
        return (
            bisect_left(offsets, step.argval) if step.opcode in _JUMPS else step.argrepr or step.arg
        )

    handlers = [
        [bisect_left(offsets, place) for place in (entry.start, entry.end, entry.target)]
        for entry in bytecode.exception_entries  # type: ignore[attr-defined]
    ]
    counts = [code.co_argcount, code.co_kwonlyargcount, code.co_flags & _KINDS_OF_ARGUMENTS]
    return [counts, code.co_varnames, [[step.opname, argument(step)] for step in steps], handlers]


def source_digest(package: str) -> str:
    """Hash an installed package's code, since one's own is often reinstalled at one version."""
    root = Path(location(package) or package)
    files = root.rglob("*.py") if root.is_dir() else [root] if root.is_file() else []
    sources = [file.read_bytes() for file in files]
    each = _code_digest if sum(map(len, sources)) <= _MOST_PARSED else _text_digest
    return digest(sorted(map(each, sources)))


def racecourse_versions(installed: set[str], names: set[str]) -> list[str]:
    """The version of each built-in strategy whose class is used, and the code of all else of ours.

    `installed` has a "module:name" for each class and function, and `names` has attributes.
    """
    public = import_module("racecourse.strategies")
    paths = {path for path in installed if path.startswith("racecourse.")}
    paths |= {f"{public.__name__}:{name}" for name in names.intersection(public.__all__)}
    versions = set()
    for module, _, name in (path.partition(":") for path in paths):
        name = name.partition(".")[0]
        own_path = f"{public.__name__}:{name}"
        if uses := [each for each in BUILTINS.values() if own_path in each.estimators.values()]:
            versions |= {f"{each.name} {each.version}" for each in uses}
        elif home := inspect.getmodule(getattr(import_module(module), name, import_module(module))):
            versions.add(_code_digest(inspect.getsource(home).encode()))
    return sorted(versions)


def _text_digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()


@cache
def _code_digest(source: bytes) -> str:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # A template, or an extension module.
        return _text_digest(source)
    for node in ast.walk(tree):
        is_scope = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if is_scope and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return digest(ast.dump(tree))
