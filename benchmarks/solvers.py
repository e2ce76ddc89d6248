"""Our solvers beside their peers. Each suite yields the rows of a table."""

import os
import statistics
import time
from collections.abc import Iterator

import rangelab as rl
from benchmarks.measure import Measured, measure

Rows = Iterator[dict[str, object]]
STEREO = [f"{pair} {distance}" for pair in ("tsukuba", "venus", "teddy") for distance in ("linear", "quadratic")]


def _present(*names: str) -> list[str]:
    from benchmarks.problems import PROBLEMS

    return [
        problem
        for name in names
        for problem in PROBLEMS
        if problem == name or (name.endswith(" ") and problem.startswith(name))
    ]


def _seconds(run: Measured) -> str:
    return f"{'>' if run.status == 'limit' else ''}{run.seconds:.3g}"


def _ratio(slow: Measured, fast: Measured) -> str:
    return f"{'>' if slow.status == 'limit' else ''}{slow.seconds / fast.seconds:,.1f}"


def _gco_expansion(problem: str) -> Measured:
    """GCO refuses quadratic expansion, so the yardstick is its time on the linear form."""
    return measure(f"{problem.split(',')[0].replace('quadratic', 'linear')}", "gco-expansion")


def binary_moves() -> Rows:
    small = ("field linear", "field x10 linear", "graph linear", "graph x10 linear")
    jobs = {
        ("alpha-expansion", "gco-expansion"): (*small, "motorcycle linear", "penguin linear", "field x400 linear"),
        ("alpha-beta-swap", "gco-swap"): (*small, "field quadratic", *STEREO[:3], "motorcycle linear"),
    }
    for (solver, peer), problems in jobs.items():
        gains = []
        for problem in _present(*problems):
            ours, theirs = measure(problem, solver), measure(problem, peer)
            gains.append(theirs.seconds / ours.seconds)
            fastmin = solver == "alpha-expansion" and problem == "motorcycle linear"
            row = {
                "solver": solver,
                "instance": problem,
                "s": _seconds(ours),
                "x faster than GCO": _ratio(theirs, ours),
            }
            yield row | {
                "than fastmin": _ratio(measure(problem, "fastmin"), ours) if fastmin else "",
                "energy against GCO": f"{ours.energy / theirs.energy - 1:+.3%}",
                "MB": f"{ours.megabytes:.0f}",
                "GCO MB": f"{theirs.megabytes:.0f}",
            }
        yield dict(enumerate([solver, "geometric mean", "", f"{statistics.geometric_mean(gains):.1f}", *[""] * 4]))


def range_moves() -> Rows:
    against_fresh = ("field linear", "field quadratic", "graph linear", "tsukuba linear")
    for solver in ("range-expansion", "range-swap"):
        for problem in _present(*against_fresh[:3], "field x10 linear", *STEREO[:2]):
            ours = measure(problem, solver)
            fresh = {"engine": "pymaxflow", "time_limit": 15 * ours.seconds + 5}
            yield {
                "solver": solver,
                "instance": problem,
                "s": _seconds(ours),
                "x faster than fresh graphs": _ratio(measure(problem, solver, **fresh), ours)
                if problem in against_fresh
                else "",
                "x the time of GCO": _ratio(ours, _gco_expansion(problem)),
                "energy": f"{ours.energy:.8g}",
                "MB": f"{ours.megabytes:.0f}",
            }


def messages() -> Rows:
    problems = ("field linear", "field quadratic", "graph x10 linear", *STEREO[:2], "tsukuba linear, as a graph")
    for problem in _present(*problems, "teddy linear", "motorcycle linear", "penguin quadratic"):
        trws, bp = measure(problem, "trws-100"), measure(problem, "bp-100")
        yield {
            "instance": problem,
            "TRW-S, ms an iteration": f"{10 * trws.seconds:.3g}",
            "BP": f"{10 * bp.seconds:.3g}",
            "TRW-S iterations in GCO's time": f"{100 * _gco_expansion(problem).seconds / trws.seconds:.0f}",
            "on all cores, x faster": _ratio(trws, measure(problem, "trws-100", cores=os.cpu_count())),
            "MB": f"{trws.megabytes:.0f}",
        }


def relaxation() -> Rows:
    for problem in _present("20x20 "):
        standard, fast = measure(problem, "lp"), measure(problem, "lp-fast")
        yield {
            "instance": problem,
            "LP": "tight" if fast.status == "optimal" else "fractional",
            "lp, s": _seconds(standard),
            "lp-fast, x faster": _ratio(standard, fast),
            "to 0.1%, x faster": _ratio(standard, measure(problem, "lp-fast", tolerance=1e-3)),
        }


def chains() -> Rows:
    for problem in _present("chain "):
        runs = {solver: measure(problem, solver) for solver in ("exact", "min-marginals")}
        row = {"instance": problem} | {f"{solver}, s": _seconds(run) for solver, run in runs.items()}
        yield row | {"MB": f"{max(run.megabytes for run in runs.values()):.0f}"}


def worst_cases() -> Rows:
    linear = [(1, 1, 3), (2, 1, 4), (2, 2, 8), (2, 3, 8), (2, 3, 12), (2, 3, 20), (3, 3, 10), (3, 4, 10)]
    quadratic = [(4, 1, 6), (4, 2, 10), (4, 3, 10), (9, 3, 10), (9, 4, 10)]
    for kind, sizes in ((rl.TruncatedLinear, linear), (rl.TruncatedQuadratic, quadratic)):
        for M, length, labels in sizes:
            started = time.process_time()
            worst = rl.worst_case(kind(M), labels, length)
            row = {"distance": kind.name, "M": M, "L": length, "labels": labels, "worst ratio": f"{worst.ratio:.4f}"}
            yield row | {"B": f"{worst.bound:.4g}", "s": f"{time.process_time() - started:.2g}"}
