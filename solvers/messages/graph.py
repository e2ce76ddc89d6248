"""Passes over any graph, in float64.

An edge holds one message, the last one sent along it. After a backward pass all of them point to
the earlier end.
"""

from typing import NamedTuple

import numpy as np

from rangelab.solvers.adjacency import adjacency, breadth_first
from rangelab.solvers.arrays import Floats, Ints
from rangelab.solvers.compiled import inlined, kernel
from rangelab.solvers.messages.batch import Batch, flush, send
from rangelab.solvers.messages.update import pair_cost
from rangelab.solvers.model import Model


class Schedule(NamedTuple):
    order: Ints
    level: Ints  # neighbours differ in level, and the lower one is the earlier
    begins: Ints
    ends: Ints
    neighbours: Ints


def forest_order(model: Model) -> Ints | None:
    """The variables, each after its parent; None if the graph has a cycle."""
    if model.n_edges >= model.n_variables:
        return None
    order, components = breadth_first(adjacency(model))
    return order if model.n_edges + components == model.n_variables else None


def make_schedule(model: Model, order: Ints) -> Schedule:
    """Variables of one level share no edge, so their messages can go together with the same result."""
    graph = adjacency(model)
    level = np.full(model.n_variables, -1)
    _levels(Schedule(order, level, *graph))
    return Schedule(np.argsort(level, kind="stable"), level, *graph)


@kernel
def _levels(schedule: Schedule) -> None:
    for a in schedule.order:
        highest = -1
        for k in range(schedule.begins[a], schedule.begins[a + 1]):
            highest = max(highest, schedule.level[schedule.neighbours[k]])
        schedule.level[a] = highest + 1


@kernel
def graph_pass(
    schedule: Schedule,
    batch: Batch,
    unary: Floats,
    caps: Floats,
    shares: Floats,
    messages: Floats,
    beliefs: Floats,
    step: int,
) -> None:
    """One pass forward (step 1) or backward (-1). `beliefs` is one scratch row, or one for each variable."""
    queued, level = 0, -1
    for position in range(len(schedule.order)):
        a = schedule.order[position if step > 0 else -1 - position]
        if schedule.level[a] != level:
            queued, level = flush(batch, queued, messages), schedule.level[a]
        belief, costs, cap, share = beliefs[min(a, len(beliefs) - 1)], unary[a], caps[a], shares[a]
        for i in range(len(belief)):
            belief[i] = min(costs[i], cap)
        for k in range(schedule.begins[a], schedule.begins[a + 1]):
            _add(belief, messages[schedule.ends[k] >> 1])
        for k in range(schedule.begins[a], schedule.begins[a + 1]):
            if (schedule.level[schedule.neighbours[k]] - level) * step > 0:
                edge = schedule.ends[k] >> 1
                message = messages[edge]
                for i in range(len(belief)):
                    batch.values[i] = share * belief[i] - message[i]
                queued = send(batch, queued, edge, schedule.ends[k] & 1, messages, edge)
    flush(batch, queued, messages)


@kernel
def decode(schedule: Schedule, batch: Batch, unary: Floats, messages: Floats, labels: Ints) -> None:
    """Give each variable its best label, given earlier labels and the messages of later neighbours."""
    total, cost = batch.values, batch.tile.cost
    for a in schedule.order:
        for i in range(len(total)):
            total[i] = unary[a, i]
        for k in range(schedule.begins[a], schedule.begins[a + 1]):
            edge, b = schedule.ends[k] >> 1, schedule.neighbours[k]
            weight, label = batch.weights[edge], labels[b]
            if schedule.level[b] > schedule.level[a]:
                _add(total, messages[edge])
            elif len(batch.tables):
                tables = batch.tables if schedule.ends[k] & 1 else batch.transposed
                row = tables[batch.table_index[edge], label]
                for i in range(len(total)):
                    total[i] += pair_cost(weight, row[i], batch.forbidden)
            else:
                for i in range(len(total)):
                    total[i] += weight * cost[np.uint64(abs(i - label))]
        best, lowest = 0, np.inf
        for i in range(len(total)):
            best, lowest = (i, total[i]) if total[i] < lowest else (best, lowest)
        labels[a] = best


@inlined
def _add(total: Floats, values: Floats) -> None:
    for i in range(len(total)):
        total[i] += values[i]
