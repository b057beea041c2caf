"""Running rounds of the search in parallel, and keeping the best identity in a file.

A round depends only on its seed. It starts with a large group and refines the result through
smaller ones, a stage at a time.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from relumax.core.deadline import Deadline
from relumax.core.equality import Proved
from relumax.core.errors import InputError
from relumax.core.files import write_text
from relumax.core.identity import Identity
from relumax.core.progress import Progress, silent
from relumax.formats.documents import read_json, whole_number
from relumax.formats.identity_file import MAX_BYTES, identity_text, read_identity
from relumax.proving.identities import prove_identity
from relumax.searching.space import Space, default_jobs
from relumax.searching.stage import Stage, price, run_stage
from relumax.searching.workers import Workers

_REPORT_SECONDS = 1  # the progress line counts the seconds that are left


@dataclass
class State:
    best: Identity | None = None
    next_seed: int = 0
    """Where a later run goes on: each seed from the first one up to this is done."""
    rounds: int = 0
    resumed: bool = False
    improved: bool = False
    interrupted: bool = False


def run_rounds(
    space: Space,
    out: Path | None,
    seed: int | None,
    rounds: int | None,
    jobs: int | None,
    deadline: Deadline,
    progress: Progress = silent,
    on_better: Callable[[Identity], None] | None = None,
) -> State:
    """`out` always holds the best identity so far; one that is there already is the one to beat."""
    state = _resumed(space, out) if out and out.exists() else State()
    if seed is not None:
        state.next_seed = seed
    seeds = islice(count(state.next_seed), rounds)
    done: set[int] = set()
    with closing(Workers()) as workers:

        def submit(stage: Stage) -> None:
            workers.submit(stage, run_stage, space, stage)

        def start_round() -> None:
            first = next(seeds, None)
            if first is not None:
                submit(Stage(first))

        try:
            for _ in range(jobs or default_jobs()):
                start_round()
            while workers.busy and deadline.left:
                best = f"{state.best.hinge_count:,} hinges" if state.best else "none yet"
                progress(f"{state.rounds} rounds done, {deadline.left:.0f} s left; best: {best}")
                finished = workers.finished(timeout=min(_REPORT_SECONDS, deadline.left))
                if finished is None:
                    continue
                stage, result = finished
                before = state.best
                if result.identity:
                    _consider(state, space, stage, result.identity)
                if result.goes_on:
                    submit(Stage(stage.seed, stage.number + 1, result.identity))
                else:
                    state.rounds += 1
                    done.add(stage.seed)
                    while state.next_seed in done:
                        state.next_seed += 1
                    start_round()
                _save(state, out)
                if on_better and state.best and state.best is not before:
                    on_better(state.best)
        except KeyboardInterrupt:
            state.interrupted = True
            _save(state, out)
    return state


def _consider(state: State, space: Space, stage: Stage, found: Identity) -> None:
    if not space.allows(found):
        return
    if state.best is None or price(found) < price(state.best):
        state.best = replace(found, source=_command(space, stage.seed))
        state.improved = True


def _save(state: State, out: Path | None) -> None:
    if out and state.best:
        write_text(out, identity_text(state.best, {"next_seed": state.next_seed}))


def _resumed(space: Space, out: Path) -> State:
    try:
        best = read_identity(out)
        fits = space.allows(best)
    except InputError:
        fits = False
    if not fits or not isinstance(prove_identity(best, Deadline()), Proved):
        raise InputError(
            f"{out} exists, and is not a true identity of the kind asked for.\n"
            "Choose another name, or remove it."
        )
    seed = read_json(out, MAX_BYTES).get("next_seed", 0)  # a file need not come from a search
    return State(best, max(whole_number(seed, f'{out}: "next_seed"'), 0), resumed=True)


def _command(space: Space, seed: int) -> str:
    """The command that repeats one round."""
    words = [f"relumax search --n {space.n} --k {space.k}"]
    words.append("--loops" if space.loops else "--no-loops")
    words.append(f"--candidates {space.candidates} --steps {space.steps}")
    if space.dyadic:
        words.append("--weights dyadic")
    for generator in space.generators or ():
        words.append(f"--group {','.join(map(str, generator))}")
    if space.pairs:
        words.append(f"--pairs {','.join(f'{i}{j}' for i, j in space.pairs)}")
    return " ".join([*words, f"--seed {seed} --rounds 1"])
