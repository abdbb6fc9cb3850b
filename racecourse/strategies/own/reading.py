"""Whether a model could read anything but its rows and parameters, which its key would miss.

This is judged from the model's code, before any fit. Watching a fit would miss readers written in
C, and the disks and variables of other machines. Whatever is not known to be safe counts as a read.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from racecourse.errors import InputError
from racecourse.strategies.own.loading import SELF_CONTAINED
from racecourse.strategies.own.sealing import sealed
from racecourse.strategies.own.tracing import Trace
from racecourse.support.fingerprint import digest

#: The ways of `SELF_CONTAINED` libraries to a file, the environment or the date.
_READERS = re.compile(
    r"(read|load|open|scan|fetch)_\w*[^_]|(mm|hb_)?read(sav)?|load(txt|mat|arff)?|\w+File"
    r"|(gen)?from(file|txt|regex)|(from|netcdf|parse)_file|memmap|memory_map|input_stream|Unpickler"
    r"|DataSource|HDFStore|get_handle|get_rdataset|hub|urlopen|environb?|getenv|argv|stdin"
    r"|now|utcnow|today|localtime|gmtime"
)
_BUILTIN_READERS = {"open", "input", "eval", "exec", "__import__"}
#: A URL, or a path that a worker may have although the driver does not.
_LOCATION = re.compile(
    r"[a-z][\w+]*://\S*|(~|\.{0,2})(/[\w.-]+){2,}/?"
    r"|\S*\.(bin|cbm|csv|db|gz|h5|joblib|json|np[yz]|parquet|pi?c?kle?|pth?|tsv|txt|ubj|ya?ml)"
)


def possible_reads(trace: Trace) -> Iterator[str]:
    """What in the traced code and values could read from outside, the most telling first."""
    names = trace.names | {name for _, name in trace.references}
    names |= trace.texts if "getattr" in trace.builtins else set()
    builtins = trace.builtins | {name for module, name in trace.references if module == "builtins"}
    yield from (f"uses {name}" for name in sorted(builtins & _BUILTIN_READERS))
    yield from (f"uses {name}" for name in sorted(filter(_READERS.fullmatch, names)))
    for module in sorted({module for module, _ in trace.references}):
        package, *inner = module.split(".")
        if SELF_CONTAINED.isdisjoint([package.strip("_"), ".".join([package, *inner[:1]])]):
            yield f"uses {package}"
    # The text itself stays out of the reason, since it may be a variable's value.
    if any(_LOCATION.fullmatch(text) or _is_path(text) for text in trace.texts):
        yield "names a file or a URL"


def _is_path(text: str) -> bool:
    # A bare word, such as "data", is a folder's name only by chance.
    return os.path.isfile(text) or (os.sep in text.strip("./") and os.path.isdir(text))


def declared_reads(reads: Iterable[str], strategy: str) -> dict[str, str]:
    """A digest of each file, folder or $VARIABLE that a strategy says it reads."""
    return {name: _state(name, strategy) for name in reads}


def _state(name: str, strategy: str) -> str:
    if name.startswith("$"):
        return sealed(digest(os.environ.get(name[1:])))
    root = Path(name).expanduser()
    files = sorted(file for file in root.rglob("*") if file.is_file()) if root.is_dir() else [root]
    try:
        # Sealed, since a file may hold little but a password.
        return sealed(digest([(str(file.relative_to(root)), _hash(file)) for file in files]))
    except OSError as error:
        raise InputError(
            f"{strategy} reads {name!r}: {error.strerror}. "
            "List files, folders and $VARIABLES of this machine under 'reads'."
        ) from None


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
