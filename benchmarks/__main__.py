"""Run benchmark suites, and print each as a Markdown table."""

import argparse
import os
import platform
from pathlib import Path

for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

from benchmarks import exact, hard, images, interfaces, messages, models, moves, plumbing, solvers, sweeping, worst  # noqa: E402

SUITES = {
    "binary-moves": solvers.binary_moves,
    "range-moves": solvers.range_moves,
    "stereo-expansion": moves.stereo_expansion,
    "stereo-ranges": moves.stereo_ranges,
    "hubs": moves.hubs,
    "messages": solvers.messages,
    "trws-calls": messages.whole_calls,
    "warm-starts": messages.warm_starts,
    "lp": solvers.relaxation,
    "stereo-exact": exact.stereo,
    "loose-fields": exact.loose_fields,
    "at-a-limit": exact.at_a_limit,
    "toulbar2": hard.against_toulbar2,
    "chains": solvers.chains,
    "volumes": models.volumes,
    "costs": models.costs,
    "unwrapping": models.unwrapping,
    "sweeps": plumbing.sweeps,
    "references": sweeping.references,
    "own-code": sweeping.own_code,
    "interfaces": interfaces.interfaces,
    "full-size": images.full_size,
    "files": plumbing.files,
    "start-up": plumbing.start_up,
    "worst-case": solvers.worst_cases,
    "tight-factor": worst.tight_factors,
    "worst-gap": worst.worst_gaps,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--images", type=Path, help="a folder with tsukuba/, venus/, teddy/ and penguin/")
    parser.add_argument("--models", type=Path, help="a folder of .uai and .wcsp files, for the toulbar2 suite")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suites {sorted(unknown)}")
    if arguments.images:
        os.environ["RANGELAB_IMAGES"] = str(arguments.images)
    if arguments.models:
        os.environ[hard.FOLDER] = str(arguments.models)
    print(f"{platform.platform()}, Python {platform.python_version()}, {os.cpu_count()} cores")
    for name in arguments.suites or SUITES:
        print(f"\n### {name}\n")
        for number, row in enumerate(SUITES[name]()):
            if number == 0:
                print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
            print(f"| {' | '.join(map(str, row.values()))} |", flush=True)


if __name__ == "__main__":
    main()
