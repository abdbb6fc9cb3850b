"""Pickle a model together with its own code, for workers that share no disk with the driver.

The bytes travel with a task, and are never written to the store.
"""

import io
import sys
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Iterable
from functools import _lru_cache_wrapper, cache
from operator import getitem
from types import FunctionType
from typing import Any

import cloudpickle

from racecourse.strategies.own.loading import is_lazy_import, is_own


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, _lru_cache_wrapper) and is_own(obj.__wrapped__.__module__):
            return cache, (obj.__wrapped__,)
        if is_lazy_import(obj):
            return getitem, ([obj.resolve()], 0)
        if isinstance(obj, ForwardRef):
            # As it is, it holds all the globals of its module.
            return ForwardRef, (obj.__forward_arg__,)
        if isinstance(obj, FunctionType) and is_own(obj.__module__):
            _settle_annotations(obj)
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and isinstance(reduced, tuple) and len(reduced) == 6:
            # Without its tracking id, a class unpickles as a new one. With it, unpickling would
            # overwrite the methods of the user's own class, or of an earlier run's.
            make, (*definition, _, extra), *rest = reduced
            return (make, (*definition, None, extra), *rest)
        return reduced


def _settle_annotations(function: FunctionType) -> None:
    """Cloudpickle evaluates them, and fails on a name that is imported only for a type checker."""
    try:
        get_annotations(function)
    except NameError:
        function.__annotations__ = get_annotations(function, format=Format.STRING)


def pack(model: Any, modules: Iterable[str], imported: Iterable[str]) -> bytes:
    """Pickle `model` with what it uses of `modules`, and with all of the `imported` ones."""
    packages = {name.partition(".")[0] for name in imported}
    shipped = {n: module for n, module in sys.modules.items() if n.partition(".")[0] in packages}
    names = {*filter(None, modules), *shipped} - cloudpickle.list_registry_pickle_by_value()
    by_value = [sys.modules[name] for name in names if name in sys.modules]
    for module in by_value:
        cloudpickle.register_pickle_by_value(module)
    try:
        buffer = io.BytesIO()
        _Pickler(buffer).dump((model, shipped))
        return buffer.getvalue()
    finally:
        for module in by_value:
            cloudpickle.unregister_pickle_by_value(module)
