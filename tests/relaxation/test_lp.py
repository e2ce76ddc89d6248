import highspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import COSTS, field, optimum, small_model

import rangelab as rl
from rangelab.solvers.relaxation.rounding import round_marginals

LINEAR, QUADRATIC = rl.TruncatedLinear, rl.TruncatedQuadratic


def frustrated(seed, variables=12, labels=6, forbidden=0.0):
    """Strong random tables, whose LP is nearly always fractional."""
    model = small_model(seed, "tables", variables, labels, forbidden)
    return rl.Model(model.unary / 8, model.edges, model.pairwise, model.weights)


@pytest.mark.parametrize(
    ("side", "cost", "seed", "value", "tight"),
    [
        (10, LINEAR(5), 0, 375.059079, True),
        (10, QUADRATIC(25), 0, 377.356187, True),
        (20, LINEAR(5), 0, 1675.577439, True),
        (20, QUADRATIC(25), 0, 1693.35558, True),
        (20, LINEAR(2), 1, 1689.854575, False),
        (20, LINEAR(2), 3, 1625.68092, False),
        (20, LINEAR(2), 5, 1645.327885, False),
        (50, LINEAR(2), 0, 10672.161674, False),
        (50, LINEAR(5), 0, 11008.911731, True),
        (50, QUADRATIC(25), 0, 11107.33842, True),
    ],
)
def test_known_values(side, cost, seed, value, tight):
    model = field(side, cost, seed)
    for solver in ["lp-fast"] + ["lp"] * (side == 10) + ["exact"] * tight:
        result = rl.solve(model, solver)
        assert (result.lower_bound, result.lp_value) == pytest.approx((value, value), abs=2e-6)
        assert (result.status == "optimal") == tight
        assert solver == "exact" or (result.fractional_share == 0) == tight


@given(st.integers(0, 10**6), st.sampled_from([0, 0.15, 0.4]), st.sampled_from([1e-9, 1, 1e12]))
def test_lp_fast_finds_the_value_of_lp(seed, forbidden, scale):
    model = frustrated(seed, 8, 6, forbidden)
    model = rl.Model(model.unary * scale, model.edges, model.pairwise, model.weights * scale)
    standard, fast = rl.solve(model, "lp"), rl.solve(model, "lp-fast")
    assert fast.lower_bound - model.floor == pytest.approx(standard.lower_bound - model.floor, rel=1e-7)
    if fast.status != "infeasible":
        assert fast.relaxed_energy - model.floor == pytest.approx(standard.relaxed_energy - model.floor, rel=1e-7)


def test_the_marginals_are_a_point_that_costs_what_is_reported():
    """Fixing them leaves one transport problem on each edge."""
    from scipy.optimize import linprog

    model = frustrated(0)
    result, h = rl.solve(model, "lp-fast"), model.n_labels
    sums = np.vstack([np.kron(np.eye(h), np.ones(h)), np.kron(np.ones(h), np.eye(h))])
    tables = model.tables(np.arange(model.n_edges))
    pairs = [
        linprog(T.ravel(), A_eq=sums, b_eq=result.marginals[ends].ravel()).fun
        for T, ends in zip(tables, model.edges, strict=True)
    ]
    assert result.fractional_share > 0.5
    assert (result.marginals * model.unary).sum() + sum(pairs) == pytest.approx(result.relaxed_energy)


def test_a_looser_tolerance_leaves_an_honest_bracket():
    result = rl.solve(field(20, LINEAR(2), 1), "lp-fast", tolerance=1e-3)
    assert result.lower_bound <= 1689.854575 <= result.relaxed_energy + 1e-6 <= 1.001 * result.lower_bound


def test_the_integrality_gap():
    model = rl.Model(np.zeros((3, 2)), [(0, 1), (1, 2), (2, 0)], rl.Tables(np.eye(2)))
    result = rl.solve(model, "exact")
    assert (result.integrality_gap, result.fractional_share) == (1, 1)
    assert rl.solve(model, "lp").integrality_gap is None


@pytest.mark.parametrize("length", [1, 3, None])
def test_rounding_keeps_the_marginals(length):
    marginals, rng = np.array([[0.5, 0, 0.2, 0.3, 0], [0, 0.1, 0, 0, 0.9]]), np.random.default_rng(0)
    draws = np.array([round_marginals(marginals, length, rng) for _ in range(3000)])
    assert (draws[..., None] == np.arange(5)).mean(axis=0) == pytest.approx(marginals, abs=0.03)


def test_one_threshold_is_exact_for_untruncated_costs():
    model = rl.Model(np.zeros((5, 4)), [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)], COSTS["untruncated"])
    labels = round_marginals(np.full((5, 4), 0.25), None, np.random.default_rng(1))
    assert model.energy(labels) == 0


@pytest.mark.parametrize("rounding", ["interval", "kleinberg-tardos", "threshold"])
def test_more_draws_never_round_worse(rounding):
    model = frustrated(1)
    one, many = (rl.solve(model, "lp-fast", rounding=rounding, draws=draws).energy for draws in (1, 200))
    assert rl.solve(model, "exact").energy <= many < one


def test_the_mps_file_has_the_same_optimum(tmp_path):
    model, highs = frustrated(2, forbidden=0.1), highspy.Highs()
    rl.write(model, tmp_path / "model.mps")
    highs.readModel(str(tmp_path / "model.mps"))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(rl.solve(model, "lp").lower_bound)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("cost", ["linear", "tables"])
def test_huge_costs_beside_small_ones_drown_nothing(seed, cost):
    model, rng = small_model(seed, cost, 6, 5, forbidden=0.2), np.random.default_rng(seed)
    unary = np.where(rng.random((6, 5)) < 0.2, 1e15, model.unary / 8)
    weights = np.where((rng.random(model.n_edges) < 0.3) & (cost == "linear"), 1e10, model.weights)
    model = rl.Model(unary, model.edges, model.pairwise, weights).normalised
    fast, best = rl.solve(model, "lp-fast"), rl.solve(model, "exact")
    assert fast.lower_bound == pytest.approx(rl.solve(model, "lp").lower_bound, rel=1e-7)
    assert (best.energy, best.status != "limit") == (pytest.approx(optimum(model)), True)
    assert rl.verify(model, rl.solve(model, "alpha-expansion")).outcome in ("holds", "no-guarantee")
