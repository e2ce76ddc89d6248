"""The standard LP as an MPS file, for any other LP solver."""

from pathlib import Path

import highspy
import numpy as np

from rangelab.solvers.model import Model
from rangelab.solvers.relaxation.highs import load
from rangelab.solvers.relaxation.polytope import ABSENT, Polytope


def write_mps(model: Model, path: Path) -> None:
    """Write the LP whose optimum `lp` finds. Column x_a_i is x_a(i), and y_e_i_k is edge e's x_e(i, k)."""
    allowed, every = np.isfinite(model.unary), np.arange(model.n_edges)
    polytope = Polytope(np.where(allowed, allowed.cumsum(axis=1) - 1, ABSENT), model.edges)
    nothing = np.zeros((model.n_edges, model.n_labels))
    highs = load(polytope.programme(model.unary[allowed], polytope.pair_costs(model, every, nothing, nothing)))
    labels = [np.flatnonzero(row).tolist() for row in allowed]
    lp = highs.getLp()
    lp.col_names_ = [f"x_{a}_{i}" for a, own in enumerate(labels) for i in own] + [
        f"y_{e}_{i}_{k}" for e, (a, b) in enumerate(model.edges) for i in labels[a] for k in labels[b]
    ]
    lp.row_names_ = [f"r{row}" for row in range(lp.num_row_)]
    highs.passModel(lp)
    # HiGHS does not report a failed write, so look for the last line.
    if highs.writeModel(str(path)) == highspy.HighsStatus.kError or not _complete(path):
        raise OSError(f"Could not write {path}.")


def _complete(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 16, 0))
        return file.read().rstrip().endswith(b"ENDATA")
