"""The certified bound in the corners where a careless one is too high."""

import numpy as np

import rangelab as rl
from rangelab.solvers.messages.bound import dual_bound


def test_huge_duals_cannot_round_the_bound_up():
    model = rl.Model([[0, np.inf], [np.inf, 0], [0, 9]], [(0, 1), (1, 0)], rl.Potts(), 1.5)
    assert dual_bound(model, np.full((2, 2), -(2.0**53))) <= 3


def test_a_dear_label_still_counts():
    model = rl.Model([[0, 1000], [np.inf, 0]], [(0, 1)], rl.Potts(), 5000)
    assert dual_bound(model, np.zeros((1, 2))) <= 1000
