import csv
import io

import pandas as pd
import pytest

from racecourse.report.escaping import csv_text, latex_text, markdown_text


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers():
    names = ["=1+1", "@x", " -2+3", "a\r=1", "ok"]
    frame = pd.DataFrame({"+name": pd.Categorical(names), "n": -1.5})
    header, *rows = csv.reader(io.StringIO(csv_text(frame), newline=""))
    assert header == ["'+name", "n"]
    assert [row[0] for row in rows] == ["'=1+1", "'@x", "' -2+3", "a\r=1", "ok"]
    assert {row[1] for row in rows} == {"-1.5"}


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("a_b & 5%", r"a\_b \& 5\%"),
        ("\\input{x}\n\n$", r"\textbackslash{}input\{x\} \$"),
        ("[1] −2 ± φ", r"{[}1{]} $-$2 $\pm$ $\varphi$"),
    ],
)
def test_latex_commands_stay_text(text, escaped):
    assert latex_text(text) == escaped


@pytest.mark.parametrize(
    "text",
    [
        "<script>x</script>",
        "a_b_ & 5% *c*",
        "![x](y.png)",
        "a|b",
        "`c` ~~d~~",
        "&lt;",
        "# h",
        "- i",
    ],
)
def test_markdown_shows_text_as_it_was_given(text):
    from markdown_it import MarkdownIt

    start, inline, _ = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown_text(text))
    assert start.type == "paragraph_open"
    assert [(child.type, child.content) for child in inline.children] == [("text", text)]
