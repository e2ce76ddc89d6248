import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from oracles import COSTS, all_energies, field, optimum, small_model

import rangelab as rl
from rangelab.instances import random_graph, varied
from rangelab.solvers.messages import tiling
from rangelab.solvers.messages.bound import dual_bound, second_ends
from rangelab.solvers.messages.grid import GridDuals
from rangelab.solvers.messages.passing import Passing

KINDS = st.sampled_from([*COSTS, "tables"])
SEEDS = st.integers(0, 10**6)


def plain_passing(model, iterations, reweighted):
    """Kolmogorov's algorithm as printed, with whole tables, for edges that run from low to high."""
    tables, (first, second) = model.tables(np.arange(model.n_edges)), model.edges.T
    messages = np.zeros((model.n_edges, model.n_labels))
    for step in [1, -1] * iterations:
        for a in range(model.n_variables)[::step]:
            later, earlier = np.flatnonzero(first == a), np.flatnonzero(second == a)
            belief = model.unary[a] + messages[later].sum(axis=0) + messages[earlier].sum(axis=0)
            belief /= max(len(later), len(earlier), 1) if reweighted else 1
            for edge in later if step > 0 else earlier:
                table = tables[edge] if step > 0 else tables[edge].T
                message = ((belief - messages[edge])[:, None] + table).min(axis=0)
                message[model.counts[model.edges[edge, int(step > 0)]] :] = message[0]  # no such labels
                messages[edge] = message - message.min()
    return messages


def plain_second_ends(model, duals):
    allowed = np.where(np.isinf(model.unary[model.edges[:, 0]]), np.inf, -duals)
    return (model.tables(np.arange(model.n_edges)) + allowed[:, :, None]).min(axis=1)


def plain_bound(model, duals):
    totals = model.unary.copy()
    np.add.at(totals, model.edges[:, 0], duals)
    np.add.at(totals, model.edges[:, 1], plain_second_ends(model, duals))
    return totals.min(axis=1).sum()


def random_grid(cost, shape, holes=0.0, scale=1.0):
    rng = np.random.default_rng(0)
    height, width, _ = shape
    weights = rng.uniform(2, 5, (height, width - 1)) * scale, rng.uniform(2, 5, (height - 1, width)) * scale
    mask = rng.random(shape[:2]) >= holes
    return rl.Model.grid(rng.uniform(0, 2, shape) * scale, cost, weights, mask=mask).normalised


@pytest.mark.parametrize("reweighted", [True, False])
@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize(("shape", "holes"), [((19, 21, 6), 0.05), ((35, 11, 5), 0), ((4, 5, 7), 0)])
def test_messages_are_those_of_the_printed_algorithm(cost, reweighted, shape, holes):
    model = random_grid(COSTS[cost], shape, holes)
    passing = Passing(model, reweighted)
    passing.iterate(4)
    assert isinstance(passing.certificate(), GridDuals) == (shape[0] > 4)
    assert passing.messages() == pytest.approx(plain_passing(model, 4, reweighted), abs=2e-3, rel=1e-4)


@pytest.mark.parametrize(("variables", "labels"), [(2500, 3), (40, 8), (40, 17)])
def test_messages_on_any_graph_are_those_of_the_printed_algorithm(variables, labels):
    """Past 1,024 variables a pass goes in bands, and labels fill their last vector wholly or in part."""
    model = random_graph("random", variables, labels, COSTS["quadratic"], 0).normalised
    passing = Passing(model)
    passing.iterate(1)
    capped = rl.Model(passing._messages._unary[:, :labels], model.edges, model.pairwise, model.weights)
    assert passing.messages() == pytest.approx(plain_passing(capped, 1, True), abs=1e-9)


@pytest.mark.parametrize(("shape", "holes"), [((70, 200, 5), 0.1), ((32, 96, 9), 0)])
def test_threads_change_no_message(shape, holes, monkeypatch):
    model = random_grid(COSTS["quadratic"], shape, holes)
    monkeypatch.setattr(tiling, "WORTH_A_THREAD", 1)
    duals, used = [], []
    for threads in (1, 4):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        passing = Passing(model, momentum=0.5)
        passing.iterate(30)
        duals.append(passing.duals())
        used.append(passing.certificate().tiling.threads)
    assert used[0] == 1 < used[1]
    assert np.array_equal(*duals)


@pytest.mark.parametrize("solver", ["bp", "trws"])
def test_a_variable_with_no_pull_on_it_takes_its_cheapest_label(solver):
    model = rl.Model([[5, 0], [0, 1], [3, 2], [0, 1]], [(0, 1), (1, 3)], rl.Potts(), [0, 2])
    assert rl.solve(model, solver).labels.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("M", [np.inf, 210.5**2])
def test_wide_quadratic_messages_are_those_of_the_printed_algorithm(M):
    rng = np.random.default_rng(1)
    edges = [(0, 1), (1, 2), (0, 2), (2, 3)]
    model = rl.Model(rng.uniform(0, 50, (4, 230)), edges, rl.TruncatedQuadratic(M), [0.01, 0, 3, 0.002])
    passing = Passing(model.normalised)
    passing.iterate(3)
    assert passing.messages() == pytest.approx(plain_passing(model.normalised, 3, True), abs=1e-9)


@given(SEEDS, KINDS, st.sampled_from([0, 0.3]))
def test_any_duals_give_the_bound_of_the_definition(seed, cost, forbidden):
    model = small_model(seed, cost, forbidden=forbidden)
    duals = np.random.default_rng(seed).normal(size=(model.n_edges, model.n_labels))
    assert second_ends(model, duals) == pytest.approx(plain_second_ends(model, duals))
    assert dual_bound(model, duals) == pytest.approx(plain_bound(model, duals))
    assert dual_bound(model, duals) <= optimum(model)


@given(SEEDS, KINDS)
def test_huge_duals_do_not_round_the_bound_above_the_optimum(seed, cost):
    model = small_model(seed, cost, variables=3, labels=2)
    offsets = np.random.default_rng(seed).choice([-1e17, 1e17, 3e15], (model.n_edges, 1))
    assert dual_bound(model, offsets + np.zeros(2)) <= optimum(model)


@given(SEEDS, KINDS, st.sampled_from([0, 0.3]))
def test_one_iteration_gives_a_forest_its_min_marginals(seed, cost, forbidden):
    rng = np.random.default_rng(seed)
    dense, names = small_model(seed, cost, forbidden=forbidden), rng.permutation(5)
    edges = [names[[a, rng.integers(a)]][:: rng.choice([1, -1])] for a in range(1, 5)][: dense.n_edges]
    pairwise = rl.Tables(dense.pairwise.costs[: len(edges)]) if cost == "tables" else dense.pairwise
    model = rl.Model(dense.unary, edges, pairwise, dense.weights[: len(edges)])
    labellings, energies = all_energies(model)
    result = rl.solve(model, "bp")
    assert result.energy == pytest.approx(energies.min())
    assert result.status == ("optimal" if energies.min() < np.inf else "infeasible")
    if energies.min() < np.inf:
        passing = Passing(model.normalised, reweighted=False)
        passing.iterate(1)
        expected = [[energies[labellings[:, a] == i].min() for i in range(4)] for a in range(5)]
        assert passing.beliefs() + energies.min() == pytest.approx(np.array(expected))


@given(SEEDS, KINDS)
@example(257, "linear")  # a forest
def test_passing_resumes_from_duals(seed, cost):
    model = small_model(seed, cost).normalised
    passing = Passing(model)
    passing.iterate(20)
    resumed = Passing(model, duals=passing.duals())
    assert dual_bound(model, resumed.duals()) >= dual_bound(model, passing.duals()) - 1e-9


@pytest.mark.parametrize(
    ("cost", "lp"), [(rl.TruncatedLinear(5), 1675.577439), (rl.TruncatedQuadratic(25), 1693.35558)]
)
def test_trws_proves_a_tight_field(cost, lp):
    result = rl.solve(field(20, cost, 0), "trws")
    assert result.status == "optimal"
    assert result.energy == pytest.approx(lp, abs=1e-5)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_float32_passes_take_costs_beyond_its_range(scale):
    plain, scaled = (rl.solve(random_grid(COSTS["linear"], (20, 20, 5), scale=s), "trws") for s in (1, scale))
    assert scaled.lower_bound / scale == pytest.approx(plain.lower_bound, rel=1e-6)


def test_a_few_huge_weights_do_not_drown_the_rest():
    rng = np.random.default_rng(2)
    unary, (across, down) = rng.uniform(0, 10, (20, 20, 5)), rng.uniform(0, 2, (2, 20, 20))
    across[3, 4] = down[9, 9] = 1e12
    unary[rng.random(unary.shape) < 0.1] = np.inf
    result = rl.solve(rl.Model.grid(unary, COSTS["linear"], (across[:, 1:], down[1:])), "trws")
    assert result.lower_bound == pytest.approx(result.energy, rel=1e-4)


def test_a_processor_without_wide_vectors_gives_the_same_bound():
    script = (
        "import rangelab as rl, oracles;"
        "print(rl.solve(oracles.field(20, rl.TruncatedQuadratic(9), 0), 'trws', iterations=9).lower_bound)"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    here = rl.solve(field(20, rl.TruncatedQuadratic(9), 0), "trws", iterations=9)
    assert float(printed) == pytest.approx(here.lower_bound, rel=1e-12)


def ragged_model(rng):
    """Tables of every shape, wider and narrower than a vector."""
    counts = rng.choice([1, 2, 7, 8, 9, 19], 7)
    edges = [(a, b) for a in range(7) for b in range(a + 1, 7) if (a + b) % 3]
    tables = rl.Tables([rng.uniform(0, 3, counts[list(edge)]) for edge in edges])
    return rl.Model([rng.uniform(0, 3, count) for count in counts], edges, tables, rng.uniform(1, 2, len(edges)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["ragged", "caps", "positions", "offsets", "metric", "volume", "8 neighbours"])
def test_every_kind_of_model_follows_the_printed_algorithm(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "ragged":
        model = ragged_model(rng)
    elif kind == "volume":
        model = rl.Model.grid(rng.uniform(0, 3, (3, 3, 4, 5)), COSTS["linear"], neighbours=(6, 18, 26)[seed])
    elif kind == "8 neighbours":
        model = rl.Model.grid(rng.uniform(0, 3, (17, 18, 3)), COSTS["linear"], neighbours=8)
    else:
        plain = rl.Model.grid(rng.uniform(0, 2, (3, 4, 13 + 6 * seed)), COSTS["quadratic"], 2)
        model = varied(plain, kind, seed)
    model = model.normalised
    passing = Passing(model)
    passing.iterate(3)
    exists = np.arange(model.n_labels) < model.counts[model.edges[:, :1]]
    assert passing.messages()[exists] == pytest.approx(plain_passing(model, 3, True)[exists], abs=1e-9)
    assert dual_bound(model, passing.duals()) == pytest.approx(plain_bound(model, passing.duals()))
