"""Messages along any edges, in float64: edges queue in the lanes of a tile until it is full."""

from typing import NamedTuple

import numpy as np

from rangelab.solvers.arrays import Floats, Ints, frozen
from rangelab.solvers.compiled import inlined
from rangelab.solvers.costs import Potts, Tables
from rangelab.solvers.messages.update import Tile, make_tile, update_table, update_tile
from rangelab.solvers.messages.vectors import load, rows
from rangelab.solvers.model import Model

LANES = 8


class Batch(NamedTuple):
    weights: Floats
    tables: Floats  # empty for a convex cost
    transposed: Floats
    table_index: Ints
    forbidden: float  # what a forbidden pair costs
    shrink: float  # negative to overwrite rows with normalised messages; else see `shrunk`
    values: Floats  # the caller fills this, then calls `send`
    message: Floats
    tile: Tile
    lane_weights: Floats
    lane_rows: Ints
    out: Floats


def make_batch(model: Model, forbidden: float = np.inf, shrink: float = -1.0) -> Batch:
    """With `shrink` at least 0, messages are added to their rows and are not normalised."""
    cost, labels = model.pairwise, model.n_labels
    tables = cost.costs if isinstance(cost, Tables) else frozen(np.empty((0, 1, 1)))
    transposed = cost.transposed if isinstance(cost, Tables) else tables
    tile = make_tile(Potts() if isinstance(cost, Tables) else cost, labels, np.float64, certifying=shrink >= 0)
    return Batch(
        model.weights,
        tables,
        transposed,
        model.table_index,
        float(forbidden),
        float(shrink),
        np.empty(labels),
        np.empty(labels),
        tile,
        rows((1,), np.float64),
        np.zeros(LANES, np.int64),
        rows((labels,), np.float64),
    )


@inlined
def send(batch: Batch, queued: int, edge: int, side: int, target: Floats, row: int) -> int:
    """Send `batch.values` from one side (0 or 1) of an edge to `target[row]`. Returns the queue's length."""
    if len(batch.tables):
        table = (batch.transposed if side else batch.tables)[batch.table_index[edge]]
        update_table(batch.values, table, batch.weights[edge], batch.forbidden, batch.message)
        lowest = np.inf if batch.shrink < 0 else 0.0
        for value in batch.message[: len(batch.message) * (batch.shrink < 0)]:
            lowest = min(lowest, value)
        _deliver(batch, batch.message, lowest, target[row])
        return 0
    lane = batch.tile.values[batch.tile.reach :, queued]
    for i in range(len(batch.values)):
        lane[i] = batch.values[i]
    batch.lane_weights[0, queued], batch.lane_rows[queued] = batch.weights[edge], row
    return queued + 1 if queued + 1 < LANES else flush(batch, LANES, target)


@inlined
def flush(batch: Batch, queued: int, target: Floats) -> int:
    if queued:
        update_tile(batch.tile, load(batch.lane_weights, 0), batch.out, batch.shrink < 0)
    for lane in range(queued):
        _deliver(batch, batch.out[:, lane], 0.0, target[batch.lane_rows[lane]])
    return 0


@inlined
def _deliver(batch: Batch, message: Floats, less: float, row: Floats) -> None:
    if batch.shrink < 0:
        for j in range(len(row)):
            row[j] = message[j] - less
    else:
        for j in range(len(row)):
            row[j] += shrunk(message[j], batch.shrink)


@inlined
def shrunk(value: float, share: float) -> float:
    """`value`, lowered by this share of its size: more than rounding can later add to it."""
    return value * (1 - share if value > 0 else 1 + share)
