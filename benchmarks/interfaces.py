"""Each feature as users call it: from Python, as a command and in a sweep. Each call is a new process, by the clock."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import rangelab as rl
from benchmarks.plumbing import Rows, run_python
from rangelab.instances import random_field

_USUAL = (23, 31, 12), (150, 200, 24)  # height, width and labels of a small and a large field
_SIZES = {
    "qp": ((3, 4, 4), (12, 14, 8)),
    "socp": ((3, 4, 4), (12, 14, 8)),
    "lp": ((3, 4, 4), (14, 16, 12)),
    "sdp": ((3, 4, 4), (5, 6, 5)),
    "toulbar2": ((3, 4, 4), (6, 7, 8)),
}
_SOLVING = "rl.verify(model, rl.solve(model, {!r}))"


class Job(NamedTuple):
    feature: str
    size: str
    python: str
    command: str
    instances: dict[str, object] | None = None  # of a sweep
    solver: str = "range-expansion"
    tolerance: float | None = None


def interfaces() -> Rows:
    """Every solver's time includes reading or building the model, and verifying. A sweep's includes its report."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for jobs in (_solvers, _images, _worst, _files):
            yield from map(_row, jobs())


def _row(job: Job) -> dict[str, object]:
    script = "-c", f"import rangelab as rl\n{job.python}"
    run_python(*script)  # to compile
    row: dict[str, object] = {"feature": job.feature, "input": job.size}
    row["Python, s"] = f"{run_python(*script)[0]:.1f}"
    row["command, s"] = f"{_command(job.command):.1f}"
    row["sweep, s"] = "" if job.instances is None else f"{_sweep(job):.1f}"
    return row


def _command(line: str) -> float:
    return run_python("-m", "rangelab", *line.split())[0]


def _sweep(job: Job) -> float:
    blocks = {"instances": job.instances or {}, "solvers": {"name": job.solver, "tolerance": job.tolerance}}
    with Path("sweep.toml").open("w") as config:
        for name, keys in blocks.items():
            print(f"[[{name}]]", file=config)
            config.writelines(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)
    with tempfile.TemporaryDirectory(dir=".") as out:
        return _command(f"sweep sweep.toml --jobs 1 --out {Path(out).name}")


def _field(height: int, width: int, labels: int) -> str:
    """Write it to field.npz, and say its size."""
    rl.write(random_field(height, width, labels, rl.TruncatedLinear(6), 101, weights=(0, 3)), "field.npz")
    return f"{height}x{width}x{labels}"


def _solvers() -> Iterator[Job]:
    for solver in rl.SOLVERS:
        for size in _SIZES.get(solver, _USUAL):
            python = "model = rl.read('field.npz')\n" + _SOLVING.format(solver)
            command = f"solve field.npz --solver {solver}"
            yield Job(solver, _field(*size), python, command, {"kind": "file", "path": "field.npz"}, solver)


def _images() -> Iterator[Job]:
    from PIL import Image
    from skimage.data import coins, stereo_motorcycle

    for width, height, labels in ((148, 100, 14), (444, 300, 40)):
        for view, name in zip(stereo_motorcycle()[:2], ("left.png", "right.png"), strict=True):
            Image.fromarray(view).resize((width, height)).save(name)
        python = f"model = rl.stereo_model('left.png', 'right.png', labels={labels}, weight=12)\n"
        python += "rl.verify(model, rl.solve(model, 'exact', tolerance=1e-4))"  # the command's default
        command = f"stereo left.png right.png --labels {labels} --weight 12 --out out{width}.png"
        views = {"kind": "stereo", "left": "left.png", "right": "right.png", "labels": labels, "weight": 12}
        yield Job("stereo", f"{height}x{width}x{labels}", python, command, views, "exact", 1e-4)
    for side in (40, 160):
        Image.fromarray(coins()[:side, :side]).save("coins.png")
        python = "model = rl.restore_model('coins.png')\n" + _SOLVING.format("bp")
        command = f"restore coins.png --solver bp --out out{side}.png"
        image = {"kind": "restore", "image": "coins.png"}
        yield Job("restore, by bp", f"{side}x{side}x256", python, command, image, "bp")


def _worst() -> Iterator[Job]:
    for labels in (6, 10):
        python = f"rl.worst_case(rl.TruncatedLinear(3), {labels})"
        instances = {"kind": "worst-case", "M": 3, "labels": labels}
        yield Job("worst-case", f"{labels} labels", python, f"worst-case --M 3 --labels {labels}", instances)
    for labels in (5, 11):
        python = f"rl.worst_gap(rl.TruncatedLinear(3), {labels})"
        instances = {"kind": "worst-gap", "M": 3, "labels": labels}
        yield Job("worst-gap", f"{labels} labels", python, f"worst-gap --M 3 --labels {labels}", instances, "lp-fast")


def _files() -> Iterator[Job]:
    for shape in _USUAL:
        size = _field(*shape)
        _command(f"solve field.npz --solver exact --proof {size}.npz")
        yield Job("check", size, f"from rangelab import checker\nchecker.check('{size}.npz')", f"check {size}.npz")
        yield Job("convert", size, "rl.write(rl.read('field.npz'), 'field.uai')", f"convert field.npz {size}.uai")
