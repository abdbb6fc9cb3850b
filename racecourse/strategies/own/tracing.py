"""Follow a model to all the code and values that it uses, to fingerprint them.

It reads live objects rather than files, since a notebook has no file, and a file may have changed
since it was imported. Nothing that differs between processes goes in: no address, path or line.
"""

import dis
import hashlib
import logging
import math
import random
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from racecourse.strategies.own.loading import CORE, SELF_CONTAINED, is_lazy_import, is_own
from racecourse.strategies.own.sources import behaviour, racecourse_versions, source_digest
from racecourse.support.fingerprint import digest, library_versions

#: Their states differ from one process to the next.
_GLOBAL_GENERATORS = {id(vars(np.random.mtrand)["_rand"]), id(vars(random)["_inst"])}
#: Attributes of classes and modules that say where they are, or that are derived from the rest.
_INCIDENTAL = frozenset(
    """__annotations__ __annotate_func__ __annotations_cache__ __builtins__ __cached__
    __dataclass_fields__ __dataclass_params__ __dict__ __doc__ __file__ __firstlineno__
    __loader__ __module__ __name__ __orig_bases__ __package__ __path__ __slotnames__ __spec__
    __pydantic_core_schema__ __pydantic_parent_namespace__ __pydantic_serializer__
    __pydantic_validator__ __signature__ __warningregistry__ __weakref__ _abc_impl""".split()  # noqa: SIM905
)


class Trace:
    """What was met while describing values."""

    def __init__(self) -> None:
        #: A description of each own class, function and module.
        self.code: list[Any] = []
        #: The own modules that these belong to, and those that functions import when called.
        self.modules: set[str] = set()
        self.imported: set[str] = set()
        #: The installed classes and functions, as "module:name", and their packages.
        self.installed: set[str] = set()
        self.packages: set[str] = set()
        #: The attributes and globals that own code uses.
        self.names: set[str] = set()
        #: What could lead outside: all that is used of libraries, as (module, name), the builtins
        #: that own code calls, and every string but the names in code.
        self.references: set[tuple[str, str]] = set()
        self.builtins: set[str] = set()
        self.texts: set[str] = set()
        #: Own code's globals, class attributes, defaults and closures, by name.
        self.variables: list[dict[str, Any]] = []
        self._seen: dict[int, Any] = {}
        self._open: list[int] = []

    def summarise(self, value: Any) -> Any:
        """A short value as itself, and any other as a digest."""
        described = self.describe(value)
        return digest(described) if isinstance(described, list) else described

    def code_digest(self) -> str:
        published = {name.partition(".")[0] for name in SELF_CONTAINED}
        others = sorted(self.packages - published - sys.stdlib_module_names)
        ours = racecourse_versions(self.installed, self.names) * ("racecourse" in self.packages)
        return digest([self.code, ours, [source_digest(package) for package in others]])

    def libraries(self) -> dict[str, str]:
        names = {"numpy", "scipy", "scikit-learn"}
        for package in self.packages - sys.stdlib_module_names - {"racecourse"}:
            names.update([CORE[package]] if package in CORE else _owners().get(package, ()))
        return library_versions(*sorted(names))

    def describe(self, value: Any) -> Any:
        """Turn a value into JSON that differs whenever the value does."""
        # Pydantic refers to a class by its name and address.
        named = type(value) is str and re.fullmatch(r"(.+):(\d{9,20})", value)
        if named and int(named[2]) in self._seen:
            return named[1]
        if value is None or type(value) in (bool, int, str):
            if isinstance(value, str):
                self.texts.add(value)
            return value
        if type(value) is float:
            return value if math.isfinite(value) else [repr(value)]
        if isinstance(value, type | FunctionType | ModuleType):
            return self._definition(value)
        if id(value) in _GLOBAL_GENERATORS:
            return ["global generator"]
        if id(value) in self._open:
            return ["cycle", self._open[::-1].index(id(value))]
        self._open.append(id(value))
        try:
            return [self._definition(type(value)), *self._contents(value)]
        finally:
            self._open.pop()

    def _contents(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return [self.describe(item) for item in value]
        if type(value) in (dict, MappingProxyType):
            return [[self.describe(key), self.describe(item)] for key, item in value.items()]
        if isinstance(value, set | frozenset):
            return [self.describe(item) for item in sorted(value, key=repr)]
        if isinstance(value, bytes | bytearray):
            return [hashlib.sha256(value).hexdigest()]
        if type(value) is np.ndarray and not value.dtype.hasobject:
            fields = [value[name] for name in value.dtype.names or ()]  # Padding is not data.
            return [str(value.dtype), value.shape, self.describe(fields or value.tobytes())]
        if isinstance(value, CodeType):
            return behaviour(value, self.describe)
        if isinstance(value, logging.Logger):
            # It is named after its file.
            self._use("logging")
            return []
        if isinstance(value, property):
            return [self.describe((value.fget, value.fset, value.fdel))]
        if isinstance(value, cached_property):
            return [self.describe(value.func)]
        wraps = "__wrapped__" in getattr(value, "__dict__", ())
        if wraps and not isinstance(value, partial) and not is_own(type(value).__module__):
            # A library's cache or compiler around a function, whose other state is incidental.
            return [self.describe(value.__wrapped__)]
        if isinstance(value, staticmethod | classmethod):
            return [self.describe(value.__func__)]
        return self._state(value)

    def _state(self, value: Any) -> list[Any]:
        """Any other object is what cloudpickle would send of it."""
        # Cloudpickle gives a type variable a new random id in each process.
        reducer = type(value) is not TypeVar and cloudpickle.Pickler.dispatch_table.get(type(value))
        try:
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except TypeError:
            # It is out of reach of what is sent, or else sending will be refused.
            return []
        if isinstance(reduced, str):
            if type(value) is not TypeVar:
                self._use(str(getattr(value, "__module__", None) or "builtins"), reduced)
            return [reduced]
        state = [list(part) if isinstance(part, Iterator) else part for part in reduced]
        if (
            type(value).__module__.startswith("scipy.stats")
            and state[2:]
            and type(state[2]) is dict
        ):
            # A distribution holds a copy of the global generator, which a search does not use.
            state[2] = state[2] | {"_random_state": None}
        return [self.describe(part) for part in state]

    def _definition(self, value: type | FunctionType | ModuleType) -> Any:
        if isinstance(value, ModuleType):
            module, name = value.__name__, ""
        elif isinstance(value, FunctionType):
            # A wrapper borrows the name of what it wraps, so ask where its code was written.
            module, name = value.__globals__.get("__name__", "__main__"), value.__code__.co_qualname
        else:
            module, name = value.__module__, value.__qualname__
        own = is_own(module)
        if own:
            self.modules.add(module)
        else:
            self._use(module, name)
            self.installed.add(f"{module}:{name}")
        # What a library's function makes at run time depends on what it was given.
        if not own and not ("<locals>" in name and isinstance(value, FunctionType)):
            return f"racecourse:{name}" if module.startswith("racecourse.") else f"{module}:{name}"
        if id(value) not in self._seen:
            self._seen[id(value)] = (value, len(self.code))
            self.code.append(None)
            self.code[self._seen[id(value)][1]] = self._body(value, own)
        return f"{name}#{self._seen[id(value)][1]}"

    def _body(self, value: type | FunctionType | ModuleType, own: bool) -> list[Any]:
        if isinstance(value, ModuleType):
            _import_pending(lambda name: name.startswith(f"{value.__name__}."))
        if not isinstance(value, FunctionType):
            members = sorted(vars(value).keys() - _INCIDENTAL)
            self.variables.append(_values(vars(value), members))
            bases = self.describe(getattr(value, "__bases__", ()))
            return [bases, *([key, self.describe(vars(value)[key])] for key in members)]
        bound = _bound(value)
        used: list[Any] = [tuple(bound.values()), tuple(value.__kwdefaults__ or ())]
        if not own:
            return [self.describe(used)]
        used.append(vars(value))
        codes = list(_nested(value.__code__))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        self.names.update(name for code in codes for name in code.co_names)
        _import_pending(lambda name: self.names.issuperset(name.split(".")))
        names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        self.builtins |= names - value.__globals__.keys()
        names = (names & value.__globals__.keys()) - _INCIDENTAL
        self.variables += [_values(value.__globals__, names), bound]
        used += [value.__globals__[name] for name in sorted(names)]
        used += self._imports(steps, value.__globals__)
        return [self.describe(value.__code__), self.describe(used)]

    def _imports(self, steps: list[dis.Instruction], scope: dict[str, Any]) -> list[ModuleType]:
        """Import now the own modules that a function would import when called."""
        steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
        modules = []
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname != "IMPORT_NAME":
                continue
            # A failure will be the function's own to handle or report, when it runs.
            with suppress(ImportError):
                name = resolve_name("." * level.argval + step.argval, scope.get("__package__"))
                if is_own(name):
                    # `import a.b` gives the function all of `a`.
                    modules.append(__import__(name, fromlist=members.argval or ()))
                    self.imported.add(name)
                else:
                    self._use(name)
                    self.installed.update(f"{name}:{member}" for member in members.argval or ())
        return modules

    def _use(self, module: str, name: str = "") -> None:
        self.packages.add(module.partition(".")[0])
        self.references.add((module, name))


def _import_pending(is_used: Callable[[str], bool]) -> None:
    """Import the submodules that wait on a `lazy import a.b`, which their package does not list."""
    for name in sorted(getattr(sys, "lazy_modules", ())):
        if "." in name and is_used(name):
            with suppress(ImportError):  # `lazy from a import b` is listed so too.
                import_module(name)


def _values(scope: Any, names: Collection[str]) -> dict[str, Any]:
    """The values of these names. A lazy import is made now, as their first use would make it."""
    for name in names:
        if is_lazy_import(scope[name]):
            scope[name] = scope[name].resolve()
    return {name: scope[name] for name in names}


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _bound(function: FunctionType) -> dict[str, Any]:
    """A function's defaults and the variables that it closes over, by name."""
    code = function.__code__
    arguments = code.co_varnames[: code.co_argcount]
    values = dict(zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The cell is empty.
            values[name] = cell.cell_contents
    return values | (function.__kwdefaults__ or {})


_owners = cache(packages_distributions)
