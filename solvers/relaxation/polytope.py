"""The standard LP as a sparse matrix, with columns only for what a model allows."""

import numpy as np
from scipy import sparse

from rangelab.solvers.arrays import Floats, Ints
from rangelab.solvers.errors import check_memory
from rangelab.solvers.model import Model
from rangelab.solvers.relaxation.highs import Programme

BYTES_PER_COLUMN = 1000  # what HiGHS needs while it solves


class Polytope:
    """Columns: x_a(i) for each allowed label, then x_e(i, k) for each edge and pair of allowed labels.

    Rows: each x_a sums to 1; each x_e sums to the x_a of its first end; then to that of its second.
    """

    def __init__(self, model: Model) -> None:
        self._allowed = np.isfinite(model.unary)
        self._at_first = self._allowed[model.edges[:, 0]]
        counts = self._allowed.sum(axis=1)
        tall, wide = counts[model.edges].T
        columns = int(counts.sum() + tall @ wide)
        check_memory(f"An LP with {columns:,} unknowns", BYTES_PER_COLUMN * columns)

        self.variables, self.labels = np.nonzero(self._allowed)
        self.edges, place = _runs(tall * wide)
        i, k = np.divmod(place, wide[self.edges])
        starts = _starts(counts)[model.edges]
        self.first_labels = self.labels[starts[self.edges, 0] + i]
        self.second_labels = self.labels[starts[self.edges, 1] + k]
        pair_costs = model.pair_costs(self.first_labels, self.second_labels, self.edges)

        singles, sizes = len(self.labels), np.concatenate([tall, wide])
        ends, slot = _runs(sizes)
        first_rows, second_rows = model.n_variables + _starts(sizes).reshape(2, -1)[:, self.edges]
        pairs = np.arange(singles, columns)
        rows = [self.variables, first_rows + i, second_rows + k, model.n_variables + np.arange(len(ends))]
        places = [np.arange(singles), pairs, pairs, starts.T.ravel()[ends] + slot]
        entries = np.repeat([1.0, -1.0], [singles + 2 * len(pairs), len(ends)])
        self.programme = Programme(
            np.concatenate([model.unary[self._allowed], pair_costs]),
            sparse.csc_array((entries, (np.concatenate(rows), np.concatenate(places)))),
            np.repeat([1.0, 0.0], [model.n_variables, len(ends)]),
        )

    def marginals(self, values: Floats) -> Floats:
        """The (variables, labels) part of a point."""
        marginals = np.zeros(self._allowed.shape)
        marginals[self._allowed] = values[: len(self.labels)]
        return marginals / marginals.sum(axis=1, keepdims=True)

    def duals(self, row_duals: Floats) -> Floats:
        """The duals of each edge's first end, as `dual_bound` takes them."""
        duals = np.zeros(self._at_first.shape)
        duals[self._at_first] = row_duals[len(self._allowed) :][: self._at_first.sum()]
        return duals


def _starts(sizes: Ints) -> Ints:
    return np.cumsum(sizes) - sizes


def _runs(sizes: Ints) -> tuple[Ints, Ints]:
    """For runs of these sizes laid end to end: each item's run, and its place in it."""
    run = np.repeat(np.arange(len(sizes)), sizes)
    return run, np.arange(len(run)) - _starts(sizes)[run]
