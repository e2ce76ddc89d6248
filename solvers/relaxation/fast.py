"""The LP's optimum by message passing, with HiGHS on what stays undecided."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from rangelab.solvers.arrays import one_hot
from rangelab.solvers.costs import Tables
from rangelab.solvers.errors import TooLarge
from rangelab.solvers.messages.passing import Passing
from rangelab.solvers.messages.solvers import stretches
from rangelab.solvers.relaxation.core import Core, relaxed
from rangelab.solvers.relaxation.rounding import DRAWS, offer_roundings, rounding_length
from rangelab.solvers.relaxation.slack import Slack
from rangelab.solvers.run import OPTIMALITY, Run

_MOST_ITERATIONS = 20480
_FIRST_LOOK = 160  # iterations before the core is worth measuring
_HELD_BACK = 0.4
_HIGHS_EFFORT = 100  # times (unknowns)^1.5 is about HiGHS's work, in units of one message's entry


def lp_fast(
    run: Run,
    tolerance: float = OPTIMALITY,
    rounding: str | None = None,
    interval: int | str | None = None,
    draws: int = DRAWS,
    seed: int = 0,
) -> bool:
    length = rounding_length(run.model, rounding, interval)
    finished, _ = narrow(run, lambda: run.lp_bracket <= tolerance, bracket=tolerance > 1e-6)
    decoded = run.labels
    assert decoded is not None
    if run.energy < np.inf:
        run.offer_marginals(one_hot(decoded, run.model.n_labels), run.energy)
    if finished:
        run.forget_labels()  # so that the result shows what rounding achieves
    offer_roundings(run, length, draws, seed)
    if run.energy == np.inf:
        run.offer(decoded)
    return finished


def narrow(run: Run, settled: Callable[[], bool], bracket: bool = False) -> tuple[bool, Core | None]:
    """Narrow the run's bracket on the LP until `settled`, or as far as it goes.

    Returns whether that happened in time, and the core if one was needed.
    """
    model = run.model
    passing = Passing(model, duals=run.duals)
    entries = model.n_edges * model.n_labels * (model.n_labels if isinstance(model.pairwise, Tables) else 1)
    for done in stretches(passing, run, _MOST_ITERATIONS):
        before = run.dual_bound
        passing.report(run)
        if settled() or passing.on_forest or model.n_labels == 1:
            return True, None
        stalled = run.dual_bound - before <= 1e-3 * min(run.energy - run.dual_bound, abs(before))
        last = done == _MOST_ITERATIONS or (stalled and done >= _FIRST_LOOK)
        if last or (done >= _FIRST_LOOK and done * entries > 10**7):
            passing.hold_back(_HELD_BACK)
            passing.iterate(done // 4, lambda: run.expired)
            core = Core(run, Slack(passing))
            if last or _HIGHS_EFFORT * (core.unknowns() ** 1.5).sum() < done * entries:
                del passing
                with suppress(TooLarge):
                    return core.close(relaxed, settled, bracket), core
                break
            passing.hold_back(0)
    return False, None
