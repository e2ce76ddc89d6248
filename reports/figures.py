"""The figures of a sweep. Each returns None if the results hold nothing for it."""

import math
import textwrap
import zlib
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from PIL import Image

from rangelab.reports.stored import Stored
from rangelab.reports.tables import scored

# Paul Tol's muted colours, which colour-blind readers can tell apart, each with a marker of its own.
_STYLES = {
    "range-expansion": ("#332288", "o"),
    "range-expansion-2011": ("#88CCEE", "s"),
    "range-swap": ("#44AA99", "D"),
    "alpha-expansion": ("#CC6677", "^"),
    "alpha-beta-swap": ("#DDCC77", "v"),
    "bp": ("#999933", "<"),
    "trws": ("#117733", ">"),
    "lp": ("#AA4499", "P"),
    "lp-fast": ("#882255", "X"),
    "exact": ("#000000", "*"),
}
_OTHERS = ("#EE7733", "#0077BB", "#EE3377", "#CC3311", "#777777")
_MOST_PANELS, _MOST_SERIES, _MOST_PICTURES = 6, 16, 12
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def figures(stored: Stored) -> dict[str, Figure]:
    drawn = {
        "ratio-by-interval": ratio_figure(stored.results, "interval"),
        "ratio-by-M": ratio_figure(stored.results, "M"),
        "gap-by-time": gap_figure(stored.results),
        "traces": trace_figure(stored.results, stored.traces),
        "pictures": picture_figure(stored),
    }
    return {name: figure for name, figure in drawn.items() if figure is not None}


def ratio_figure(results: pd.DataFrame, against: str = "interval") -> Figure | None:
    """The worst observed ratio, the exact worst case and the proven bound, against "interval" or "M".

    Each place shows the runs with the lowest bound there, so against M it shows the best interval.
    """
    runs = results[np.isfinite(results[["bound", "ratio", against]].astype(float)).all(axis=1)]
    runs = runs[runs["bound"] > 1].astype({against: float})
    keys = ["distance", "M"] if against == "interval" else ["distance"]
    runs = runs[runs["bound"] <= runs.groupby([*keys, against])["bound"].transform("min")]
    groups = [(key, rows) for key, rows in runs.groupby(keys) if rows[against].nunique() > 1]
    groups = sorted(groups, key=lambda group: -group[1][against].nunique())[:_MOST_PANELS]
    if not groups:
        return None
    figure, panels = _panels(len(groups))
    for axes, (key, rows) in zip(panels, groups, strict=True):
        proven = rows.groupby(against)["bound"].min()
        axes.plot(proven, "--", color="#555555", marker="_", markersize=10, label="proven bound")
        if rows["worst_ratio"].notna().any():
            built_for = rows[
                rows["solver"].isin(["range-expansion", "alpha-expansion"])
                & (rows["ratio"] >= 0.999 * rows["worst_ratio"])
            ]
            axes.plot(built_for.groupby(against)["worst_ratio"].max(), color="#EE7733", label="exact worst case")
        for solver, own in list(rows.groupby("solver", sort=False))[:_MOST_SERIES]:
            observed = own.groupby(against)["ratio"].max()
            axes.plot(observed, linestyle="", label=_text(f"{solver}, worst run"), **_style(solver))
        axes.set_title(_text(key[0] if against == "M" else f"{key[0]}, M = {key[1]:g}"), fontsize=10)
        axes.set(xlabel="interval length L" if against == "interval" else "M", ylabel="ratio")
        axes.xaxis.set_major_locator(MaxNLocator(nbins=7, integer=True))
    return _with_legend(figure)


def gap_figure(results: pd.DataFrame) -> Figure | None:
    """Mean gap to the lower bound against mean time: one point for each setting and solver."""
    means = scored(results).groupby(["solver", "variant", "setting"], sort=False)[["seconds", "gap"]].mean()
    if (means := means[np.isfinite(means["gap"]) & (means["seconds"] > 0)]).empty:
        return None
    figure, (axes,) = _panels(1)
    for solver, own in list(means.groupby("solver", sort=False))[:_MOST_SERIES]:
        axes.plot(
            own["seconds"], own["gap"], linestyle="", label=_text(solver), rasterized=len(own) > 500, **_style(solver)
        )
    _log_axes(axes, 0.01, "gap to the lower bound, %")
    axes.set_ylim(-0.003, max(2 * means["gap"].max(), 0.02))
    return _with_legend(figure)


def trace_figure(results: pd.DataFrame, traces: pd.DataFrame) -> Figure | None:
    """Energy (solid) and lower bound (dashed) against time, on the first instance of the first settings."""
    runs = results[np.isfinite(results["lower_bound"]) & results["run"].isin(traces["run"])]
    if not len(instances := runs.drop_duplicates("setting")["instance"].head(_MOST_PANELS)):
        return None
    figure, panels = _panels(len(instances))
    for axes, instance in zip(panels, instances, strict=True):
        shown = runs[runs["instance"] == instance].head(_MOST_SERIES)
        best, floor = shown.iloc[0][["lower_bound", "floor"]]
        for run in shown.itertuples():
            trace = traces[traces["run"] == run.run]
            style: dict[str, Any] = {**_style(run.solver), "drawstyle": "steps-post", "markevery": [-1]}
            axes.plot(trace["seconds"], trace["energy"] - best, label=_text(run.solver), **style)
            axes.plot(trace["seconds"], trace["lower_bound"] - best, "--", **{**style, "marker": ""})
        axes.axhline(0, color="#999999", linewidth=0.8)
        axes.set_title(_text(instance), fontsize=10)
        _log_axes(axes, 10.0 ** math.floor(math.log10(abs(best - floor) or 1) - 3), "energy less the best bound")
    return _with_legend(figure)


def picture_figure(stored: Stored) -> Figure | None:
    """Disparity maps and restored images, each instance's truth first."""
    pictures = {}
    for run in stored.results.dropna(subset="picture").itertuples():
        bad = f", {run.bad_pixels:.1%} bad" if pd.notna(run.bad_pixels) else ""
        pictures[run.truth_picture] = f"{_text(run.setting)}\ntruth"
        pictures[run.picture] = f"{_text(run.setting)}\n{_text(run.variant)}\nenergy {run.energy:.9g}{bad}"
    folder = stored.folder / "pictures"
    present = {f"pictures/{path.name}": path for path in folder.glob("*.png")}
    if not (shown := [name for name in pictures if name in present][:_MOST_PICTURES]):
        return None
    figure, panels = _panels(len(shown))
    for axes, name in zip(panels, shown, strict=True):
        with Image.open(present[name]) as image:
            pixels = np.asarray(image)
        axes.imshow(pixels, cmap="gray", vmin=0, vmax=np.iinfo(pixels.dtype).max, interpolation="none")
        axes.set_title(pictures[name], fontsize=9)
        axes.set_axis_off()
    return figure


def _style(solver: str) -> dict[str, Any]:
    """A solver looks the same in every figure of every report."""
    number = zlib.crc32(solver.encode())
    colour, marker = _STYLES.get(solver, (_OTHERS[number % 5], "phHd8osX"[number // 5 % 8]))
    return {"color": colour, "marker": marker, "markersize": 6, "alpha": 0.85}


def _text(name: object) -> str:
    printable = "".join(c if c.isprintable() else " " for c in str(name))
    return textwrap.fill(printable, 44, max_lines=3).replace("$", r"\$")


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    figure = Figure(figsize=(max(3.8 * across, 9), 3.2 * down + 0.8), layout="constrained")
    panels = [figure.add_subplot(down, across, number + 1) for number in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e8e8e8")
    return figure, panels


def _log_axes(axes: Axes, linear_below: float, label: str) -> None:
    axes.set_yscale("symlog", linthresh=linear_below)
    axes.set(xscale="log", xlabel="seconds", ylabel=label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_PLAIN)
        axis.set_minor_formatter(NullFormatter())
    if len(axes.get_xticks()) < 5:  # a short span of time has few powers of ten to show
        low, high = axes.get_xlim()
        axes.set_xlim(10 ** math.floor(math.log10(low)), 10 ** math.ceil(math.log10(high)))


def _with_legend(figure: Figure) -> Figure:
    lines = {
        line.get_label(): line
        for axes in figure.axes
        for line in axes.lines
        if not str(line.get_label()).startswith("_child")
    }
    figure.legend(
        lines.values(),
        [f" {label}" for label in lines],
        loc="outside lower center",
        ncols=min(len(lines), int(figure.get_figwidth() / 2.2)),
        frameon=False,
        fontsize=9,
    )
    return figure
