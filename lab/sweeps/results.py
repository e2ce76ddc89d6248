"""From stored runs to the tables of a sweep."""

import shlex
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rangelab.sweeps.folder import Folder
from rangelab.sweeps.naming import COLUMNS
from rangelab.sweeps.tasks import Job

_NUMBERS = ["energy", "excess", "certified", "own_bound", "floor", "lp_value", "optimum", "fractional_share"]


class Exports(NamedTuple):
    results: pd.DataFrame
    traces: pd.DataFrame
    superseded: pd.DataFrame  # stored runs that the config no longer asks for


def tabulate(folder: Folder, jobs: list[Job]) -> Exports:
    rows: dict[str, dict[str, Any]] = {}
    superseded, traces, wanted = [], dict[str, Any](), dict.fromkeys(job.key for job in jobs)
    for key, named, row, trace in folder.runs():
        if "proof" in row:
            row["replay"] = f"rangelab check --replay {shlex.quote(str(folder.path / row['proof']))}"
        if key in wanted:
            rows[key], traces[key] = row, trace
        else:
            superseded.append(named | row | {"run": key})
    current = [
        job.problem.columns | job.method.columns | rows[job.key] | {"run": job.key} for job in jobs if job.key in rows
    ]
    order = [key for key in wanted if key in rows]
    points = np.array([point for key in order for point in traces[key]], float).reshape(-1, 3)
    trace_table = pd.DataFrame(points, columns=["seconds", "energy", "lower_bound"])
    trace_table.insert(0, "run", np.repeat(np.array(order, object), [len(traces[key]) for key in order]))
    return Exports(_completed(current, "instance"), trace_table, _completed(superseded, "run"))


def _completed(rows: list[dict[str, Any]], sharing: str) -> pd.DataFrame:
    """Rows with the same value of `sharing` pool what they found out about their instance."""
    table = pd.DataFrame(rows)
    axes = [column for column in table if column not in (*COLUMNS, *_NUMBERS)]
    table = table.reindex(columns=[*dict.fromkeys([*COLUMNS, *_NUMBERS]), *axes])
    table[_NUMBERS] = table[_NUMBERS].astype(float)
    for column in ("certified", "floor", "lp_value", "optimum", "fractional_share"):
        table[column] = table.groupby(sharing)[column].transform("max" if column == "certified" else "min")
    excess, certified = table.pop("excess").mask(table["energy"] == np.inf, np.inf), table.pop("certified")
    table["lower_bound"] = np.minimum(
        certified + table["floor"], table.groupby(sharing)["energy"].transform("min").fillna(np.inf)
    )
    table["ratio"] = (excess / certified).mask(excess <= certified * (1 + 1e-9), 1.0)
    table["integrality_gap"] = (table["optimum"] - table["lp_value"]).clip(lower=0)
    table["interval"] = table["interval"].convert_dtypes()
    return table
