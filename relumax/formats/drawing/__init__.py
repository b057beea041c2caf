"""Networks as pictures. One drawing serves SVG, PDF, PNG and TikZ."""

from io import StringIO
from pathlib import Path

from relumax.core.network import Network
from relumax.formats.drawing import neurons, overview
from relumax.formats.drawing.sheet import Sheet, new_sheet
from relumax.formats.figures import render
from relumax.formats.storage import Storage, Written

# The weights that are looked at to tell hinges from carries: some seconds' work, and a moment's.
_FILE_BUDGET, _NOTEBOOK_BUDGET = 3_000_000, 100_000


def _draw(sheet: Sheet, network: Network, storage: Storage, budget: int) -> None:
    if neurons.fits(network):
        neurons.draw(sheet, network, storage.variables or network.variables)
    else:
        overview.draw(sheet, network, storage.steps, budget)


def write(network: Network, path: Path, storage: Storage) -> Written:
    with new_sheet() as sheet:
        _draw(sheet, network, storage, _FILE_BUDGET)
        return Written(network, notes=sheet.save(path), is_picture=True)


def html(network: Network) -> str:
    """Its summary and picture, for a notebook. The picture shrinks to fit the page."""
    file = StringIO()
    with new_sheet() as sheet:
        _draw(sheet, network, Storage(), _NOTEBOOK_BUDGET)
        render(sheet.figure, file, "svg")
    picture = '<svg style="max-width:100%;height:auto"' + file.getvalue().partition("<svg")[2]
    # An overview has the summary as its title.
    title = f"<p>{overview.summary(network)}</p>" if neurons.fits(network) else ""
    return f"<div>{title}{picture}</div>"
