"""What an LP solver's duals prove."""

import math

import numpy as np

from rangelab.solvers.arrays import Floats
from rangelab.solvers.costs import Tables
from rangelab.solvers.messages.bound import dual_bound
from rangelab.solvers.model import Model
from rangelab.solvers.run import Run


def certify(run: Run, duals: Floats) -> None:
    """Offer the bound of these duals. One above every finite energy shows that nothing is allowed."""
    bound = dual_bound(run.model, duals)
    if run.energy == math.inf and bound > _highest_energy(run.model) * (1 + 1e-9):
        bound = math.inf
    run.offer_duals(duals, bound)


def _highest_energy(model: Model) -> float:
    if not isinstance(model.pairwise, Tables):
        return math.inf  # no pair is forbidden
    unary, tables = model.unary, model.pairwise.costs
    dearest = tables.max(axis=(1, 2), where=np.isfinite(tables), initial=0)[model.table_index]
    return float(unary.max(axis=1, where=np.isfinite(unary), initial=0).sum() + model.weights @ dearest)
