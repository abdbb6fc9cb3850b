"""Workbooks, typed files and frames give the same dataset as the clean text file."""

import datetime
import io
import subprocess
import sys
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from racecourse.data.sources import load
from racecourse.data.spec import DatasetSpec
from racecourse.errors import InputError
from racecourse.tables import limits
from racecourse.tables.reading import read_table
from tests.data.houses import assert_is_houses, grid, houses, load_file, load_frame, text


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def open_document(rows, spanned=1):
    def cell(value):
        if isinstance(value, str):
            typed = f'office:value-type="string" table:number-rows-spanned="{spanned}"'
            return f"<table:table-cell {typed}><text:p>{value}</text:p>"
        if isinstance(value, datetime.date):
            return f'<table:table-cell office:value-type="date" office:date-value="{value:%F}">'
        typed = f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell{'' if value is None else typed}>"

    lines = ("".join(f"{cell(value)}</table:table-cell>" for value in row) for row in rows)
    sheet = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{sheet}</table:table>')
    return buffer.getvalue()


def typed_rows():
    frame = houses()
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def arff():
    head = """% Sales
@RELATION houses
@ATTRIBUTE sold DATE "yyyy-MM-dd"
@ATTRIBUTE\tcity\t{Köln, 'São Paulo', 'Paris, Texas'}
@attribute 'floor area' integer
@attribute change real
@attribute rooms integer
@attribute price numeric
@data
"""
    lines = [[cell or "?" for cell in line] for line in grid(city="'{}'".format)[1:]]
    return (head + "\n".join(map(",".join, lines))).encode()


FILES = {
    "plain.xlsx": lambda: workbook(data=typed_rows()),
    "titled.ods": lambda: open_document([["Sales"], *typed_rows()]),
    "text cells.xlsx": lambda: workbook(data=grid(price="{:,}".format)),
    "decorated.XLSX": lambda: workbook(
        notes=[["Made by us"]],
        lookup=[["code", "rate"], [1, 2], [3, 4], [5, 6]],
        data=[
            [],
            [None, "Sales"],
            *([None, *row] for row in typed_rows()),
            [None, "Total", None, None, None, None, houses()["price"].sum()],
        ],
    ),
    "text in disguise.xls": lambda: text(grid(), delimiter="\t"),
    "houses.parquet": lambda: saved(houses().astype({"city": "category"}).to_parquet),
    "filtered.parquet": lambda: saved(houses().set_axis(np.arange(30) ** 2).to_parquet),
    **{
        f"{encoding}.parquet": lambda encoding=encoding: houses().to_parquet(
            use_dictionary=False, column_encoding={"city": encoding}
        )
        for encoding in ("PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY")
    },
    "no suffix": lambda: saved(houses().to_parquet),
    "houses.dta": lambda: saved(
        lambda file: (
            houses()
            .astype({"city": "category"})
            .rename(columns={"floor area": "floor_area"})
            .to_stata(file, write_index=False, version=118)
        )
    ),
    "houses.arff": arff,
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_clean_dataset(tmp_path, name):
    assert_is_houses(load_file(tmp_path, FILES[name](), name))


FRAMES = {
    "pandas": houses,
    "nullable": lambda: houses().convert_dtypes(),
    "arrow": lambda: houses().convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: houses().astype(object),
    "mixed objects": lambda: houses().astype({"change": object}).fillna({"change": "?"}),
    "text": lambda: pd.DataFrame(grid()[1:], columns=grid()[0]),
    "decimals": lambda: houses().assign(price=lambda f: f["price"].map(lambda v: Decimal(str(v)))),
    "zoned": lambda: houses().assign(sold=lambda f: f["sold"].dt.tz_localize("Europe/Zurich")),
    "named index": lambda: houses().set_axis(pd.Index(np.arange(30)[::-1] % 7, name="batch")),
    "polars": lambda: pl.from_pandas(houses()),
    "polars, lazy": lambda: (
        pl.from_pandas(houses()).lazy().cast({"city": pl.Categorical, "sold": pl.Date})
    ),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_each_kind_of_frame_gives_the_clean_dataset(kind):
    assert_is_houses(load_frame(FRAMES[kind]()))


def test_a_frame_and_its_dataset_share_no_values():
    frame = houses()
    dataset = load_frame(frame)
    pd.testing.assert_frame_equal(frame, houses())
    frame.loc[0, ["price", "floor area"]] = 0.0
    assert_is_houses(dataset)


def test_a_sheet_is_chosen_by_name_or_number_where_two_would_do(tmp_path):
    content = workbook(old=typed_rows()[:9], New=typed_rows())
    with pytest.raises(InputError, match=r"'old', 'New'. Choose one with --sheet"):
        load_file(tmp_path, content, "x.xlsx")
    for sheet in ("new", 2, "2"):
        assert_is_houses(load_file(tmp_path, content, "x.xlsx", sheet=sheet))
    with pytest.raises(InputError, match="Did you mean 'New'"):
        load_file(tmp_path, content, "x.xlsx", sheet="Neww")


def test_a_workbook_s_own_numbers_are_never_ambiguous(tmp_path):
    rows = [
        ["shop", 2024, "time", "typed"],
        ["A", 1.234, datetime.time(1, 30), "1,234"],
        [None, 950, datetime.timedelta(hours=26), "950"],
        ["B", "#N/A", None, None],
    ]
    (tmp_path / "x.xlsx").write_bytes(workbook(data=rows, merge="A2:A3"))
    table = read_table(tmp_path / "x.xlsx")
    assert table.column("shop").tolist() == ["A", "A", "B"]
    np.testing.assert_array_equal(
        table.frame[["2024", "time"]], [[1.234, 1.5], [950, 26], [np.nan] * 2]
    )
    assert "row 2, column 'typed': '1,234'" in table.faults["typed"]


def edited(content, old, new, member="xl/worksheets/sheet1.xml"):
    source = zipfile.ZipFile(io.BytesIO(content))
    assert old in source.read(member)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            part = source.read(name)
            archive.writestr(name, part.replace(old, new) if name == member else part)
    return buffer.getvalue()


def test_hidden_rows_and_columns_are_read_and_named(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook(notes=[["Ours"]], data=typed_rows())))
    book["notes"].row_dimensions[2].hidden = True
    book["data"].row_dimensions.group(5, 7, hidden=True)
    book["data"].row_dimensions[90].hidden = True
    book["data"].column_dimensions.group("D", "E", hidden=True)
    book["data"].column_dimensions.group("H", "Z", hidden=True)
    dataset = load_file(tmp_path, saved(book.save), "x.xlsx")
    assert_is_houses(dataset)
    assert "3 hidden rows too, from row 5" in dataset.notes[1]
    assert "--drop 'change,rooms'" in dataset.notes[2]


def test_an_open_documents_hidden_column_is_named(tmp_path):
    columns = (
        b'"data"><table:table-column table:number-columns-repeated="4"/>'
        b'<table:table-column table:visibility="collapse"/>'
    )
    content = edited(open_document(typed_rows()), b'"data">', columns, "content.xml")
    assert "--drop 'rooms'" in load_file(tmp_path, content, "x.ods").notes[0]


def with_formula(value=b"<v></v>"):
    """Return the houses with a formula for the first one's rooms, and `value` saved for it."""
    rows = typed_rows()
    rows[1][4] = "=1+1"
    content = workbook(data=rows)
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    return edited(content, b"<v />" if b"<v />" in sheet else b"<v></v>", value)


@pytest.mark.parametrize("value", [b"", b"<v/>", b"<v></v>", b"<v>0</v>"])
def test_a_formula_with_no_saved_value_is_refused(tmp_path, value):
    with pytest.raises(InputError, match="no saved value in cell E2 of sheet 'data'"):
        load_file(tmp_path, with_formula(value), "x.xlsx")


def test_saved_results_and_totals_with_none_are_no_fault(tmp_path):
    zero = edited(with_formula(b"<v>0</v>"), b'fullCalcOnLoad="1"', b"", "xl/workbook.xml")
    assert load_file(tmp_path, zero, "x.xlsx").X["rooms"][0] == 0
    total = ["Total", None, None, None, "=SUM(E2:E31)", "=SUM(F2:F31)"]
    assert_is_houses(load_file(tmp_path, workbook(data=[*typed_rows(), total]), "x.xlsx"))


def repeated_text(path, length, rows=200_000):
    levels = ["a" * length, "b" * length, "NA"]
    column = pa.DictionaryArray.from_arrays(np.arange(rows, dtype="int32") % 3, levels)
    pq.write_table(pa.table({"text": column}), path, compression="zstd", store_schema=False)
    return path


def test_repeated_text_in_parquet_is_held_once_and_counts_towards_the_limit(tmp_path):
    program = """
import sys, pyarrow, pytest
from racecourse.tables.reading import read_table
assert read_table(sys.argv[1]).column("text").value_counts().tolist() == [66667, 66667]
with pytest.raises(Exception, match="the limit for one file"):
    read_table(sys.argv[2])
print(pyarrow.default_memory_pool().max_memory())
"""
    files = [repeated_text(tmp_path / f"{length}.parquet", length) for length in (10_000, 99_000)]
    done = subprocess.run([sys.executable, "-c", program, *files], capture_output=True, check=True)
    assert int(done.stdout) < 50_000_000


@pytest.mark.parametrize("nested", [True, False])
def test_text_that_no_dictionary_can_hold_is_measured_first(tmp_path, monkeypatch, nested):
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    cell = ["a" * 1000] if nested else "a" * 1000
    delta = {} if nested else {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(pa.table({"text": [cell] * 5000}), tmp_path / "x.parquet", **delta)
    with pytest.raises(InputError, match="the limit for one file"):
        read_table(tmp_path / "x.parquet")


def test_sparse_arff_rows_are_zero_where_they_are_silent(tmp_path):
    head = "@relation r\n@attribute a numeric\n@attribute b {0,1}\n@attribute c numeric\n@data\n"
    (tmp_path / "x.arff").write_text(head + "{0 2.5, 1 1}\n{2 4}\n")
    frame = read_table(tmp_path / "x.arff").frame
    assert frame.to_dict("list") == {"a": [2.5, 0], "b": ["1", "0"], "c": [0, 4]}


def test_stata_labels_on_a_few_values_do_not_make_a_category(tmp_path):
    frame = pd.DataFrame({"age": [30, 41, 99, 52], "y": [1, 5, 2, 7]})
    frame.to_stata(tmp_path / "x.dta", write_index=False, value_labels={"age": {99: "refused"}})
    with pytest.raises(InputError, match="row 3, column 'age': 'refused'"):
        read_table(tmp_path / "x.dta").column("age")


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_codes_that_share_a_label_stay_apart(tmp_path, version):
    frame = pd.DataFrame({"region": [1, 2, 3, 1], "y": [1, 5, 2, 7]})
    labels = {"region": {1: "north", 2: "other", 3: "other"}}
    frame.to_stata(tmp_path / "x.dta", write_index=False, value_labels=labels, version=version)
    assert read_table(tmp_path / "x.dta").frame.to_dict("list") == {
        "region": ["north", "other (2)", "other (3)", "north"],
        "y": [1, 5, 2, 7],
    }


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "arff", "json", "pkl"])
def test_a_file_that_is_not_what_it_says_gets_a_message(tmp_path, suffix):
    with pytest.raises(InputError, match=f"Cannot read x.{suffix}"):
        load_file(tmp_path, "one, two\nthree, four\n", f"x.{suffix}")


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("MAX_ROWS", 20, "rows, past the limit of 20"),
        ("MAX_COLUMNS", 5, "6 columns, past the limit of 5"),
        ("MAX_CELLS", 100, "cells, past the limit of 100"),
        ("MAX_BYTES", 500, "the limit for one file"),
    ],
)
@pytest.mark.parametrize(
    "name", ["plain.xlsx", "text in disguise.xls", "houses.parquet", "houses.arff"]
)
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, name, limit, value, words):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=words):
        load_file(tmp_path, FILES[name](), name)


def test_merged_rows_of_an_open_document_are_refused_and_not_read_as_missing(tmp_path):
    with pytest.raises(InputError, match=r"merged across rows.*\.xlsx"):
        load_file(tmp_path, open_document(typed_rows(), spanned=2), "merged.ods")


def test_a_folder_of_parquet_parts_is_one_table(tmp_path):
    (folder := tmp_path / "houses.parquet").mkdir()
    (folder / "_SUCCESS").touch()
    for number, part in {2: houses()[:10], 10: houses()[10:]}.items():
        part.to_parquet(folder / f"part-{number}.parquet", index=False)
    assert_is_houses(load(DatasetSpec(path=folder, target="price")))


def test_an_open_documents_long_durations_are_hours(tmp_path):
    (tmp_path / "x.ods").write_bytes(open_document([["x", "y"], ["PT26H30M00S", 1]]))
    assert read_table(tmp_path / "x.ods").column("x").tolist() == [26.5]
