"""The state of one run: its clock, its best labelling and its best bound."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rangelab.solvers.model import Model
from rangelab.solvers.runs.bracket import Bracket
from rangelab.solvers.runs.certificate import Certificate, RoundedUp
from rangelab.solvers.runs.result import Point, Rounding
from rangelab.solvers.support.arrays import EPSILON, Floats, Ints
from rangelab.solvers.support.clock import CLOCK

TOLERANCE = 1e-9  # relative to the energy above the floor, so neither scale nor shift matters
EXACT_BELOW = 2**53  # float64 holds every whole number up to here

Callback = Callable[[Point], object]


def energy_ratio(excess: float, lower: float) -> float:
    """An energy over a bound, both above the floor. 0/0 is 1, and anything more over 0 is infinite."""
    return 1.0 if excess <= lower * (1 + TOLERANCE) else excess / lower if lower > 0 else math.inf


class Run:
    """Solvers report here as they go, so a run that stops at any moment has an answer.

    `model` is the given model less its floor, with no cutoff: no cost is negative. Labels are flat, and
    energies and bounds are those of `model`. Only the points of `trace` have the floor added again.
    `callback` sees each of them, and stops the run by returning true.
    """

    def __init__(self, model: Model, time_limit: float = math.inf, callback: Callback | None = None) -> None:
        self.model = model.normalised
        self.time_limit = time_limit
        self.labels: Ints | None = None
        self.energy = math.inf
        self.lower_bound: float | None = None  # infinite once no labelling is proved to be allowed
        self.certificate: Certificate | None = None
        self.brackets: dict[str, Bracket] = {}  # by relaxation; the standard LP's is "lp"
        self.rounding: Rounding | None = None
        self.trace: list[Point] = []
        self._floor = model.floor
        self._cutoff = model.cutoff
        self._whole = lambda: model.whole  # worked out only if a verdict turns on it
        self._callback = callback
        self._stopped = False
        self._started = CLOCK.now()

    # The clock

    @property
    def seconds(self) -> float:
        return CLOCK.now() - self._started

    @property
    def deadline(self) -> float:
        return -math.inf if self._stopped else self._started + self.time_limit

    @property
    def remaining(self) -> float:
        return max(self.deadline - CLOCK.now(), 0.0)

    @property
    def expired(self) -> bool:
        """Whether time is up, or the callback has asked for a stop."""
        return CLOCK.now() >= self.deadline

    def keep_back(self, seconds: float) -> None:
        """Expire so much earlier, to leave time for what must be done at the end."""
        self.time_limit -= seconds

    @contextmanager
    def for_share(self, share: float) -> Iterator[None]:
        """Within the block, the run expires once this share of its whole time limit has been used there."""
        limit = self.time_limit
        self.time_limit = min(limit, self.seconds + share * limit)
        try:
            yield
        finally:
            self.time_limit = limit

    @contextmanager
    def until(self, decided: Callable[[], bool]) -> Iterator[None]:
        """Within the block, the run expires at the first report after which `decided` is true."""
        callback = self._callback
        self._callback = lambda _: decided()
        try:
            yield
        finally:
            self._callback = callback
            self._stopped = False

    # What the bound shows

    @property
    def lower(self) -> float:
        """The best bound, which is 0 before any is offered."""
        return self.lower_bound or 0.0

    @property
    def bound_source(self) -> str | None:
        return None if self.certificate is None else self.certificate.source

    @property
    def cutoff(self) -> float:
        """A bound of this much shows that no labelling is allowed."""
        if self._cutoff == math.inf or self._floor == math.inf:
            return math.inf
        excess = self._cutoff - self._floor
        if self.is_exact(max(abs(self._cutoff), abs(self._floor), abs(excess))):
            return math.ceil(self._cutoff) - self._floor  # a small fraction would be lost in the difference
        return excess + 16 * EPSILON * (abs(self._cutoff) + abs(self._floor))

    def is_exact(self, size: float) -> bool:
        """Whether energies up to this size are whole numbers, with no rounding error."""
        return size < EXACT_BELOW and self._whole()

    def tolerance(self, energy: float) -> float:
        """The share of this energy by which a claim may miss: none, for whole numbers that float64 holds."""
        return 0.0 if self.is_exact(min(energy, abs(energy + self._floor))) else TOLERANCE

    def rounded_up(self, bound: float) -> float:
        """Where costs are whole numbers, no energy lies between a bound and the next of them."""
        return float(math.ceil(bound)) if 0 < bound < EXACT_BELOW and self._whole() else bound

    def rules_out_all(self, bound: float) -> bool:
        """Whether this bound shows that no labelling is allowed. No tolerance applies."""
        return bound + 1 >= self.cutoff and self.rounded_up(bound) >= self.cutoff

    @property
    def infeasible(self) -> bool:
        return self._floor == math.inf or (self.lower_bound is not None and self.rules_out_all(self.lower_bound))

    @property
    def proved(self) -> bool:
        """Whether the bound shows that no allowed labelling is better than the best one so far.

        For whole costs that is exact. For others it is true to TOLERANCE.
        """
        if self.infeasible:
            return True
        if self.lower_bound is None:
            return False
        gap = self.energy - self.lower_bound
        if gap == math.inf or gap > max(1, TOLERANCE * self.energy):
            return False
        return self.rounded_up(self.lower_bound) >= self.energy * (1 - self.tolerance(self.energy))

    def within(self, share: float) -> bool:
        """Whether the best labelling is proved to be within this share of the optimum."""
        return self.proved or self.lower >= self.energy * (1 - share)

    def bracket(self, relaxation: str = "lp") -> Bracket:
        """What is known of that relaxation's optimum."""
        return self.brackets.setdefault(relaxation, Bracket(energy=self.energy))

    def with_floor(self, bound: float | None) -> float | None:
        """A bound as one on the given model, less what rounding may have added to the floor."""
        if bound is None:
            return None
        if self._floor == math.inf or self.rules_out_all(bound):
            return math.inf
        total = bound + self._floor
        if self._floor == 0 or (bound % 1 == 0 and self.is_exact(max(abs(self._floor), abs(bound), abs(total)))):
            return total
        return total - 4 * EPSILON * (abs(self._floor) + abs(bound))

    # Reports

    def offer(self, labels: Ints, energy: float | None = None) -> None:
        """Keep a copy of `labels` if they are the best so far."""
        energy = self.model.energy(labels) if energy is None else energy
        if self.labels is None or energy < self.energy:
            self.labels = labels.copy()
            self.energy = energy
            for bracket in self.brackets.values():
                bracket.energy = min(bracket.energy, energy)
            self._record()

    def advance(self, labels: Ints) -> None:
        """Keep `labels`, which are known to be better, even if the energy's sum is too coarse to show it."""
        self.labels = None
        self.offer(labels)

    def forget_labels(self) -> None:
        """Drop the labellings that only served the search for a bound."""
        self.labels = None
        self.energy = math.inf
        self.trace = [point._replace(energy=math.inf) for point in self.trace]

    def certify(self, certificate: Certificate, relaxation: str | None = None) -> float:
        """Work out a certificate's bound, and keep it if it is the best so far.

        Name a `relaxation` if the bound holds for that relaxation's optimum too.
        """
        bound = certificate.bound(self.model)
        if relaxation is not None and bound > (bracket := self.bracket(relaxation)).lower:
            bracket.lower = bound
            bracket.certificate = certificate
        if self.lower_bound is None or bound > self.lower_bound:
            self.certificate = certificate
            self.lower_bound = max(bound, 0.0)
            self._record()
        return bound

    def round_up(self) -> None:
        """Raise the bound to a whole number, if all costs are whole numbers."""
        if self.certificate is not None and self.rounded_up(self.lower) > self.lower:
            self.certificate = RoundedUp(self.certificate)
            self.lower_bound = self.rounded_up(self.lower)

    def offer_marginals(self, marginals: Floats, cost: float, relaxation: str = "lp") -> None:
        """Keep a feasible point of a relaxation if it is the cheapest so far."""
        if cost < (bracket := self.bracket(relaxation)).cost:
            bracket.marginals = marginals
            bracket.cost = cost

    def _record(self) -> None:
        point = Point(self.seconds, self.energy + self._floor, self.with_floor(self.lower_bound))
        self.trace.append(point)
        if self._callback is not None and self._callback(point):
            self._stopped = True
