"""The LP's optimum by message passing, with HiGHS on what stays undecided."""

from collections.abc import Callable

import numpy as np

from rangelab.solvers.arrays import Floats, one_hot
from rangelab.solvers.errors import TooLarge
from rangelab.solvers.messages.passing import MOMENTUM, Passing
from rangelab.solvers.messages.solvers import stretches
from rangelab.solvers.model import Model
from rangelab.solvers.moves.descent import alpha_expansion
from rangelab.solvers.relaxation.capping import capped
from rangelab.solvers.relaxation.core import Core, relaxed
from rangelab.solvers.relaxation.rounding import DRAWS, offer_roundings, rounding_length
from rangelab.solvers.relaxation.slack import Slack
from rangelab.solvers.run import OPTIMALITY, Run

_FEWEST_ITERATIONS, _MOST_ITERATIONS = 40, 10240
_STALLED = 1e-6  # HiGHS is slower than any message passing that still gains more than this share
_HELD_BACK = 0.4


def lp_fast(
    run: Run,
    tolerance: float = OPTIMALITY,
    rounding: str | None = None,
    interval: int | str | None = None,
    draws: int = DRAWS,
    seed: int = 0,
) -> bool:
    length = rounding_length(run.model, rounding, interval)
    finished, _ = narrow(run, lambda: run.lp_bracket <= tolerance, tolerance)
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


def narrow(run: Run, settled: Callable[[], bool], tolerance: float = 0.0) -> tuple[bool, Core | None]:
    """Narrow the run's bracket on the LP until `settled`, or as far as it goes.

    `tolerance` is the width at which that is expected.
    Returns whether that happened in time, and the core if one was needed.
    """
    return _narrow(run, run.model, run.duals, settled, tolerance)


def _narrow(
    run: Run, model: Model, duals: Floats | None, settled: Callable[[], bool], tolerance: float
) -> tuple[bool, Core | None]:
    passing = Passing(model, duals=duals, momentum=MOMENTUM)
    done = 0
    for done in stretches(passing, run, _MOST_ITERATIONS):
        before = run.dual_bound
        passing.report(run)
        if not settled() and (lighter := capped(model, run.energy)) is not model:
            return _narrow(run, lighter, None, settled, tolerance)
        if settled() or passing.on_forest or model.n_labels == 1:
            return True, None
        if done >= _FEWEST_ITERATIONS and run.dual_bound - before <= max(_STALLED, tolerance / 4) * abs(before):
            break
    if run.expired:
        return False, None
    passing.hold_back(_HELD_BACK)
    passing.iterate(min(max(done // 4, 20), 100), lambda: run.expired)
    run.offer(passing.decode())
    try:
        if run.dual_bound < np.inf and not settled():
            alpha_expansion(run, start=run.labels)
        if settled() or run.expired:
            return settled(), None
        if (lighter := capped(model, run.energy)) is not model:
            return _narrow(run, lighter, None, settled, tolerance)
        core = Core(run, Slack(passing))
        del passing
        return core.close(relaxed, settled, bracket=tolerance > _STALLED), core
    except TooLarge:
        return False, None
