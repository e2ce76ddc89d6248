"""Confirms a proof file with numpy alone. Copy this file anywhere: `python checker.py PROOF`.

It exits with 0 if it confirms all that the file claims, 1 if the file is wrong or shows a violation, 2 if it
cannot read the file, and 3 if something is undecided or has no certificate. It shares no code with any solver.

All bounds are on the model less its floor. Whatever the duals m are, no labelling costs less than

    sum_a min_i [U_a(i) + sum of m_e(i) over edges that start at a + sum of min_k (T_e(k, i) - m_e(k)) over the rest]

A proof tree adds a bound on what that leaves on the edges among some variables; see `_focus` and `_Tree`.
"""

import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PROOF_FORMAT = 2
TOLERANCE = 1e-9  # relative to the energy above the floor; whole costs need none
EXACT = 2.0**53  # whole numbers add up exactly below this, and rounding takes no larger sum below it
EPSILON = float(np.finfo(float).eps)
ELIMINATE, PRUNE, SPLIT, PARTS = range(4)
Array = NDArray[Any]
PairCosts = Callable[[Array, Array, Array], Array]  # of edges, at labels of their first and second ends


class Unreadable(ValueError):
    """Not a proof file that this checker can read."""


class Refused(Exception):
    """The proof is wrong."""


class Confirmed(NamedTuple):
    outcome: str  # holds, violated, undecided or no-guarantee
    lines: list[str]
    outcomes: dict[str, str]  # of each check that is confirmed, or recorded as undecided
    unconfirmed: dict[str, str]  # what the file records of the others


def check(path: str | os.PathLike[str]) -> Confirmed:
    proof, limit = read_arrays(path), sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 10_000)  # trees are up to 1,000 splits deep
    try:
        with np.errstate(all="ignore"):
            return _Claims(proof).confirm()
    except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise Refused(f"an array is missing or has the wrong form ({error})") from None
    finally:
        sys.setrecursionlimit(limit)


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Array]:
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            proof = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        version = proof["proof_format"].item()
    except Exception as error:  # zipfile, zlib and numpy raise many kinds on a damaged file
        raise Unreadable(f"{path} is not a rangelab proof, or is damaged: {error}") from None
    if version not in range(1, PROOF_FORMAT + 1):
        raise Unreadable(f"{path} has proof format {version!r}; this checker reads formats up to {PROOF_FORMAT}.")
    return proof


class _Claims:
    """What the file says of its labelling, beside what its numbers show."""

    def __init__(self, proof: dict[str, Array]) -> None:
        self.proof = proof
        self.model = model = _Model(proof)
        self.energy = model.energy(proof["labels"])
        self.excess = model.excess(proof["labels"], model.costs)
        self.lower = _bound(model, model.costs, model.whole, proof.get("duals"), proof if "unit" in proof else None)
        if self.lower > model.most * (1 + TOLERANCE / 4):  # above all that is allowed, so nothing is
            self.lower = math.inf
        if model.whole:  # no energy lies between whole numbers
            self.lower = float(np.ceil(self.lower))
        room = (float(np.ceil(model.cutoff)) if model.whole else model.cutoff) - model.floor
        margin = 0 if model.tolerance(room) == 0 else 4 * EPSILON * abs(model.floor)
        if self.lower - margin >= room:
            self.lower = math.inf

    def confirm(self) -> Confirmed:
        proof, lower = self.proof, self.lower + self.model.floor
        _require(self._is_energy(proof["energy"].item()), f"the labels' energy is {self.energy:.17g}")
        _require(self._nothing_below(self._level(proof["lower_bound"].item())), f"its numbers prove only {lower:.17g}")
        lines = [
            f"energy       {self.energy:.15g}",
            f"lower bound  {min(lower, self.energy):.15g}: no labelling costs less",
        ]
        recorded = dict(zip(proof["checks"].tolist(), proof["outcomes"].tolist(), strict=True))
        status = proof["status"].item() if "status" in proof else None
        if status is not None:
            recorded.setdefault("honesty", "holds")
        outcomes, unconfirmed = {}, {}
        for name, claim in recorded.items():
            _require(claim in ("holds", "violated", "undecided"), f"{claim!r} is not an outcome")
            shows = {"honesty": self._honesty, "fixed-point": self._fixed_point}.get(name, self._guarantee)
            title = {"honesty": f"honesty (status {status})", "ceiling": f"ceiling (L = {proof.get('interval')})"}
            title["ratio"] = f"ratio (factor {float(proof.get('factor', math.nan)):.6g})"
            if claim == "undecided" or shows(name, claim):
                outcomes[name] = claim
                lines.append(f"{title.get(name, name)}: {claim}{', confirmed' * (claim != 'undecided')}")
            else:
                unconfirmed[name] = claim
                lines.append(f"{title.get(name, name)}: recorded as {claim}, but the file has no certificate for that")
        found = {*outcomes.values(), *["undecided"] * len(unconfirmed)}
        claims_something = status in ("optimal", "infeasible") or recorded.keys() - {"honesty"}
        worst = [outcome for outcome in ("violated", "undecided") if outcome in found]
        return Confirmed([*worst, "holds" if claims_something else "no-guarantee"][0], lines, outcomes, unconfirmed)

    def _guarantee(self, name: str, claim: str) -> bool:
        proof, model = self.proof, self.model
        if name not in ("ratio", "ceiling") or (claim == "violated" and f"{name}_witness" not in proof):
            return False
        factor = float(proof["factor"].item()) if name == "ratio" else 1.0
        _require(1 <= factor < math.inf, "the factor is not a finite number of at least 1")
        costs = model.costs if name == "ratio" else model.rho(proof["interval"].item())
        inexact = factor - 1 if name == "ratio" and model.tolerance(self.excess) == 0 else factor
        if claim == "holds":
            lower = self.lower if name == "ratio" else self._ceiling(costs)
            limit = lower * (factor + inexact * 3 * TOLERANCE)
            _require(self.energy < math.inf and self.excess <= limit, f"the {name} is not shown to hold")
        else:
            witness = proof[f"{name}_witness"]
            limit = model.excess(witness, costs) * (factor + inexact * TOLERANCE / 3)
            _require(
                model.energy(witness) < math.inf and self.excess > limit, f"the {name}'s witness shows no violation"
            )
        return True

    def _ceiling(self, rho: PairCosts) -> float:
        """Rounding rho down to whole numbers can help, since sums of those need no allowance."""
        model, duals = self.model, self.proof.get("ceiling_duals")
        bound = _bound(model, rho, False, duals, None)
        if bound < self.excess and model.whole:
            return max(bound, _bound(model, lambda *at: np.floor(rho(*at)), True, duals, None))
        return bound

    def _fixed_point(self, _: str, claim: str) -> bool:
        """No move gains on an optimal labelling, since no cut is below its true energy."""
        return claim == "holds" and self.energy < math.inf and self._nothing_below(self.excess)

    def _honesty(self, _: str, claim: str) -> bool:
        energy, bound = self.proof["reported"].tolist()
        by_status = {"optimal": self.excess if self.energy < math.inf else math.nan, "infeasible": math.inf}
        level = float(np.max([self._level(bound), by_status.get(self.proof["status"].item(), -math.inf)]))
        if claim == "holds":
            return self._is_energy(energy) and self._nothing_below(level)
        witness = self.proof.get("honesty_witness", self.proof["labels"])
        beaten = self.model.excess(witness, self.model.costs) < level * (1 - self.model.tolerance(level) / 3)
        return not self._is_energy(energy) or math.isnan(level) or (beaten and self.model.energy(witness) < math.inf)

    def _is_energy(self, stated: float) -> bool:
        allowed = self.model.tolerance(self.excess) * 2 * self.excess + self._drift(self.energy)
        return stated == self.energy or abs(stated - self.energy) <= allowed < math.inf

    def _level(self, energy: float) -> float:
        """The least that a stated energy can be above the floor."""
        return energy if math.isinf(energy) else energy - self.model.floor - self._drift(energy)

    def _drift(self, energy: float) -> float:
        """What adding the floor may lose."""
        return (
            0.0
            if self.model.whole and max(abs(energy), abs(self.model.floor)) < EXACT
            else 2e-13 * self.model.floor_size
        )

    def _nothing_below(self, level: float) -> bool:
        return self.lower >= level * (1 - 3 * self.model.tolerance(level))


class _Model:
    """The stored model. `unary` and `costs` have the minimum of each term taken out into the floor."""

    def __init__(self, proof: dict[str, Array]) -> None:
        self.proof, self.kind, self.cutoff = proof, proof["pairwise"].item(), float(proof["cutoff"].item())
        self.given, self.edges, self.weights = proof["unary"], proof["edges"], proof["weights"].astype(float)
        (self.n, self.h), count = self.given.shape, len(self.weights)
        self.caps = proof["M"].astype(float) if "M" in proof else np.array(math.inf)
        self.tabled = self.kind in ("tables", "submodular")
        self.index: Array
        if self.tabled:
            self.index, self.values = proof["table_index"], proof["tables"].astype(float).ravel()
            shapes = proof["table_shapes"] if "table_shapes" in proof else np.full((len(proof["tables"]), 2), self.h)
        else:
            self.index = np.zeros(count, int)
            self.values, shapes = self._d(self.h), np.array([[1, self.h]])
        _require(self.weights.ndim == 1 and ((self.weights >= 0) & (self.weights < np.inf)).all(), "a weight is bad")
        _require(_fits(self.edges, (count, 2), self.n) and _fits(self.index, (count,), len(shapes)), "an edge is bad")
        _require((self.edges[:, 0] != self.edges[:, 1]).all(), "an edge is a loop")
        self.shapes, sizes = shapes.astype(int), shapes.astype(int).prod(axis=1)
        self.starts = np.cumsum(sizes) - sizes
        _require((shapes > 0).all() and sizes.sum() == len(self.values), "the tables have the wrong size")
        _require(
            (self.values > -np.inf).all() and (self.caps > 0).all() and self.cutoff == self.cutoff, "a cost is bad"
        )
        self.least = self.given.min(axis=1).astype(float)
        _require(np.isfinite(self.least).all(), "a unary cost is bad")

        finite = np.where(np.isinf(self.values), -np.inf, self.values)
        lowest, highest = np.minimum.reduceat(self.values, self.starts), np.maximum.reduceat(finite, self.starts)
        self.lowest = np.nan_to_num(np.minimum(lowest[self.index], self.caps), posinf=0)
        self.highest = np.minimum(highest[self.index], self.caps).clip(min=self.lowest)
        minima = np.concatenate([self.least, self.weights * self.lowest])
        self.floor, self.floor_size = math.fsum(minima.tolist()), float(np.abs(minima).sum())
        fractional = np.minimum.reduceat(np.where(self.values % 1 > 0, self.values, np.inf), self.starts)[self.index]
        self.whole = not (fractional < self.caps).any() and all(map(_whole, (self.weights, self.highest, self.given)))

    @property
    def most(self) -> float:
        """What an allowed labelling can cost above the floor, if some pair is forbidden."""
        if np.isfinite(self.values).all():
            return math.inf
        unary = np.nan_to_num(self.unary(), posinf=0)
        return float(unary.max(axis=1).sum() + self.weights @ (self.highest - self.lowest))

    def tolerance(self, excess: float) -> float:
        return 0.0 if self.whole and min(excess, abs(excess + self.floor)) < EXACT else TOLERANCE

    def unary(self, variables: Any = np.s_[:]) -> Array:
        return np.asarray(self.given[variables] - self.least[variables, None])

    def costs(self, edges: Array, i: Array, k: Array) -> Array:
        entries = np.minimum(self._uncapped(edges, i, k), self.caps[edges] if self.caps.ndim else self.caps)
        return self._weighted(edges, entries - self.lowest[edges] if self.tabled else entries)

    def rho(self, L: int) -> PairCosts:
        """What the ceiling charges: the mean, over the L intervals that hold label i, of what a move may charge."""
        _require(isinstance(L, int) and 1 <= L <= 2**17 and self.kind != "tables", "the interval is bad")
        M = np.where(np.isinf(self.caps), self.highest, self.caps) - self.lowest
        x, d = np.arange(L), np.zeros(0) if self.tabled else self._d(max(L, self.h))
        by_gap = [np.where(x + k < L, d[k], d[x] + d[(x + k) % L]).mean() for k in range(0 if self.tabled else self.h)]

        def costs(edges: Array, i: Array, k: Array) -> Array:
            def S(i: Array, k: Array) -> Array:
                return np.asarray(self._uncapped(edges, i, k) - self.lowest[edges])

            charged = 2 * M[edges] * np.minimum(abs(i - k), L) / L
            if not self.tabled:
                return self._weighted(edges, charged + np.take(by_gap, np.abs(i - k)))
            for offset in range(L):
                i_start, k_start = i - offset, k - offset
                own = np.where((i_start <= k) & (k < i_start + L), S(i, k), S(i, i_start.clip(min=0)))
                other = np.where((k_start <= i) & (i < k_start + L), 0, S(k_start.clip(min=0), k))
                charged = charged + (own + other) / L
            return self._weighted(edges, charged)

        return costs

    def energy(self, labels: Array) -> float:
        """As the model defines it, to the last bit, since that decides on which side of the cutoff it lies.

        A weighted cost below 2^53 is rounded to float64, and a larger one is exact. Their sum is rounded once.
        """
        _require(_fits(labels, (self.n,), self.h), "a label is out of range")
        entries = np.minimum(self._uncapped(np.arange(len(self.edges)), *labels[self.edges].T), self.caps)
        if np.isinf(entries).any():
            return math.inf
        rounded = self.weights * entries
        large = np.abs(rounded) >= EXACT
        parts = [w * x for w in _halves(self.weights[large]) for x in _halves(entries[large])]
        products = np.concatenate([rounded[~large], *parts])
        energy = math.fsum([*self.given[np.arange(self.n), labels].tolist(), *products[products != 0].tolist()])
        return energy if energy < self.cutoff else math.inf

    def excess(self, labels: Array, costs: PairCosts) -> float:
        _require(_fits(labels, (self.n,), self.h), "a label is out of range")
        unary = self.given[np.arange(self.n), labels] - self.least
        return math.fsum([*unary.tolist(), *costs(np.arange(len(self.edges)), *labels[self.edges].T).tolist()])

    def blocks(self, edges: Array, entries: int = 2**17) -> Iterator[tuple[Array, Array, Array]]:
        """A few of the edges at a time, as places in `edges`, with the allowed labels of each end as columns."""
        allowed = self.given < np.inf
        labels = None if allowed.all() else np.argsort(~allowed, axis=1, kind="stable")
        shapes = allowed.sum(axis=1)[self.edges[edges]] @ [self.h + 1, 1]
        order = np.argsort(shapes, kind="stable")
        every = np.arange(self.h)[:, None]
        for alike in np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1) if len(order) else []:
            tall, wide = divmod(int(shapes[alike[0]]), self.h + 1)
            for part in np.array_split(alike, min(len(alike), -(-len(alike) * tall * wide // entries))):
                a, b = self.edges[edges[part]].T
                yield (part, every, every) if labels is None else (part, labels[a, :tall].T, labels[b, :wide].T)

    def _d(self, count: int) -> Array:
        x = np.arange(count, dtype=float)
        if self.kind != "convex":
            return x ** {"potts": 1, "linear": 1, "quadratic": 2}[self.kind]
        d = self.proof["d"].astype(float)
        _require(d[0] == 0 and (np.diff(d) >= 0).all(), "d is bad")
        return np.concatenate([d, d[-1] + (x[: max(count - len(d), 0)] + 1) * (d[-1] - d[-2])])[:count]

    def _uncapped(self, edges: Array, i: Array, k: Array) -> Array:
        if not self.tabled:
            return np.asarray(self.values.take(np.abs(i - k)))
        table = self.index[edges] if len(self.starts) > 1 else 0
        tall, wide = self.shapes[table].T
        return np.asarray(self.values[self.starts[table] + np.minimum(i, tall - 1) * wide + np.minimum(k, wide - 1)])

    def _weighted(self, edges: Array, entries: Array) -> Array:
        """A weight of 0 does not allow a forbidden pair."""
        costs = self.weights[edges] * entries
        return np.asarray(costs if entries.max(initial=0) < np.inf else np.where(np.isinf(entries), np.inf, costs))


def _bound(model: _Model, costs: PairCosts, whole: bool, duals: Array | None, tree: dict[str, Array] | None) -> float:
    """What the duals prove, together with a proof tree if there is one."""
    if duals is None:
        return 0.0
    _require(duals.shape == (len(model.edges), model.h) and np.isfinite(duals).all(), "a dual is bad")
    if tree is None:
        unit, grid = 1.0, float(whole and _whole(duals))
    else:
        unit, grid = float(tree["unit"].item()), float(tree["grid"].item())
        _require(math.frexp(unit)[0] == 0.5, "the unit is not a power of 2")
        _require(grid == 0 or (whole and unit <= grid <= 1 and math.frexp(grid)[0] == 0.5), "the grid is bad")
    banded = costs == model.costs and not model.tabled and bool(model.given.max() < np.inf)
    moved = _Moved(model, costs, duals, grid, banded)
    totals, sizes = moved.totals()
    terms = np.bincount(model.edges.ravel(), minlength=model.n)[:, None] + 1
    rows = np.array_split(np.arange(model.n), -(-model.n * model.h // 2**17))
    minima = np.concatenate([moved.lowered(totals[part], sizes[part], terms[part]).min(axis=1) for part in rows])
    if tree is not None and minima.max() < np.inf:
        steps = _Tree(tree["tree_lengths"], tree["tree_numbers"])
        variables = steps.take_indices(model.n)
        groups, shares = steps.take_indices(model.h).reshape(len(variables), -1), steps.take().reshape(-1, model.h)
        _require((np.diff(variables) > 0).all() and groups.shape == shares.shape, "the tree's variables are bad")
        sums = totals[variables], sizes[variables], terms[variables]
        constant, problem = _focus(moved, variables, groups, moved.on_grid(shares), sums, unit)
        above = -moved.on_grid(np.array([-unit * steps.bound(problem)]))  # rounded up, as all costs are on the grid
        minima = np.concatenate([np.delete(minima, variables), constant, above])
        _require(steps.finished, "the tree has numbers left over")
    bound = math.fsum(minima.tolist())
    _require(not math.isnan(bound), "the duals overflow")
    if abs(bound) >= EXACT * moved.grid:
        bound *= 1 - 4 * EPSILON  # for this sum, and for the products and differences behind the costs
    return max(bound, 0.0)


class _Moved(NamedTuple):
    """The model's costs after the duals. With a `grid`, all that moves is a multiple of it, so small sums are exact."""

    model: _Model
    costs: PairCosts
    duals: Array
    grid: float
    banded: bool  # whether all labels are allowed, and costs rise with their difference to a cap

    def on_grid(self, values: Array) -> Array:
        return np.floor(values / self.grid) * self.grid if self.grid else values

    def lowered(self, sums: Array, sizes: Array, terms: Any) -> Array:
        """At most the true sums, given the sizes and the number of their terms."""
        safe = self.on_grid(sums - np.minimum(sizes, 1e300) * (terms + 1) * EPSILON)
        return np.where(sizes < EXACT * self.grid, sums, safe) if self.grid else safe

    def messages(self, edges: Array, i: Array, k: Array) -> tuple[Array, Array]:
        """The duals at these labels of the edges' first ends, and the minima that then move to their second ends."""
        first = self.on_grid(self.duals[edges, i].astype(float))
        if not self.banded:
            return first, (self.costs(edges, i[:, None], k) - first[:, None]).min(axis=0)
        h = self.model.h
        by_gap = self.costs(edges, i, 0 * i)
        second = np.tile(by_gap[-1] - first.max(axis=0), (h, 1))
        for gap in np.flatnonzero((by_gap < by_gap[-1]).any(axis=1)):
            np.minimum(second[gap:], by_gap[gap] - first[: h - gap], out=second[gap:])
            np.minimum(second[: h - gap], by_gap[gap] - first[gap:], out=second[: h - gap])
        return first, second

    def totals(self) -> tuple[Array, Array]:
        """Each variable's costs, and the size of the sums behind them."""
        model = self.model
        moved, sizes = np.zeros((2, model.n * model.h))
        for edges, i, k in model.blocks(np.arange(len(model.edges)), 2**15 * model.h if self.banded else 2**17):
            for ends, labels, message in zip(model.edges[edges].T, (i, k), self.messages(edges, i, k), strict=True):
                places = (ends * model.h + labels).ravel()
                np.add.at(moved, places, message.ravel())
                np.add.at(sizes, places, np.abs(message).ravel())
        unary = model.unary()
        moved += unary.ravel()
        np.maximum(sizes, unary.ravel(), out=sizes)
        np.maximum(sizes, np.abs(moved, out=unary.ravel()), out=sizes)
        return moved.reshape(unary.shape), sizes.reshape(unary.shape)


class _Problem:
    """Whole costs of at least 0. Edges ascend, each from a lower variable to a higher.

    Labels are numbered through all variables, and the tables lie end to end, each row by row.
    """

    def __init__(self, counts: Array, edges: Array, unary: Array, tables: Array) -> None:
        _require(len(counts) and counts.all(), "a variable in the tree has no label")
        self.counts, self.edges, self.unary, self.tables = counts, edges, unary, tables
        self.firsts, self.owner, _ = _runs(counts)  # each variable's first label, and each label's variable
        self.starts, self.edge, place = _runs(counts[edges].prod(axis=1))  # likewise for edges and their entries
        self.row, self.column = np.divmod(place, counts[edges[:, 1]][self.edge])

    def labels(self, end: int) -> Array:
        """Each entry's label at its first (0) or second (1) end."""
        return np.asarray(self.firsts[self.edges[:, end]][self.edge] + (self.column if end else self.row))

    def restricted(self, keep: Array) -> "_Problem":
        """With only these labels."""
        counts = np.bincount(self.owner[keep], minlength=len(self.counts))
        return _Problem(counts, self.edges, self.unary[keep], self.tables[keep[self.labels(0)] & keep[self.labels(1)]])


def _focus(
    moved: _Moved, variables: Array, groups: Array, shares: Array, sums: tuple[Array, Array, Array], unit: float
) -> tuple[Array, _Problem]:
    """Constants, and a problem in whole units, that add up to at most what these variables and their edges cost.

    Each variable hands its shares to each of those edges, and a group of labels costs the least that any of them does.
    """
    model, n, (totals, sizes, terms) = moved.model, len(variables), sums
    _require(((shares >= 0) & (shares < np.inf)).all(), "a share is bad")
    edges = np.flatnonzero(np.isin(model.edges, variables).all(axis=1))
    ends = np.searchsorted(variables, model.edges[edges])
    counts = groups.max(axis=1) + 1
    apart = _Problem(
        counts, np.sort(ends), np.full(counts.sum(), np.inf), np.full(counts[ends].prod(axis=1).sum(), np.inf)
    )
    handed = np.bincount(ends.ravel(), minlength=n)[:, None] * shares
    np.minimum.at(
        apart.unary, apart.firsts[:, None] + groups, moved.lowered(totals - handed, sizes + handed, terms + 2)
    )
    for part, i, k in model.blocks(edges):
        a, b = ends[part].T
        first, second = moved.messages(edges[part], i, k)
        left = moved.costs(edges[part], i[:, None], k) - first[:, None]
        second = np.nan_to_num(second, posinf=0)
        costs = (left - second) + shares[a, i][:, None] + shares[b, k]
        costs = moved.lowered(costs, np.maximum(np.maximum(abs(left), abs(second)), costs), 3).clip(min=0)
        places = groups[a, i][:, None] * np.where(a < b, counts[b], 1) + groups[b, k] * np.where(a < b, 1, counts[a])
        np.minimum.at(apart.tables, (apart.starts[part] + places).ravel(), costs.ravel())

    def in_units(costs: Array, lowest: Array) -> Array:
        above = (costs - lowest) * (1 if moved.grid else 1 - EPSILON)
        return np.where(np.isinf(costs), np.inf, np.floor(np.minimum(above, EXACT * unit) / unit))

    constants = np.minimum.reduceat(apart.unary, apart.firsts), np.minimum.reduceat(apart.tables, apart.starts)
    codes, pair = np.unique(apart.edges @ [n, 1], return_inverse=True)  # parallel edges become one
    pairs = np.column_stack(np.divmod(codes, n))
    places = (
        _runs(counts[pairs].prod(axis=1))[0][pair][apart.edge] + np.arange(len(apart.edge)) - apart.starts[apart.edge]
    )
    tables = _saturated(np.bincount(places, in_units(apart.tables, constants[1][apart.edge])))
    return np.concatenate(constants), _Problem(counts, pairs, in_units(apart.unary, constants[0][apart.owner]), tables)


class _Tree:
    """Reads a proof tree, a list of arrays with each step before its children, and works out its bound."""

    def __init__(self, lengths: Array, numbers: Array) -> None:
        _require((lengths >= 0).all() and lengths.sum() == len(numbers), "the tree is incomplete")
        self._arrays = np.split(numbers.astype(float), np.cumsum(lengths)[:-1])[::-1]

    @property
    def finished(self) -> bool:
        return not self._arrays

    def take(self) -> Array:
        _require(self._arrays, "the tree is incomplete")
        return np.asarray(self._arrays.pop())

    def take_indices(self, stop: float, start: int = 0) -> Array:
        values = self.take()
        _require(((values >= start) & (values < stop) & (values % 1 == 0)).all(), "an index in the tree is bad")
        return values.astype(int)

    def bound(self, problem: _Problem) -> float:
        rules = {ELIMINATE: self._eliminate, PRUNE: self._prune, SPLIT: self._split, PARTS: self._parts}
        return rules[self.take_indices(len(rules)).item()](problem)

    def _split(self, problem: _Problem) -> float:
        """The lower of the bounds with a variable at some of its labels, and at the others."""
        others = problem.owner != self.take_indices(len(problem.counts)).item()
        chosen = np.zeros(len(others), bool)
        chosen[~others] = self.take() != 0
        return min([self.bound(problem.restricted(others | side)) for side in (chosen, ~chosen)])

    def _parts(self, problem: _Problem) -> float:
        """The sum over parts. An edge to a variable with one label is a unary cost; all else gives its minimum."""
        counts, (a, b) = problem.counts, problem.edges.T
        part = self.take_indices(len(counts), start=-1).reshape(len(counts))
        single = (counts[a] == 1) | (counts[b] == 1)
        folded = single[problem.edge]
        target = np.where((counts[a] == 1)[problem.edge], problem.labels(1), problem.labels(0))
        unary = _saturated(problem.unary + np.bincount(target[folded], problem.tables[folded], len(problem.unary)))
        edge_part = np.where(~single & (part[a] == part[b]), part[a], -1)
        bounds = [
            np.minimum.reduceat(unary, problem.firsts)[part < 0].sum(),
            np.minimum.reduceat(problem.tables, problem.starts)[~single & (edge_part < 0)].sum(),
        ]
        for number in range(part.max() + 1):
            inside, inner = part == number, edge_part == number
            edges = (np.cumsum(inside) - 1)[problem.edges[inner]]
            piece = _Problem(counts[inside], edges, unary[inside[problem.owner]], problem.tables[inner[problem.edge]])
            bounds.append(self.bound(piece))
        return _total(bounds)

    def _prune(self, problem: _Problem) -> float:
        """The minima of all terms after messages; and for labels that are not kept, their slack on top of that."""
        ends = problem.edges.ravel()
        messages = self.take()
        lengths = self.take_indices(len(ends) + 1, start=3)
        sides = self.take_indices(len(ends))
        shares = self.take()
        numbers = np.abs(np.append(messages, shares))
        most = max(
            each.max(initial=0) for each in (np.bincount(ends), np.bincount(sides // 2) + 2, lengths, np.array(2))
        )
        _require(_whole(numbers) and numbers.max(initial=0) * most < EXACT, "a message is too large or not whole")
        message_starts, end, label = _runs(problem.counts[ends])
        share_starts, side, entry = _runs(problem.counts[problem.edges].prod(axis=1)[sides // 2])
        _require(len(messages) == len(end) and len(shares) == len(side), "messages are missing")
        label += problem.firsts[ends][end]
        to_first = message_starts[0::2][problem.edge] + problem.row
        to_second = message_starts[1::2][problem.edge] + problem.column

        unary = _saturated(problem.unary + np.bincount(label, messages, len(problem.unary)))
        shared = np.bincount(problem.starts[sides // 2][side] + entry, shares, len(problem.tables))
        tables = _saturated(problem.tables - (messages[to_first] + messages[to_second] + shared))
        minima = np.minimum.reduceat(unary, problem.firsts), np.minimum.reduceat(tables, problem.starts)
        bound = _total(
            np.concatenate([*minima, *_cycle_minima(problem, lengths, sides, share_starts, shares)]).tolist()
        )
        if not len(keep := self.take() != 0):
            return bound
        rest = self.bound(problem.restricted(keep))
        if bound == math.inf:
            return bound
        least = np.full(len(messages), np.inf)  # of each edge, for each label of each end
        np.minimum.at(least, to_first, tables)
        np.minimum.at(least, to_second, tables)
        slack = unary - minima[0][problem.owner] + np.bincount(label, least - minima[1][end // 2], len(unary))
        return max(bound, min(_total([bound, _saturated(slack[~keep]).min(initial=np.inf)]), rest))

    def _eliminate(self, problem: _Problem) -> float:
        """The optimum itself: each variable in turn adds up the tables that hold it, and minimises itself out."""
        order, counts = self.take_indices(len(problem.counts)).tolist(), problem.counts.tolist()
        _require(sorted(order) == list(range(len(counts))), "an order of elimination is bad")
        place, minima = np.argsort(order).tolist(), []
        buckets = [[([a], unary)] for a, unary in enumerate(np.split(problem.unary, problem.firsts[1:]))]
        for (a, b), start in zip(problem.edges.tolist(), problem.starts.tolist(), strict=True):
            table = problem.tables[start : start + counts[a] * counts[b]].reshape(counts[a], counts[b])
            scope, table = ([a, b], table) if place[a] < place[b] else ([b, a], table.T)
            buckets[scope[0]].append((scope, table))
        for a in order:
            scope = sorted({b for variables, _ in buckets[a] for b in variables}, key=place.__getitem__)
            _require(math.prod(counts[b] for b in scope) <= 2**28, "an elimination is too wide")
            summed = np.zeros(())
            for variables, table in sorted(buckets[a], key=lambda entry: entry[1].size):
                summed = summed + table.reshape([counts[b] if b in variables else 1 for b in scope])
            buckets[a].clear()
            if len(scope) > 1:
                buckets[scope[1]].append((scope[1:], summed.min(axis=0)))
            else:
                minima.append(summed.min())
        return _total(minima)


def _cycle_minima(problem: _Problem, lengths: Array, sides: Array, starts: Array, shares: Array) -> Iterator[Array]:
    """The least that each cycle's shares add up to. Side 2e runs along edge e, and side 2e + 1 against it."""
    _require(lengths.sum() == len(sides), "a cycle is incomplete")
    firsts, ends = _runs(lengths)[0], problem.edges.ravel()
    tall, wide = problem.counts[ends[sides]], problem.counts[ends[sides ^ 1]]
    down, across = np.where(sides % 2, 1, wide), np.where(sides % 2, tall, 1)
    for length in set(lengths.tolist()):
        cycles = firsts[lengths == length][:, None] + np.arange(length)
        _require((ends[sides[cycles] ^ 1] == np.roll(ends[sides[cycles]], -1, axis=1)).all(), "a cycle is not closed")
        # Small cycles go together, at their widest. A variable then repeats its last label, which changes no minimum.
        widest = tall[cycles].max(axis=1, keepdims=True)
        shapes, kinds = np.unique(np.where(widest <= 48, widest, tall[cycles]), axis=0, return_inverse=True)
        for kind, shape in enumerate(shapes):
            tables = []
            for at, rows, columns in zip(cycles[kinds.ravel() == kind].T, shape, np.roll(shape, -1), strict=True):
                i = np.minimum(np.arange(rows)[:, None, None], tall[at] - 1)
                k = np.minimum(np.arange(columns)[:, None], wide[at] - 1)
                tables.append(shares[starts[at] + i * down[at] + k * across[at]])
            path, *middle, last = tables
            for table in middle:
                path = np.array([(row[:, None] + table).min(axis=0) for row in path])
            yield (path + last.transpose(1, 0, 2)).min(axis=(0, 1))


def _runs(sizes: Array) -> tuple[Array, Array, Array]:
    """For runs of these sizes laid end to end: where each starts, and each item's run and place in it."""
    starts = np.cumsum(sizes) - sizes
    run = np.repeat(np.arange(len(sizes)), sizes)
    return starts, run, np.arange(len(run)) - starts[run]


def _saturated(sums: Array) -> Array:
    return np.where(sums < np.inf, np.minimum(sums, EXACT), np.inf)


def _total(values: Any) -> float:
    return float(_saturated(np.array(math.fsum(values))))


def _halves(values: Array) -> tuple[Array, Array]:
    """Two numbers that add up to each, and are so short that their products are exact."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def _whole(values: Array) -> bool:
    return values.dtype.kind in "iu" or np.array_equal(values, np.floor(values))


def _fits(indices: Array, shape: tuple[int, ...], count: int) -> bool:
    return indices.shape == shape and indices.dtype.kind in "iu" and bool(((indices >= 0) & (indices < count)).all())


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Refused(otherwise)


def _main(arguments: list[str]) -> int:
    try:
        if len(arguments) != 1:
            raise Unreadable("Usage: python checker.py PROOF")
        confirmed = check(arguments[0])
    except Unreadable as error:
        print(error, file=sys.stderr)
        return 2
    except Refused as error:
        print(f"The proof is wrong: {error}.", file=sys.stderr)
        return 1
    except MemoryError:
        print("This machine has too little memory to check the proof.", file=sys.stderr)
        return 3
    print(*confirmed.lines, sep="\n")
    return {"violated": 1, "undecided": 3}.get(confirmed.outcome, 0)


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1:]))
