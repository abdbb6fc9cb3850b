"""Keep users' text as text in a spreadsheet."""

import re

#: A signed number, such as -1.50, is no formula.
_FORMULA = re.compile(r"(?! *[-+]\d[\d.,]*(?:[eE][-+]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> spreadsheet_text("=1+1"), spreadsheet_text("ols")
    ("'=1+1", 'ols')
    """
    return f"'{text}" if _FORMULA.match(text) else text
