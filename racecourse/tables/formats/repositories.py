"""`openml:ID` and `pmlb:NAME`, through those projects' own loaders."""

from dataclasses import replace

from racecourse.errors import InputError, unknown
from racecourse.support.home import cache_dir
from racecourse.tables.cells import Cells
from racecourse.tables.formats.typed import from_frame


def read(location: str) -> Cells:
    repository, _, name = location.partition(":")
    try:
        return (_openml if repository.lower() == "openml" else _pmlb)(name, location)
    except InputError:
        raise
    except Exception as error:
        # OpenML's errors quote the request, API key and all, but keep the server's words apart.
        reason = getattr(error, "message", None) if hasattr(error, "code") else None
        raise InputError(
            f"Cannot fetch {location}: {reason or type(error).__name__}. "
            "Check the name and the network."
        ) from None


def _openml(number: str, label: str) -> Cells:
    if not number.isdecimal():
        raise InputError(f"{label} needs the dataset's number, as in openml:531.")
    import openml

    dataset = openml.datasets.get_dataset(int(number), download_data=True)
    frame, *_ = dataset.get_data()
    notes = [f"OpenML dataset {dataset.name!r}, version {dataset.version}."]
    if ignored := [*filter(None, [dataset.row_id_attribute]), *(dataset.ignore_attribute or ())]:
        notes.append(f"Left out, as OpenML advises: {', '.join(ignored)}.")
    return replace(from_frame(frame, label), notes=tuple(notes))


def _pmlb(name: str, label: str) -> Cells:
    import pmlb

    if name not in pmlb.dataset_names:
        raise unknown("PMLB dataset", name, pmlb.dataset_names)
    frame = pmlb.fetch_data(name, local_cache_dir=str(cache_dir() / "pmlb"), dropna=False)
    return from_frame(frame, label)
