"""Running rounds of the search in parallel, and keeping the best identity in a file.

A round depends only on its seed. It starts with a large group and refines the result through
smaller ones, a stage at a time.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Literal

from relumax.construct.catalogue import catalogue
from relumax.core.child import ChildDied, Worker, first_ready
from relumax.core.deadline import Deadline
from relumax.core.equality import Equality, Proved
from relumax.core.errors import InputError, RelumaxError, fail
from relumax.core.files import write_text
from relumax.core.identity import Identity
from relumax.core.progress import Progress, silent
from relumax.formats import ruess
from relumax.formats.documents import read_json, whole_number
from relumax.formats.identity_file import MAX_BYTES, identity_text, load_identity
from relumax.proving import decide
from relumax.searching.space import Space, default_jobs
from relumax.searching.stage import Stage, price, run_stage

_REPORT_SECONDS = 1  # the progress line counts the seconds that are left
_DIED = "a worker process died, most likely for lack of memory.\nUse fewer --jobs."


@dataclass(frozen=True)
class Search:
    identity: Identity | None
    """The best one, proved. None rules nothing out."""
    catalogued: Identity | None
    """The catalogue's cheapest for the same n and ring of weights, if it has one."""
    rounds: int
    resumed: bool
    improved: bool
    """Whether this run found the identity, rather than read it from the file."""
    interrupted: bool

    @property
    def comparison(self) -> Literal["cheaper", "equal", "dearer"] | None:
        """Ours against the catalogue's, in hinges plus twice the pairs; None without both."""
        if self.identity is None or self.catalogued is None:
            return None
        if price(self.identity) == price(self.catalogued):
            return "equal"
        return "cheaper" if price(self.identity) < price(self.catalogued) else "dearer"


def run_rounds(
    space: Space,
    out: Path | None,
    seed: int | None,
    rounds: int | None,
    jobs: int | None,
    deadline: Deadline,
    progress: Progress = silent,
    on_better: Callable[[Identity], None] | None = None,
) -> Search:
    """`out` always holds the best identity so far; one that is there already is the one to beat."""
    earlier, next_seed = _resumed(space, out) if out and out.exists() else (None, 0)
    best = earlier
    if seed is not None:
        next_seed = seed
    done: set[int] = set()
    interrupted = False
    first_stages = map(Stage, islice(count(next_seed), rounds))
    running: dict[Worker, Stage] = {}  # the oldest first, so that quick stages starve none

    def start(worker: Worker, stage: Stage | None) -> None:
        if stage:
            worker.submit(run_stage, space, stage)
            running[worker] = stage

    def save() -> None:
        # A later run goes on from the first seed that is not done.
        undone = next(each for each in count(next_seed) if each not in done)
        if out and best:
            write_text(out, identity_text(best, {"next_seed": undone}))

    with ExitStack() as workers:
        try:
            for stage in islice(first_stages, jobs or default_jobs()):
                start(workers.enter_context(closing(Worker())), stage)
            while running and deadline.left:
                size = f"{best.hinge_count:,} hinges" if best else "none yet"
                progress(f"{len(done)} rounds done, {deadline.left:.0f} s left; best: {size}")
                worker = first_ready(running, timeout=min(_REPORT_SECONDS, deadline.left))
                if worker is None:
                    continue
                stage = running.pop(worker)
                found, goes_on = worker.receive()
                before = best
                if found and space.allows(found) and (not best or price(found) < price(best)):
                    best = replace(found, source=_command(space, stage.seed))
                if goes_on:
                    start(worker, Stage(stage.seed, stage.number + 1, found))
                else:
                    done.add(stage.seed)
                    start(worker, next(first_stages, None))
                save()
                if on_better and best and best is not before:
                    on_better(best)
        except KeyboardInterrupt:
            interrupted = True
            save()
        except ChildDied:
            raise RelumaxError(_DIED) from None
    catalogued = min(filter(space.allows, catalogue()), key=price, default=None)
    resumed, improved = earlier is not None, best is not earlier
    return Search(best, catalogued, len(done), resumed, improved, interrupted)


def _resumed(space: Space, out: Path) -> tuple[Identity, int]:
    """The file's identity, and the seed to go on from."""
    try:
        best = load_identity(out)
        fits = space.allows(best)
    except InputError:
        fits = False
    if not fits or not isinstance(decide(Equality.to_max(best), Deadline()), Proved):
        raise InputError(
            f"{out} exists, and is not a true identity of the kind asked for.\n"
            "Choose another name, or remove it."
        )
    document = read_json(out, MAX_BYTES)
    if ruess.is_format(document):
        remedy = "Give a copy, from `relumax identity` with --out"
        fail(f"{out} is in the format of Ruess et al., and would be rewritten in ours", remedy)
    seed = document.get("next_seed", 0)  # a file need not come from a search
    return best, max(whole_number(seed, f'{out}: "next_seed"'), 0)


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
