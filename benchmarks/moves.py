"""The move solvers and the fixed-point check on full-size stereo pairs, in units of GCO's time; and on hubs."""

import statistics
import time
from collections.abc import Iterator

import numpy as np

import rangelab as rl
from benchmarks.measure import measure, peak_bytes
from benchmarks.messages import PAIRS

Rows = Iterator[dict[str, object]]


def _pairs() -> list[str]:
    from benchmarks.problems import PROBLEMS

    return [problem for problem in PAIRS if problem in PROBLEMS]


def stereo_expansion() -> Rows:
    """Alpha-expansion."""
    from benchmarks.problems import PROBLEMS

    gains = []
    for problem in _pairs():
        ours = measure(problem, "alpha-expansion")
        theirs = measure(problem, "gco-expansion")
        gains.append(theirs.seconds / ours.seconds)
        yield {
            "instance": problem,
            "s": f"{ours.seconds:.3g}",
            "x faster than GCO": f"{gains[-1]:.1f}",
            "energy against GCO": f"{ours.energy / theirs.energy - 1:+.3%}",
            "bytes for each pixel and label": f"{peak_bytes(PROBLEMS[problem], 'alpha-expansion'):.1f}",
        }
    yield dict(enumerate(["geometric mean", "", f"{statistics.geometric_mean(gains):.1f}", "", ""]))


def stereo_ranges() -> Rows:
    """Range Expansion from both starts, and `verify` with all its checks of the result from trws."""
    for problem in _pairs():
        unit = measure(problem, "gco-expansion").seconds
        zeros = measure(problem, "range-expansion")
        messages = measure(problem, "range-expansion", start="trws")
        verified = measure(problem, "verify")
        yield {
            "instance": problem,
            "from zeros, x GCO's time": f"{zeros.seconds / unit:.2f}",
            "from trws": f"{messages.seconds / unit:.2f}",
            "verify": f"{verified.seconds / unit:.2f} ({verified.status})",
            "energy from zeros": f"{zeros.energy:.8g}",
            "energy from trws": f"{messages.energy:.8g}",
            "MB": f"{zeros.megabytes:.0f}",
        }


def _with_hubs(hubs: int, leaves: int) -> rl.Model:
    edges = np.column_stack([np.arange(hubs).repeat(leaves), hubs + np.tile(np.arange(leaves), hubs)])
    return rl.Model(np.random.default_rng(0).uniform(0, 10, (hubs + leaves, 8)), edges, rl.TruncatedLinear(3), 2)


def hubs() -> Rows:
    """The default solver on graphs in which each leaf is joined to every hub."""
    rl.solve(_with_hubs(3, 5000))  # compiles
    for count in (1, 3):
        row: dict[str, object] = {"hubs": count}
        for leaves in (5000, 20000, 80000):
            model = _with_hubs(count, leaves)
            started = time.process_time()
            rl.solve(model)
            row[f"{leaves:,} leaves, s"] = f"{time.process_time() - started:.3g}"
        yield row
