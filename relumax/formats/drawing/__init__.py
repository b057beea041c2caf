"""Networks as pictures. One layout serves SVG, PDF, PNG and TikZ."""

from pathlib import Path

from relumax.core.network import Network
from relumax.formats.drawing import figure, neurons, overview, tikz
from relumax.formats.drawing.picture import Picture, font_has
from relumax.formats.storage import PlanStep, Storage, Written

# The weights that are looked at to tell hinges from carries: some seconds' work, and a moment's.
_FILE_BUDGET, _NOTEBOOK_BUDGET = 3_000_000, 100_000


def layout(
    network: Network,
    variables: tuple[str, ...] = (),
    steps: tuple[PlanStep, ...] = (),
    budget: int = _FILE_BUDGET,
) -> Picture:
    if neurons.fits(network):
        return neurons.draw(network, variables or network.variables)
    return overview.draw(network, steps, budget)


def write(network: Network, path: Path, storage: Storage) -> Written:
    picture = layout(network, storage.variables, storage.steps)
    characters = {each for text in picture.texts for each in text.text}
    missing = []
    if path.suffix.lower() == ".svg":
        path.write_text(figure.svg(picture), encoding="utf-8")
    elif path.suffix.lower() == ".tikz":
        path.write_text(tikz.markup(picture), encoding="ascii")
        missing = sorted(each for each in characters if not tikz.can_set(each))
    else:
        figure.save(picture, path)
        missing = sorted(each for each in characters if not font_has(each))
    if not missing:
        return Written(network, is_picture=True)
    note = f"The font lacks {' '.join(missing)}, drawn as ?. An .svg keeps every character."
    return Written(network, notes=(note,), is_picture=True)


def html(network: Network) -> str:
    """Its summary and picture, for a notebook."""
    picture = figure.svg(layout(network, budget=_NOTEBOOK_BUDGET))
    if not neurons.fits(network):
        return picture  # an overview has the summary as its title
    return f"<div><p>{overview.summary(network)}</p>{picture}</div>"
