"""Drawing a function of one or two variables, and its linear regions."""

from pathlib import Path
from typing import Any

import numpy as np

from relumax.core.affine import Array
from relumax.core.equality import output_count
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.law import Law
from relumax.cpwl import plot_cells
from relumax.cpwl.sampled import Sampled
from relumax.formats import figures

MAX_OUTPUTS = 6  # each takes a row, and more rows no longer fit a page
_CURVE_WIDTH, _MAP_WIDTH, _ROW_HEIGHT = 7, 9.5, 4  # inches

_PIXELS = 420  # along a side of a map: about one sample for each pixel of its panel
_CURVE_SAMPLES = 10 * _PIXELS  # a line is cheap, and its bends are marked at samples
_FACETS = _PIXELS // 4  # along a side of a surface, where each is a polygon to draw
_SLOPE_DIGITS = 9  # slopes that agree this far differ only by rounding

_LANDMARKS = 200  # enough to place the window when no vertex is known
# Among many vertices a few lie far out, and would squeeze the others into a dot. So the window
# leaves out a share at each end, and then needs less margin.
_MANY_VERTICES = 30
_OUTLYING_SHARE = 0.1
_TRIMMED_MARGIN = 0.2
_OFF_GRID = 1e-5  # of the margin: too small a shift to see

_PALETTE_RANGE = 0.05, 0.95  # without the colour map's dark ends, which would hide the edges
_WHITE_SHARE = 0.4  # pale colours, for the same reason
_EDGE_GREY = 0.25


def check(function: Function | Law, path: Path) -> None:
    figures.check_target(path)
    if function.inputs > 2 or output_count(function) > MAX_OUTPUTS:
        raise InputError(
            f"a plot takes at most 2 variables and {MAX_OUTPUTS} outputs; this function has "
            f"{function.inputs} and {output_count(function)}.\nLeave --plot out."
        )


def draw(function: Function | Law, path: Path) -> None:
    painter = _LawPainter(function) if isinstance(function, Law) else _FunctionPainter(function)
    count = output_count(function)
    is_curve = function.inputs == 1
    figure = figures.new_figure(_CURVE_WIDTH if is_curve else _MAP_WIDTH, _ROW_HEIGHT * count)
    for output in range(count):
        name = f"f{output + 1}" if count > 1 else "f"
        if is_curve:
            panels = [figure.add_subplot(count, 1, output + 1)]
            painter.curve(panels[0], output, name)
        else:
            surface = figure.add_subplot(count, 2, 2 * output + 1, projection="3d")
            flat = figure.add_subplot(count, 2, 2 * output + 2)
            painter.surface_and_map(surface, flat, output, name)
            panels = [surface, flat]
        for panel in panels:
            for axis, text in zip((panel.xaxis, panel.yaxis), function.variables, strict=False):
                axis.set_label_text(figures.printable(text), parse_math=False)
    figures.save_figure(figure, path)


class _FunctionPainter:
    """From samples on a grid."""

    def __init__(self, function: Function) -> None:
        sampled = Sampled(function)
        self.grid = _grid(sampled)
        rows = np.stack(np.meshgrid(*self.grid), axis=-1).reshape(-1, function.dimension)
        self.values, self.slopes = sampled.values(rows), sampled.slopes(rows)

    def curve(self, panel: Any, output: int, name: str) -> None:
        _curve(panel, self.grid[0], self.values[:, output], _regions(self.slopes[:, output]), name)

    def surface_and_map(self, surface: Any, flat: Any, output: int, name: str) -> None:
        regions = _regions(self.slopes[:, output]).reshape(_PIXELS, _PIXELS)
        _surface(surface, self.grid, self.values[:, output], regions, name)
        _map(flat, self.grid, regions)


class _LawPainter:
    """From the corners of its cells. Those of one affine map get one colour."""

    def __init__(self, law: Law) -> None:
        self.shapes = plot_cells.shapes_of(law)

    def curve(self, panel: Any, output: int, name: str) -> None:
        plot_cells.curve(panel, self.shapes, output, name)

    def surface_and_map(self, surface: Any, flat: Any, output: int, name: str) -> None:
        colours = _colours(_regions(np.array([s.outputs[output] for s in self.shapes])))
        plot_cells.surface(surface, self.shapes, colours, output, name)
        plot_cells.cell_map(flat, self.shapes, colours)


def _grid(sampled: Sampled) -> list[Array]:
    """The samples along each axis, in a window around most of the vertices."""
    d = sampled.function.dimension
    points = sampled.vertices()
    if len(points) == 0:
        landmarks = sampled.landmarks(np.random.default_rng(0), _LANDMARKS)
        points = np.vstack([landmarks, np.zeros((1, d))])
    if len(points) > _MANY_VERTICES:
        low, high = np.quantile(points, [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE], axis=0)
        margin = _TRIMMED_MARGIN * (high - low).max()
    else:
        low, high = points.min(axis=0), points.max(axis=0)
        margin = (high - low).max()
    if margin == 0:
        margin = 1
    samples = _PIXELS if d == 2 else _CURVE_SAMPLES
    grid = []
    for axis in range(d):
        # An irrational shift, different on each axis, keeps the grid off the breakpoints.
        shift = margin * (axis + 1) * np.pi * _OFF_GRID
        grid.append(np.linspace(low[axis] - margin, high[axis] + margin, samples) + shift)
    return grid


def _regions(slopes: Array) -> Array:
    """A number for each sample, the same where the slope is the same."""
    steepest = abs(slopes).max()
    if steepest > 0:
        slopes = slopes / steepest
    _, numbers = np.unique(slopes.round(_SLOPE_DIGITS), axis=0, return_inverse=True)
    return numbers.ravel()


def _curve(panel: Any, x: Array, y: Array, regions: Array, name: str) -> None:
    bends = np.flatnonzero(np.diff(regions))
    ends = x[[0, *bends, -1]]
    for start, end in zip(ends[::2], ends[1::2], strict=False):
        panel.axvspan(start, end, color=figures.OURS, alpha=0.08, linewidth=0)
    panel.plot(x, y, color=figures.OURS)
    panel.plot(x[bends], y[bends], "o", color=figures.OTHER, markersize=4)
    panel.set(ylabel=name, title=f"{name} and its linear regions", xlim=(x[0], x[-1]))


def _surface(panel: Any, grid: list[Array], values: Array, regions: Array, name: str) -> None:
    panel.plot_surface(
        *np.meshgrid(*grid),
        values.reshape(regions.shape),
        facecolors=_colours(regions),
        rcount=_FACETS,
        ccount=_FACETS,
        antialiased=False,
        linewidth=0,
        rasterized=True,
    )
    panel.set_title(name)


def _map(panel: Any, grid: list[Array], regions: Array) -> None:
    x, y = grid
    differs_below = np.diff(regions, axis=0, prepend=regions[:1]) != 0
    differs_left = np.diff(regions, axis=1, prepend=regions[:, :1]) != 0
    colours = _colours(regions)
    colours[differs_below | differs_left, :3] = _EDGE_GREY
    panel.imshow(colours, origin="lower", extent=[x[0], x[-1], y[0], y[-1]], aspect="auto")
    panel.set_title("linear regions")


def _colours(regions: Array) -> Array:
    """RGBA for each sample. The palette is shuffled, as neighbours have close numbers."""
    from matplotlib import colormaps

    shades = np.linspace(*_PALETTE_RANGE, regions.max() + 1)
    palette = colormaps["turbo"](np.random.default_rng(1).permutation(shades))
    return (_WHITE_SHARE + (1 - _WHITE_SHARE) * palette)[regions]
