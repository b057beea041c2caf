"""A small network, neuron by neuron: a column for each layer, and a line for each weight."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from relumax.core.affine import Array
from relumax.core.network import Network
from relumax.core.notation import default_names, unused_letter
from relumax.core.rational import CONSTANT, Form
from relumax.formats.drawing import labels
from relumax.formats.drawing.kinds import STYLES, carries
from relumax.formats.drawing.sheet import FAINT, SMALL, WHITE, Sheet, width_of
from relumax.formats.drawing.terms import SecondLayer
from relumax.formats.figures import OTHER, OURS

# Past any of these, a slide's text is too small or its lines merge.
_MOST_ROWS, _MOST_LAYERS, _MOST_LINES = 32, 5, 320
_MOST_STORED = 10 * _MOST_LINES  # factors that hold more are not worth multiplying out to see

_BOX, _PADDING = 20, 7
_ROW, _WIDEST_ROW = 26, 58  # a small layer spreads out, but stays together
_LEAST_GAP, _GAP_PER_HEIGHT = 130, 0.36  # between columns; steep lines are hard to follow
_WIDEST_LABEL = 215
_SWEEPS = 8  # more seldom find a better order

_THIN, _THICK = 0.6, 1.3  # for a weight of 1 or -1, and for any other
_WEIGHT_SIZE = 10
_DENSE = 120  # more lines than this are drawn pale, so as not to drown the neurons
_PALE = {OURS: "#a5c5e1", OTHER: "#f0bf9a"}
_ALONG = np.linspace(0.1, 0.9, 17)  # where on its line a weight may stand
# A weight may cover its own line and two thin ones, but no thick one that could seem its owner.
_COSTS, _MOST_COST = {_THIN: 1, _THICK: 3}, 5.5


@dataclass(frozen=True)
class _Neuron:
    label: str
    kind: str = "plain"
    tag: str = ""
    """The name by which the next column's labels refer to it."""


def fits(network: Network) -> bool:
    rows = max(network.inputs, network.outputs, *network.widths)
    if rows > _MOST_ROWS or network.depth > _MOST_LAYERS or network.nonzeros > _MOST_STORED:
        return False
    return network.collapsed().nonzeros <= _MOST_LINES


def draw(sheet: Sheet, network: Network, variables: tuple[str, ...]) -> None:
    layers = [list(factor.rows()) for factor in network.undivided().collapsed().factors]
    places = _untangled(network.inputs, layers)
    columns = _columns(layers, variables, places)
    height = max(max(map(len, columns)) * _ROW, 3 * _WIDEST_ROW)
    headings = ["inputs", *(f"layer {i + 1}" for i in range(network.depth))]
    headings.append("output" if network.outputs == 1 else "outputs")
    lefts, rights = [], []  # for each column, where the lines meet its neurons
    x = 0.0
    for heading, column, place in zip(headings, columns, places, strict=True):
        heights = (place.mean() - place) * min(height / len(column), _WIDEST_ROW)
        tags = max(width_of(each.tag, SMALL) + _PADDING if each.tag else 0 for each in column)
        width = tags + max(width_of(each.label) for each in column) + 2 * _PADDING
        width = max(width, width_of(heading))
        sheet.text(x + width / 2, height / 2 + _BOX, heading, color=FAINT)
        for neuron, y in zip(column, heights, strict=True):
            sheet.box(x, y, width, _BOX, **STYLES[neuron.kind], zorder=2)
            sheet.text(x + _PADDING, y, neuron.tag, SMALL, color=FAINT, ha="left")
            sheet.text(x + (width + tags) / 2, y, neuron.label)
        lefts.append([(x, y) for y in heights])
        rights.append([(x + width, y) for y in heights])
        x += width + max(_LEAST_GAP, height * _GAP_PER_HEIGHT)
    for rows, starts, ends in zip(layers, rights, lefts[1:], strict=False):
        _draw_weights(sheet, rows, np.array(starts), np.array(ends))
    _draw_legend(sheet, -height / 2 - _ROW, columns, variables)
    if any(labels.is_rounded(weight) for rows in layers for row in rows for weight in row.values()):
        note = "Decimals are rounded to three digits."
        sheet.text(0, -height / 2 - _ROW - 2 * _BOX, note, SMALL, ha="left")


def _untangled(inputs: int, layers: list[list[Form]]) -> list[Array]:
    """Each neuron's place from the top of its column. The inputs and outputs keep their order.

    The others move to the mean height of their neighbours, again and again, so few lines cross.
    """
    places = [np.arange(size) for size in (inputs, *map(len, layers))]
    for sweep in range(_SWEEPS):
        for column in range(1, len(layers)):
            before, own, after = ((p + 0.5) / len(p) for p in places[column - 1 : column + 2])
            means = []
            for neuron, row in enumerate(layers[column - 1]):
                near = [before[i] for i in row if i != CONSTANT]
                if sweep > 0:  # at first, the next column's order means nothing
                    near += [after[i] for i, each in enumerate(layers[column]) if neuron in each]
                means.append(fmean(near or [own[neuron]]))
            places[column] = np.lexsort(np.array([own, means])).argsort()
    return places


def _columns(
    layers: list[list[Form]], variables: tuple[str, ...], places: list[Array]
) -> list[list[_Neuron]]:
    names = dict(enumerate(map(labels.name, variables)))
    columns = [list(map(_Neuron, names.values()))]
    letter = unused_letter("hgun", variables, "#")
    for depth, rows in enumerate(layers[:-1]):
        carried = carries(rows, layers[depth + 1], is_first=depth == 0)
        second = SecondLayer(variables, layers[0], rows) if depth == 1 else None
        terms = second.paper_terms(set(range(len(rows))) - carried) if second else {}
        numbers = 1 + sum(map(len, layers[:depth])) + places[depth + 1]
        tags = {i: labels.name(f"{letter}{number}") for i, number in enumerate(numbers)}
        columns.append([])
        for i, row in enumerate(rows):
            if i in terms:
                columns[-1].append(_Neuron(labels.name(terms[i]), "term", tags[i]))
            else:
                label = _short(row, names, second.in_maxima(i) if second else None)
                columns[-1].append(_Neuron(label, "carry" if i in carried else "hinge", tags[i]))
        names = tags
    letter = unused_letter("yfzw", variables, "#")
    outputs = []
    for number, row in enumerate(layers[-1], 1):
        name = labels.name(letter if len(layers[-1]) == 1 else f"{letter}{number}")
        outputs.append(_Neuron(f"{name} = {_short(row, names)}"))
    return [*columns, outputs]


def _short(row: Form, names: Mapping[int, str], meaning: str | None = None) -> str:
    """The first that fits: the row's meaning, its sum, or a sign for the sum with the bias."""
    for label in meaning, labels.total(row, names):
        if label and width_of(label) <= _WIDEST_LABEL:
            return label
    bias = row.get(CONSTANT)
    return f"Σ {labels.sign(bias)} {labels.magnitude(bias)}" if bias else "Σ"


def _draw_weights(sheet: Sheet, rows: list[Form], starts: Array, ends: Array) -> None:
    """The lines between two columns, with their weights where those can be read."""
    lines = [(i, j, row[i]) for j, row in enumerate(rows) for i in row if i != CONSTANT]
    for i, j, weight in lines:
        colour = OURS if weight > 0 else OTHER
        thickness = _THIN if abs(weight) == 1 else _THICK
        shade = _PALE[colour] if len(lines) > _DENSE else colour
        sheet.line(starts[i], ends[j], _COSTS[thickness], color=shade, linewidth=thickness)
    for i, j, weight in lines:
        if abs(weight) != 1:
            # Without its plus, the line itself would read as a minus.
            words = labels.sign(weight) + labels.magnitude(weight)
            places = starts[i] + np.outer(_ALONG, ends[j] - starts[i])
            style = {"color": OURS if weight > 0 else OTHER, "bbox": {"color": WHITE, "pad": 0}}
            sheet.label(words, _WEIGHT_SIZE, places, abs(_ALONG - 0.5), _MOST_COST, **style)


def _draw_legend(
    sheet: Sheet, y: float, columns: list[list[_Neuron]], variables: tuple[str, ...]
) -> None:
    neurons = [neuron for column in columns[1:] for neuron in column]
    kinds = {
        "hinge": "hinge: ReLU of its label",
        "carry": "carry: likewise, but only passes a value on",
    }
    if any(neuron.kind == "term" for neuron in neurons):
        kinds["term"] = "hinge that makes this term of equation (2)"
    sheet.legend(0, y, [Patch(label=words, **STYLES[kind]) for kind, words in kinds.items()])
    keys = [
        Line2D([], [], linewidth=_THIN, color=OURS, label="weight 1"),
        Line2D([], [], linewidth=_THIN, color=OTHER, label=f"weight {labels.MINUS}1"),
        Line2D([], [], linewidth=_THICK, color=OURS, label="other positive"),
        Line2D([], [], linewidth=_THICK, color=OTHER, label="other negative"),
    ]
    words = " ".join(neuron.label for neuron in neurons)
    if "m" in words and variables == default_names(len(variables)):
        keys.append(Line2D([], [], visible=False, label="mᵢⱼ = max(xᵢ, xⱼ)"))
    if "Σ" in words:
        keys.append(Line2D([], [], visible=False, label="Σ: the sum of its lines"))
    sheet.legend(0, y - _BOX, keys)
