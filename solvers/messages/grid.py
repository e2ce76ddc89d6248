"""Passes over a grid, in float32, 16 pixels of an anti-diagonal at a time.

Lane l walks rows l, l + 16, ... one pixel behind the lane above, which gives the same result as
going row by row. A tile holds its pixels' unary costs and the two messages from the side that the
pass has yet to reach. Those from the other side come from the tile before, and take their place.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rangelab.solvers.arrays import Floats, Ints
from rangelab.solvers.compiled import kernel
from rangelab.solvers.costs import TruncatedConvex
from rangelab.solvers.messages.update import Tile, make_tile, update_tile
from rangelab.solvers.messages.vectors import load, rows, shifted, store
from rangelab.solvers.model import Model

LANES = 16
ACROSS, DOWN, UNARY = range(3)  # the planes of a tile
SHARE = 4  # its coefficients are the weights to the right, down, left and up, then this
_RANGE = 2**14  # of costs; it leaves float32 three digits for the smallest


class Grid:
    def __init__(self, model: Model, cost: TruncatedConvex, unary: Floats, largest: float) -> None:
        assert model.mask is not None
        width, labels = max(model.shape[1], LANES), model.n_labels
        y, x = np.nonzero(model.mask)
        lane = y % LANES
        tile = y // LANES * width + x + lane
        first, second = model.edges.T
        plane = np.where(y[first] == y[second], ACROSS, DOWN)

        self._scale = 2.0 ** -np.frexp(largest)[1]
        self._tile = make_tile(cost, labels, np.float32)
        self._tile.cost[:] /= (top := self._tile.cost[-1])
        self._planes = rows((_tiles(model), 3, labels), np.float32)
        self.messages = self._planes.reshape(_tiles(model), -1)  # each row begins with so many of them:
        self.message_count = UNARY * labels * LANES
        self._coefficients = rows((_tiles(model), 5), np.float32)
        self._coefficients[tile[first], plane, lane[first]] = model.weights * (top * self._scale)
        self._coefficients[tile[second], 2 + plane, lane[second]] = model.weights * (top * self._scale)
        self._pixels = tile, lane
        self._carried = rows((2, labels), np.float32)
        self._other = rows((labels,), np.float32)
        self._border = np.zeros((width - LANES + 1, labels), np.float32)  # from the last lane to the first
        self._places = (tile[first] * 3 + plane) * labels * LANES + lane[first]
        pixels = (tile * 3 + UNARY) * labels * LANES + lane
        _copy(unary, self._planes.ravel(), labels, pixels, self._scale, True)

    @staticmethod
    def suits(model: Model, caps: Floats) -> bool:
        """Whether the model is a convex grid that fills the lanes, with costs that float32 can tell apart."""
        if model.mask is None or not isinstance(model.pairwise, TruncatedConvex):
            return False
        if _tiles(model) * LANES > 3 * model.n_variables:
            return False
        sample = np.s_[:: 1 + model.n_variables // 1000]
        costs = np.minimum(model.unary[sample], caps[sample, None])
        return all(
            values.any() and caps.max() <= _RANGE * np.quantile(values[values > 0], 0.25) for values in (costs, caps)
        )

    def load(self, messages: Floats, shares: Floats) -> None:
        self._coefficients[:, SHARE][self._pixels] = shares
        _copy(messages, self._planes.ravel(), len(self._other), self._places, self._scale, True)

    def save(self, messages: Floats) -> None:
        _copy(messages, self._planes.ravel(), len(self._other), self._places, 1 / self._scale, False)

    def sweep(self, step: int) -> None:
        _grid_pass(self._planes, self._coefficients, self._tile, self._carried, self._other, self._border, step)


def _tiles(model: Model) -> int:
    height, width = model.shape
    return -(-height // LANES) * max(width, LANES) + LANES - 1


@kernel
def _grid_pass(
    planes: NDArray[Any],
    coefficients: NDArray[Any],
    tile: Tile,
    carried: NDArray[Any],
    other: NDArray[Any],
    border: NDArray[Any],
    step: int,
) -> None:
    forward, labels = step > 0, len(other)
    weights, leaving = (0, LANES - 1) if forward else (2, 0)
    for position in range(len(planes)):
        t = position if forward else len(planes) - 1 - position
        across, down, unary = planes[t, ACROSS], planes[t, DOWN], planes[t, UNARY]
        share, entering = load(coefficients[t], SHARE), border[position % len(border)]
        for i in range(labels):
            from_side = load(carried[ACROSS], i)
            from_row = shifted(load(carried[DOWN], i), entering[i], forward)
            side, row = load(across, i), load(down, i)
            belief = share * ((load(unary, i) + side + row) + (from_side + from_row))
            store(across, i, from_side)
            store(down, i, from_row)
            store(tile.values, tile.reach + i, belief - side)
            store(other, i, belief - row)
        update_tile(tile, load(coefficients[t], weights + ACROSS), carried[ACROSS], True)
        for i in range(labels):
            store(tile.values, tile.reach + i, load(other, i))
        update_tile(tile, load(coefficients[t], weights + DOWN), carried[DOWN], True)
        for i in range(labels):
            entering[i] = carried[DOWN, i, leaving]


@kernel
def _copy(table: Floats, planes: NDArray[Any], labels: int, places: Ints, scale: float, inward: bool) -> None:
    for k in range(len(places)):
        lane = planes[places[k] :]
        for i in range(labels):
            if inward:
                lane[i * LANES] = table[k, i] * scale
            else:
                table[k, i] = lane[i * LANES] * scale
