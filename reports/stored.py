"""The CSV files of a sweep folder."""

import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

_TEXT = ("instance", "setting", "solver", "variant", "status", "verdict", "reason", "run")
_OPTIONAL_TEXT = ("distance", "proof", "replay", "picture", "truth_picture", "checks")
_ENERGIES = ("energy", "lower_bound", "lp_value", "optimum", "floor")
_NUMBERS = (*_ENERGIES, "ratio", "bound", "worst_ratio", "seconds", "M", "interval", "bad_pixels")
_TRACE = ("seconds", "energy", "lower_bound")


class ReportError(ValueError):
    """Results that a report cannot be made from."""


class Stored(NamedTuple):
    results: pd.DataFrame
    traces: pd.DataFrame
    folder: Path


def load(folder: str | os.PathLike[str]) -> Stored:
    """A sweep's results and traces."""
    path = Path(folder)
    if not (path / "results.csv").is_file():
        raise ReportError(f"{path} is not a sweep's folder: it has no results.csv.")
    results = _read(path / "results.csv", (*_TEXT, *_OPTIONAL_TEXT), _NUMBERS)
    if results.empty:
        raise ReportError(f"{path / 'results.csv'} has no rows yet.")
    traces = path / "traces.csv"
    return Stored(
        results, _read(traces, ("run",), _TRACE) if traces.is_file() else pd.DataFrame(columns=["run", *_TRACE]), path
    )


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, which `load` takes off."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r'")) else cell

    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    risky = [name for name in texts if any(guarded(cell) is not cell for cell in table[name].unique())]
    safe = table.assign(**{name: table[name].map(guarded) for name in risky})
    return str(safe.rename(columns=guarded).to_csv(index=False))


def _read(path: Path, texts: tuple[str, ...], numbers: tuple[str, ...]) -> pd.DataFrame:
    try:
        types = dict.fromkeys(texts, object) | dict.fromkeys(numbers, float)
        table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""], low_memory=False)
    except ValueError as error:
        raise ReportError(f"Cannot read {path}: {error}") from None
    if missing := [name for name in types if name not in table]:
        raise ReportError(
            f"{path} lacks the columns {', '.join(missing)}. It must be comma-separated, as a sweep wrote it."
        )
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = (
            table[name].map(lambda cell: cell.removeprefix("'") if isinstance(cell, str) else cell).astype(object)
        )
    return table.dropna(how="all")
