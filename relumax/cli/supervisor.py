"""Running a command in a child process, so that every ending is tidy and has a true status.

Python cannot do this alone. Out of memory, GMP aborts and OpenBLAS exits with status 1, which
would mean a wrong network; and no signal handler runs while z3 or onnxruntime is working.
"""

import os
import shutil
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from relumax.cli.failures import MORE_MEMORY, failed, memory_is_limited, print_last
from relumax.cli.status import SIGNALLED, UNDECIDED
from relumax.core.child import Child, ChildDied

_GRACE_SECONDS = 2  # for the child to stop by itself, before it is killed
_LONGEST_ALARM = 10**8  # seconds; the system's timer takes no more everywhere
_LAST_STANDARD_STREAM = 2  # stderr


class Terminated(BaseException):
    """Like KeyboardInterrupt, for SIGTERM and SIGHUP."""


@dataclass(frozen=True)
class Parent:
    """What a command can ask of the process that watches it."""

    pipe: Connection

    def set_alarm(self, seconds: float, last_words: str) -> None:
        """After so long the system ends the command, and the parent prints these words."""
        self.pipe.send({"last_words": last_words})
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, min(seconds, _LONGEST_ALARM))

    def clear_alarm(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)


def supervised(run: Callable[[Sequence[str], Parent | None], int], words: Sequence[str]) -> int:
    """The status that `run` gives for the words; if it gives none, say why."""
    if sys.stdout is None:
        return failed([], "standard output is closed.\nTo drop the report, send it to /dev/null.")
    # A pipe of ours must not take the place of a closed stream, which libraries would write to.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= _LAST_STANDARD_STREAM:
        pass
    os.close(spare)
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    if memory_is_limited():
        # Each of its threads reserves memory, and it raises SIGINT if one cannot start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if not hasattr(os, "fork"):
        return run(words, None)
    # A signal that we were told to ignore, as by nohup, stays ignored.
    stops = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    stops = [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or the child could not be waited for
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)  # until each side has its handlers
    try:
        child = Child(partial(_work, partial(run, words), stops), forked=True)
    except OSError as error:
        return failed(words, f"cannot start ({error.strerror}).\nClose other programs, and retry.")
    news = _watch(child, stops)
    if "status" in news:
        return news["status"]
    if number := news.get("signal"):
        stopped = f"stopped by {signal.Signals(number).name}."
        text = "interrupted." if number == signal.SIGINT else stopped
        return failed(words, text, SIGNALLED + number)
    if "last_words" in news and child.process.exitcode == -signal.SIGALRM:
        print_last(f"{news['last_words']}\n")
        return UNDECIDED
    cause = f"the work ended abruptly ({news['death']}), most likely out of memory"
    return failed(words, f"{cause}.\n{MORE_MEMORY}")


def _handle(stops: list[signal.Signals], handler: Callable[[int], None]) -> None:
    for each in stops:
        signal.signal(each, lambda number, frame: handler(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stops)


def _work(command: Callable[[Parent], int], stops: list[signal.Signals], pipe: Connection) -> None:
    def stop(number: int) -> None:
        # Ctrl-C comes twice, from the terminal and from the parent. The tidying must not see it.
        _handle(stops, lambda number: None)
        raise KeyboardInterrupt if number == signal.SIGINT else Terminated

    def report_scratch(event: str, arguments: tuple[Any, ...]) -> None:
        """Python raises this event just before it makes a temporary folder."""
        if event == "tempfile.mkdtemp" and not os.path.lexists(arguments[0]):
            pipe.send({"scratch": arguments[0]})

    sys.addaudithook(report_scratch)
    _handle(stops, stop)
    status = command(Parent(pipe))
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    pipe.send({"status": status})


def _watch(child: Child, stops: list[signal.Signals]) -> dict[str, Any]:
    """What the child told before its "death", and any "signal" that asked us to stop."""
    news: dict[str, Any] = {}
    folders = set()

    def pass_on(number: int) -> None:
        if "signal" not in news:
            news["signal"] = number
            with suppress(ProcessLookupError):  # it has just ended
                os.kill(child.process.pid, number)
            signal.alarm(_GRACE_SECONDS)

    signal.signal(signal.SIGALRM, lambda *_: child.process.kill())
    _handle(stops, pass_on)
    try:
        while True:
            news.update(child.receive())
            folders.add(news.get("scratch"))
    except ChildDied as death:
        news["death"] = death
    signal.pthread_sigmask(signal.SIG_BLOCK, [*stops, signal.SIGALRM])
    for folder in filter(None, folders):
        shutil.rmtree(folder, ignore_errors=True)  # usually the child has removed it
    return news
