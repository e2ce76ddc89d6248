"""The undecided core of a model: the variables and labels that the LP's duals leave open.

Each variable keeps its most likely labels apart and merges the others into one, which stands for the best of
them on each edge. A variable that keeps none is decided. So the core's optimum is a lower bound, and a solution
that uses no merged label is a labelling of the model at the same cost. The core grows where one is used.
"""

import math

import numpy as np

from rangelab.solvers.cycles.fusion import fused
from rangelab.solvers.cycles.tightening import Tightening
from rangelab.solvers.messages.bound import Duals
from rangelab.solvers.model.adjacency import adjacency
from rangelab.solvers.model.neighbourhoods import around
from rangelab.solvers.proofs.focus import Focus, Residual, Tree, above_all
from rangelab.solvers.proofs.problem import NONE, Problem, Selection
from rangelab.solvers.proofs.steps import Step
from rangelab.solvers.runs.run import TOLERANCE, Run
from rangelab.solvers.support.arrays import Bools, Floats, Ints

# These choose where to begin. They change the time taken, never the answer.
_FEWEST_KEPT, _MOST_KEPT = 3, 6
_MARGIN = 2  # rings of neighbours round what is undecided
_SMALL = 20_000  # table entries; a model this small is taken whole
_HEADROOM = 16  # messages see costs capped at so many times the gap
_CERTIFYING = 0.6  # of the time to build a core: what the last certificate will take, and so is kept back


def goal(run: Run) -> float:
    """The bound that would leave nothing to search for."""
    return min(run.energy, run.cutoff, above_all(run.model) or 1.0)


class Core:
    """`tightening` holds the core as a problem, in units, with the messages passed on it so far.

    `merged` is each of its variables' merged label, or NONE.
    """

    def __init__(self, run: Run, duals: Duals) -> None:
        assert run.labels is not None
        model = run.model
        started = run.seconds
        self.run = run
        self.first_goal = goal(run)
        self._duals = duals.values
        self._graph = adjacency(model)
        self._first_labels = run.labels  # each variable ranks this label first
        gap = max(self.first_goal - max(run.certify(duals, "lp"), 0), self._tolerance)
        self._unit, self._grid = self._choose_steps(gap)
        cap = _HEADROOM * (gap + self._unit)
        small = model.counts[model.edges].prod(axis=1).sum() <= _SMALL
        self._most_shared = 0.0 if small else cap  # only merging needs shares
        self._residual = Residual(model, self._duals, self._unit, self._grid)
        self._kept = np.full(model.n_variables, model.n_labels)  # how many labels each variable keeps apart
        self._growths = 0
        if not small:
            self._kept[:] = 0
            self._open(around(self._graph, self._undecided(), _MARGIN))
        self.tightening = Tightening(self._build(), cap / self._unit)
        run.keep_back(_CERTIFYING * (run.seconds - started))

    @property
    def allowance(self) -> float:
        """A bound that comes within so many units of the best labelling proves it."""
        return math.floor(self._tolerance / self._unit)

    @property
    def target(self) -> float:
        """The bound on the problem that would end the run."""
        run = self.run
        to_best = (min(run.energy, above_all(run.model) * (1 + 3 * TOLERANCE)) - self._constant) / self._unit
        to_cutoff = (run.cutoff - self._constant) / self._unit
        if not run.is_exact(run.cutoff):  # no tolerance shows that nothing is allowed
            to_cutoff += 2 * self.allowance
        if run.energy == math.inf:
            to_best += 2 * self.allowance
        return math.ceil(max(min(to_best, to_cutoff), 0)) - self.allowance if self._constant < math.inf else 0

    def estimate(self, units: float) -> float:
        """About what so many units on the problem are on the model."""
        return self._constant + units * self._unit

    def certify(self, root: Step, bound: float, relaxation: str | None = None) -> None:
        """Offer the run a proof tree, if the bound that it has on the problem is a gain."""
        known = self.run.lower if relaxation is None else self.run.bracket(relaxation).lower
        if self.estimate(bound) > known or bound >= self.target:
            self.run.certify(Tree(self._duals, self._unit, self._grid, self._focus, root), relaxation)

    def best_labels(self) -> Ints:
        """The run's best labelling, as one of the problem."""
        assert self.run.labels is not None
        variables = self._focus.variables
        return self._focus.groups[np.arange(len(variables)), self.run.labels[variables]]

    def unmerged(self) -> Problem:
        """The problem with its merged labels forbidden, so that costs are those of true labellings."""
        problem = self.tightening.problem
        barred = np.arange(problem.unary.shape[1]) == self.merged[:, None]
        return problem._replace(unary=np.where(barred, np.inf, problem.unary))

    def offer(self, labels: Ints) -> None:
        """Offer the run a labelling of the problem, in the regions where it is better than the best."""
        assert self.run.labels is not None
        best = self.best_labels()
        labels = fused(self.unmerged(), best, labels)
        if len(changed := np.flatnonzero(labels != best)):
            improved = self.run.labels.copy()
            improved[self._focus.variables[changed]] = self._by_rank[changed, labels[changed]]
            self.run.offer(improved)

    def grow(self, short: Bools) -> None:
        """Let these variables of the problem keep more labels apart. At its rim, take in their neighbours."""
        chosen = np.zeros(len(self._kept), bool)
        chosen[self._focus.variables[short]] = True
        inner = chosen & (self._kept > 1)
        self._growths += 1
        self._kept[inner] += 1 + self._kept[inner] // 2
        self._open(around(self._graph, chosen & ~inner, 1 + self._growths // 2))
        old_focus = self._focus
        problem = self._build()
        self.tightening = self.tightening.on(problem, self._selection(old_focus, problem))

    @property
    def _tolerance(self) -> float:
        """A bound this near the best energy proves it, with room to spare."""
        energy = goal(self.run)
        return 0.999 if self.run.is_exact(energy) else 0.9 * TOLERANCE * energy

    def _choose_steps(self, gap: float) -> tuple[float, float]:
        """A unit and a grid: so fine that rounding to them loses little, and so coarse that sums are exact."""
        model = self.run.model
        fine = self._tolerance / (64 * (model.n_variables + model.n_edges))
        room_for_messages = gap * np.diff(self._graph.begins).max().clip(16, 256) * 2.0**-50
        unit = _power_below(max(fine, room_for_messages, 2.0**-1000))
        if not self.run.is_exact(self.first_goal):
            return unit, 0.0
        grid = min(_power_below(max(unit, self.first_goal * 2.0**-46)), 1.0)
        return min(unit, grid), grid

    def _beliefs(self, variables: Ints) -> Floats:
        totals = self._residual.totals(variables)[0]
        return totals - np.nan_to_num(totals.min(axis=1, keepdims=True), posinf=0)

    def _undecided(self) -> Bools:
        """The variables that pay most for the best labelling, so that the others pay next to nothing."""
        paid = self._residual.paid(self._first_labels)
        order = np.argsort(paid)
        undecided = np.zeros(len(paid), bool)
        undecided[order[np.cumsum(paid[order]) > self._tolerance / 4]] = True
        undecided[order[-1]] = True
        return undecided

    def _open(self, chosen: Bools) -> None:
        """Let the chosen variables keep their likely labels apart, and their neighbours at least one."""
        sample = self._beliefs(np.arange(0, len(chosen), 1 + len(chosen) // 2000))
        leads = np.sort(sample, axis=1)[:, min(1, sample.shape[1] - 1)]
        usual = np.median(leads[leads < np.inf]) if leads.min() < np.inf else 0.0
        variables = np.flatnonzero(chosen)
        likely = (self._beliefs(variables) <= usual).sum(axis=1).clip(_FEWEST_KEPT, _MOST_KEPT)
        self._kept[variables] = np.maximum(self._kept[variables], likely)
        self._kept = np.maximum(self._kept, around(self._graph, self._kept > 1, 1))

    def _build(self) -> Problem:
        """Each variable shares its beliefs among its edges, where merging loses least of them."""
        variables = np.flatnonzero(around(self._graph, self._kept > 0, 1))
        beliefs = self._beliefs(variables)
        degrees = self._residual.degrees[variables, None].clip(min=1)
        shares = np.where(beliefs < np.inf, beliefs, 0).clip(max=self._most_shared) / degrees
        allowed = self.run.model.unaries.rows(variables) < np.inf
        beliefs = np.where(allowed, beliefs.clip(max=1e300), np.inf)
        beliefs[np.arange(len(variables)), self._first_labels[variables]] = -1
        self._by_rank = beliefs.argsort(axis=1, kind="stable")
        kept = self._kept[variables]
        last = allowed.sum(axis=1) - 1
        groups = np.minimum(self._by_rank.argsort(axis=1), np.minimum(kept, last)[:, None])
        self._focus = Focus(variables, groups, shares)
        self.merged = np.where((kept > 0) & (kept < last), kept, NONE)
        constants, problem = self._residual.focused(self._focus)
        self._constant = math.fsum(constants)
        return problem

    def _selection(self, old: Focus, problem: Problem) -> Selection:
        """Each label of the grown problem comes from the group that held it before."""
        n = len(old.variables)
        place = np.full(len(self._kept), NONE)
        place[old.variables] = np.arange(n)
        variables = place[self._focus.variables]
        labels = old.groups[variables[:, None], self._by_rank[:, : problem.unary.shape[1]]]
        old_codes = np.append(self.tightening.problem.edges @ [n, 1], n * n)
        ends = variables[problem.edges]
        edges = np.searchsorted(old_codes, ends @ [n, 1])
        known = (ends != NONE).all(axis=1) & (old_codes[edges] == ends @ [n, 1])
        return Selection(variables, np.where(known, edges, NONE), labels)


def _power_below(value: float) -> float:
    return float(2.0 ** math.floor(math.log2(value)))
