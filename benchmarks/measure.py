"""One solver on one instance, in a process of its own, with compiled code warm."""

import functools
import multiprocessing
import os
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

import rangelab as rl
from rangelab.instances import random_field
from rangelab.solvers.support.clock import CLOCK


class Measured(NamedTuple):
    seconds: float  # of processor time; on more than one core, of the clock
    energy: float
    status: str
    megabytes: float  # the process's peak, with the instance and Python itself


@functools.cache
def measure(problem: str, solver: str, cores: int = 1, **options: Any) -> Measured:
    return apart(_measure, problem, solver, cores, options)


def apart[T](job: Callable[..., T], *arguments: Any) -> T:
    """Do a job in a new process. A spawned one would inherit this one's peak memory as its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(job, *arguments).result()


def _measure(problem: str, solver: str, cores: int, options: dict[str, Any]) -> Measured:
    os.environ["NUMBA_NUM_THREADS"] = str(cores)  # before numba is imported
    from benchmarks.problems import PROBLEMS

    model, clock = PROBLEMS[problem](), time.process_time if cores == 1 else time.perf_counter
    prepare = _OTHERS.get(solver, functools.partial(_ours, solver, options))
    prepare(random_field(1 if model.n_edges < model.n_variables else 16, 16, 3, rl.TruncatedLinear(1.5), 0))()
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        job = prepare(model)
        started = clock() - _compiling()
        labels, status = job()
        times.append(clock() - _compiling() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measured(min(times), model.energy(labels), status, peak)


def peak_bytes(build: Callable[[], rl.Model], solver: str, **options: Any) -> float:
    """Of all arrays, the model's included, for each variable and label."""
    rl.solve(build(), solver, time_limit=1, **options)  # loads the compiled code
    tracemalloc.start()
    model = build()
    rl.solve(model, solver, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / (model.n_variables * model.n_labels)


def _compiling() -> float:
    """The seconds spent on it so far. A large instance may need a kernel that the warm-up did not."""
    return time.perf_counter() - CLOCK.now()


Job = Callable[[], tuple[Any, str]]


def _ours(solver: str, options: dict[str, Any], model: rl.Model) -> Job:
    def job() -> tuple[Any, str]:
        result = rl.solve(model, solver, **options)
        return result.labels, result.status

    return job


def _passing(reweighted: bool, model: rl.Model) -> Job:
    """100 iterations, with no stop at the optimum."""
    from rangelab.solvers.messages.passing import Passing

    passing = Passing(model.normalised, reweighted)
    passing.iterate(4)

    def job() -> tuple[Any, str]:
        passing.iterate(100)
        return passing.decode(), ""

    return job


def _whole(model: rl.Model) -> tuple[Any, Any, Any]:
    """Costs as whole numbers, for the peers."""
    scale, every = 1 if model.whole else 1000, np.arange(model.n_labels)
    table = model.convex.truncated(model.n_labels)[abs(every[:, None] - every)]
    return tuple(np.rint(costs).astype(np.int32) for costs in (model.unary * scale, table, model.weights * scale))


def _gco(move: str, model: rl.Model) -> Job:
    """One cycle at a time until the energy stops falling, which is faster than GCO's default."""
    import bkgco

    unary, table, weights = _whole(model)
    peer = bkgco.GCO(model.n_variables, model.n_labels)
    peer.set_data_cost(unary)
    peer.set_smooth_cost(table)
    peer.set_neighbors(tuple(model.edges.T.astype(np.int32, order="C")), weights)

    def job() -> tuple[Any, str]:
        before = None
        while (energy := getattr(peer, move)(1)) != before:
            before = energy
        return peer.get_labeling(), "converged"

    return job


def _fastmin(model: rl.Model) -> Job:
    """It takes only grids with one weight."""
    from maxflow.fastmin import aexpansion_grid

    unary, table, weights = _whole(model)
    costs, start = unary.reshape(*model.shape, -1).astype(float), np.zeros(model.shape, np.int64)
    return lambda: (aexpansion_grid(costs, table * float(weights[0]), labels=start), "converged")


def _min_marginals(model: rl.Model) -> Job:
    return lambda: (rl.min_marginals(model).argmin(axis=1), "")


def _verify(model: rl.Model) -> Job:
    """All that is claimed of Range Expansion's result."""
    result = _fixed_point(model)
    return lambda: (result.labels, rl.verify(model, result, time_limit=600).outcome)


_fixed_point = functools.cache(functools.partial(rl.solve, start="trws"))

_OTHERS: dict[str, Callable[[rl.Model], Job]] = {
    "gco-expansion": functools.partial(_gco, "expansion"),
    "gco-swap": functools.partial(_gco, "swap"),
    "fastmin": _fastmin,
    "trws-100": functools.partial(_passing, True),
    "bp-100": functools.partial(_passing, False),
    "verify": _verify,
    "min-marginals": _min_marginals,
}
