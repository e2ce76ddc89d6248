"""A comparison as text: for a terminal, Markdown and LaTeX. Users' names stay text in each."""

import re
from collections.abc import Callable

import pandas as pd

from rangelab.reports.tables import OUTCOMES, comparison, headline, troubles

_FORMATS = {
    "runs": ("runs", "{:,d}"),
    "energy": ("energy", "{:.9g}"),
    "spread": ("sd", "{:.3g}"),
    "lp": ("LP", "{:.9g}"),
    "optimum": ("optimum", "{:.9g}"),
    "gap": ("gap %", "{:.3f}"),
    "lp gap": ("LP gap %", "{:.3f}"),
    "worst ratio": ("worst ratio", "{:.4f}"),
    "bound": ("bound", "{:.4g}"),
    "wins": ("wins", "{:,d}"),
    "ties": ("ties", "{:,d}"),
    "bad pixels": ("bad pixels", "{:.1%}"),
    "seconds": ("seconds", "{:.3g}"),
}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_MOST_LINES = 200
_MOST_FAILURES = 10


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    """A summary's numbers as text, with one column for verdicts. Columns with nothing in them are left out."""
    cells = {
        title: table[name].map(form.format, na_action="ignore").astype(object).fillna("")
        for name, (title, form) in _FORMATS.items()
        if name in table and table[name].notna().any()
    }
    counts = table[list(OUTCOMES)].to_numpy()
    verdicts = [
        ", ".join(f"{count:,} {name}" for name, count in zip(OUTCOMES, row, strict=True) if count) for row in counts
    ]
    return pd.DataFrame(cells, table.index).assign(verdicts=verdicts)


def terminal_summary(results: pd.DataFrame) -> str:
    table = comparison(results)
    cells = formatted(table).drop(columns=["runs", "LP gap %", "ties", "wins"], errors="ignore")
    if "energy" in cells:
        cells["energy"] += table["best"].map({True: "*", False: " "})
    blocks = []
    for setting, rows in cells.head(_MOST_LINES).groupby("setting", sort=False):
        known = [f"{name} {rows[name].iloc[0]}" for name in ("LP", "optimum") if name in rows and rows[name].iloc[0]]
        rows = rows.droplevel("setting").drop(columns=["LP", "optimum"], errors="ignore").rename_axis(None)
        title = f"{setting}  ({', '.join(known)})" if known else setting
        blocks.append(f"{title}\n{rows.loc[:, (rows != '').any()].to_string()}")
    if len(cells) > _MOST_LINES:
        blocks.append(f"{len(cells) - _MOST_LINES:,} more lines: `rangelab report` writes them all to comparison.csv.")
    lines = []
    for run in troubles(results).head(_MOST_FAILURES).itertuples():
        lines.append(f"{run.outcome}: {run.variant} on {run.instance}: {run.reason}")
        lines += [f"    {run.replay}"] if isinstance(run.replay, str) else []
    if (results["status"] == "failed").any():
        lines.append("Failed runs stay stored. To run them again, add --retry-failed.")
    text = "\n\n".join([*blocks, *(["\n".join(lines)] if lines else []), str(headline(results))])
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def to_markdown(table: pd.DataFrame) -> str:
    """A summary from `comparison` or `overall`, with the best energy in bold."""
    rows, kinds = _grid(table, lambda text: re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", text), "**{}**")
    rows.insert(1, [":--" if kind == "l" else "--:" for kind in kinds])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def to_latex(table: pd.DataFrame) -> str:
    """The same as a tabular. It needs the booktabs package."""
    rows, kinds = _grid(table, lambda text: "".join(map(_latex_character, text)), r"\textbf{{{}}}")
    lines = [rf"\begin{{tabular}}{{{kinds}}}", r"\toprule"]
    for number, row in enumerate(rows):
        new_setting = number > 1 and table.index.nlevels > 1 and row[0]
        lines += [r"\midrule"] * bool(number == 1 or new_setting) + [" & ".join(row) + r" \\"]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _grid(table: pd.DataFrame, escaped: Callable[[str], str], bold: str) -> tuple[list[list[str]], str]:
    """The header and rows, and each column's alignment."""
    cells = formatted(table).drop(columns=["LP", "optimum"], errors="ignore").reset_index()
    if "setting" in cells:
        cells["setting"] = cells["setting"].mask(cells["setting"] == cells["setting"].shift(), "")
    cells = cells.map(lambda text: escaped(" ".join(str(text).split())))
    if "best" in table and "energy" in cells:
        cells["energy"] = cells["energy"].mask(table["best"].to_numpy(), cells["energy"].map(bold.format))
    kinds = "".join("l" if name in ("setting", "solver", "verdicts") else "r" for name in cells)
    return [[escaped(name) for name in cells], *cells.to_numpy().tolist()], kinds


def _latex_character(character: str) -> str:
    """pdfLaTeX stops at a character that it has no font for, so those are spelled out."""
    if " " <= character <= "~" or ("À" <= character <= "ÿ" and character not in "ÐðÞþ"):
        return _LATEX.get(character, character)
    return f"(U+{ord(character):04X})"
