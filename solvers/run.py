"""The state of one run: its clock, its best labelling and its best bound."""

import math

from rangelab.solvers.arrays import Floats, Ints
from rangelab.solvers.clock import CLOCK
from rangelab.solvers.model import Model

OPTIMALITY = 1e-9  # a gap this small, relative to the energy above the floor, counts as closed


class Run:
    """Solvers report here as they go, so a run that stops at any moment has an answer.

    `model` is normalised: no cost is negative. Labels are flat, and energies are those of `model`.
    """

    def __init__(self, model: Model, time_limit: float = math.inf) -> None:
        self.model = model
        self.time_limit = time_limit
        self.labels: Ints | None = None
        self.energy = math.inf
        self.lower_bound: float | None = None  # infinite once no labelling is proved to be allowed
        self.bound_source: str | None = None
        self.duals: Floats | None = None
        self.dual_bound = -math.inf
        self.marginals: Floats | None = None
        self.relaxed_energy: float | None = None
        self.trace: list[tuple[float, float, float | None]] = []
        self._started = CLOCK.now()

    @property
    def seconds(self) -> float:
        return CLOCK.now() - self._started

    @property
    def remaining(self) -> float:
        return max(self.time_limit - self.seconds, 0.0)

    @property
    def deadline(self) -> float:
        return self._started + self.time_limit

    @property
    def expired(self) -> bool:
        return CLOCK.now() >= self.deadline

    @property
    def lower(self) -> float:
        """The best bound, which is 0 before any is offered."""
        return self.lower_bound or 0.0

    @property
    def proved(self) -> bool:
        """Whether the bound shows that no labelling is better than the best one so far."""
        if self.lower_bound is None:
            return False
        if self.lower_bound >= self.energy * (1 - OPTIMALITY):
            return True
        return self.energy - self.lower_bound < 1 - 1e-6 and self.model.whole

    def within(self, share: float) -> bool:
        """Whether the best labelling is proved to be within this share of the optimum."""
        return self.proved or self.lower >= self.energy * (1 - share)

    @property
    def lp_at_most(self) -> float:
        """The cost of the cheapest feasible point of the LP; a labelling is one."""
        return min(self.energy, math.inf if self.relaxed_energy is None else self.relaxed_energy)

    @property
    def lp_value(self) -> float | None:
        """The LP's optimum, once a certified bound and a feasible point meet."""
        known = self.duals is not None and self.lp_at_most < math.inf and self.lp_bracket <= 1e-7
        return self.lp_at_most if known else None

    @property
    def lp_bracket(self) -> float:
        """The width of the bracket on the LP's optimum, as a share of its upper end."""
        if (upper := self.lp_at_most) in (0, math.inf):
            return 0.0 if upper == 0 or self.dual_bound == math.inf else 1.0
        return 1 - max(self.dual_bound, 0.0) / upper

    def offer(self, labels: Ints, energy: float | None = None) -> None:
        """Keep a copy of `labels` if they are the best so far."""
        energy = self.model.energy(labels) if energy is None else energy
        if self.labels is None or energy < self.energy:
            self.labels, self.energy = labels.copy(), energy
            self.trace.append((self.seconds, self.energy, self.lower_bound))

    def advance(self, labels: Ints) -> None:
        """Keep `labels`, which are known to be better, even if the energy's sum is too coarse to show it."""
        self.labels = None
        self.offer(labels)

    def forget_labels(self) -> None:
        """Drop the labellings that only served the search for a bound."""
        self.labels, self.energy = None, math.inf
        self.trace = [(seconds, math.inf, bound) for seconds, _, bound in self.trace]

    def offer_bound(self, bound: float, source: str) -> None:
        """Keep a valid lower bound if it is the best so far."""
        if self.lower_bound is None or bound > self.lower_bound:
            self.lower_bound, self.bound_source = max(bound, 0.0), source
            self.trace.append((self.seconds, self.energy, self.lower_bound))

    def offer_duals(self, duals: Floats, bound: float) -> None:
        """Keep `duals`, which certify `bound`, if they are the best so far."""
        if bound > self.dual_bound:
            self.duals, self.dual_bound = duals, bound
            self.offer_bound(bound, "duals")

    def offer_marginals(self, marginals: Floats, cost: float) -> None:
        """Keep a feasible point of the LP if it is the cheapest so far."""
        if self.relaxed_energy is None or cost < self.relaxed_energy:
            self.marginals, self.relaxed_energy = marginals, cost
