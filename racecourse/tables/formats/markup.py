"""What a sheet's XML shows and its values do not: hidden cells, and formulas never worked out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from zipfile import ZipFile

from racecourse.tables.limits import MAX_ROWS

_HIDDEN = (b'hidden="1"', b'hidden="true"', b'visibility="collapse"', b'visibility="filter"')
#: A cell with a formula and an empty value, or none. An empty text is a result.
_UNSAVED = (
    rb'<c (?![^>]*t="str")[^>]*?\br="(?P<cell>(?P<column>[A-Z]+)\d+)"[^>]*>\s*<f\b'
    # A total of the column above is no data, so it needs no value.
    rb"(?![^>]*>(?:SUM|AVERAGE|SUBTOTAL)\((?:\d+, ?)?(?P=column)\d+:(?P=column)\d+\)<)"
    rb"[^>]*(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v>%b</v>)?\s*</c>"
)


@dataclass(frozen=True)
class Markup:
    #: Empty for the binary formats, .xls and .xlsb.
    xml: bytes = b""
    is_open_document: bool = False
    #: Programs that cannot calculate ask for this, and some write 0 for every result.
    recalculates_on_load: bool = False

    def unsaved_formula(self) -> str | None:
        """Name the first cell that has a formula and no value."""
        if self.is_open_document:
            empty = rb"<table:table-cell(?![^>]*value-type)[^>]*formula=[^>]*/>"
            return "a cell" if re.search(empty, self.xml) else None
        if b"</f>" not in self.xml:
            return None
        has_results = re.search(rb"</f><v>(?!0?<)", self.xml)
        zero = b"0?" if self.recalculates_on_load and not has_results else b""
        found = re.search(_UNSAVED % zero, self.xml)
        return f"cell {found['cell'].decode()}" if found else None

    def hidden(self, tag: bytes) -> Iterator[range]:
        """Yield the numbers, from 1, of each run of hidden rows (`row`) or columns (`col`)."""
        if not any(mark in self.xml for mark in _HIDDEN):
            return
        last = 0
        for element in re.findall(rb"<(?:table:table-)?%b(?:umn)?(?: [^>]*)?>" % tag, self.xml):
            given = {key: int(n) for key, n in re.findall(rb'(\w+)="(\d+)"', element)}
            first = given.get(b"r") or given.get(b"min") or last + 1
            last = given.get(b"max") or first + given.get(b"repeated", 1) - 1
            if any(mark in element for mark in _HIDDEN):
                yield range(first, min(last, MAX_ROWS) + 1)


def sheet_markup(archive: ZipFile | None, position: int) -> Markup:
    """Return the XML of a workbook's sheet, by its position from 0."""
    members = archive.namelist() if archive else []
    if archive and "content.xml" in members:
        return Markup(archive.read("content.xml").split(b"<table:table ")[1 + position], True)
    if not archive or "xl/workbook.xml" not in members:
        return Markup()
    book = archive.read("xl/workbook.xml")
    sheet = ElementTree.fromstring(book).findall("{*}sheets/{*}sheet")[position]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    path = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    xml = archive.read("xl/" + path.removeprefix("/").removeprefix("xl/"))
    if prefix := re.search(rb"<(\w+:)worksheet", xml[:1000]):  # As .NET programs write.
        xml = xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</")
    return Markup(xml, recalculates_on_load=b'fullCalcOnLoad="1"' in book)
