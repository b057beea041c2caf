"""A large network, from the top down: the steps of its plan if known, and a bar for each layer."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from math import ceil

from matplotlib.patches import Patch

from relumax.core.network import Network
from relumax.core.rational import Form
from relumax.formats.drawing.kinds import STYLES, carries
from relumax.formats.drawing.sheet import FAINT, INK, SMALL, Sheet, width_of
from relumax.formats.plurals import plural
from relumax.formats.storage import Move, PlanStep

_TITLE = 16  # the size of its text
_ROW, _BAR, _PADDING = 28, 18, 10
_LINE = 17  # of a card's text
_ARROW_HEAD = 4
_PILE_STEP, _HIGHEST_PILE = 3, 3  # copies of a block are a pile of cards
_LONGEST_BAR = 170
_BAND = "#e6eff8"  # behind the cards of one step
_MOST_BARS = 24  # more layers than this share their bars
_NOUNS = {"hinge": ("hinge",), "carry": ("carry", "carries"), "plain": ("neuron",)}


def summary(network: Network) -> str:
    ends = f"{plural(network.inputs, 'input')}, {plural(network.outputs, 'output')}"
    return f"{ends}: {plural(network.neurons, 'neuron')} in {plural(network.depth, 'hidden layer')}"


def draw(sheet: Sheet, network: Network, steps: tuple[PlanStep, ...], budget: int) -> None:
    """No more than `budget` weights are looked at, to tell hinges from carries."""
    sheet.text(0, _ROW, summary(network), _TITLE, ha="left")
    bars = _bars(network, budget)
    if not bars:
        return
    left, heights = 0.0, [-(row + 0.5) * _ROW for row in range(len(bars))]
    if steps and steps[-1].last_layer == len(bars):
        left, heights = _draw_plan(sheet, steps)
    start = left + max(map(width_of, bars)) + _PADDING
    scale = _LONGEST_BAR / max(bar.total() for bar in bars.values())
    for (name, bar), y in zip(bars.items(), heights, strict=True):
        sheet.text(left, y, name, color=FAINT, ha="left")
        x = start
        for kind, count in (+bar).items():
            sheet.box(x, y, count * scale, _BAR, **STYLES[kind])
            x += count * scale
        words = ", ".join(plural(count, *_NOUNS[kind]) for kind, count in bar.items())
        sheet.text(x + _PADDING, y, words, ha="left")
    keys = {"hinge": "hinges bend", "carry": "carries pass a value on"}
    if any("plain" in bar for bar in bars.values()):
        keys["plain"] = "too large to tell apart"
    patches = [Patch(label=words, **STYLES[kind]) for kind, words in keys.items()]
    sheet.legend(left, heights[-1] - 2 * _ROW, patches)


def _bars(network: Network, budget: int) -> dict[str, Counter[str]]:
    """By the layers that each stands for, how many neurons it has of each kind."""
    together = ceil(network.depth / _MOST_BARS)
    bars: dict[str, Counter[str]] = {}
    for index, (rows, readers) in enumerate(pairwise(_rows_within(network, budget))):
        first = index - index % together + 1
        last = min(first + together - 1, network.depth)
        name = f"layers {first} to {last}" if first < last else f"layer {first}"
        bar = bars.setdefault(name, Counter())
        if rows and readers:
            count = len(carries(rows, readers, is_first=index == 0))
            bar.update(hinge=len(rows) - count, carry=count)
        else:
            bar.update(plain=network.layers[index].width)
    return bars


def _rows_within(network: Network, budget: int) -> Iterator[list[Form] | None]:
    """Those of each layer; None if it is too large to multiply out."""
    for layer in network.layers:
        product, *outers = layer.factors
        while outers and outers[0].product_size(product) <= budget:
            product = outers.pop(0) @ product
        if outers or product.nonzeros + product.outputs > budget:
            yield None
        else:
            budget -= product.nonzeros + product.outputs
            yield list(product.rows())


def _draw_plan(sheet: Sheet, steps: tuple[PlanStep, ...]) -> tuple[float, list[float]]:
    """Returns where the bars belong: from which x on, and at which height for each layer."""
    widths = [sum(_card_width(move) + 2 * _PADDING for move in step.moves) for step in steps]
    centre = max(widths) / 2
    heights: list[float] = []
    top = 0.0
    for step, width in zip(steps, widths, strict=True):
        values = sum(move.copies * move.inputs for move in step.moves)
        _draw_arrow(sheet, centre, top, plural(values, "value" if heights else "input"))
        top -= _ROW + _PADDING
        layers = step.last_layer - len(heights)
        lines = 1 + max(len(move.how) for move in step.moves)
        height = max(layers * _ROW, lines * _LINE + _PADDING)
        left, middle = centre - width / 2, top - height / 2
        sheet.box(left, middle, width, height + 2 * _PADDING, color=_BAND)
        for move in step.moves:
            _draw_card(sheet, move, left + _PADDING, middle, height)
            left += _card_width(move) + 2 * _PADDING
        heights += [top - (layer + 0.5) * height / layers for layer in range(layers)]
        top -= height + _PADDING
    _draw_arrow(sheet, centre, top, "the maximum")
    return centre + max(centre, width_of("the maximum") + _PADDING) + 2 * _PADDING, heights


def _heading(move: Move) -> str:
    block = f"max of {move.inputs:,}"
    return block if move.copies == 1 else f"{move.copies:,} \N{MULTIPLICATION SIGN} {block}"


def _card_width(move: Move) -> float:
    widths = [width_of(line, SMALL) for line in move.how]
    return max(width_of(_heading(move)), *widths) + 2 * _PADDING


def _draw_card(sheet: Sheet, move: Move, left: float, middle: float, height: float) -> None:
    width = _card_width(move)
    for card in reversed(range(min(move.copies, _HIGHEST_PILE))):
        shift = card * _PILE_STEP
        sheet.box(left + shift, middle - shift, width, height, **STYLES["plain"])
    x, y = left + width / 2, middle + len(move.how) * _LINE / 2
    sheet.text(x, y, _heading(move))
    for row, line in enumerate(move.how, 1):
        sheet.text(x, y - row * _LINE, line, SMALL, color=FAINT)


def _draw_arrow(sheet: Sheet, x: float, top: float, words: str) -> None:
    tip = top - _ROW + _ARROW_HEAD
    barbs = [(x + side * _ARROW_HEAD, tip + 2 * _ARROW_HEAD) for side in (-1, 1)]
    for start in (x, top), *barbs:
        sheet.line(start, (x, tip), color=INK, linewidth=1)
    sheet.text(x + _PADDING, (top + tip) / 2, words, ha="left")
