"""Import a "module:Class", from a file beside the study or from an installed package."""

import importlib
import os
import pkgutil
import sys
import sysconfig
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from racecourse.errors import InputError, unknown

#: The packages that every worker has, with the names of their distributions.
CORE = {"numpy": "numpy", "scipy": "scipy", "pandas": "pandas", "sklearn": "scikit-learn"}
#: Libraries that only compute, unless a reader is called or a parameter names a file. They are
#: published, so that a version stands for their code.
SELF_CONTAINED = frozenset(
    """abc array bisect builtins cmath collections contextlib copy copyreg dataclasses datetime
    decimal enum fractions functools future gc hashlib heapq inspect itertools json logging math
    numbers operator pickle pprint random re reprlib statistics string struct sys textwrap thread
    threading time traceback types typing unicodedata warnings weakref zoneinfo
    annotated_types attr attrs cloudpickle dateutil joblib numba pydantic pydantic_core
    threadpoolctl tqdm typing_extensions numpy pandas polars pyarrow.lib scipy
    catboost category_encoders feature_engine formulaic glum gplearn imodels interpret jax lightgbm
    mlxtend ngboost patsy pygam pystreed racecourse.strategies sklearn sklearn_pandas skorch skrub
    sksurv statsmodels torch xgboost""".split()  # noqa: SIM905
)
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def location(module: str) -> str | None:
    """The file or folder of a module's top-level package, without importing it."""
    package = module.partition(".")[0]
    loaded = sys.modules.get(package)
    spec = getattr(loaded, "__spec__", None) if loaded or not package else find_spec(package)
    if spec is None:
        return getattr(loaded, "__file__", None)
    return next(iter(spec.submodule_search_locations or ()), spec.origin)


def is_lazy_import(value: object) -> bool:
    """Whether this stands for a `lazy import` not yet made, which Python has from 3.15."""
    return isinstance(value, getattr(types, "LazyImportType", ()))


def is_own(module: str | None) -> bool:
    """Whether a module is the user's code, which workers may lack, rather than installed."""
    if module is None or module == "__main__":
        return True
    if module.partition(".")[0] in ("racecourse", *CORE):
        return False
    path = location(module)
    if path is None:
        return module.partition(".")[0] not in sys.stdlib_module_names
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))
    return not (installed or path in ("built-in", "frozen") or path.startswith(_STANDARD_LIBRARY))


@contextmanager
def importing_from(folders: Sequence[Path], path: str) -> Iterator[None]:
    """If the folders hold what `path` names, import their modules afresh, and then forget them.

    So an edit made since an earlier run in this process counts, and two studies may each have a
    `models.py`.
    """
    paths = [str(folder.resolve()) for folder in folders]

    def evict() -> dict[str, Any]:
        packages = {name.partition(".")[0] for name in sys.modules} - {"__main__"}
        local = {name for name in packages if PathFinder.find_spec(name, paths) and is_own(name)}
        return {n: sys.modules.pop(n) for n in list(sys.modules) if n.partition(".")[0] in local}

    importlib.invalidate_caches()
    if not PathFinder.find_spec(path.partition(":")[0].partition(".")[0].strip(), paths):
        yield
        return
    # Cached bytecode is matched by size and whole seconds, which a quick edit leaves the same.
    before, search_path, no_bytecode = evict(), sys.path[:], sys.dont_write_bytecode
    sys.path[:0], sys.dont_write_bytecode = paths, True
    try:
        yield
    finally:
        evict()
        sys.modules.update(before)
        sys.path[:], sys.dont_write_bytecode = search_path, no_bytecode


def find(path: str, folders: Sequence[Path] = ()) -> Any:
    """The object that "package.module:Class" names."""
    module_name, _, attributes = (part.strip() for part in path.partition(":"))
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in f"{module_name}.{attributes}".split(".")):
        raise InputError(
            f"Cannot read the strategy {path!r}. Write package.module:Class, or models:Class for "
            "a file models.py beside the study."
        )
    try:
        found = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and f"{module_name}.".startswith(f"{missing}."):
            raise _no_module(missing, folders) from None
        raise InputError(
            f"Importing {module_name} failed with {type(error).__name__}: {error}"
        ) from error
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            models = [name for name in dir(found) if hasattr(vars(found).get(name), "fit")]
            raise unknown("class", attribute, models or dir(found), module_name)
        found = getattr(found, attribute)
    return found


def _no_module(name: str, folders: Sequence[Path]) -> InputError:
    parent = name.rpartition(".")[0]
    if parent:
        modules = pkgutil.iter_modules(getattr(sys.modules[parent], "__path__", []), f"{parent}.")
        return unknown("module", name, [module.name for module in modules])
    nearby = [module.name for module in pkgutil.iter_modules(list(map(str, folders)))]
    return InputError(
        f"{unknown('module', name, [*nearby, 'sklearn'])} Install it, or put {name}.py beside "
        "the study or in the working directory."
    )
