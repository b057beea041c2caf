"""The lines between two columns, with their weights where those can be read."""

from relumax.core.rational import CONSTANT, Form, Q
from relumax.formats.drawing.labels import number
from relumax.formats.drawing.picture import BLANK, Box, Caption, Line, Picture, Rectangle
from relumax.formats.figures import OTHER, OURS

THIN, THICK = 0.6, 1.3
"""For a weight of 1 or -1, and for any other."""
_SIZE, _CLEARANCE = 10, 2
_DENSE = 120  # more lines than this are drawn pale, so as not to drown the neurons
_PALE = {OURS: "#a5c5e1", OTHER: "#f0bf9a"}
_PLACES = sorted((step / 20 for step in range(2, 19)), key=lambda along: abs(along - 0.5))
_MOST_HIDDEN = 2  # thin lines that a number may cover


def draw(
    picture: Picture, rows: list[Form], sources: dict[int, Rectangle], targets: dict[int, Rectangle]
) -> None:
    is_dense = sum(map(len, rows)) > _DENSE
    lines: dict[Line, Q] = {}
    for target, row in enumerate(rows):
        for source, weight in row.items():
            if source == CONSTANT:
                continue
            start, end = sources[source], targets[target]
            colour = _PALE[_colour(weight)] if is_dense else _colour(weight)
            thickness = THIN if abs(weight) == 1 else THICK
            lines[Line(start.right, start.middle, end.left, end.middle, colour, thickness)] = weight
    picture.lines += lines
    taken = [*sources.values(), *targets.values()]
    for line, weight in lines.items():
        if line.thickness == THIN:
            continue
        others = [other for other in lines if other is not line]
        text = _placed(line, weight, others, taken)
        if text:
            taken.append(text.bounds)
            picture.boxes.append(Box(text.bounds, BLANK))
            picture.texts.append(text)


def _colour(weight: Q) -> str:
    return OURS if weight > 0 else OTHER


def _placed(line: Line, weight: Q, others: list[Line], taken: list[Rectangle]) -> Caption | None:
    """The weight on its line, where no other thick line could be taken for its owner."""
    # Without its plus, the line itself would read as a minus.
    label = f"+{number(weight)}" if weight > 0 else number(weight)
    for along in _PLACES:
        x = line.x1 + along * (line.x2 - line.x1)
        text = Caption(x, _height(line, x), label, _SIZE, _colour(weight))
        bounds = text.bounds
        clearing = Rectangle(
            bounds.left - _CLEARANCE,
            bounds.top - _CLEARANCE,
            bounds.width + 2 * _CLEARANCE,
            bounds.height + 2 * _CLEARANCE,
        )
        if any(map(clearing.overlaps, taken)):
            continue
        hidden = [other.thickness for other in others if _passes(other, bounds)]
        if THICK not in hidden and len(hidden) <= _MOST_HIDDEN:
            return text
    return None


def _height(line: Line, x: float) -> float:
    return line.y1 + (line.y2 - line.y1) * (x - line.x1) / (line.x2 - line.x1)


def _passes(line: Line, bounds: Rectangle) -> bool:
    ends = _height(line, bounds.left), _height(line, bounds.right)
    return min(ends) < bounds.bottom and max(ends) > bounds.top
