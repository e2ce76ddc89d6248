"""Right answers by enumeration, and the small models to ask them of."""

import itertools
import subprocess
import sys

import numpy as np

import rangelab as rl

COSTS = {
    "linear": rl.TruncatedLinear(2),
    "quadratic": rl.TruncatedQuadratic(5),
    "potts": rl.Potts(),
    "huber": rl.TruncatedConvex([0, 0.5, 2, 4, 6], 4.5),
    "untruncated": rl.TruncatedQuadratic(np.inf),
}


def all_energies(model):
    """Every flat labelling, and its energy."""
    labellings = np.array(list(itertools.product(range(model.n_labels), repeat=model.n_variables)))
    energies = model.unary[np.arange(model.n_variables), labellings].sum(axis=1)
    for (a, b), table in zip(model.edges, model.tables(np.arange(model.n_edges)), strict=True):
        energies += table[labellings[:, a], labellings[:, b]]
    return labellings, np.where(energies < model.cutoff, energies, np.inf)


def optimum(model):
    return all_energies(model)[1].min()


def small_model(seed, cost="linear", variables=5, labels=4, forbidden=0.0):
    """A random graph with edges in both directions. `cost` is a key of COSTS, or "tables"."""
    rng = np.random.default_rng(seed)
    pairs = [pair for pair in itertools.combinations(range(variables), 2) if rng.random() < 0.7]
    edges = [pair[:: rng.choice([1, -1])] for pair in pairs]
    unary = rng.uniform(-3, 7, (variables, labels))
    banned = rng.random(unary.shape) < forbidden
    banned[np.arange(variables), rng.integers(labels, size=variables)] = False
    unary[banned] = np.inf
    if cost == "tables":
        tables = rng.uniform(-1, 3, (len(edges), labels, labels))
        pairwise = rl.Tables(np.where(rng.random(tables.shape) < forbidden, np.inf, tables))
    else:
        pairwise = COSTS[cost]
    return rl.Model(unary, edges, pairwise, weights=rng.uniform(0, 3, len(edges)))


def field(side, cost, seed, labels=20):
    """The paper's random field."""
    rng = np.random.default_rng(seed)
    unary = rng.uniform(0, 10, (side, side, labels))
    horizontal, vertical = rng.uniform(0, 5, (2, side * (side - 1)))
    return rl.Model.grid(unary, cost, (horizontal.reshape(side, -1), vertical.reshape(-1, side)))


def toulbar2_labels(path):
    """toulbar2 has global state, and crashes on reading a second file, so it gets a process of its own."""
    script = "import sys, pytoulbar2; p = pytoulbar2.CFN(resolution=7); p.Read(sys.argv[1]); print(*p.Solve()[0])"
    return [
        *map(int, subprocess.check_output([sys.executable, "-c", script, path], text=True).splitlines()[-1].split())
    ]
