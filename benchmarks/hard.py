"""`exact` against toulbar2, on a folder of model files. Each reads the file itself, in a process of its own."""

import lzma
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import rangelab as rl
from benchmarks.measure import apart

SECONDS = 10
FOLDER = "RANGELAB_MODELS"
_PATTERNS = ("*.uai", "*.wcsp", "*.LG", "*.uai.xz", "*.wcsp.xz", "*.LG.xz")


class Outcome(NamedTuple):
    labels: list[int] | None
    gap: float | None  # from its labelling down to its bound
    seconds: float | None  # to prove the optimum, not counting reading or compiling


def against_toulbar2() -> Iterator[dict[str, Any]]:
    """Each solver's energy and bound after SECONDS, and the seconds that it took if it proved the optimum."""
    if FOLDER not in os.environ:
        yield {"skipped": "give a folder of .uai, .LG or .wcsp files with --models"}
        return
    for path in sorted(path for pattern in _PATTERNS for path in Path(os.environ[FOLDER]).glob(pattern)):
        try:
            model = rl.read(path)
        except rl.InputError:  # such as a model that is not pairwise
            continue
        row = {"file": path.name}
        for name, solver in (("exact", _exact), ("toulbar2", _toulbar2)):
            labels, gap, seconds = apart(solver, path)
            energy = float("inf") if labels is None else model.energy(labels)
            row[f"{name} energy"] = f"{energy:.10g}"
            row[f"{name} bound"] = "" if gap is None else f"{energy - gap:.10g}"
            row[f"{name} proved in, s"] = "" if seconds is None else f"{seconds:.3g}"
        yield row


def _exact(path: Path) -> Outcome:
    rl.solve(rl.read(path), "exact", time_limit=1)  # loads the compiled code
    result = rl.solve(rl.read(path), "exact", time_limit=SECONDS)
    bounded = result.lower_bound is not None and result.energy < float("inf")
    gap = result.energy - result.lower_bound if bounded else None
    return Outcome(result.labels.tolist(), gap, result.seconds if result.status == "optimal" else None)


def _toulbar2(path: Path) -> Outcome:
    """Its costs for a UAI file are shifted and scaled, so only the gap between two of them is of use."""
    import pytoulbar2

    whole = ".wcsp" in path.suffixes
    network = pytoulbar2.CFN(resolution=0 if whole else 7)
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix == ".xz":
            (plain := Path(folder, path.stem)).write_bytes(lzma.decompress(path.read_bytes()))
            path = plain
        network.Read(str(path))
    started = time.perf_counter()
    solution = network.Solve(timeLimit=SECONDS)
    seconds = time.perf_counter() - started
    if solution is None:
        return Outcome(None, None, None)
    gap = solution[1] - network.GetDDualBound()
    return Outcome(solution[0], gap, seconds if gap <= 0 else None)
