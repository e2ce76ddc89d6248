"""What surrounds the solvers: sweeps, files and start-up. These are wall-clock times."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import psutil

import rangelab as rl
from rangelab.instances import random_field

Rows = Iterator[dict[str, object]]

_CONFIG = """
[[instances]]
kind = "grid"
height = {size}
width = {size}
labels = {size}
M = 2
seeds = {seeds}

[[solvers]]
name = ["alpha-expansion", "alpha-beta-swap", "range-swap", "trws", "bp"]
"""
_BARE_LOOP = """
import rangelab as rl
from rangelab.instances import random_field
from rangelab.verification import Evidence
for seed in range({seeds}):
    model = random_field({size}, {size}, {size}, rl.TruncatedLinear(2), seed)
    evidence = Evidence(model)
    for name in ["alpha-expansion", "alpha-beta-swap", "range-swap", "trws", "bp"]:
        rl.verify(model, rl.solve(model, name), evidence=evidence)
"""


def run_python(*arguments: str, **environment: str) -> tuple[float, float]:
    """The seconds that a command takes, and the peak megabytes of its largest process."""
    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([sys.executable, *arguments], env=os.environ | environment, **quiet)
    while True:
        try:
            status = process.wait(0.05)
            break
        except psutil.TimeoutExpired:
            peak = max(peak, *(_resident(member) for member in [process, *process.children()]))
    if status:
        raise RuntimeError(f"{arguments} ended with status {status}")
    return time.perf_counter() - started, peak / 2**20


def _resident(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def sweeps() -> Rows:
    """Overhead is a one-worker sweep, with its report, less the same solving and verifying in a bare loop."""
    for runs, size in ((1000, 6), (10000, 6)):
        with tempfile.TemporaryDirectory() as folder:
            (config := Path(folder, "small.toml")).write_text(_CONFIG.format(seeds=runs // 5, size=size))
            bare, _ = run_python("-c", _BARE_LOOP.format(seeds=runs // 5, size=size))
            (one, memory), (two, _) = (
                run_python("-m", "rangelab", "sweep", str(config), "--out", f"{folder}/{jobs}", "--jobs", jobs)
                for jobs in "12"
            )
            assert len(pd.read_csv(f"{folder}/2/results.csv")) == runs
            row = {
                "runs": runs,
                "field": f"{size}x{size}x{size}",
                "one worker, s": f"{one:.1f}",
                "overhead, ms a run": f"{1000 * (one - bare) / runs:.2f}",
            }
            report, _ = run_python("-m", "rangelab", "report", f"{folder}/2")
            yield row | {
                "two workers, x faster": f"{one / two:.2f}",
                "MB": f"{memory:.0f}",
                "report, s": f"{report:.1f}",
            }


def files() -> Rows:
    for side, labels in ((26, 20), (82, 20), (500, 2)):
        with tempfile.TemporaryDirectory() as folder:
            rl.write(random_field(side, side, labels, rl.TruncatedLinear(5), 0), path := Path(folder, "field.uai"))
            seconds, memory = run_python("-c", f"import rangelab; rangelab.read({str(path)!r})")
            size = f"{path.stat().st_size / 1e6:.0f}"
            yield {"UAI file, MB": size, "labels": labels, "read, s": f"{seconds:.1f}", "MB": f"{memory:.0f}"}


def start_up() -> Rows:
    solving = "import rangelab as rl, numpy as np; costs = np.random.rand(16, 16, 8)\n"
    solving += "rl.solve(rl.Model.grid(costs, rl.TruncatedLinear(2)), '{}')"
    commands = {"import rangelab": ("-c", "import rangelab"), "rangelab --help": ("-m", "rangelab", "--help")}
    commands |= {
        f"first {solver}": ("-c", solving.format(solver)) for solver in ("range-expansion", "alpha-expansion", "trws")
    }
    for name, arguments in commands.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (run_python(*arguments, NUMBA_CACHE_DIR=cache)[0] for _ in range(3))
        yield {"command": name, "after installing, s": f"{cold:.2f}", "from then on, s": f"{min(warm):.2f}"}
