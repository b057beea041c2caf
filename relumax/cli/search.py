"""relumax search"""

import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from relumax.cli import options, output
from relumax.cli.options import Count, option
from relumax.cli.status import SUCCESS, UNDECIDED
from relumax.searching import space as defaults

if TYPE_CHECKING:
    from relumax.core.identity import Identity
    from relumax.searching.driver import Search

_QUIET_SECONDS = 15  # in a log: often enough to show life, and half an hour takes 120 lines
_GROUP = (
    "The symmetry to start from: a generator such as 1,2,0,4,3 (repeat the option for more), or "
    f"full. [default: random in each round; full from n = {defaults.LISTED_N}]"
)
_PAIRS = "The only pairs of inputs that hinges may read. [default: all, or nearly]"
_K = (
    "The most pairs on each side of a hinge. "
    f"[default: {defaults.K}; {defaults.K_AT_LISTED_N} for n = {defaults.LISTED_N}]"
)
_LOOPS = (
    "Let hinges read single inputs too. "
    f"[default: up to n = {defaults.QUICK_N}, and for {defaults.LOOPS_N}]"
)
_TIME = (
    f"[default: {defaults.QUICK_SECONDS} up to n = {defaults.QUICK_N}, "
    f"then {defaults.LONG_SECONDS}]"
)
_INPUTS = click.IntRange(defaults.MIN_N, defaults.MAX_N)


@click.command("search")
@option("--n N", "The number of inputs.", type=_INPUTS, required=True)
@option("--out FILE.json", "Where to write.", required=True)
@option("--group IMAGES|full", _GROUP, multiple=True)
@option("--pairs 01,02,...", _PAIRS)
@option("--k N", _K, type=click.IntRange(1, defaults.MAX_K))
@option("--loops/--no-loops", _LOOPS, default=None)
@option("--candidates N", "Orbits of hinges to choose from.", default=defaults.CANDIDATES)
@option("--steps N", "Exchanges of hinges in each stage.", default=defaults.STEPS)
@options.choice("--weights", "rational dyadic", "The ring of the weights.")
@option("--seed N", "That of the first round. [default: 0, or where FILE left off]", type=Count(0))
@option("--rounds N", "Stop after so many rounds.")
@option("--jobs N", f"Processes. [default: one per core, up to {defaults.JOBS}]")
@option("--time-limit SECONDS", _TIME)
@output.reports
def command(n: int, out: Path, **given: Any) -> int:
    """Search for a two-layer identity for max of n.

    Each better identity is proved and written at once, so Ctrl-C loses nothing. Run the same
    command again to go on from there.
    """
    from relumax.searching.request import search

    if "full" in map(str.lower, given["group"]):
        given["group"] = "full"
    else:
        given["group"] = [list(map(int, _numerals("--group", text))) for text in given["group"]]
    if given["pairs"] is not None:
        given["pairs"] = [tuple(map(int, pair)) for pair in _numerals("--pairs", given["pairs"])]
    if sys.stderr.isatty():
        with output.progress() as progress:
            result = search(n, out, progress=progress, **given)
    else:
        log = _Log()
        result = search(n, out, progress=log.now_and_then, on_better=log.found, **given)
    output.record(n=n, hinges=None, file=out if result.identity else None)
    output.record(**output.members(result, "rounds resumed improved interrupted comparison"))
    output.record(catalogue=result.catalogued and output.identity_json(result.catalogued))
    _print(out, result)
    _print_comparison(n, given["weights"], result)
    return SUCCESS if result.identity else UNDECIDED


class _Log:
    """Progress as lines on stderr, where no spinner can be shown."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def found(self, identity: "Identity") -> None:
        self._write(f"found {_size(identity)}; proved")

    def now_and_then(self, step: str) -> None:
        if time.monotonic() - self._last >= _QUIET_SECONDS:
            self._write(step)

    def _write(self, line: str) -> None:
        click.echo(line, err=True)
        self._last = time.monotonic()


def _size(identity: "Identity") -> str:
    hinges = output.plural(identity.hinge_count, "hinge")
    return f"{hinges} on {output.plural(identity.comparisons, 'pair')}"


def _numerals(flag: str, text: str) -> list[str]:
    words = re.findall(r"[^\s,;\[\]]+", text)
    if not all(re.fullmatch(r"[0-9]{1,2}", word) for word in words):
        raise click.UsageError(f"{flag} is {text!r:.30}; list inputs by their numbers, from 0.")
    return words


def _print(out: Path, result: "Search") -> None:
    rounds = output.plural(result.rounds, "round")
    if result.identity:
        output.record(**output.identity_json(result.identity))
        output.say(f"{output.identity_text(result.identity)}; proved.")
        stop = "Interrupted" if result.interrupted else "Stopped"
        kept = "Wrote" if result.improved else "Nothing better was found than"
        output.say(f"{stop} after {rounds}. {kept} {out}.")
    else:
        wider = " or --k, or other options of where to search" if result.rounds else ""
        output.say(
            f"No identity was found in {rounds}; that does not rule one out. "
            f"Try a larger --time-limit{wider}."
        )


def _print_comparison(n: int, weights: str, result: "Search") -> None:
    if result.catalogued is None:
        kind = "dyadic identity" if weights == "dyadic" else "identity"
        output.say(f"The catalogue has no {kind} for max of {n}.")
        return
    output.say(f"The catalogue's has {_size(result.catalogued)}.")
    if result.comparison:
        verdict = "costs the same" if result.comparison == "equal" else f"is {result.comparison}"
        output.say(f"Counting hinges plus twice the pairs, this one {verdict}.")
