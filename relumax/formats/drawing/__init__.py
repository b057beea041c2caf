"""Networks as pictures. One drawing serves SVG, PDF, PNG and TikZ."""

from pathlib import Path

from relumax.core.network import Network
from relumax.formats.drawing import neurons, overview
from relumax.formats.drawing.sheet import Sheet, new_sheet
from relumax.formats.storage import Storage, Written

# The weights that are looked at to tell hinges from carries: some seconds' work, and a moment's.
_FILE_BUDGET, _NOTEBOOK_BUDGET = 3_000_000, 100_000


def draw(sheet: Sheet, network: Network, storage: Storage, budget: int = _FILE_BUDGET) -> None:
    if neurons.fits(network):
        neurons.draw(sheet, network, storage.variables or network.variables)
    else:
        overview.draw(sheet, network, storage.steps, budget)


def write(network: Network, path: Path, storage: Storage) -> Written:
    with new_sheet(path.suffix) as sheet:
        draw(sheet, network, storage)
        sheet.save(path)
    lacking = " ".join(sorted(sheet.lacking))
    note = f"The font lacks {lacking}, drawn as ?. An .svg keeps every character."
    return Written(network, notes=(note,) if lacking else (), is_picture=True)


def html(network: Network) -> str:
    """Its summary and picture, for a notebook."""
    with new_sheet(".svg") as sheet:
        draw(sheet, network, Storage(), _NOTEBOOK_BUDGET)
        # An overview has the summary as its title.
        title = f"<p>{overview.summary(network)}</p>" if neurons.fits(network) else ""
        return f"<div>{title}{sheet.svg()}</div>"
