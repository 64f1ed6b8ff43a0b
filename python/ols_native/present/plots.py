"""Plots on matplotlib. Each returns its figure; those of one panel can draw on given axes."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics import Floats
from ..errors import NotAvailableError, require
from ..formula import columns_in
from ..inference.adequacy import standardized_residuals
from ..inference.distributions import stats
from ..inference.estimates import Estimates
from ..inference.means import adjusted_means
from ..inference.prediction import intervals
from ..inference.residuals import by_row
from ..markup import printable
from ..model import ModelChunk
from ..sources import MatrixChunk

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BLUE, _ORANGE, _GREY = "#1f6fb2", "#d9711a", "#777777"
_RESIDUAL = "Standardized residual"
_MOST_POINTS = 5000
_MOST_ROWS = 150


def _text(text: str) -> str:
    """matplotlib typesets what stands between dollar signs."""
    return printable(text if len(text) <= 60 else f"{text[:57]}...").replace("$", r"\$")


def _figure(width: float, height: float) -> Any:
    return require("matplotlib.pyplot", "plot").figure(
        figsize=(width, height), layout="constrained"
    )


def _axes(given: "Axes | None", height: float = 4.5) -> Any:
    axes = given or _figure(7.5, height).add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _dots(given: "Axes | None", labels: list[str], values: Floats) -> Any:
    """One row of (estimate, low, high) for each label, from the top down."""
    if len(labels) > _MOST_ROWS:
        raise NotAvailableError.of("plot_too_long", rows=len(labels), most=_MOST_ROWS)
    axes = _axes(given, 1.3 + 0.24 * len(labels))
    rows = np.arange(len(labels))
    axes.hlines(rows, values[:, 1], values[:, 2], color=_BLUE)
    axes.plot(values[:, 0], rows, "o", color=_BLUE, markersize=4.5)
    axes.set_yticks(rows, [_text(label) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", alpha=0.25)
    return axes


def coefficients(
    estimates: Estimates, terms: list[str] | None, alpha: float, given: "Axes | None"
) -> "Figure":
    coding = estimates.model.coding
    interval = estimates.interval(estimates.params, estimates.standard_errors(), alpha)
    values = np.column_stack([estimates.params, *interval.values()])
    blank = [math.nan] * 3
    labels: list[str] = []
    rows: list[Any] = []
    headings, bases = [], []
    for term in coding.terms_named(terms):
        headings.append(len(labels))
        labels.append(term.name)
        if term.own_factors or len(term.cells) > 1:
            rows.append(blank)
            if term.is_main_factor and (0,) not in term.cells[:1]:
                bases.append(len(labels))
                labels.append(f"{coding.factors[term.factors[0]].labels[0]} (base)")
                rows.append(blank)
            for cell in term.cells:
                levels = coding.levels_of(term, cell).values()
                labels.append(", ".join(levels) or coding.name_of(term, cell))
        rows += list(values[term.span])
    if not labels:
        raise NotAvailableError.of("nothing_to_plot")
    axes = _dots(given, labels, np.array(rows))
    axes.axvline(0, color=_GREY, linewidth=0.8, zorder=0)
    axes.plot([0] * len(bases), bases, "o", color=_GREY, markerfacecolor="white", markersize=4.5)
    ticks = axes.get_yticklabels()
    for row in headings:
        ticks[row].set_fontweight("bold")
    axes.set_xlabel(f"Difference in {_text(coding.response)}, with {100 * (1 - alpha):g}% interval")
    figure: Figure = axes.figure
    return figure


def means(estimates: Estimates, factor: str, alpha: float, given: "Axes | None") -> "Figure":
    table = adjusted_means(estimates, factor, alpha)
    labels = [f"{level} (n = {n:,})" for level, n in zip(table["level"], table["n"], strict=True)]
    axes = _dots(
        given, labels, np.column_stack([table[c] for c in ("estimate", "ci_low", "ci_high")])
    )
    axes.set_title(_text(table.title))
    axes.set_xlabel(f"Adjusted mean, with {100 * (1 - alpha):g}% interval")
    figure: Figure = axes.figure
    return figure


def _bins(values: Floats, count: int) -> tuple[Any, Floats]:
    low, high = values.min(), values.max()
    margin = (high - low) * 1e-9 or max(abs(low) * 1e-3, 0.5)
    if high - low < count and (values[:1000] % 1 == 0).all():
        count, margin = int(high - low) + 1, 0.5
    edges = np.linspace(low - margin, high + margin, count + 1)
    cells = ((values - edges[0]) * (count / (edges[-1] - edges[0]))).astype(np.intp)
    return np.minimum(cells, count - 1, out=cells), edges


def _cloud(axes: Any, x: Floats, y: Floats) -> None:
    """Points, or their density where there are many, and the mean of y in slices of x."""
    columns, x_edges = _bins(x, 120)
    side = len(x_edges) - 1
    if len(x) <= _MOST_POINTS:
        axes.plot(x, y, ".", color=_BLUE, alpha=max(0.25, min(0.8, 300 / len(x))))
    else:
        rows, y_edges = _bins(y, 120)
        counts = np.bincount(rows * side + columns, minlength=side * (len(y_edges) - 1))
        counts = counts.reshape(-1, side)
        shade = np.log(np.where(counts > 0, counts, np.nan))
        top = max(np.nanmax(shade), 1)
        axes.pcolormesh(
            x_edges, y_edges, shade, cmap="Blues", vmin=-top / 3, vmax=1.7 * top, rasterized=True
        )
    sizes, x_sums, y_sums = (
        np.add.reduceat(np.bincount(columns, w, side), range(0, side, side // 30 + 1))
        for w in (None, x, y)
    )
    full = sizes >= 30
    if full.sum() > 1:
        local = x_sums[full] / sizes[full], y_sums[full] / sizes[full]
        axes.plot(*local, "o", markersize=3.5, color=_ORANGE, label="local mean")
        axes.legend(framealpha=0.9, loc="upper right")


def residuals(estimates: Estimates) -> "Figure":
    values, means = standardized_residuals(estimates, estimates.model.fitted_form)
    figure: Figure = _figure(12, 4)
    against, quantiles, histogram = (_axes(axes) for axes in figure.subplots(1, 3))
    _cloud(against, means, values)
    against.axhline(0, color=_GREY, linewidth=0.8)
    against.set(title="Residuals against fitted", xlabel="Fitted value", ylabel=_RESIDUAL)
    n, normal = len(values), stats().norm
    values.sort()
    reach = normal.isf(0.5 / n)
    spaced = np.unique((normal.cdf(np.linspace(-reach, reach, 500)) * n).astype(int))
    ranks = np.arange(n) if n <= 500 else spaced
    quantiles.plot([-reach, reach], [-reach, reach], color=_GREY, linewidth=0.8)
    quantiles.plot(normal.ppf((ranks + 0.5) / n), values[ranks], ".", color=_BLUE)
    quantiles.set(title="Normal Q-Q", xlabel="Normal quantile", ylabel=_RESIDUAL)
    edges = _bins(values[[0, -1]], min(80, math.isqrt(n) + 1))[1]
    density = np.diff(values.searchsorted(edges)) / (n * np.diff(edges))
    histogram.stairs(density, edges, fill=True, color=_BLUE, alpha=0.6)
    grid = np.linspace(edges[0], edges[-1], 400)
    histogram.plot(grid, normal.pdf(grid), color=_ORANGE, label="normal")
    histogram.legend(framealpha=0.9)
    histogram.set(title="Distribution", xlabel=_RESIDUAL, ylabel="Density")
    return figure


def _points(name: str, rows: ModelChunk) -> list[Floats]:
    chunk = rows.chunk
    if isinstance(chunk, MatrixChunk):
        x, y = chunk.regressors[0].ravel(), rows.numbers[-1]
    else:
        x, y = chunk.numbers(name), rows.numbers[rows.resolved.direct]
    return [np.where(rows.used_rows(), x.astype(float), np.nan), np.asarray(y, float)]


def line(estimates: Estimates, alpha: float, given: "Axes | None") -> "Figure":
    coding = estimates.model.coding
    names = {n for term in coding.terms for v in term.variables for n in columns_in(v)}
    if len(names) != 1 or coding.factors_used:
        raise NotAvailableError.of("line_needs_one_column")
    (name,) = names
    x, y = by_row(estimates.model, lambda rows: _points(name, rows)).values
    grid = np.linspace(x.min(), x.max(), 200)
    band = intervals(estimates, {name: grid}, alpha)
    axes, percent = _axes(given), f"{100 * (1 - alpha):g}%"
    _cloud(axes, x, y)
    axes.plot(grid, band["fit"], color="black", label="fit")
    shade = {"color": _ORANGE, "alpha": 0.35, "linewidth": 0, "label": f"{percent} for the mean"}
    axes.fill_between(grid, band["ci_low"], band["ci_high"], **shade)
    if "pi_low" in band.columns:
        axes.plot(grid, band["pi_low"], "--", color=_GREY, label=f"{percent} for a new row")
        axes.plot(grid, band["pi_high"], "--", color=_GREY)
    axes.set(xlabel=_text(name), ylabel=_text(coding.response))
    side = "left" if band["fit"][-1] > band["fit"][0] else "right"
    axes.legend(framealpha=0.9, loc=f"upper {side}")
    figure: Figure = axes.figure
    return figure
