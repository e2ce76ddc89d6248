"""Sequential min-sum message passing.

A pass visits the variables in order. Each adds up its belief, and sends a share of it along its onward edges.
TRW-S sends 1/n, where n is the larger of the variable's numbers of edges to earlier and to later variables. BP sends
all. A pass takes a mixture, `trws` / n + `bp`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rangelab.solvers.messages.bound import Duals
from rangelab.solvers.messages.graph import GraphMessages
from rangelab.solvers.messages.grid import GridMessages
from rangelab.solvers.messages.schedule import heavy_edges, linked_order
from rangelab.solvers.messages.tiling import fits_tiles
from rangelab.solvers.model import Model
from rangelab.solvers.model.adjacency import forest_order
from rangelab.solvers.runs.run import Run
from rangelab.solvers.support.arrays import Floats, Ints
from rangelab.solvers.support.compiled import kernel

MOMENTUM = 0.85
_EASING = 10  # iterations


class Passing:
    """The messages of a normalised model. On a forest, one iteration of either kind is exact.

    Parameters
    ----------
    model
        A normalised model.
    reweighted
        True for TRW-S, and false for BP.
    duals
        Where to start: an array or a certificate for a model with this graph.
    momentum
        How far messages go on in the direction of their last change. The bound may then dip, but it climbs several
        times faster.
    """

    def __init__(
        self, model: Model, reweighted: bool = True, duals: Duals | Floats | None = None, momentum: float = 0.0
    ) -> None:
        self.model = model
        # What a forbidden pair costs, which keeps messages finite. No pair costs more.
        self.forbidden = model.finite_pairs.forbidden
        order = forest_order(model)
        self.on_forest = order is not None
        self._trws, self._bp = (1.0, 0.0) if reweighted and not self.on_forest else (0.0, 1.0)
        self._momentum = momentum
        self.resumed = duals is not None

        highest = model.dearest_pairs(forbidden=0)
        self._highest = self.forbidden if model.forbids else highest.max(initial=0)
        self._messages: GraphMessages | GridMessages
        if order is not None:
            self._messages = GraphMessages(model, order, self.forbidden)
        elif not (heavy := heavy_edges(model, highest)).any() and fits_tiles(model, highest):
            self._messages = GridMessages(model, highest)
        else:
            self._messages = GraphMessages(model, linked_order(model, heavy), self.forbidden)

        if duals is not None:
            self._messages.load(duals if isinstance(duals, Duals) else Duals(duals))
            if momentum and not self.on_forest:  # the step from any duals to messages is no direction to go on in
                self._iterate_once(self._trws, self._bp)

    def iterate(self, iterations: int, expired: Callable[[], bool] = lambda: False) -> None:
        """Pass forward and back so many times, or until `expired`, but at least once."""
        if self.on_forest:
            self._pass_to_roots()
            return
        earlier = self._messages.array.copy() if self._momentum and iterations > 2 else None
        for done in range(1, iterations + 1):
            self._iterate_once(self._trws, self._bp)
            if expired():
                break
            if earlier is not None and done % 2 == 0 and done < 0.9 * iterations:  # then let them settle
                _extrapolate(self._messages.array, earlier, self._messages.lengths, earlier.dtype.type(self._momentum))

    def ease_in(self, expired: Callable[[], bool] = lambda: False) -> None:
        """Give BP messages to start from, by a few iterations in which the share rises from TRW-S's to 1.

        From zeros, a sequential pass counts the first variables' costs again along every path, and on an image their
        label floods all the rest.
        """
        for done in range(0 if self.on_forest else _EASING):
            if not expired():
                self._iterate_once(1 - done / _EASING, done / _EASING)

    def hold_back(self, share: float) -> None:
        """From now on each variable keeps this share of its belief, so slack spreads and the messages settle."""
        self._trws *= 1 - share
        self._bp *= 1 - share
        self._momentum = 0.0

    def lower_limit(self, limit: float) -> None:
        """Let no pair cost more than `limit`, if some cost far more: messages of their size drown the rest in rounding.

        Bounds stay valid. If the limit is above the energy of some labelling, the optimum stays where it is.
        A grid's tiles hold no such costs.
        """
        if 0 < 2 * limit < self._highest and isinstance(self._messages, GraphMessages):
            self.forbidden = self._highest = limit
            self._messages.lower_limit(limit)
            self.iterate(1)

    def decode(self) -> Ints:
        """A labelling: each variable's best label, given earlier labels and the messages of later neighbours."""
        return self._messages.decode()

    def certificate(self) -> Duals:
        """The messages as a dual point. Later passes do not change it."""
        return self._messages.certificate(self._trws or 1.0)

    def duals(self, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """That point as (edges, labels), at each edge's first end."""
        return self.certificate().as_array(dtype)

    def messages(self) -> Floats:
        """The message of each edge to its first end."""
        return self._messages.messages()

    def beliefs(self) -> Floats:
        """Each variable's costs plus the messages to it, less their minimum; infinite where forbidden."""
        beliefs = self._messages.beliefs(self._trws, self._bp)
        beliefs -= beliefs.min(axis=1, keepdims=True)
        return np.where(beliefs > self.forbidden / 2, np.inf, beliefs)

    def report(self, run: Run) -> None:
        """Offer the decoded labelling, and the duals with the bound that they certify."""
        run.offer(self.decode())
        run.certify(self.certificate(), "lp")

    def _iterate_once(self, trws: float, bp: float) -> None:
        self._messages.sweep(1, trws, bp)
        self._messages.sweep(-1, trws, bp)

    def _pass_to_roots(self) -> None:
        """From zeros, each message is a sum of costs from which nothing is taken again, so no scale hides another."""
        self._messages.array.fill(0)
        self._messages.sweep(-1, self._trws, self._bp)


@kernel
def _extrapolate(messages: NDArray[Any], earlier: NDArray[Any], lengths: Ints, momentum: float) -> None:
    """Move the messages on by `momentum` times their change since `earlier`, which becomes what they were."""
    for row in range(len(lengths)):
        now = messages[row]
        before = earlier[row]
        for i in range(lengths[row]):
            message = now[i]
            now[i] = message + momentum * (message - before[i])
            before[i] = message
