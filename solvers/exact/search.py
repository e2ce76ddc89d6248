"""Branch and bound on one problem, which leaves a proof tree behind.

At each node, messages raise the bound, starting from those of the node above. Labels whose slack reaches the
gap are ruled out, and what is left falls into independent parts. A narrow part is solved by elimination, and
any other is split on one variable.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rangelab.solvers.cycles.tightening import Certified, Tightening
from rangelab.solvers.exact.ordering import elimination_order
from rangelab.solvers.exact.splitting import independent_parts, split_labels, split_variable
from rangelab.solvers.proofs.elimination import eliminate
from rangelab.solvers.proofs.problem import Problem, Selection, divided, folded, restricted, total
from rangelab.solvers.proofs.steps import DEEPEST, Eliminate, Parts, Prune, Split, Step, halves, pruned_bound
from rangelab.solvers.support.arrays import Ints
from rangelab.solvers.support.memory import check_memory

_SWEEPS = 6  # between two looks at a node
_WORTHWHILE = 0.1  # the share of its gap that a node must gain between looks to go on
_NARROW = 1e6  # entries that elimination may always take
_WIDEST = 1e8  # entries that it may take where nothing is split yet, if there is that much work to spend
_NODE_WORK = 400_000  # what Python spends on a node, in table entries
_PASSES = 20  # over a node's tables, to copy and certify them
_VARIABLE_WORK = 15_000  # likewise on each variable that it eliminates
_COPIES = 6  # of a node's arrays, in it and in its parts


class Found(NamedTuple):
    """A proof of `bound`, and the best labelling that turned up."""

    step: Step
    bound: float
    labels: Ints


class Search:
    """It ends early, with a weaker bound, once it has done so much `work` or once `expired`.

    If it outgrows the memory limit, it raises `TooLarge`.
    """

    def __init__(self, work: float, expired: Callable[[], bool]) -> None:
        self.complete = True  # whether no node was left open
        self._work = work
        self._widest = min(max(work, _NARROW), _WIDEST)
        self._expired = expired
        self._tree_bytes = 0
        self._path_bytes: list[int] = []  # for each depth

    def solve(self, node: Tightening, target: float, allowance: float, depth: int = 0) -> Found:
        """Raise the bound to `target`, or else to within `allowance` of the cost of the labelling returned."""
        problem = node.problem
        self._reserve(node, depth)
        labels = self._ascend(node, target, allowance)
        target = min(target, problem.cost(labels) - allowance)
        dual, bound, slack = node.certified()
        if bound >= target or self._must_stop(depth):
            return Found(Prune(dual), bound, labels)
        keep = bound + slack < target
        keep[np.arange(len(keep)), slack.argmin(axis=1)] = True
        rest, selection = restricted(problem, keep)
        found = self._solve_parts(node, rest, selection, target, allowance, depth)
        return Found(
            Prune(dual, keep[problem.exists], found.step),
            pruned_bound(bound, slack[~keep], found.bound),
            min(labels, selection.original(found.labels), key=problem.cost),
        )

    def _reserve(self, node: Tightening, depth: int) -> None:
        """A node's duals stay in the tree. Its working copies last only while the search is below it."""
        duals = node.dual.messages.nbytes + node.dual.shares.nbytes
        self._tree_bytes += duals
        self._path_bytes[depth:] = [_COPIES * (duals + node.problem.tables.nbytes + node.problem.unary.nbytes)]
        check_memory("Branch and bound", self._tree_bytes + sum(self._path_bytes))

    def _must_stop(self, depth: int) -> bool:
        self.complete &= self._work > 0 and depth < DEEPEST and not self._expired()
        return not self.complete

    def _ascend(self, node: Tightening, target: float, allowance: float) -> Ints:
        """Pass messages while that pays, and return the best labelling decoded."""
        cost = node.problem.cost
        work_before = node.work
        node.look()
        best = node.labels.copy()
        while node.bound < (target := min(target, cost(best) - allowance)) and self.complete and not self._expired():
            bound_before = node.bound
            node.iterate(_SWEEPS)
            best = min(best, node.labels.copy(), key=cost)
            if node.bound - bound_before <= max(_WORTHWHILE * (target - node.bound), 1):
                break
        self._work -= node.work - work_before + _NODE_WORK + _PASSES * _entries(node)
        return best

    def _solve_parts(
        self, parent: Tightening, problem: Problem, origin: Selection, target: float, allowance: float, depth: int
    ) -> Found:
        """Each part must make up what the others' bounds leave of the target. They share the allowance."""
        part = independent_parts(problem)
        constant, parts = divided(problem, part)
        nodes = [parent.on(piece, origin.then(selection)) for piece, selection in parts]
        certified = [node.certified() for node in nodes]
        found = []
        for node, (dual, bound, _) in zip(nodes, certified, strict=True):
            node.look()
            found.append(Found(Prune(dual), bound, node.labels))
        for index, node in enumerate(nodes):
            bound = total([constant, *(each.bound for each in found)])
            if bound >= target or self._must_stop(depth):
                break
            share = allowance // (len(nodes) - index)
            solved = self._solve_part(node, certified[index], found[index].bound + target - bound, share, depth)
            found[index] = max(solved, found[index], key=lambda each: each.bound)._replace(labels=solved.labels)
            if solved.bound < math.inf:
                allowance -= min(max(node.problem.cost(solved.labels) - solved.bound, 0), share)

        labels = folded(problem).argmin(axis=1)
        for (_, selection), each in zip(parts, found, strict=True):
            labels[selection.variables] = each.labels
        bound = total([constant, *(each.bound for each in found)])
        return Found(Parts(part, tuple(each.step for each in found)), bound, labels)

    def _solve_part(self, node: Tightening, certified: Certified, target: float, allowance: float, depth: int) -> Found:
        problem = node.problem
        if plan := elimination_order(problem, _NARROW if depth else self._widest):
            order, entries = plan
            self._work -= entries + _VARIABLE_WORK * len(order)
            labels = np.zeros(len(order), np.int64)
            return Found(Eliminate(order), eliminate(problem, order, labels), labels)

        variable = split_variable(problem, certified.slack, max(min(target - certified.bound, node.cap), 1.0))
        chosen = split_labels(problem.counts[variable], node.labels[variable])
        labels, children = node.labels, []
        for keep in halves(problem, variable, chosen):
            target = min(target, problem.cost(labels) - allowance)
            half, selection = restricted(problem, keep)
            child = self.solve(node.on(half, selection), target, allowance, depth + 1)
            labels = min(labels, selection.original(child.labels), key=problem.cost)
            children.append(child)
        first, second = children
        return Found(Split(variable, chosen, (first.step, second.step)), min(first.bound, second.bound), labels)


def _entries(node: Tightening) -> int:
    return len(node.problem.tables) + len(node.dual.shares) + len(node.problem.counts) ** 2 // 10
