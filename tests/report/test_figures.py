import math
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from racecourse.report.figures import line_chart
from racecourse.report.figures.rows import interval_chart
from racecourse.report.figures.scales import Scale, without_extremes


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall("{*}text")]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.floats(-1e30, 1e30).map(lambda v: round(v, 20)), max_size=5), st.booleans())
def test_a_scale_holds_its_values_and_has_a_few_ticks_inside_it(values, log):
    scale = Scale.covering(values, 0, 600, log)
    assert all(scale.holds(value) for value in values if value > 0 or not log)
    pixels = [scale(value) for value, _ in scale.ticks(60)]
    assert 2 <= len(pixels) <= 11
    assert pixels == sorted(set(pixels))


@pytest.mark.parametrize("rest", [[0.5], [0.0, 0.7, 0.71, 0.72], [-0.3, 0.01, 0.02, 0.9]])
def test_only_a_blown_up_score_is_left_off_an_axis(rest):
    assert without_extremes([-1e9, *rest, math.nan]) == rest


def test_a_score_off_the_scale_is_written_out():
    svg = interval_chart([("a", 0.5, 0.4, 0.6), ("b", 0.3, 0.2, 0.4), ("c", -900, -2e3, 200)], "x")
    assert "← −900" in texts(svg)


def test_a_line_chart_is_valid_xml_with_every_label():
    lines = {"<a> & \x01b": [(1, 2), (0, 1), (2, math.nan)], "empty": []}
    svg = line_chart(lines, x_label="δ", y_label="bound", levels={"null": 3})
    assert {"<a> &  b", "empty", "δ", "bound", "null"} <= set(texts(svg))
    assert "nan" not in svg
