"""The five move solvers: each is a rule and a list of moves, made in passes until none gains."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rangelab.solvers.arrays import Floats, Ints
from rangelab.solvers.clock import interruptibly
from rangelab.solvers.costs import TruncatedConvex
from rangelab.solvers.errors import check_memory
from rangelab.solvers.guarantees import interval_length, untruncated
from rangelab.solvers.messages.passing import MOMENTUM, Passing
from rangelab.solvers.model import Model
from rangelab.solvers.moves.build import State, make_state
from rangelab.solvers.moves.fresh import fresh_graph
from rangelab.solvers.moves.layers import STOP
from rangelab.solvers.moves.move import LAST_CHANGE, Engine, carrying_flow
from rangelab.solvers.moves.rules import EXPANSION, EXPANSION_2011, KEEP, PAIR_SWAP, RANGE_SWAP
from rangelab.solvers.result import Result
from rangelab.solvers.run import Run

_WORTH_WARMING = 10**6  # arcs
_WARMING_ITERATIONS = 100

ENGINES: dict[str, Engine] = {"numba": carrying_flow, "pymaxflow": fresh_graph}


def range_expansion(run: Run, interval: int | str | None = None, rule: int = EXPANSION, **options: Any) -> bool:
    cost, h = run.model.convex, run.model.n_labels
    length = interval_length(cost, interval, h)
    if length >= h and untruncated(cost, h):  # one cut is exact, and keep slots add nothing to it
        return range_swap(run, h, **options)
    return descend(run, rule, intervals(h, length), **options)


def range_expansion_2011(run: Run, **options: Any) -> bool:
    return range_expansion(run, rule=EXPANSION_2011, **options)


def alpha_expansion(run: Run, **options: Any) -> bool:
    return descend(run, EXPANSION, intervals(run.model.n_labels, 1), **options)


def range_swap(run: Run, interval: int | str | None = None, **options: Any) -> bool:
    cost, h = run.model.convex, run.model.n_labels
    exact_up_to = int((cost.distances(h) <= cost.M).sum())
    length = interval if isinstance(interval, int) else max(exact_up_to, 2)
    moves = np.array([[0, h - 1]]) if min(length, exact_up_to) >= h else intervals(h, length)
    return descend(run, RANGE_SWAP, moves[moves[:, 0] < moves[:, 1]], **options)


def alpha_beta_swap(run: Run, **options: Any) -> bool:
    check_memory(f"Swapping all pairs of {run.model.n_labels} labels", 32 * run.model.n_labels**2)
    low, high = np.triu_indices(run.model.n_labels, 1)
    # The farthest label first, and ties to the higher one: on images the other ways end up to 2% higher.
    return descend(run, PAIR_SWAP, np.column_stack([high, low])[np.lexsort([-high, low])], **options)


def intervals(labels: int, length: int) -> Ints:
    """(lowest, highest) of every interval that meets the labels, clipped to them."""
    starts = np.arange(1 - min(length, labels), labels)
    return np.column_stack([starts, starts + min(length, labels) - 1]).clip(0, labels - 1)


def descend(
    run: Run,
    rule: int,
    moves: Ints,
    start: Any = "zeros",
    order: str = "ascending",
    seed: int = 0,
    engine: str = "numba",
) -> bool:
    """Make the moves, each the two ends of an interval or a pair of labels, until all have failed on one labelling."""
    rng = np.random.default_rng(seed)
    labels = starting_labels(run.model, start, rng)
    run.offer(labels)
    if not len(moves):
        return True
    state = prepare(run.model, rule, moves, labels)
    if not isinstance(start, str) and engine == "numba":
        warm_up(run, state)
    moves, visited, progress = (
        np.ascontiguousarray(moves),
        np.zeros(len(moves), np.int64),
        np.zeros(2, np.int64),
    )

    def passes() -> bool:
        while visited.min() <= progress[LAST_CHANGE]:
            waiting = rng.permutation(len(moves)) if order == "random" else np.arange(len(moves))
            while len(waiting):
                if state.net.control[STOP] or run.expired:
                    return False
                before = progress[LAST_CHANGE]
                waiting = waiting[ENGINES[engine](state, moves, waiting, visited, progress) :]
                if progress[LAST_CHANGE] > before:
                    run.advance(state.labels)
        return True

    return interruptibly(passes, lambda: state.net.control.put(STOP, 1), run.remaining)


def prepare(model: Model, rule: int, moves: Ints, labels: Ints) -> State:
    height = 1 if rule == PAIR_SWAP else int(np.ptp(moves, axis=1).max()) + (rule != RANGE_SWAP)
    cost = model.pairwise
    curved = isinstance(cost, TruncatedConvex) and bool(np.diff(cost.distances(model.n_labels + 1), 2).any())
    return make_state(model, rule, labels, height, dense=curved)


def warm_up(run: Run, state: State) -> None:
    """Near the optimum, message passing finds most of a wide move's flow far sooner than paths do."""
    model = run.model
    if state.net.height == 1 or len(state.net.capacity) < _WORTH_WARMING:
        return
    passing = Passing(model, duals=run.duals, momentum=MOMENTUM)
    passing.iterate(_WARMING_ITERATIONS, lambda: run.expired)
    duals = passing.duals()
    state.potentials[:KEEP] = duals.T
    state.potentials[KEEP] = duals[np.arange(model.n_edges), state.labels[model.edges[:, 0]]]


def starting_labels(model: Model, start: Any, rng: np.random.Generator) -> Ints:
    """The start, with each forbidden label replaced by its variable's cheapest."""
    n = model.n_variables
    if not isinstance(start, str):
        labels = model.flatten(start.labels if isinstance(start, Result) else start, "start")
    elif start == "cheapest":
        labels = model.unary.argmin(axis=1)
    else:
        labels = rng.integers(model.n_labels, size=n) if start == "random" else np.zeros(n, np.int64)
    barred = np.isinf(model.unary[np.arange(n), labels])
    labels[barred] = model.unary[barred].argmin(axis=1)
    return labels


def expansion_flows(run: Run, labels: Ints, length: int) -> Iterator[tuple[int, int, Floats]]:
    """For each interval at these labels: its ends, and a maximum flow as (slots, edges) potentials.

    Anyone can check from them that the interval has no gain. It ends early after one that has.
    """
    moves = intervals(run.model.n_labels, length)
    state = prepare(run.model, EXPANSION, moves, labels)
    warm_up(run, state)
    visited, progress, only = np.zeros(1, np.int64), np.zeros(2, np.int64), np.zeros(1, np.int64)

    def cut(move: Ints) -> int:
        visited[0] = 0
        return interruptibly(
            lambda: carrying_flow(state, move[None], only, visited, progress),
            lambda: state.net.control.put(STOP, 1),
            run.remaining,
        )

    for move in moves:
        if progress[LAST_CHANGE] or not cut(move):
            return
        yield *move, state.potentials[[KEEP, *range(move[0], move[1] + 1)]] - state.potentials[KEEP]
