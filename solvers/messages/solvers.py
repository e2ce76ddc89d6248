"""TRW-S and belief propagation: when to look at the messages, and when to stop."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rangelab.solvers.messages.passing import MOMENTUM, Passing
from rangelab.solvers.messages.start import resume
from rangelab.solvers.runs.run import Run

TRWS_ITERATIONS = 5000
BP_ITERATIONS = 100
_RESTLESS = 1e-4  # of the variables; in messages that had settled, so many may flicker on without gain
_HEADROOM = 64  # a cost of this many times the best energy is as good as forbidden, in the LP too


def trws(run: Run, iterations: int | None = None, tolerance: float = 0.0, start: Any = None) -> bool:
    """Stop within `tolerance` of the bound; without `iterations`, also once neither gains much.

    From zeros this is the algorithm as published. From earlier messages it has momentum.
    """
    duals = resume(run, start)
    passing = Passing(run.model, duals=duals, momentum=0.0 if duals is None else MOMENTUM)
    if passing.on_forest:
        return _solve_forest(run, passing)
    bound = -np.inf  # these two as they were after half of the iterations
    energy = np.inf
    due = 10
    for done in stretches(passing, run, iterations or TRWS_ITERATIONS, longest=40):
        passing.report(run)
        if run.within(tolerance):
            return True
        if done >= min(due, iterations or TRWS_ITERATIONS):
            gain = run.bracket().lower - bound
            stalled = gain <= 0.02 * (run.energy - bound) and gain <= 1e-5 * abs(bound) and run.energy == energy
            if stalled and bound > -np.inf and done >= (iterations or 50):
                return True
            bound = run.bracket().lower
            energy = run.energy
            due *= 2
        passing.lower_limit(_HEADROOM * run.energy)
    return False


def bp(run: Run, iterations: int | None = None, start: Any = None) -> bool:
    """Without `iterations`, stop once the labelling has settled."""
    duals = resume(run, start)
    passing = Passing(run.model, reweighted=False, duals=duals)
    if passing.on_forest:
        return _solve_forest(run, passing)
    if not passing.resumed:
        passing.ease_in(lambda: run.expired)
    labels = run.labels if passing.resumed else None
    restless = _RESTLESS * run.model.n_variables if passing.resumed else 0
    settled = False
    for done in stretches(passing, run, iterations or BP_ITERATIONS, first=2 if passing.resumed else 10, longest=20):
        before = labels
        labels = passing.decode()
        run.offer(labels)
        changed = len(labels) if before is None else int(np.count_nonzero(labels != before))
        if settled := changed <= restless and done >= (iterations or 1):
            break
        passing.lower_limit(_HEADROOM * run.energy)
    run.certify(passing.certificate(), "lp")  # a poor bound, but it keeps the messages for a later start
    return settled


def _solve_forest(run: Run, passing: Passing) -> bool:
    """One pass finds the optimum. Its bound meets it once costs that no optimum pays are out of the messages."""
    passing.iterate(1)
    run.offer(passing.decode())
    passing.lower_limit(2 * run.energy)
    run.certify(passing.certificate(), "lp")
    return True


def stretches(
    passing: Passing,
    run: Run,
    iterations: int,
    first: int = 10,
    longest: float = np.inf,
    pause: Callable[[], bool] = lambda: False,
) -> Iterator[int]:
    """Iterate in stretches that grow up to `longest`, since a look at the messages costs a few iterations.

    From zeros they double. From earlier messages the end may be near, so they grow slowly. Yields the number done after
    each, or 0 if the run expired on the way. `pause` cuts a stretch short.
    """
    growth = 0.25 if passing.resumed else 1
    done = 0
    while done < iterations and not (done and run.expired):
        stretch = 1 if passing.on_forest else int(min(max(first, growth * done), longest, iterations - done))
        passing.iterate(stretch, lambda: run.expired or pause())
        done += stretch
        yield 0 if run.expired else done
