"""The standard LP as an MPS file, for any other LP solver."""

import os
import tempfile
from pathlib import Path

import highspy

from rangelab.solvers.model import Model
from rangelab.solvers.relaxation.highs import load
from rangelab.solvers.relaxation.polytope import Polytope


def write_mps(model: Model, path: str | os.PathLike[str]) -> None:
    """Write the LP whose optimum `lp` finds. Column x_a_i is x_a(i), and y_e_i_k is edge e's x_e(i, k)."""
    polytope = Polytope(model)
    highs = load(polytope.programme)
    singles = zip(polytope.variables.tolist(), polytope.labels.tolist(), strict=True)
    pairs = zip(
        polytope.edges.tolist(), polytope.first_labels.tolist(), polytope.second_labels.tolist(), strict=True
    )
    lp = highs.getLp()
    lp.col_names_ = [f"x_{a}_{i}" for a, i in singles] + [f"y_{e}_{i}_{k}" for e, i, k in pairs]
    lp.row_names_ = [f"r{row}" for row in range(lp.num_row_)]
    highs.passModel(lp)
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        draft = Path(folder, "model.mps")  # HiGHS takes the format from the name
        # HiGHS does not report a failed write, so look for the last line.
        if highs.writeModel(str(draft)) == highspy.HighsStatus.kError or not _complete(draft):
            raise OSError(f"Could not write {path}.")
        draft.replace(path)


def _complete(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 16, 0))
        return file.read().rstrip().endswith(b"ENDATA")
