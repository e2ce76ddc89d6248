"""Tables, figures and a web page, made from a sweep's stored results alone."""

from rangelab.reports.exports import terminal_summary, to_latex, to_markdown
from rangelab.reports.figures import figures, gap_figure, picture_figure, ratio_figure, trace_figure
from rangelab.reports.page import render
from rangelab.reports.stored import ReportError, Stored, load, to_csv
from rangelab.reports.tables import comparison, headline, overall

__all__ = [
    "ReportError",
    "Stored",
    "comparison",
    "figures",
    "gap_figure",
    "headline",
    "load",
    "overall",
    "picture_figure",
    "ratio_figure",
    "render",
    "terminal_summary",
    "to_csv",
    "to_latex",
    "to_markdown",
    "trace_figure",
]
