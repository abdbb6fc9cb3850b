"""Figures, drawn as self-contained SVG text."""

from racecourse.report.figures.lines import line_chart

__all__ = ["line_chart"]
