"""Going on from an earlier result, and watching a run."""

import pickle
import weakref

import numpy as np
import pytest
from oracles import field

import rangelab as rl
from rangelab.instances import random_graph
from rangelab.solvers.messages.passing import Passing


@pytest.fixture
def counted(monkeypatch):
    """Solve, and count the iterations."""
    calls = []
    iterate_once = Passing._iterate_once
    monkeypatch.setattr(Passing, "_iterate_once", lambda *arguments: calls.append(iterate_once(*arguments)))

    def solve(*arguments, **options):
        calls.clear()
        return rl.solve(*arguments, **options), len(calls)

    return solve


def changed(model, how):
    rng = np.random.default_rng(0)
    unary = model.unary.copy()
    if how == "all a little":
        return model.replaced(unary=unary * rng.uniform(0.99, 1.01, unary.shape))
    some = rng.random(len(unary)) < 0.01
    unary[some] = unary[rng.integers(len(unary), size=some.sum())]
    return model.replaced(unary=unary)


@pytest.mark.parametrize("how", ["all a little", "a few wholly"])
@pytest.mark.parametrize("form", ["grid", "graph", "pickled"])
def test_earlier_messages_save_four_fifths_of_the_iterations(counted, how, form):
    model = field(50, rl.TruncatedLinear(5), 1)
    if form == "graph":
        model = rl.Model(model.unary, model.edges, model.pairwise, model.weights)
    earlier = rl.solve(model, "trws")
    if form == "pickled":
        earlier = pickle.loads(pickle.dumps(earlier))
    cold, from_zeros = counted(changed(model, how), "trws")
    warm, resumed = counted(changed(model, how), "trws", start=earlier)
    assert (warm.status, warm.energy) == ("optimal", pytest.approx(cold.energy))
    assert 5 * resumed <= from_zeros


@pytest.mark.parametrize("model", [field(20, rl.TruncatedLinear(5), 0), random_graph("random", 60, 5, rl.Potts(), 0)])
def test_bp_goes_on_from_its_own_fixed_point(counted, model):
    earlier, from_zeros = counted(model, "bp")
    again, resumed = counted(model, "bp", start=earlier)
    assert again.status == "converged"
    assert again.energy <= earlier.energy
    assert 5 * resumed <= from_zeros


@pytest.mark.parametrize("solver", ["bp", "exact"])
def test_bp_and_exact_save_four_fifths_after_a_small_change(counted, solver):
    model = field(50, rl.TruncatedLinear(5), 1)
    earlier = rl.solve(model, solver)
    cold, from_zeros = counted(changed(model, "all a little"), solver)
    warm, resumed = counted(changed(model, "all a little"), solver, start=earlier)
    assert (warm.status, warm.energy) == (cold.status, pytest.approx(cold.energy))
    assert 5 * resumed <= from_zeros


@pytest.mark.parametrize("solver", ["bp", "trws"])
def test_a_result_is_never_worse_than_its_start(solver):
    model = field(20, rl.TruncatedLinear(5), 0)
    best = rl.solve(model, "trws")
    assert rl.solve(model, solver, iterations=1).energy > best.energy
    for start in (best, best.labels, best.labels.tolist(), "trws"):
        assert rl.solve(model, solver, iterations=1, start=start).energy == best.energy


def test_messages_for_another_graph_are_not_used():
    first, second = (random_graph("random", 60, 5, rl.Potts(), seed) for seed in (0, 1))
    assert first.n_edges == second.n_edges
    earlier = rl.solve(first, "trws")
    cold = rl.solve(second, "trws", iterations=2)
    assert np.array_equal(rl.solve(second, "trws", iterations=2, start=earlier).duals, cold.duals)
    with pytest.raises(rl.InputError, match="start must have shape"):
        rl.solve(field(5, rl.Potts(), 0), "trws", start=earlier)
    with pytest.raises(rl.InputError, match="Only moves start from 'random'"):
        rl.solve(first, "bp", start="random")


def test_a_callback_sees_the_bound_every_40_iterations_and_can_stop_the_run(counted):
    model = field(20, rl.TruncatedLinear(2), 1)
    result, done = counted(model, "trws", iterations=400)
    assert done == 400
    assert len({point.lower_bound for point in result.trace}) >= 10
    for solver in ("bp", "trws"):
        stopped, done = counted(model, solver, callback=lambda _: True)
        assert stopped.status == "limit"
        assert done <= 20


def test_a_result_does_not_keep_the_one_that_it_started_from():
    model = field(20, rl.TruncatedLinear(5), 0)
    result = rl.solve(model, "trws", iterations=1)
    earlier = weakref.ref(result.dual_point)
    result = rl.solve(model, "trws", iterations=1, start=result)
    assert earlier() is None
