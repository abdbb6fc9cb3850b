"""Keep users' text as text in spreadsheets, LaTeX and Markdown."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from racecourse.support.spreadsheets import spreadsheet_text

_MARKDOWN = re.compile(r"[\\`*_\[\]|~#!$@]|(?<=\w):(?=\S)|(?<=www)\.|^[-+]|(?<=^\d)[.)](?= )")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would be read as options of the line break before.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "−": "$-$",
        "±": r"$\pm$",
        "×": r"$\times$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "²": "$^2$",
        "₀": "$_0$",
        "†": r"\dag{}",
        "▲": r"$\uparrow$",
        "▼": r"$\downarrow$",
        "∞": r"$\infty$",
        "µ": r"$\mu$",
        "α": r"$\alpha$",
        "β": r"$\beta$",
        "δ": r"$\delta$",
        "ε": r"$\varepsilon$",
        "η": r"$\eta$",
        "ρ": r"$\rho$",
        "σ": r"$\sigma$",
        "φ": r"$\varphi$",
        "χ": r"$\chi$",
    }
)


def spreadsheet_safe(frame: pd.DataFrame) -> pd.DataFrame:
    """Apply `spreadsheet_text` to the headers and the text cells. Numbers stay as they are."""
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if pd.api.types.is_numeric_dtype(column):
            continue
        if any(_safe_cell(value) is not value for value in column.unique()):
            safe.isetitem(position, column.astype(object).map(_safe_cell).array)
    return safe.rename(columns=_safe_cell)


def _safe_cell(value: object) -> object:
    return spreadsheet_text(value) if isinstance(value, str) else value


def csv_text(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Write a frame as CSV that is safe to open in a spreadsheet, without its index."""
    return spreadsheet_safe(frame).to_csv(index=False, header=header, lineterminator="\r\n")


def latex_text(text: str) -> str:
    r"""Escape text for one LaTeX table cell.

    >>> print(latex_text("a_b & 5%"))
    a\_b \& 5\%
    """
    return " ".join(text.split()).translate(_LATEX)


def markdown_text(text: str) -> str:
    r"""Escape text for one line or table cell of Markdown, so that it makes no tag or link.

    >>> print(markdown_text("<b>a_b|c"))
    &lt;b&gt;a\_b\|c
    """
    line = _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))
    return line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table in which every cell is escaped."""
    lines = [[markdown_text(str(cell)) for cell in row] for row in [headers, *rows]]
    lines.insert(1, ["---"] * len(headers))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
