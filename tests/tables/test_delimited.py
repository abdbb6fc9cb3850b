"""Text files as people save them give the clean table, or a message that says why not."""

import bz2
import csv
import gzip
import lzma
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from racecourse.errors import InputError
from racecourse.tables.formats.delimited import as_utf8
from racecourse.tables.reading import read_table
from tests.data.houses import assert_is_houses, grid, houses, load_file, text


def european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def comma(value):
    return str(value).replace(".", ",")


def with_totals(lines, label):
    sums = houses(len(lines) - 1).sum(numeric_only=True).round(2)
    return [*lines, [label, "", *map(str, sums)]]


def with_missing(marker):
    return lambda n: text([[cell or marker for cell in line] for line in grid(n)])


def with_dates(spelling):
    return lambda n: text(grid(n, sold=lambda date: date.strftime(spelling)))


def with_city(n, spelling):
    lines = grid(n)
    lines[5][1] = spelling(lines[5][1])
    return text(lines)


FORMS = {
    "clean": lambda n: text(grid(n)),
    "tabs": lambda n: text(grid(n), delimiter="\t"),
    "bars": lambda n: text(grid(n), delimiter="|"),
    "spaces": lambda n: text([[c or "NA" for c in line] for line in grid(n)], delimiter=" "),
    "semicolons": lambda n: text(grid(n), delimiter=";"),
    "decimal commas": lambda n: text(grid(n, area=comma, change=comma, price=comma), delimiter=";"),
    "quoted decimal commas": lambda n: text(grid(n, area=comma, change=comma, price=comma)),
    "thousands points": lambda n: text(
        grid(n, area=comma, change=comma, price=european), delimiter=";"
    ),
    "thousands commas": lambda n: text(grid(n, price="{:,}".format)),
    "thousands spaces": lambda n: text(grid(n, price=lambda v: f"{v:,}".replace(",", "\u202f"))),
    "thousands apostrophes": lambda n: text(grid(n, price=lambda v: f"{v:,}".replace(",", "’"))),
    "dollars": lambda n: text(grid(n, price="${:,.2f}".format)),
    "euros": lambda n: text(grid(n, price=lambda v: f"{european(v)}\u00a0€"), delimiter=";"),
    "percent": lambda n: text(grid(n, change="{}%".format)),
    "units": lambda n: text(grid(n, area="{} m²".format)),
    "brackets": lambda n: text(grid(n, change=lambda v: f"({-v})" if v < 0 else str(v))),
    "trailing minus": lambda n: text(grid(n, change=lambda v: f"{-v}-" if v < 0 else str(v))),
    "minus sign": lambda n: text(grid(n, change=lambda v: str(v).replace("-", "−"))),
    "exponents": lambda n: text(grid(n, price="{:.10E}".format)),
    "byte-order mark": lambda n: text(grid(n)).encode("utf-8-sig"),
    "UTF-16": lambda n: text(grid(n), delimiter="\t").encode("utf-16"),
    "UTF-16, big-endian": lambda n: ("\ufeff" + text(grid(n))).encode("utf-16be"),
    "Windows-1252": lambda n: text(grid(n, price="{} €".format)).encode("cp1252"),
    "decomposed accents": lambda n: unicodedata.normalize("NFD", text(grid(n))),
    "CRLF": lambda n: text(grid(n), lineterminator="\r\n"),
    "CR": lambda n: text(grid(n), lineterminator="\r"),
    "no last line end": lambda n: text(grid(n)).rstrip(),
    "all quoted": lambda n: text(grid(n), quoting=csv.QUOTE_ALL),
    "space after separator": lambda n: text(grid(n), quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "separator line": lambda n: "sep=;\n" + text(grid(n), delimiter=";"),
    "title": lambda n: "Sales, 2024\n\n" + text(grid(n)),
    "padded title": lambda n: text([["Sales", *[""] * 5], ["Rows", "30", *[""] * 4], *grid(n)]),
    "group names": lambda n: text([["Sale", "", "House", "", "", "Money"], *grid(n)]),
    "units row": lambda n: text([grid()[0], ["", "", "m2", "%", "", "EUR"], *grid(n)[1:]]),
    "empty rows": lambda n: text([*grid(n)[:5], [], [""] * 6, [" "], *grid(n)[5:], [], []]),
    "empty columns": lambda n: text([["", *line[:2], "", *line[2:], ""] for line in grid(n)]),
    "separator after rows": lambda n: text([grid()[0], *([*line, ""] for line in grid(n)[1:])]),
    "totals": lambda n: text(with_totals(grid(n), "Total")),
    "totals with no label": lambda n: text(with_totals(grid(n), "")),
    "totals and a footnote": lambda n: (
        text(with_totals(grid(n), "SUM")) + "\nSource: us, 2024 ed.\n"
    ),
    "header repeated": lambda n: text([*grid(n)[:9], grid()[0], *grid(n)[9:]]),
    "untidy names": lambda n: text([[f" {name.upper()} " for name in grid()[0]], *grid(n)[1:]]),
    "row numbers": lambda n: text([[i - 1 if i else "", *line] for i, line in enumerate(grid(n))]),
    "R's row names": lambda n: text(
        [[i, *line] if i else line for i, line in enumerate(grid(n))], delimiter="\t"
    ),
    "level in capitals": lambda n: with_city(n, str.upper),
    "level in spaces": lambda n: with_city(n, " {}  ".format),
    **{f"missing {m}": with_missing(m) for m in ("NA", "?", "-", "n/a", "NULL", ".", "#DIV/0!")},
    **{
        f"dates {spelling}": with_dates(spelling)
        for spelling in (
            *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%Y/%m/%d", "%d %b %Y"),
            *("%B %d, %Y", "%d-%b-%y", "%d%b%Y", "%a, %d %B %Y", "%Y-%m-%dT00:00:00Z"),
            *("%m/%d/%Y 12:00 AM", "%Y-%m-%d 00:00:00+02:00", "%Y%m%d"),
        )
    },
}


# The larger table goes through Arrow's parser wherever that can read it.
@pytest.mark.parametrize("rows", [30, 1200])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_an_ordinary_file_gives_the_clean_dataset(tmp_path, form, rows):
    assert_is_houses(load_file(tmp_path, FORMS[form](rows)), rows)


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ],
)
def test_a_compressed_file_is_read_and_named_by_its_stem(tmp_path, suffix, compress):
    data = compress(text(grid(), delimiter="\t").encode())
    dataset = load_file(tmp_path, data, f"houses.TSV.{suffix}")
    assert dataset.name == "houses"
    assert_is_houses(dataset)
    with pytest.raises(InputError, match="damaged"):
        load_file(tmp_path, data[:-30], f"cut.tsv.{suffix}")


def test_a_zip_gives_its_one_table(tmp_path):
    path = tmp_path / "made.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("sales/houses.csv", text(grid()))
        archive.writestr("__MACOSX/sales/._houses.csv", "")
    assert_is_houses(load_file(tmp_path, path.read_bytes(), "houses.zip"))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("readme.txt", "Hello")
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(path)
    assert len(read_table(f"zip://sales/houses.csv::{path}").frame) == 30


@pytest.mark.parametrize("rows", [50, 5000])
def test_floats_are_read_to_the_last_bit(tmp_path, rows):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        random.normal(size=(rows, 2)) * 10.0 ** random.integers(-30, 30, (rows, 2))
    )
    for options in ({}, {"sep": ";", "decimal": ","}):
        frame.to_csv(tmp_path / "x.csv", index=False, header=["a", "b"], **options)
        np.testing.assert_array_equal(read_table(tmp_path / "x.csv").frame, frame)


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("title", "above the names on line 3: 'Sales, 2024'"),
        ("units row", "line 2 as units"),
        ("totals", "1 row of totals, from line 32"),
        ("totals and a footnote", "below the table, from line 34"),
        ("header repeated", "from line 10"),
        ("Windows-1252", "Windows-1252"),
        ("level in capitals", "differs only in how it is typed"),
    ],
)
def test_whatever_is_skipped_or_guessed_is_told(tmp_path, form, words):
    assert words in " ".join(load_file(tmp_path, FORMS[form](30)).notes)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.text())
def test_valid_utf8_is_never_misread(cell):
    data = f"x\n{cell}".encode()
    assert as_utf8(data, "x.csv", None) == (data, ())


def test_a_very_long_cell_is_no_open_quote(tmp_path):
    (tmp_path / "x.csv").write_text(text([["note", "x"], ["a, " * 100_000, 1], ["b", 2]]))
    assert read_table(tmp_path / "x.csv").column("x").tolist() == [1, 2]


def test_a_measure_with_total_in_its_name_is_no_total():
    table = read_table(Path(__file__).parents[1] / "cases" / "yearly_columns.csv")
    assert (len(table.frame), table.notes) == (60, ())
    for other, notes in (("Total cost", 0), ("Total", 1)):
        frame = pd.DataFrame(
            {"measure": ["Area", other, "Output"] * 9, "x": np.arange(27) % 7 + 20}
        )
        assert len(read_table(frame).notes) == notes


def test_repeated_names_keep_both_columns(tmp_path):
    dataset = load_file(tmp_path, "a,a,a (2),price\n5,7,1,1\n3,9,0,4\n8,2,0,2\n")
    assert dataset.X.to_dict("list") == {"a": [5, 3, 8], "a (3)": [7, 9, 2], "a (2)": [1, 0, 0]}


@pytest.mark.parametrize("rows", [30, 1200])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("2024-01-01,Rome,80,1,2,3,4", "line 21, has 7 cell.* for 6 columns"),
        ("2024-01-01,Rome,80", "line 21, has 3 cell.* for 6 columns"),
        ("North region", "line 21, has 1 cell"),
        ('2024-01-01,"Rome,80,1,2,3', "line 21, has a quote"),
    ],
)
def test_a_broken_row_is_refused_by_its_line(tmp_path, rows, line, words):
    lines = text(grid(rows)).splitlines()
    lines[20] = line
    with pytest.raises(InputError, match=words):
        load_file(tmp_path, "\n".join(lines))


def test_a_cell_may_span_lines_and_later_lines_keep_their_numbers(tmp_path):
    content = 'note,x,price\n"one\ntwo",3,4\nb,1,9\nb,8,2\nb,4,oops\nb,7,1\n'
    with pytest.raises(InputError, match="line 6, column 'price'"):
        load_file(tmp_path, content)
    assert "spans lines" in load_file(tmp_path, content, missing="oops").notes[0]


def test_a_quote_in_strict_tsv_is_a_character(tmp_path):
    (tmp_path / "x.tsv").write_text('size\tx\n"Big" one\t1\n5" disk\t2\n')
    assert read_table(tmp_path / "x.tsv").frame["size"].tolist() == ['"Big" one', '5" disk']


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("a, m;b, s\n1,5;2,5\n3,5;4,5\n", {"a, m": [1.5, 3.5], "b, s": [2.5, 4.5]}),
        ("tags,b\nx;y,1\nx;z,2\n", {"tags": ["x;y", "x;z"], "b": [1, 2]}),
        ("Sales\n\na;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("Sales\ntags,b\nx;y,1\nx;z,2\n", {"tags": ["x;y", "x;z"], "b": [1, 2]}),
        ("monthly sales\n1,5\n2,5\n", {"monthly sales": [1.5, 2.5]}),
        (
            "place,2019,2020\nx,1.5,2\ny,3,4\n",
            {"place": ["x", "y"], "2019": [1.5, 3], "2020": [2, 4]},
        ),
        ("  a    b\n  1  2.5\n 10    4\n", {"a": [1, 10], "b": [2.5, 4]}),
        ("a  b\tc\n1  2.5\tx\n10   4\ty\n", {"a": [1, 10], "b": [2.5, 4], "c": ["x", "y"]}),
        ("full name\tb\nAnn Lee\t1\nBo Wu\t2\n", {"full name": ["Ann Lee", "Bo Wu"], "b": [1, 2]}),
        ("a,b\nµm,−3\né,−4\n", {"a": ["µm", "é"], "b": [-3, -4]}),
    ],
)
def test_small_tables_that_mislead_a_sniffer(tmp_path, content, expected):
    (tmp_path / "x.csv").write_bytes(content.encode())
    assert read_table(tmp_path / "x.csv").frame.to_dict("list") == expected


def test_a_file_with_no_header_keeps_its_first_row(tmp_path):
    content = text(grid()[1:])
    with pytest.raises(InputError, match=r"line 1, holds numbers.*--header 0"):
        load_file(tmp_path, content)
    dataset = load_file(tmp_path, content, header=0, target="column 6")
    np.testing.assert_array_equal(dataset.y, houses()["price"])


def test_the_header_line_and_the_encoding_can_be_given(tmp_path):
    content = text([list("abcdef"), *grid()]).encode("mac_roman")
    assert_is_houses(load_file(tmp_path, content, header=2, encoding="mac_roman"))
    with pytest.raises(InputError, match="--encoding"):
        load_file(tmp_path, content, encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("\ufeff", "is empty"),
        ("\n \n", "is empty"),
        ("x,price\n", "no rows"),
        ("\0" * 99, "not a text"),
    ],
)
def test_a_file_with_no_data_says_so(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        load_file(tmp_path, content)


@pytest.mark.parametrize(
    "last", ["Total,oil,7,31", "mean,oil,4,20", "Last,,4,", "Total Energies,oil,2,8"]
)
def test_a_last_row_that_only_looks_like_totals_stays(tmp_path, last):
    rows = "name,sector,x,price\nA,oil,3,10\nB,gas,5,30\nC,oil,4,20\nD,gas,4,20\n"
    (tmp_path / "x.csv").write_text(rows + last)
    assert len(read_table(tmp_path / "x.csv").frame) == 5


def test_subtotals_that_add_up_are_skipped_and_others_are_pointed_out(tmp_path):
    rows = "shop,x,price\nA,3,10\nB,5,30\nEast total,8,40\nC,4,20\nD,9,21\nSubtotal,13,41\n"
    (tmp_path / "x.csv").write_text(rows + "Grand Total,21,81\n")
    assert read_table(tmp_path / "x.csv").frame["shop"].tolist() == list("ABCD")
    (tmp_path / "x.csv").write_text(rows.replace("8,40", "7,15"))
    assert "Kept 1 row that may be totals, from line 4" in read_table(tmp_path / "x.csv").notes[1]


def test_totals_and_averages_together_are_both_skipped(tmp_path):
    rows = "name,x,price\nA,3,10\nB,5,30\nC,4,20\nD,9,21\nTotal,21,81\nAverage,5.3,20.25\n"
    (tmp_path / "x.csv").write_text(rows)
    assert read_table(tmp_path / "x.csv").frame["name"].tolist() == list("ABCD")


def test_extremes_and_deviations_beside_an_average_are_skipped(tmp_path):
    rows = "name,x,price\nA,3,10\nB,5,30\nC,4,20\nD,9,21\n"
    (tmp_path / "x.csv").write_text(rows + "Mean,5.25,20.25\nSD,2.63,8.18\nMin,3,10\nMax,9,30\n")
    assert read_table(tmp_path / "x.csv").frame["name"].tolist() == list("ABCD")


@pytest.mark.parametrize("last", ["Max,9,30", "Average,7,11"])
def test_a_last_row_named_as_a_statistic_that_stays_is_pointed_out(tmp_path, last):
    (tmp_path / "x.csv").write_text("name,x,price\nA,3,10\nB,5,30\nC,4,20\nD,9,21\n" + last)
    table = read_table(tmp_path / "x.csv")
    assert len(table.frame) == 5
    assert "Kept 1 row that may be totals, from line 6" in table.notes[0]


@pytest.mark.parametrize("label", ["East Subtotal", "Subtotal: East", "East Ergebnis"])
def test_subtotals_are_known_by_a_word_in_their_label(tmp_path, label):
    rows = f"shop,x,price\nA,3,10\nB,5,30\n{label},8,40\nC,4,20\nD,9,21\n{label},13,41\n"
    (tmp_path / "x.csv").write_text(rows + "Grand Total,21,81\n")
    assert read_table(tmp_path / "x.csv").frame["shop"].tolist() == list("ABCD")


def test_a_pivot_tables_unlabelled_subtotals_are_refused(tmp_path):
    rows = "shop,x,price\nEast,8,40\nA,3,10\nB,5,30\nWest,13,41\nC,4,20\nD,9,21\n"
    (tmp_path / "x.csv").write_text(rows + "Grand Total,21,81\n")
    with pytest.raises(InputError, match="twice the total on line 8"):
        read_table(tmp_path / "x.csv")


def test_a_row_of_sums_is_skipped_whatever_its_label(tmp_path):
    lines = grid()
    total = ["2024-01-01", "Everywhere", "90", "0.5", "3", str(houses()["price"].sum().round(2))]
    assert_is_houses(load_file(tmp_path, text([*lines, total])))
    dataset = load_file(tmp_path, text([*lines, total, lines[1]]))
    assert len(dataset.y) == 31
    assert "Kept 1 row that may be totals, from line 33" in dataset.notes[1]


def test_a_second_header_row_of_years_is_no_data(tmp_path):
    names, *rows = grid()
    assert_is_houses(load_file(tmp_path, text([names, ["", "", *["2023"] * 4], *rows])))


def test_a_title_as_wide_as_the_table_is_no_header(tmp_path):
    title = ["Report:", "Sales", "Run by:", "Ann", "For:", "Board"]
    assert_is_houses(load_file(tmp_path, text([title, *grid()])))


def test_a_row_of_a_sparse_count_is_no_total_by_chance(tmp_path):
    frame = houses().assign(claims=[1, 1, 1, 1, *[0] * 25, 4])
    assert len(load_file(tmp_path, frame.to_csv(index=False)).y) == 30
