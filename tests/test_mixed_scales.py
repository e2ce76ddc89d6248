"""Claims at any mix of scales."""

import mixed_scales
import numpy as np
import pytest

import rangelab as rl
from rangelab import checker

# These once gave a wrong answer, or none.
KNOWN = [8, 46, 92, 581, 652, 846, 930, 998, 1189, 1710, 1771, 3471, 9923, 15855, 202522]


@pytest.mark.parametrize("seeds", [KNOWN, range(5000, 5060), range(5060, 5120)], ids=["known", "first", "second"])
def test_solvers_verdicts_and_proofs_in_exact_arithmetic(seeds, tmp_path):
    for seed in seeds:
        mixed_scales.check_seed(seed, tmp_path / "proof.npz")


@pytest.mark.parametrize("weight", [1e11, 1e15])
@pytest.mark.parametrize(("above", "status"), [(np.inf, "optimal"), (1758, "optimal"), (1757, "infeasible")])
def test_a_huge_edge_hides_no_unit(weight, above, status):
    grid = rl.Model.grid(np.random.default_rng(0).integers(0, 10, (20, 20, 8)), rl.Potts(), 6)
    pinned = np.where(np.eye(2, 8), 0, np.inf)
    edges, weights = [*grid.edges, (400, 401)], [*grid.weights, weight]
    model = rl.Model([*grid.unary, *pinned], edges, rl.Potts(), weights, cutoff=weight + above)
    result = rl.solve(model, "exact")
    assert (result.status, result.lower_bound) == (status, weight + 1757 if status == "optimal" else np.inf)
    assert rl.verify(model, result)


@pytest.mark.parametrize(
    ("cost", "weight", "best"), [(rl.TruncatedLinear, 1e22, 411.893757), (rl.TruncatedQuadratic, 3.3e14, 413.294089)]
)
def test_weights_that_mean_must_link(cost, weight, best):
    rng = np.random.default_rng(1)
    unary = rng.random((30, 30, 6))
    weights = [np.where(rng.random(shape) < 0.2, weight, 0.2) for shape in ((30, 29), (29, 30))]
    model = rl.Model.grid(unary, cost(np.inf), weights)
    result = rl.solve(model, "exact")
    assert (result.status, result.energy) == ("optimal", pytest.approx(best))
    assert rl.verify(model, result)


def test_a_small_cutoff_is_not_lost_beside_a_huge_floor(tmp_path):
    tables = rl.Tables([[2e15, 2e15], [0, 2e15]])
    model = rl.Model([[-1e15, 0], [0, -1]], [(0, 1)], tables, cutoff=1e-3)  # only [1, 0] is allowed, at 0
    result = rl.solve(model, "exact")
    assert (result.status, result.energy) == ("optimal", 0)
    assert all(point.lower_bound is None or point.lower_bound <= 0 for point in result.trace)

    rl.verify(model, result).save(path := tmp_path / "proof.npz")
    false_claim = {"labels": [0, 0], "energy": np.inf, "status": "infeasible", "reported": [np.inf, np.inf]}
    np.savez(path, **dict(np.load(path)) | false_claim)
    assert checker.check(path).outcome == "undecided"


def test_a_labelling_at_the_cutoff_never_holds(tmp_path, command):
    model = rl.Model([[0, 3], [1, 0]], [(0, 1)], rl.Potts(), 2, cutoff=2)  # energies 1, 2, 6 and 3
    assert rl.verify(model, [0, 1], factor=4).outcome == "undecided"
    assert rl.verify(model, [1, 1], factor=2).outcome == "violated"
    nothing = rl.Model(model.unary, model.edges, model.pairwise, 2, cutoff=1)
    assert rl.verify(nothing, [1, 1], factor=2).outcome == "undecided"
    rl.write(nothing, path := tmp_path / "model.npz")
    for solver, status in (("exact", 0), ("range-expansion", 3)):
        assert command("solve", path, "--solver", solver, "--proof", tmp_path / "proof.npz").status == status
        assert command("check", tmp_path / "proof.npz").status == status
