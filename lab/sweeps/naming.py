"""What tables call a setting or a solver, and the columns of a row."""

from collections import defaultdict
from typing import Any

COLUMNS = (
    *("instance", "setting", "kind", "seed", "solver", "variant", "status", "energy", "lower_bound", "ratio"),
    *("bound", "verdict", "seconds", "reason", "checks", "ceiling", "floor", "own_bound", "lp_value", "optimum"),
    *("integrality_gap", "fractional_share", "worst_ratio", "distance", "M", "labels", "interval", "bad_pixels"),
    *("proof", "replay", "picture", "truth_picture", "run"),
)


def distinct_names(entries: list[tuple[str, dict[str, Any], set[str]]]) -> list[str]:
    """For each (name, settings, keys always shown): the name, and the settings in which its namesakes differ."""
    namesakes = defaultdict(list)
    for name, settings, _ in entries:
        namesakes[name].append(settings)
    varying = {
        name: {key for key in set().union(*group) if len({text(settings.get(key)) for settings in group}) > 1}
        for name, group in namesakes.items()
    }
    return [
        " ".join([name, *(_shown(k, v) for k, v in settings.items() if v is not None and k in always | varying[name])])
        for name, settings, always in entries
    ]


def axis_columns(axes: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """An axis is a column of its own name, or with `prefix` where that name has another meaning."""
    cells = {key: text(value) if isinstance(value, list | dict) else value for key, value in axes.items()}
    return {prefix + key if key in COLUMNS and key != "interval" else key: cell for key, cell in cells.items()}


def text(value: Any) -> str:
    if isinstance(value, dict):
        return "..".join(map(text, value.values()))
    if isinstance(value, list):
        return ",".join(map(text, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _shown(key: str, value: Any) -> str:
    return text(value) if key in ("distance", "path", "topology") else f"{key}={text(value)}"
