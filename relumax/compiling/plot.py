"""Drawing a function or a law of one or two variables, and its regions, from a grid of samples."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from relumax.compiling.sampled import Sampled
from relumax.compiling.sampled_law import SampledLaw
from relumax.core.affine import Affine, Array
from relumax.core.equality import output_count
from relumax.core.errors import InputError
from relumax.core.function import Function
from relumax.core.law import Law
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
_LAW_MARGIN = 0.5  # of the corners' spread: how far an unbounded cell is followed
_ON_WALL = 1e-12  # of the numbers involved: rounding must not put a sample outside every cell

_PALETTE_RANGE = 0.05, 0.95  # without the colour map's dark ends, which would hide the edges
_WHITE_SHARE = 0.4  # pale colours, for the same reason
_EDGE_COLOUR = 0.25, 0.25, 0.25, 1
_FEW_BENDS = 100  # more get no dots, which would hide the curve


@dataclass(frozen=True)
class _Raster:
    grid: list[Array]
    """The samples along each axis."""
    values: Array
    """[sample, output]. NaN outside a law's domain."""
    maps: Array
    """[sample, output]: a number for each affine map, which chooses its colour."""
    regions: Array
    """[sample, output]: an edge is drawn where this number changes."""


def check(function: Function | Law, path: Path) -> None:
    figures.check_target(path)
    if function.inputs > 2 or output_count(function) > MAX_OUTPUTS:
        raise InputError(
            f"a plot takes at most 2 variables and {MAX_OUTPUTS} outputs; this function has "
            f"{function.inputs} and {output_count(function)}.\nLeave --plot out."
        )


def draw(function: Function | Law, path: Path) -> figures.Notes:
    raster = _of_law(function) if isinstance(function, Law) else _of_function(function)
    count = output_count(function)
    is_curve = function.inputs == 1
    figure = figures.new_figure(_CURVE_WIDTH if is_curve else _MAP_WIDTH, _ROW_HEIGHT * count)
    for output in range(count):
        name = f"f{output + 1}" if count > 1 else "f"
        if is_curve:
            panels = [figure.add_subplot(count, 1, output + 1)]
            _curve(panels[0], raster, output, name)
        else:
            surface = figure.add_subplot(count, 2, 2 * output + 1, projection="3d")
            flat = figure.add_subplot(count, 2, 2 * output + 2)
            _surface_and_map(surface, flat, raster, output, name)
            panels = [surface, flat]
        for panel in panels:
            for axis, text in zip((panel.xaxis, panel.yaxis), function.variables, strict=False):
                axis.set_label_text(text, parse_math=False, usetex=False)
    return figures.save_figure(figure, path)


def _of_function(function: Function) -> _Raster:
    sampled = Sampled(function)
    grid = _grid(*_window(sampled))
    rows = _rows(grid)
    maps = _numbered(sampled.slopes(rows))
    return _Raster(grid, sampled.values(rows), maps, maps)


def _of_law(law: Law) -> _Raster:
    """On its domain, with the cells that it was given by."""
    sampled = SampledLaw(law)
    low, high = sampled.corners.min(axis=0), sampled.corners.max(axis=0)
    spread = (high - low).max()
    margin = 0 if sampled.is_bounded and spread else _LAW_MARGIN * spread or 1
    grid = _grid(low - margin, high + margin)
    if law.inputs == 1:  # so that no knot of a table falls between two samples
        grid = [np.union1d(grid[0], sampled.corners)]
    rows = _rows(grid)
    reach = abs(rows).max(axis=0)
    owners = np.full(len(rows), -1)
    values = np.full((len(rows), output_count(law)), np.nan)
    slopes = []
    for number, cell in enumerate(law.cells):
        walls, offsets = Affine.from_rows(law.inputs, cell.inequalities).dense()
        offsets = offsets + _ON_WALL * (abs(walls) @ reach + abs(offsets))
        inside = (walls @ rows.T >= -offsets[:, None]).all(axis=0)
        weights, bias = Affine.from_rows(law.inputs, cell.outputs).dense()
        owners[inside], values[inside] = number, rows[inside] @ weights.T + bias
        slopes.append(weights)
    regions = np.broadcast_to(owners[:, None], values.shape)
    return _Raster(grid, values, _numbered(np.array(slopes))[owners], regions)


def _window(sampled: Sampled) -> tuple[Array, Array]:
    """The lowest and the highest corner of a box around most of the vertices."""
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
    margin = margin or 1
    # An irrational shift, different on each axis, keeps the grid off the breakpoints.
    shift = margin * np.arange(1, d + 1) * np.pi * _OFF_GRID
    return low - margin + shift, high + margin + shift


def _grid(low: Array, high: Array) -> list[Array]:
    return list(np.linspace(low, high, _PIXELS if len(low) == 2 else _CURVE_SAMPLES).T)


def _rows(grid: list[Array]) -> Array:
    return np.stack(np.meshgrid(*grid), axis=-1).reshape(-1, len(grid))


def _numbered(slopes: Array) -> Array:
    """[row, output], from [row, output, variable]: the same number where the slope is the same."""
    steepest = abs(slopes).max(axis=(0, 2), keepdims=True)
    rounded = (slopes / np.where(steepest, steepest, 1)).round(_SLOPE_DIGITS).swapaxes(0, 1)
    return np.column_stack([np.unique(each, axis=0, return_inverse=True)[1] for each in rounded])


def _curve(panel: Any, raster: _Raster, output: int, name: str) -> None:
    (x,), y = raster.grid, raster.values[:, output]
    bends = np.flatnonzero(np.diff(raster.regions[:, output])) + 1
    ends = x[[0, *bends, -1]]
    for start, end in zip(ends[::2], ends[1::2], strict=False):
        panel.axvspan(start, end, color=figures.OURS, alpha=0.08, linewidth=0)
    panel.plot(x, y, color=figures.OURS)
    if len(bends) <= _FEW_BENDS:
        panel.plot(x[bends], y[bends], "o", color=figures.OTHER, markersize=4)
    panel.set(ylabel=name, title=f"{name} and its linear regions", xlim=(x[0], x[-1]))


def _surface_and_map(surface: Any, flat: Any, raster: _Raster, output: int, name: str) -> None:
    x, y = raster.grid
    values, maps, regions = (
        each[:, output].reshape(len(y), len(x))
        for each in (raster.values, raster.maps, raster.regions)
    )
    colours = _colours(maps)
    colours[np.isnan(values)] = 0  # transparent
    surface.plot_surface(
        *np.meshgrid(x, y),
        values,
        facecolors=colours,
        rcount=_FACETS,
        ccount=_FACETS,
        antialiased=False,
        linewidth=0,
        rasterized=True,
    )
    surface.set_title(name)
    surface.locator_params(nbins=4)  # more labels run into each other on a slanted axis

    differs_below = np.diff(regions, axis=0, prepend=regions[:1]) != 0
    differs_left = np.diff(regions, axis=1, prepend=regions[:, :1]) != 0
    edged = np.where((differs_below | differs_left)[..., None], _EDGE_COLOUR, colours)
    flat.imshow(edged, origin="lower", extent=[x[0], x[-1], y[0], y[-1]], aspect="auto")
    flat.set_title("linear regions")


def _colours(regions: Array) -> Array:
    """RGBA for each sample. The palette is shuffled, as neighbours have close numbers."""
    from matplotlib import colormaps

    shades = np.linspace(*_PALETTE_RANGE, regions.max() + 1)
    palette = colormaps["turbo"](np.random.default_rng(1).permutation(shades))
    return (_WHITE_SHARE + (1 - _WHITE_SHARE) * palette)[regions]
