"""The optimum and its proof, by the cheapest means that fits the model.

One cut solves an untruncated model, and TRW-S most others. What that leaves open becomes a core, on which three
things take turns, each time with more work: cycles raise the bound, heuristics look for labellings, and branch
and bound looks for a proof. Work is counted in table entries, so only a time limit makes the clock matter.
"""

import itertools
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from rangelab.solvers.cycles.core import Core, goal
from rangelab.solvers.cycles.solver import LENGTH, PATIENCE, tighten
from rangelab.solvers.exact.annealing import anneal
from rangelab.solvers.exact.ordering import elimination_order
from rangelab.solvers.exact.search import Search
from rangelab.solvers.messages.bound import Duals
from rangelab.solvers.messages.passing import Passing
from rangelab.solvers.messages.solvers import bp
from rangelab.solvers.messages.start import resume
from rangelab.solvers.moves.solvers import range_expansion, single_cut
from rangelab.solvers.proofs.problem import NONE
from rangelab.solvers.proofs.steps import deep_recursion
from rangelab.solvers.relaxation.ascent import ascend, with_capped_costs
from rangelab.solvers.relaxation.fast import narrow
from rangelab.solvers.runs.run import TOLERANCE, Run
from rangelab.solvers.support.errors import TooLarge

_FIRST_WORK = 5e7  # some hundredths of a second
_GROWTH = 2
_STALLED = 0.05  # of the gap, at the first turn
_TRIVIAL = 20_000  # entries; elimination this small is quicker than any messages
_MOVE_WORK = 200  # about what Range Expansion does for each edge and label
_NEARLY_TIGHT = 1e-3  # a gap of this share of the energy
_BP_SHARE = 0.3  # of the time limit
_SHORT = 2.0  # seconds
_SMALL_LP = 5000  # table entries; up to here the LP costs next to nothing


def exact(run: Run, tolerance: float = 0.0, start: Any = None) -> bool:
    """With a `tolerance`, stop once the energy is proved to be within that share of the optimum."""
    finished = prove(run, tolerance, start)
    if _lp_is_due(run):
        narrow(run, lambda: not _lp_is_due(run))
    return finished


def _lp_is_due(run: Run) -> bool:
    """Once a small model's optimum is proved, its LP is solved too, for the integrality gap."""
    model = run.model
    if not run.proved or run.infeasible or model.n_edges > _SMALL_LP:
        return False
    return bool(run.bracket().width > TOLERANCE and model.counts[model.edges].prod(axis=1).sum() <= _SMALL_LP)


def prove(run: Run, tolerance: float = 0.0, start: Any = None) -> bool:
    """False if time or memory ran out. Where float64 cannot show the answer, it is finished without a proof."""
    settled = partial(run.within, tolerance)
    duals = resume(run, start)
    if run.model.pairwise.untruncated(run.model.n_labels):
        with suppress(TooLarge):
            single_cut(run)
    finished = settled() or with_capped_costs(run, settled, partial(_attempt, run), duals)
    run.round_up()
    return finished


def _attempt(run: Run, passing: Passing, over: Callable[[], bool]) -> bool:
    propagate = cache(partial(_propagate, run))  # once is enough
    ascend(run, passing, lambda: over() and not _lp_is_due(run), patience=PATIENCE, hurry=propagate)
    if over():
        return True
    if run.remaining < max(10 * run.seconds, _SHORT):  # the first turn may be the last
        propagate()
    duals = passing.certificate()
    while not (over() or run.expired):
        core = Core(run, duals)
        if not run.expired:
            _close(core, over, propagate)
        if _is_coarse(core) or over() or run.expired:
            continue
        if not duals.values.any():
            break
        # A complete search falls short only by rounding, as where duals dwarf the energy. Zeros have none.
        duals = Duals(np.zeros((run.model.n_edges, run.model.n_labels)))
    return not run.expired


def _propagate(run: Run) -> None:
    """Where the LP is loose, BP often finds a far better labelling than TRW-S's messages lead to."""
    if not (run.within(_NEARLY_TIGHT) or run.expired):
        with suppress(TooLarge), run.for_share(_BP_SHARE):
            bp(run)


def _is_coarse(core: Core) -> bool:
    """Whether the goal has fallen so far that the core needs a finer unit."""
    run = core.run
    return goal(run) < core.first_goal / 8 or (run.is_exact(goal(run)) and not run.is_exact(core.first_goal))


def _close(core: Core, settled: Callable[[], bool], propagate: Callable[[], None]) -> None:
    """Work on the core until that is over, or until a complete search leaves nothing to try."""
    run, model = core.run, core.run.model

    def over() -> bool:
        return settled() or run.expired or _is_coarse(core)

    work = _FIRST_WORK
    annealing_share = 1.0
    moves_due = model.pairwise.submodular
    for turn in itertools.count():
        if turn or not elimination_order(core.tightening.problem, _TRIVIAL):
            stalled = tighten(core, LENGTH, _STALLED / (1 + turn) ** 2, over, 2 * work)
            if turn and not over():
                propagate()
            if moves_due and not over() and work >= _MOVE_WORK * model.n_edges * model.n_labels:
                moves_due = False
                with suppress(TooLarge):
                    range_expansion(run, start=run.labels)
            if turn and not over():
                annealing_share = _improve(core, work, annealing_share, turn)
            if over():
                return
            if not stalled and turn < 4:
                work *= _GROWTH
                continue

        search = Search(work, lambda: run.expired)
        with deep_recursion():
            found = search.solve(core.tightening, core.target, core.allowance)
        core.offer(found.labels)
        short = (core.merged != NONE) & (found.labels == core.merged)
        if found.bound >= core.target or (search.complete and not short.any()):
            core.certify(found.step, found.bound)
            return
        if over():
            return
        if short.any():
            core.grow(short)
        if not search.complete:
            work *= _GROWTH


def _improve(core: Core, work: float, share: float, seed: int) -> float:
    """Anneal for this share of the work. Returns its next share, which is larger if it found a better labelling."""
    run = core.run
    before = run.energy
    cap = core.tightening.cap
    for labels in anneal(core.unmerged(), cap, core.best_labels(), share * work, seed, lambda: run.expired):
        core.offer(labels)
    return min(2 * share, 3.0) if run.energy < before else max(share / 1.5, 0.5)
