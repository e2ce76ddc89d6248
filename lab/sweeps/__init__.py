"""Sweeps: every solver of a config on every instance, with a verdict on each run.

config.py reads a plan, runner.py hands its runs to workers (local, or on Dask in cluster.py), a
supervisor.py watches each worker.py, and folder.py stores what comes back.
"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def sweep(
    config: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Run what `out` lacks of a config (a path, or a shipped name), and return all its rows.

    `out` is runs/NAME by default. Unless `quiet`, progress goes to standard error and a comparison
    table to standard output.
    """
    from rangelab.sweeps.driver import run_sweep  # workers import this package, and need none of that

    return run_sweep(config, out, jobs, scheduler, retry_failed, quiet)
