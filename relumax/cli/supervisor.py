"""Running a command in a child process, so that every ending is tidy and has a true status.

Python cannot do this alone. Out of memory, GMP aborts and OpenBLAS exits with status 1, which
would mean a wrong network; and no signal handler runs while z3 or onnxruntime is working.
"""

import os
import shutil
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

from relumax.core.child import Child, ChildDied

_GRACE_SECONDS = 2  # for the child to stop by itself, before it is killed
_LONGEST_ALARM = 10**8  # seconds; the system's timer takes no more everywhere


class Terminated(BaseException):
    """Like KeyboardInterrupt, for SIGTERM and SIGHUP."""


@dataclass
class Ending:
    status: int | None = None
    """The command's own; None if it did not get as far as giving one."""
    stopped_by: int | None = None
    """The signal that asked us to stop."""
    death: str = ""
    """How the child ended, such as "Killed"."""
    last_words: str | None = None
    """What the command asked to have printed, if its own alarm ended it."""


@dataclass(frozen=True)
class Parent:
    """What a command can ask of the process that watches it."""

    pipe: Connection

    def tell(self, **news: float | str | None) -> None:
        self.pipe.send(news)

    def set_alarm(self, seconds: float, last_words: str) -> None:
        self.tell(alarm=min(seconds, _LONGEST_ALARM), last_words=last_words)

    def clear_alarm(self) -> None:
        self.tell(alarm=0, last_words=None)


Command = Callable[[Parent | None], int]


def supervised(command: Command) -> Ending:
    if not hasattr(os, "fork"):
        return Ending(command(None))
    # A signal that we were told to ignore, as by nohup, stays ignored.
    stops = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    stops = [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or the child could not be waited for
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)  # until each side has its handlers
    return _watch(Child(partial(_work, command, stops), forked=True), stops)


def _work(command: Command, stops: list[signal.Signals], pipe: Connection) -> None:
    parent = Parent(pipe)

    def stop(number: int, frame: FrameType | None) -> None:
        # Ctrl-C comes twice, from the terminal and from the parent. The tidying must not see it.
        for each in stops:
            signal.signal(each, lambda *_: None)
        raise KeyboardInterrupt if number == signal.SIGINT else Terminated

    def report_scratch(event: str, arguments: tuple[Any, ...]) -> None:
        """Python raises this event just before it makes a temporary folder."""
        if event == "tempfile.mkdtemp" and not os.path.lexists(arguments[0]):
            parent.tell(scratch=arguments[0])

    sys.addaudithook(report_scratch)
    for each in stops:
        signal.signal(each, stop)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stops)
    status = command(parent)
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    parent.tell(status=status)


def _watch(child: Child, stops: list[signal.Signals]) -> Ending:
    ending = Ending()
    folders = []
    last_words = None

    def pass_on(number: int, frame: FrameType | None) -> None:
        if ending.stopped_by is None:
            ending.stopped_by = number
            with suppress(ProcessLookupError):  # it has just ended
                os.kill(child.process.pid, number)
            signal.alarm(_GRACE_SECONDS)

    def kill(number: int, frame: FrameType | None) -> None:
        ending.last_words = last_words
        child.process.kill()

    signal.signal(signal.SIGALRM, kill)
    for each in stops:
        signal.signal(each, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stops)
    try:
        while True:
            news = child.receive()
            if "scratch" in news:
                folders.append(news["scratch"])
            elif "status" in news:
                ending.status = news["status"]
            elif ending.stopped_by is None:
                last_words = news["last_words"]
                signal.setitimer(signal.ITIMER_REAL, news["alarm"])
    except ChildDied as death:
        ending.death = str(death)
    signal.pthread_sigmask(signal.SIG_BLOCK, [*stops, signal.SIGALRM])
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)  # usually the child has removed it
    return ending
