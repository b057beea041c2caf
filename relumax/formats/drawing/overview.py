"""A large network, from the top down: the steps of its plan if known, and a bar for each layer."""

from dataclasses import dataclass
from math import ceil

from relumax.core.network import Network
from relumax.formats.drawing.kinds import Census, census
from relumax.formats.drawing.picture import (
    CARRY,
    FAINT,
    HINGE,
    INK,
    PLAIN,
    Box,
    Caption,
    Line,
    Picture,
    Rectangle,
    Style,
    width_of,
)
from relumax.formats.plurals import plural
from relumax.formats.storage import Move, PlanStep

_SIZE, _SMALL, _TITLE = 13, 11, 16  # of text
_TOP, _ROW, _BAR, _PADDING = 44, 28, 18, 10
_LINE = 17  # of a card's text
_ARROW, _ARROW_HEAD = 28, 4
_SHEET, _MOST_SHEETS = 3, 3  # copies of a block are a pile of cards
_LONGEST_BAR = 170
_BAND = Style("#e6eff8", "#e6eff8")  # behind the cards of one step
_MOST_BARS = 24  # more layers than this share their bars


@dataclass(frozen=True)
class _Bar:
    name: str
    neurons: Census


def summary(network: Network) -> str:
    ends = f"{plural(network.inputs, 'input')}, {plural(network.outputs, 'output')}"
    return f"{ends}: {plural(network.neurons, 'neuron')} in {plural(network.depth, 'hidden layer')}"


def draw(network: Network, steps: tuple[PlanStep, ...], budget: int) -> Picture:
    picture = Picture()
    bars = _bars(census(network, budget))
    if steps and steps[-1].last_layer == len(bars):
        heights = _draw_steps(picture, steps)
        drawn = [box.bounds for box in picture.boxes] + [text.bounds for text in picture.texts]
        left = max(bounds.right for bounds in drawn) + 2 * _PADDING
    else:
        heights = [float(_TOP + (row + 0.5) * _ROW) for row in range(len(bars))]
        left = 0
    if bars:
        _draw_bars(picture, bars, left, heights)
    picture.texts.append(Caption(0, _TITLE / 2, summary(network), _TITLE, anchor="start"))
    return picture


def _bars(layers: list[Census]) -> list[_Bar]:
    together = max(1, ceil(len(layers) / _MOST_BARS))
    bars = []
    for start in range(0, len(layers), together):
        run = layers[start : start + together]
        counted = [layer.carries for layer in run if layer.carries is not None]
        carries = sum(counted) if len(counted) == len(run) else None
        name = f"layers {start + 1} to {start + len(run)}" if len(run) > 1 else f"layer {start + 1}"
        bars.append(_Bar(name, Census(sum(layer.width for layer in run), carries)))
    return bars


def _draw_bars(picture: Picture, bars: list[_Bar], left: float, heights: list[float]) -> None:
    start = left + max(width_of(bar.name, _SIZE) for bar in bars) + _PADDING
    scale = _LONGEST_BAR / max(bar.neurons.width for bar in bars)
    for bar, y in zip(bars, heights, strict=True):
        width, carries = bar.neurons.width, bar.neurons.carries
        if carries is None:
            parts = {PLAIN: width}
            words = plural(width, "neuron")
        else:
            parts = {HINGE: width - carries, CARRY: carries}
            words = f"{plural(width - carries, 'hinge')}, {plural(carries, 'carry', 'carries')}"
        x = start
        for style, amount in parts.items():
            if amount:
                picture.boxes.append(Box(Rectangle(x, y - _BAR / 2, amount * scale, _BAR), style))
            x += amount * scale
        picture.texts.append(Caption(left, y, bar.name, _SIZE, FAINT, "start"))
        picture.texts.append(Caption(x + _PADDING, y, words, _SIZE, anchor="start"))
    y = heights[-1] + 1.5 * _ROW
    keys = {HINGE: "hinges bend", CARRY: "carries pass a value on"}
    if any(bar.neurons.carries is None for bar in bars):
        keys[PLAIN] = "too large to tell apart"
    for style, words in keys.items():
        picture.boxes.append(Box(Rectangle(left, y - _SMALL / 2, _BAR, _SMALL), style))
        text = Caption(left + _BAR + _PADDING / 2, y, words, _SMALL, anchor="start")
        picture.texts.append(text)
        left = text.bounds.right + 2 * _PADDING


def _draw_steps(picture: Picture, steps: tuple[PlanStep, ...]) -> list[float]:
    """Returns the height at which each layer's bar belongs."""
    widths = [sum(_card_width(move) + 2 * _PADDING for move in step.moves) for step in steps]
    centre = max(widths) / 2
    heights: list[float] = []
    top = float(_TOP)
    for step, width in zip(steps, widths, strict=True):
        values = sum(move.copies * move.inputs for move in step.moves)
        _draw_arrow(picture, centre, top, plural(values, "value" if heights else "input"))
        top += _ARROW
        layers = step.last_layer - len(heights)
        lines = 1 + max(len(move.how) for move in step.moves)
        height = max(layers * _ROW, lines * _LINE + _PADDING)
        band = Rectangle(centre - width / 2, top, width, height + 2 * _PADDING)
        picture.boxes.append(Box(band, _BAND))
        left = band.left + _PADDING
        top += _PADDING
        for move in step.moves:
            _draw_card(picture, move, Rectangle(left, top, _card_width(move), height))
            left += _card_width(move) + 2 * _PADDING
        heights += [top + (layer + 0.5) * height / layers for layer in range(layers)]
        top = band.bottom
    _draw_arrow(picture, centre, top, "the maximum")
    return heights


def _heading(move: Move) -> str:
    block = f"max of {move.inputs:,}"
    return block if move.copies == 1 else f"{move.copies:,} \N{MULTIPLICATION SIGN} {block}"


def _card_width(move: Move) -> float:
    widths = [width_of(line, _SMALL) for line in move.how]
    return max(width_of(_heading(move), _SIZE), *widths) + 2 * _PADDING


def _draw_card(picture: Picture, move: Move, card: Rectangle) -> None:
    for sheet in reversed(range(min(move.copies, _MOST_SHEETS))):
        shift = sheet * _SHEET
        bounds = Rectangle(card.left + shift, card.top + shift, card.width, card.height)
        picture.boxes.append(Box(bounds, PLAIN))
    x = card.left + card.width / 2
    y = card.middle - len(move.how) * _LINE / 2
    picture.texts.append(Caption(x, y, _heading(move), _SIZE))
    for row, line in enumerate(move.how, 1):
        picture.texts.append(Caption(x, y + row * _LINE, line, _SMALL, FAINT))


def _draw_arrow(picture: Picture, x: float, top: float, words: str) -> None:
    tip = top + _ARROW - _ARROW_HEAD
    picture.lines.append(Line(x, top, x, tip, INK, 1))
    for side in -_ARROW_HEAD, _ARROW_HEAD:
        picture.lines.append(Line(x + side, tip - 2 * _ARROW_HEAD, x, tip, INK, 1))
    picture.texts.append(Caption(x + _PADDING, (top + tip) / 2, words, _SIZE, anchor="start"))
