"""`rangelab solve`, `rangelab convert` and `rangelab solvers`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import rangelab
from rangelab.atomic import check_outputs, replacing
from rangelab.cli.outcome import AsJson, Interval, Iterations, Proof, Request, Solver, TimeLimit

ModelFile = Annotated[Path, Argument(help="A .uai, .LG, .wcsp, .h5 or .npz file; text may be compressed.")]
Observed = Annotated[Path | None, Option(help="A .evid file of observed labels.")]


def solve(
    file: ModelFile,
    solver: Solver = None,
    evidence: Observed = None,
    out: Annotated[Path | None, Option(help="Save the labelling here: as text, or as .npy.")] = None,
    time_limit: TimeLimit = None,
    interval: Interval = None,
    iterations: Iterations = None,
    proof: Proof = None,
    as_json: AsJson = False,
) -> None:
    """Find a labelling of low energy for a model file."""
    request = Request(solver, time_limit, interval, iterations, proof, as_json)
    check_outputs([out, proof], [file, evidence])

    def keep(result: rangelab.Result) -> dict[str, Any]:
        if out:
            with replacing(out) as scratch:
                if scratch.suffix == ".npy":
                    np.save(scratch, result.labels)
                else:
                    np.savetxt(scratch, np.atleast_2d(result.labels), "%d")
        return {}

    request.answer(rangelab.read(file, evidence), keep)


def convert(
    file: ModelFile,
    out: Annotated[Path, Argument(help="A .npz, .uai or .LG file; or .mps for the standard LP.")],
    evidence: Observed = None,
) -> None:
    """Write a model file in another format."""
    check_outputs([out], [file, evidence])
    rangelab.write(rangelab.read(file, evidence), out)


def solvers() -> None:
    """List the solvers, with what each accepts and guarantees."""
    for solver in rangelab.SOLVERS.values():
        accepts = "truncated convex costs" if solver.convex_only else "any model"
        print(f"{solver.name}\n  {solver.summary}\n  Accepts: {accepts}. Guarantees: {solver.guarantee}.")
        print(f"  Options: {', '.join(solver.options)}.\n  Cite: {solver.cite}.\n")
