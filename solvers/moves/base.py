"""One flow for all moves at once, from TRW-S.

Let m be an edge's potentials at its first end, and n(k) the minimum over i of T(i, k) - m(i). Moving m and n into
the unary costs leaves the table T - m - n >= 0. At a labelling, an edge *pays* if that entry is above 0, and a
variable pays if its label is not the cheapest under its new costs.

An expansion's g is never below T, and equals it where both ends keep their labels. So m and n are a flow for every
interval, and it leaves an excess only where something pays. Near the optimum that is a small part of the model:
each move builds outward from there, and leaves the stored flow as it was for the next.
"""

from typing import Any

import numpy as np
from numpy import uint64 as at
from numpy.typing import NDArray

from rangelab.solvers.messages.bound import Duals
from rangelab.solvers.messages.passing import MOMENTUM, Passing
from rangelab.solvers.model import Model
from rangelab.solvers.model.kernels import edge_table, table_cost, unary_row
from rangelab.solvers.moves.layers import as_int, follow, links_of
from rangelab.solvers.moves.precision import UNIT, noise
from rangelab.solvers.moves.state import Flow, State, is_sparse, potential
from rangelab.solvers.runs.run import Run
from rangelab.solvers.support.arrays import Bools, Floats, blocks
from rangelab.solvers.support.compiled import inlined, kernel

WORTH_MESSAGES = 5 * 10**4  # edges x labels
_CLIMBING = 120  # iterations with momentum
_SETTLING = 30  # and then iterations in which each variable holds back a share of its belief
_HELD_BACK = 0.05


def worth_messages(model: Model) -> bool:
    return model.n_edges * model.n_labels >= WORTH_MESSAGES and not model.forbids and not is_sparse(model)


def pass_messages(run: Run) -> Passing:
    """As many iterations as a flow needs. The slack that variables hold back takes up what excess is left."""
    known = run.bracket().certificate
    passing = Passing(run.model, duals=known if isinstance(known, Duals) else None, momentum=MOMENTUM)
    passing.iterate(_CLIMBING, lambda: run.expired)
    passing.hold_back(_HELD_BACK)
    passing.iterate(_SETTLING, lambda: run.expired)
    return passing


def as_flow(state: State, model: Model, messages: Duals) -> Flow:
    """Messages as a flow at the present labels. With whole costs they are rounded, so that flows stay exact."""
    unit = state.flow.unit
    potentials = np.empty_like(state.flow.potentials)
    duals = messages.as_array(state.net.capacity.dtype)
    for part in blocks(*duals.shape):
        values = duals[part] - duals[part, :1]
        if state.whole:
            values = np.rint(values / UNIT) * UNIT
        values /= unit
        if potentials.dtype.kind == "i":  # any potentials are a flow, so those that do not fit may be clipped
            values = values.clip(-np.iinfo(potentials.dtype).max // 2, np.iinfo(potentials.dtype).max // 2)
        potentials[:, part] = values.T
    kept = potentials[state.labels[model.edges[:, 0]], np.arange(model.n_edges)]
    return Flow(potentials, kept, unit, known=np.ones(model.n_labels, bool))


def stored_duals(state: State) -> NDArray[Any]:
    """The stored flow as (edges, labels) duals, which are 0 at the present label. They have the capacities' type."""
    flow = state.flow
    differences = np.subtract(flow.potentials.T, flow.kept[:, None], order="C")  # integers wrap around, as they must
    return differences if flow.unit == 1 else np.multiply(differences, flow.unit, dtype=state.net.capacity.dtype)


def paying(state: State) -> Bools:
    """Which variables pay, or are an end of an edge that does."""
    pays = np.zeros(len(state.labels), bool)
    _mark_paying(state, np.empty((3, len(state.flow.known))), pays)
    return pays


@kernel
def _mark_paying(state: State, rows: Floats, pays: NDArray[np.bool_]) -> None:
    belief, m, n = rows[0], rows[1], rows[2]
    for a in range(len(pays)):
        own = as_int(state.labels[a])
        unary_row(state.unaries, a, belief)
        own_cost = belief[own]
        for i in range(len(belief)):
            belief[i] -= own_cost
        size = 0.0
        for link in links_of(state.net, a):
            b, end = follow(state.net, link)
            for i in range(len(m)):
                m[i] = potential(state.flow, i, end >> 1)
            if end & 1 == 0:
                size += _add(belief, m, own)
                continue
            _second_end(state, end >> 1, m, n)
            size += _add(belief, n, own)
            cost = table_cost(state.pairs, edge_table(state.pairs, end >> 1), as_int(state.labels[b]), own)
            if cost - n[own] > noise(state.whole, cost):  # m is 0 at the present label
                pays[a] = True
                pays[b] = True
        if _lowest(belief) < -noise(state.whole, size):
            pays[a] = True


@inlined
def _second_end(state: State, edge: int, m: Floats, n: Floats) -> None:
    """Write n(k), the minimum over i of T(i, k) - m(i). Outside its band, T is at its cap."""
    table = edge_table(state.pairs, edge)
    labels = len(m)
    for i in range(labels):
        n[i] = -m[i]
    n[:] = table.weight * table.cap + _lowest(n)
    ragged = min(table.height, table.width) < labels
    for gap in range(1 - labels if ragged else table.low, labels if ragged else table.high + 1):
        first, last = max(-gap, 0), min(labels - gap, labels)
        if state.pairs.convex:
            cost = table_cost(state.pairs, table, abs(gap), as_int(0))
            for k in range(first, last):
                n[at(k)] = min(n[at(k)], cost - m[at(k + gap)])
        else:
            for k in range(first, last):
                n[at(k)] = min(n[at(k)], table_cost(state.pairs, table, k + gap, k) - m[at(k + gap)])


@inlined
def _add(belief: Floats, values: Floats, own: int) -> float:
    """Add the values, less that of the variable's own label. Returns the size of that one."""
    base = values[own]
    for i in range(len(belief)):
        belief[i] += values[i] - base
    return float(abs(base))


@inlined
def _lowest(values: Floats) -> float:
    lowest = np.inf
    for value in values:
        lowest = min(lowest, value)
    return lowest
