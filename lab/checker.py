"""Confirms a proof file with numpy alone. Copy this file anywhere: `python checker.py PROOF`.

Duals m give the bound  sum_a min_i [U_a(i) + sum of m_e(i) over edges that start at a
                                            + sum of min_k (T_e(k, i) - m_e(k)) over edges that end at a],
whatever they are. Every term is lowered by more than rounding can add, so the bound is safe.
"""

import os
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

PROOF_FORMAT = 1
TOLERANCE = 2e-9  # relative to the energy above the floor
Array = NDArray[Any]


class Unreadable(ValueError):
    """Not a proof file that this checker can read."""


class Refused(Exception):
    """The proof is wrong."""


class Confirmed(NamedTuple):
    outcome: str  # holds, violated, undecided or no-guarantee
    lines: list[str]


def check(path: str | os.PathLike[str]) -> Confirmed:
    proof = read_arrays(path)
    try:
        with np.errstate(all="ignore"):
            return _confirm(proof)
    except (KeyError, IndexError, TypeError, ValueError, OverflowError, MemoryError) as error:
        raise Refused(f"an array is missing or has the wrong form ({error})") from None


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Array]:
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            proof = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            version = proof["proof_format"].item()
        except Exception as error:  # zipfile, zlib and numpy raise many kinds on a damaged file
            raise Unreadable(f"{path} is not a rangelab proof, or is damaged: {error}") from None
    if version != PROOF_FORMAT:
        raise Unreadable(f"{path} has proof format {version!r}; this checker reads format {PROOF_FORMAT}.")
    return proof


def _confirm(proof: dict[str, Array]) -> Confirmed:
    model = _Model(proof)
    excess, lower = model.excess(proof["labels"], model.tables), model.bound(proof.get("duals"), model.tables)
    energy = excess + model.floor if excess + model.floor < proof["cutoff"].item() else np.inf
    drift = 1e-13 * model.floor_size
    stated = proof["energy"].item()
    _require(
        stated == energy or abs(stated - energy) <= TOLERANCE * excess + drift < np.inf,
        f"the labels' energy is {energy:.12g}",
    )
    _require(
        proof["lower_bound"].item() <= lower * (1 + TOLERANCE) + model.floor + drift,
        f"the duals prove only {lower + model.floor:.12g}",
    )
    lines = [f"energy       {energy:.12g}", f"lower bound  {lower + model.floor:.12g}: no labelling costs less"]

    outcomes = {}
    for name, claim in zip(proof["checks"].tolist(), proof["outcomes"].tolist(), strict=True):
        _require(claim in ("holds", "violated", "undecided"), f"{claim!r} is not an outcome")
        witness = proof.get(f"{name}_witness")
        if name not in ("ratio", "ceiling") or (claim == "violated" and witness is None):
            lines.append(f"{name}: recorded as {claim}, which only --replay can confirm")
            outcomes[name] = "no-guarantee" if claim == "holds" else claim
            continue
        factor = float(proof["factor"].item()) if name == "ratio" else 1.0
        _require(1 <= factor < np.inf, "the factor is not a finite number of at least 1")
        tables = model.tables if name == "ratio" else model.rho(proof["interval"].item())
        if claim == "holds":
            limit = factor * (lower if name == "ratio" else model.bound(proof.get("ceiling_duals"), tables))
            _require(energy < np.inf and excess <= limit * (1 + TOLERANCE), f"the {name} is not shown to hold")
        elif claim == "violated":
            limit = factor * model.excess(proof[f"{name}_witness"], tables)
            _require(excess > limit * (1 + TOLERANCE / 10), f"the {name}'s witness shows no violation")
        against = f"factor {factor:.6g}" if name == "ratio" else f"L = {proof['interval']}"
        lines.append(f"{name} ({against}): {claim}" + (", confirmed" if claim != "undecided" else ""))
        outcomes[name] = claim
    worst = [outcome for outcome in ("violated", "undecided", "holds") if outcome in outcomes.values()]
    return Confirmed([*worst, "no-guarantee"][0], lines)


class _Model:
    """The stored model, with the minimum of each term taken out into the floor."""

    def __init__(self, proof: dict[str, Array]) -> None:
        unary, self.edges, self.weights = proof["unary"].astype(float), proof["edges"], proof["weights"].astype(float)
        (self.n, self.h), count = unary.shape, len(self.weights)
        self.proof, self.gaps = proof, abs(np.arange(self.h)[:, None] - np.arange(self.h))
        if proof["pairwise"].item() == "tables":
            tables, self.index = proof["tables"].astype(float), proof["table_index"]
        else:
            tables, self.index = np.minimum(self.d(self.h), proof["M"].item())[self.gaps][None], np.zeros(count, int)
        _require(self.weights.ndim == 1 and ((self.weights >= 0) & (self.weights < np.inf)).all(), "a weight is bad")
        _require(
            _indices(self.edges, (count, 2), self.n) and _indices(self.index, (count,), len(tables)), "an edge is bad"
        )
        _require(tables.shape[1:] == (self.h, self.h) and (tables > -np.inf).all(), "a pairwise cost is bad")
        least, cheapest = unary.min(axis=1), np.nan_to_num(tables.min(axis=(1, 2)), posinf=0)
        _require(np.isfinite(least).all(), "a unary cost is bad")
        self.unary, self.tables = unary - least[:, None], tables - cheapest[:, None, None]
        minima = np.concatenate([least, self.weights * cheapest[self.index]])
        self.floor, self.floor_size = float(minima.sum()), float(np.abs(minima).sum())

    def d(self, count: int) -> Array:
        x, kind = np.arange(count, dtype=float), self.proof["pairwise"].item()
        if kind != "convex":
            return x ** {"potts": 1, "linear": 1, "quadratic": 2}[kind]
        d = self.proof["d"].astype(float)
        return np.asarray(np.interp(x, np.arange(len(d)), d) + (x - len(d) + 1).clip(min=0) * (d[-1] - d[-2]))

    def rho(self, L: int) -> Array:
        _require(isinstance(L, int) and 1 <= L <= 2**17, "the interval is bad")
        d, x, M = self.d(max(L, self.h)), np.arange(L), self.proof["M"].item()
        M = M if np.isfinite(M) else d[self.h - 1]
        rho = [np.where(x + k < L, d[k], 2 * M + d[x] + d[(x + k) % L]).mean() for k in range(self.h)]
        return np.asarray(np.array(rho)[self.gaps][None])

    def excess(self, labels: Array, tables: Array) -> float:
        _require(_indices(labels, (self.n,), self.h), "a label is out of range")
        pairs = _weighted(self.weights, tables[self.index, *labels[self.edges].T])
        return float(self.unary[np.arange(self.n), labels].sum() + pairs.sum())

    def bound(self, duals: Array | None, tables: Array) -> float:
        if duals is None:
            return 0.0
        duals = duals.astype(float)
        _require(duals.shape == (len(self.edges), self.h) and np.isfinite(duals).all(), "a dual is bad")
        share = (np.bincount(self.edges.ravel(), minlength=1).max() + 8) * np.finfo(float).eps

        def lowered(values: Array) -> Array:
            return np.asarray(values * np.where(values > 0, 1 - share, 1 + share))

        totals, step = lowered(self.unary), max(2**20 // self.h**2, 1)
        for part in (np.s_[start : start + step] for start in range(0, len(duals), step)):
            first, second = self.edges[part].T
            costs = _weighted(self.weights[part, None, None] * (1 - share), tables[self.index[part]])
            taken = np.where(np.isinf(self.unary[first]), np.inf, lowered(-duals[part]))
            np.add.at(totals, first, lowered(duals[part]))
            np.add.at(totals, second, lowered((costs + taken[:, :, None]).min(axis=1)))
        minima = totals.min(axis=1)
        bound = minima.sum() - 64 * np.finfo(float).eps * np.abs(minima[minima < np.inf]).sum()
        _require(not np.isnan(bound), "the duals overflow")
        dearest = np.where(np.isinf(tables), 0, tables).max(axis=(1, 2), initial=0)[self.index] @ self.weights
        dearest += np.where(np.isinf(self.unary), 0, self.unary).max(axis=1).sum()
        return np.inf if bound > dearest * (1 + TOLERANCE / 4) else max(float(bound), 0.0)  # above all: none is allowed


def _weighted(weights: Array, costs: Array) -> Array:
    return np.where(np.isinf(costs), np.inf, weights * costs)


def _indices(array: Array, shape: tuple[int, ...], count: int) -> bool:
    return array.shape == shape and array.dtype.kind in "iu" and bool(((array >= 0) & (array < count)).all())


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise Refused(otherwise)


if __name__ == "__main__":
    confirmed = check(sys.argv[1])
    print(*confirmed.lines, sep="\n")
    sys.exit({"violated": 1, "undecided": 3}.get(confirmed.outcome, 0))
