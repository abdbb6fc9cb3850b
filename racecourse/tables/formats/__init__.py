"""File formats, frames and repositories, each read into `Cells`."""

import codecs
import os
from typing import Any

from racecourse.errors import InputError
from racecourse.tables import locations
from racecourse.tables.cells import Cells
from racecourse.tables.formats import delimited, repositories, typed, workbook
from racecourse.tables.options import ReadOptions

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNREAD = (
    *(".json", ".jsonl", ".xml", ".html", ".pdf", ".docx", ".numbers", ".tar", ".sav", ".sas7bdat"),
    *(".rds", ".rdata", ".rda", ".pkl", ".pickle", ".npy", ".npz", ".h5", ".mat", ".feather"),
)


def read_cells(source: Any, options: ReadOptions, wanted: str | None = None) -> Cells:
    """Read a path, a URL or a frame. `wanted`, a column's name, helps to choose a sheet."""
    if not isinstance(source, str | os.PathLike):
        return typed.from_frame(source, "the frame")
    location, *others = locations.find(os.fspath(source))
    if others:
        raise InputError(f"That glob matches {len(others) + 1} files, where one is needed.")
    if locations.in_repository(location):
        return repositories.read(location)
    label = locations.file_name(location)
    if locations.is_parquet_folder(location):
        return typed.read_parquet(location, label)
    suffix, data = locations.fetch(location)
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):
        raise InputError(f"{label} is empty.")
    if data[:100].lstrip().lower().startswith((b"<!doctype html", b"<html", b"<table", b"<?xml")):
        raise InputError(f"{label} is a web page or XML. Save, or link to, the table as a file.")
    if suffix in UNREAD:
        raise InputError(f"Cannot read {label}. Save it as CSV, Excel, Parquet, ARFF or Stata.")
    # Some programs export text under the name .xls, so a workbook is known by its first bytes.
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix in WORKBOOKS[:3]:
        return workbook.read(data, label, options, wanted)
    if options.sheet is not None:
        raise InputError(f"{label} is not a workbook, so it has no sheet {options.sheet!r}.")
    if data.startswith(b"PAR1\x15") or suffix in (".parquet", ".pq"):
        return typed.read_parquet(data, label)
    if data.startswith(b"<stata_dta>") or suffix == ".dta":
        return typed.read_stata(data, label)
    data, notes = delimited.as_utf8(data, label, options.encoding)
    if suffix == ".arff":
        return typed.read_arff(data.decode(), label, notes)
    return delimited.read(data, label, options, notes)
