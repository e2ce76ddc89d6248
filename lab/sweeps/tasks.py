"""What passes between a sweep and its workers."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import rangelab.solvers


class Input(NamedTuple):
    """A file that a run depends on."""

    path: Path
    digest: str


def as_input(path: Path) -> Input:
    try:
        with path.open("rb") as file:
            return Input(path, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError:
        return Input(path, "unreadable")  # its rows will say why


class Limits(NamedTuple):
    time: float
    verify_time: float
    memory: float | None  # GiB


@dataclass(frozen=True)
class Problem:
    kind: str
    settings: dict[str, Any]
    seed: int
    files: dict[str, Input]
    columns: dict[str, Any]

    @functools.cached_property
    def key(self) -> str:
        settings = {key: value for key, value in self.settings.items() if key not in self.files}
        files = {key: (file.digest, file.path.suffixes) for key, file in self.files.items()}
        return _digest(self.kind, settings, self.seed, files)


@dataclass(frozen=True)
class Method:
    name: str
    options: dict[str, Any]
    factor: float | None
    checks: list[str] | None
    folder: Path  # where a user's module is looked for first
    sources: tuple[Input, ...]  # the user's code
    columns: dict[str, Any]

    @functools.cached_property
    def key(self) -> str:
        return _digest(self.name, self.options, self.factor, self.checks, [file.digest for file in self.sources])


@dataclass(frozen=True)
class Job:
    problem: Problem
    method: Method
    limits: Limits

    @functools.cached_property
    def key(self) -> str:
        """The same for two jobs only if everything that their results depend on is."""
        return _digest(code_version(), self.problem.key, self.method.key, self.limits)

    def moved(self, place: Callable[[Path], Path]) -> "Job":
        """The job with its files somewhere else."""
        files = {key: file._replace(path=place(file.path)) for key, file in self.problem.files.items()}
        problem = dataclasses.replace(self.problem, files=files)
        return Job(problem, dataclasses.replace(self.method, folder=place(self.method.folder)), self.limits)


class Probe(NamedTuple):
    """Import a user's function, and say which files that took."""

    name: str
    folder: Path
    options: tuple[str, ...]


Task = Job | Probe


class Outcome(NamedTuple):
    row: dict[str, Any]
    trace: list[tuple[float, float, float | None]]
    files: dict[str, bytes]  # by column: proof, picture, truth


class Failure(NamedTuple):
    reason: str
    fatal: bool = True  # the worker cannot be used again


@functools.cache
def code_version() -> str:
    """The release, and a digest of its code: an edited checkout is another version."""
    folders = Path(rangelab.__file__).parent, Path(rangelab.solvers.__file__).parent
    shipped = {path.resolve() for folder in folders for path in folder.rglob("*.py")}
    used = (path for path in shipped if path.parent.name not in ("cli", "reports", "configs"))
    return f"{importlib.metadata.version('rangelab')}+{_digest(sorted(path.read_text('utf-8') for path in used))[:8]}"


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:20]
