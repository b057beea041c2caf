"""A small network, neuron by neuron: a column for each layer, and a line for each weight."""

from dataclasses import dataclass

from relumax.core.network import Network
from relumax.core.notation import default_names, unused_letter
from relumax.core.rational import CONSTANT, Form
from relumax.formats.drawing import kinds, labels, terms, weights
from relumax.formats.drawing.order import untangled
from relumax.formats.drawing.picture import (
    CARRY,
    FAINT,
    HINGE,
    PLAIN,
    TERM,
    Box,
    Caption,
    Line,
    Picture,
    Rectangle,
    Style,
    width_of,
)
from relumax.formats.figures import OTHER, OURS

# Past any of these, a slide's text is too small or its lines merge.
_MOST_ROWS, _MOST_LAYERS, _MOST_LINES = 32, 5, 320
_MOST_STORED = 10 * _MOST_LINES  # factors that hold more are not worth multiplying out to see

_SIZE, _SMALL = 13, 10.5  # of text
_BOX, _PADDING = 20, 7
_ROW, _WIDEST_ROW = 26, 58  # a small layer spreads out, but stays together
_TOP = 34  # room for the headings
_LEAST_GAP, _GAP_PER_HEIGHT = 130, 0.36  # between columns; steep lines are hard to follow
_WIDEST_LABEL = 215
_KEY, _LEGEND_ROW = 24, 20


@dataclass(frozen=True)
class _Neuron:
    label: str
    style: Style
    tag: str = ""
    """The name by which the next column's labels refer to it."""

    @property
    def tag_width(self) -> float:
        return width_of(self.tag, _SMALL) + _PADDING if self.tag else 0


_Column = dict[int, _Neuron]
"""By their numbers in the network, from the top."""


def fits(network: Network) -> bool:
    rows = max(network.inputs, network.outputs, *network.widths)
    if rows > _MOST_ROWS or network.depth > _MOST_LAYERS or network.nonzeros > _MOST_STORED:
        return False
    return network.collapsed().nonzeros <= _MOST_LINES


def draw(network: Network, variables: tuple[str, ...]) -> Picture:
    layers = [list(factor.rows()) for factor in network.undivided().collapsed().factors]
    columns = _columns(layers, variables)
    height = max(max(map(len, columns)) * _ROW, 3 * _WIDEST_ROW)
    gap = max(_LEAST_GAP, height * _GAP_PER_HEIGHT)
    headings = ["inputs", *(f"layer {i + 1}" for i in range(network.depth))]
    headings.append("output" if network.outputs == 1 else "outputs")
    picture = Picture()
    places = []
    left = 0.0
    for heading, column in zip(headings, columns, strict=True):
        width = max(each.tag_width + width_of(each.label, _SIZE) for each in column.values())
        width = max(width + 2 * _PADDING, width_of(heading, _SIZE))
        picture.texts.append(Caption(left + width / 2, _SIZE, heading, _SIZE, FAINT))
        places.append(_draw_column(picture, column, Rectangle(left, _TOP, width, height)))
        left += width + gap
    for rows, sources, targets in zip(layers, places, places[1:], strict=False):
        weights.draw(picture, rows, sources, targets)
    _draw_legend(picture, _TOP + height + _LEGEND_ROW, columns, variables)
    if any(labels.is_rounded(weight) for rows in layers for row in rows for weight in row.values()):
        note = "Decimals are rounded to three digits."
        picture.texts.append(
            Caption(0, _TOP + height + 3 * _LEGEND_ROW, note, _SMALL, anchor="start")
        )
    return picture


def _columns(layers: list[list[Form]], variables: tuple[str, ...]) -> list[_Column]:
    orders = untangled(len(variables), layers)
    names = [labels.name(variable) for variable in variables]
    columns = [{i: _Neuron(name, PLAIN) for i, name in enumerate(names)}]
    letter = unused_letter("hgun", variables, "#")
    numbered = 0
    for depth, rows in enumerate(layers[:-1]):
        carries = kinds.carries(rows, layers[depth + 1], is_first=depth == 0)
        arguments, found = {}, {}
        if depth == 1:
            arguments = {i: terms.bent(row, layers[0]) for i, row in enumerate(rows)}
            if len(variables) == 5:
                hinges = {i: argument for i, argument in arguments.items() if i not in carries}
                found = terms.paper_terms(hinges)
        column = {}
        for i in orders[depth + 1]:
            numbered += 1
            tag = labels.name(f"{letter}{numbered}")
            if i in found:
                column[i] = _Neuron(labels.name(found[i]), TERM, tag)
            else:
                meaning = labels.in_maxima(arguments[i], variables) if arguments else None
                label = _short(rows[i], names, meaning)
                column[i] = _Neuron(label, CARRY if i in carries else HINGE, tag)
        columns.append(column)
        names = [column[i].tag for i in range(len(rows))]
    letter = unused_letter("yfzw", variables, "#")
    outputs = {}
    for i, row in enumerate(layers[-1]):
        name = labels.name(letter if len(layers[-1]) == 1 else f"{letter}{i + 1}")
        outputs[i] = _Neuron(f"{name} = {_short(row, names)}", PLAIN)
    return [*columns, outputs]


def _short(row: Form, names: list[str], meaning: str | None = None) -> str:
    """The first that fits: the row's meaning, its sum, or a sign for the sum with the bias."""
    for label in meaning, labels.total(row, names):
        if label and width_of(label, _SIZE) <= _WIDEST_LABEL:
            return label
    if CONSTANT not in row:
        return "Σ"
    sign = "+" if row[CONSTANT] > 0 else labels.MINUS
    return f"Σ {sign} {labels.number(abs(row[CONSTANT]))}"


def _draw_column(picture: Picture, column: _Column, room: Rectangle) -> dict[int, Rectangle]:
    step = min(room.height / len(column), _WIDEST_ROW)
    places = {}
    for place, (i, neuron) in enumerate(column.items()):
        y = room.middle + (place - (len(column) - 1) / 2) * step
        places[i] = Rectangle(room.left, y - _BOX / 2, room.width, _BOX)
        picture.boxes.append(Box(places[i], neuron.style))
        if neuron.tag:
            picture.texts.append(
                Caption(room.left + _PADDING, y, neuron.tag, _SMALL, FAINT, "start")
            )
        centre = room.left + (room.width + neuron.tag_width) / 2
        picture.texts.append(Caption(centre, y, neuron.label, _SIZE))
    return places


def _draw_legend(
    picture: Picture, top: float, columns: list[_Column], variables: tuple[str, ...]
) -> None:
    def entry(x: float, y: float, label: str) -> float:
        text = Caption(x, y, label, _SMALL, anchor="start")
        picture.texts.append(text)
        return text.bounds.right + _KEY

    def key(x: float, y: float, style: Style, words: str) -> float:
        picture.boxes.append(Box(Rectangle(x, y - _SIZE / 2, _KEY, _SIZE), style))
        return entry(x + _KEY + _PADDING, y, words)

    neurons = [neuron for column in columns[1:] for neuron in column.values()]
    x = key(0, top, HINGE, "hinge: ReLU of its label")
    x = key(x, top, CARRY, "carry: likewise, but only passes a value on")
    if any(neuron.style == TERM for neuron in neurons):
        key(x, top, TERM, "hinge that makes this term of equation (2)")
    x, y = 0, top + _LEGEND_ROW
    for colour, thickness, words in [
        (OURS, weights.THIN, "weight 1"),
        (OTHER, weights.THIN, f"weight {labels.MINUS}1"),
        (OURS, weights.THICK, "other positive"),
        (OTHER, weights.THICK, "other negative"),
    ]:
        picture.lines.append(Line(x, y, x + _KEY, y, colour, thickness))
        x = entry(x + _KEY + _PADDING, y, words)
    words = " ".join(neuron.label for neuron in neurons)
    if "m" in words and variables == default_names(len(variables)):
        x = entry(x, y, "mᵢⱼ = max(xᵢ, xⱼ)")
    if "Σ" in words:
        entry(x, y, "Σ: the sum of its lines")
