"""Lowering costs that dwarf a known energy, since messages of their size would drown the rest in rounding.

Lower costs keep every bound valid. A point that pays less than the known energy has a mass of at most
1 / HEADROOM on a lowered cost, so one with no mass that small is priced as in the model itself.
"""

import numpy as np

from rangelab.solvers.costs import Tables
from rangelab.solvers.model import Model

HEADROOM = 200


def capped(model: Model, energy: float) -> Model:
    """A normalised model with its costs held near HEADROOM times `energy`; itself, if none is far above."""
    limit, cost = HEADROOM * energy, model.pairwise
    if not 0 < 10 * limit < model.spread:
        return model
    tables = cost.costs if isinstance(cost, Tables) else cost.truncated(model.n_labels)[None, None]
    cheapest = np.min(tables, axis=(1, 2), where=tables > 0, initial=np.inf)[model.table_index]
    weights = np.minimum(model.weights, limit / cheapest)
    if isinstance(cost, Tables):
        lightest = np.full(len(tables), np.inf)
        np.minimum.at(lightest, model.table_index[weights > 0], weights[weights > 0])
        lowered = np.minimum(tables, limit / lightest[:, None, None])
        cost = Tables(np.where(tables < np.inf, lowered, np.inf), model.table_index)
    unary = np.where(model.unary < np.inf, np.minimum(model.unary, limit), np.inf)
    lighter = Model(unary, model.edges, cost, weights)
    return lighter if 2 * lighter.spread < model.spread else model
