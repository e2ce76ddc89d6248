import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import all_energies, field, small_model, toulbar2_labels

import rangelab as rl
from rangelab import checker
from rangelab.instances import random_graph
from rangelab.solvers.cycles.tightening import Tightening
from rangelab.solvers.exact import search, solver
from rangelab.solvers.messages.passing import Passing
from rangelab.solvers.support.clock import CLOCK

CHAIN = rl.Model(
    [[5, 2], [2, 4], [3, 6], [7, 3]],
    [(0, 1), (1, 2), (2, 3)],
    rl.Tables([[[0, 1], [1, 0]], [[1, 3], [2, 0]], [[0, 1], [4, 1]]]),
)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("without", [[], ["elimination"], ["elimination", "cycles"]])
def test_against_toulbar2(seed, without, tmp_path, monkeypatch):
    if "elimination" in without:
        for module in (solver, search):
            monkeypatch.setattr(module, "elimination_order", lambda *_: None)
    if "cycles" in without:
        monkeypatch.setattr(Tightening, "add_cycles", lambda *_, **__: 0)
    model = small_model(seed, "tables", 9, 6, forbidden=seed % 2 / 10)
    model = rl.Model(model.unary / 3, model.edges, model.pairwise, model.weights)
    rl.write(model, tmp_path / "model.LG")
    result = rl.solve(model, "exact")
    assert (result.status, result.bound_source) == ("optimal", "branch and bound")
    assert result.energy == pytest.approx(model.energy(toulbar2_labels(tmp_path / "model.LG")))
    rl.verify(model, result).save(tmp_path / "proof.npz")
    assert checker.check(tmp_path / "proof.npz").outcome == "holds"


def test_a_fractional_field_is_closed_on_its_core():
    result = rl.solve(field(20, rl.TruncatedLinear(2), 3), "exact")
    assert result.status == "optimal"
    assert result.energy == pytest.approx(1626.004608)
    assert result.lower_bound == pytest.approx(result.energy, rel=1e-9)


def test_the_result_says_how_it_was_proved():
    sources = [rl.solve(model, "exact").bound_source for model in (CHAIN, small_model(0, "untruncated"))]
    assert sources[0] == "duals"
    assert sources[1] == "minimum cut"


def test_a_cutoff_below_the_optimum_is_infeasible():
    results = [rl.solve(rl.Model(CHAIN.unary, CHAIN.edges, CHAIN.pairwise, cutoff=c), "exact") for c in (13, 14)]
    assert [(result.status, result.energy) for result in results] == [("infeasible", np.inf), ("optimal", 13)]


def test_the_worked_chain():
    assert rl.min_marginals(CHAIN).tolist() == [[15, 13], [13, 15], [13, 16], [16, 13]]
    assert rl.beliefs(CHAIN).tolist() == [[2, 0], [0, 2], [0, 3], [3, 0]]
    assert rl.solve(CHAIN, "bp").labels.tolist() == [1, 0, 0, 1]


@given(st.integers(0, 10**6), st.sampled_from(["linear", "quadratic", "tables"]), st.sampled_from([0, 0.3]))
def test_min_marginals_against_enumeration(seed, cost, forbidden):
    model = small_model(seed, cost, 6, 3, forbidden)
    labellings, energies = all_energies(model)
    expected = [[energies[labellings[:, a] == i].min() for i in range(3)] for a in range(6)]
    np.testing.assert_allclose(rl.min_marginals(model), expected, rtol=1e-9, atol=1e-9)


def test_min_marginals_of_a_large_tree_agree_with_its_optimum():
    model = random_graph("tree", 20000, 8, rl.TruncatedQuadratic(9), 0)
    np.testing.assert_allclose(rl.min_marginals(model).min(axis=1), rl.solve(model, "exact").energy)


def test_min_marginals_refuse_many_cycles():
    with pytest.raises(rl.TooLarge, match="too many cycles"):
        rl.min_marginals(field(10, rl.Potts(), 0))


@given(st.integers(0, 10**6))
def test_messages_change_no_energy_and_give_a_bound(seed):
    model = small_model(seed, "tables", 4, 3, forbidden=0.1)
    messages = np.random.default_rng(seed).normal(size=(model.n_edges, 2, 3))
    energies = all_energies(model)[1]
    np.testing.assert_allclose(all_energies(rl.reparameterise(model, messages))[1], energies, atol=1e-12)
    assert rl.message_bound(model, messages) <= energies.min() + 1e-12


def test_a_stop_in_the_core_leaves_a_valid_bracket():
    model = field(20, rl.TruncatedLinear(2), 1)
    stopped = rl.solve(model, "exact", callback=lambda point: point.energy < 1690.4680)
    assert stopped.status == "limit"
    assert stopped.lower_bound < 1690.467904 <= stopped.energy + 1e-6


@pytest.mark.parametrize("limit", [12, 24, 48, 80])
def test_at_a_short_limit_it_is_no_worse_than_bp_with_a_quarter_of_the_time(limit, monkeypatch):
    """The clock counts iterations."""
    ticks = []
    iterate_once = Passing._iterate_once
    monkeypatch.setattr(Passing, "_iterate_once", lambda *arguments: ticks.append(iterate_once(*arguments)))
    monkeypatch.setattr(CLOCK, "now", lambda: len(ticks))
    model = random_graph("random", 1500, 20, rl.TruncatedLinear(5), 10, weights=(0, 3))
    simpler = rl.solve(model, "bp", time_limit=limit / 4)
    result = rl.solve(model, "exact", time_limit=limit, callback=lambda point: point.energy <= simpler.energy)
    assert result.energy <= simpler.energy


def test_on_a_loose_field_it_soon_has_the_labelling_of_bp():
    model = field(50, rl.TruncatedLinear(2), 2)
    energy = rl.solve(model, "bp").energy
    stopped = rl.solve(model, "exact", callback=lambda point: point.energy <= energy + 1e-6)
    assert stopped.energy == pytest.approx(energy)
