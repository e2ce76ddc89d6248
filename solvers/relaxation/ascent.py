"""TRW-S with momentum, as far as it pays: how every solver that goes past it begins."""

import functools
import math
from collections.abc import Callable

from rangelab.solvers.messages.bound import Duals
from rangelab.solvers.messages.passing import MOMENTUM, Passing
from rangelab.solvers.messages.solvers import stretches
from rangelab.solvers.moves.solvers import alpha_expansion
from rangelab.solvers.relaxation.capping import capped
from rangelab.solvers.runs.run import Run
from rangelab.solvers.support.errors import TooLarge

STALLED = 1e-6  # a gain of this share of the bound is not worth as many iterations again
_FIRST_VERDICT, _MOST_ITERATIONS = 40, 10240
_WORTH_A_CORE = 160  # iterations that cost about what a core does: until then, only `patience` ends them
_LONGEST_STRETCH = 80
_HELD_BACK = 0.4
_CLOSING = 0.5  # while each stretch leaves less than this share of the gap, messages are the best use of time

Attempt = Callable[[Passing, Callable[[], bool]], bool]


def with_capped_costs(run: Run, settled: Callable[[], bool], attempt: Attempt, start: Duals | None = None) -> bool:
    """Call `attempt(passing, over)`, and again each time that a better labelling lets large costs be lowered.

    An attempt ends once `over()`, and says whether it finished. False if time or memory ran out.
    """
    best = run.bracket().certificate
    duals = start or (best if isinstance(best, Duals) else None)
    model = run.model
    lighter = functools.lru_cache(maxsize=1)(capped)

    def over() -> bool:
        return settled() or lighter(model, run.energy) is not model

    while True:
        try:
            finished = attempt(Passing(model, duals=duals, momentum=MOMENTUM), over)
        except TooLarge:
            if run.labels is None:
                raise
            finished = False
        if settled() or not over():
            return settled() or finished
        if run.expired:
            return False
        model = lighter(model, run.energy)
        duals = None


def ascend(
    run: Run,
    passing: Passing,
    over: Callable[[], bool],
    stall: float = STALLED,
    patience: float = 0.0,
    hurry: Callable[[], object] = lambda: None,
) -> None:
    """Iterate until doubling the iterations gains less than `stall` of the bound, or `patience` of the gap.

    The messages are then left with their slack at the variables, where it shows which labels are unlikely.
    Alpha-expansion polishes the best labelling at the end. Once a quarter of the time has gone, `hurry` is called
    after each stretch to look for other labellings. If the gap closes slowly by then, the polish comes early too.
    """

    def late() -> bool:
        return run.remaining < 3 * run.seconds

    lp = run.bracket()
    before = lp.lower
    verdict = _FIRST_VERDICT // 2  # when progress is next judged
    gap = math.inf
    hurried = polished = False
    first = 15 if passing.resumed else 10
    for done in stretches(passing, run, _MOST_ITERATIONS, first, _LONGEST_STRETCH, lambda: late() and not hurried):
        passing.report(run)
        if over() or passing.on_forest or run.expired:
            return
        gap_before, gap = gap, run.energy - lp.lower
        if done >= verdict:
            worthwhile = patience * gap if patience else 0
            if done >= _WORTH_A_CORE or not patience:
                worthwhile = max(worthwhile, stall * abs(before))
            if done >= _FIRST_VERDICT and lp.lower - before <= worthwhile:
                break
            before = lp.lower
            verdict *= 2
        if hurried := late():
            hurry()
            if not polished and gap >= _CLOSING * gap_before:
                polished = alpha_expansion(run, start=run.labels)
    passing.hold_back(_HELD_BACK)
    passing.iterate(min(max(verdict // 4, 20), 100), lambda: run.expired)
    run.offer(passing.decode())
    if not (over() or run.proved):
        alpha_expansion(run, start=run.labels)
