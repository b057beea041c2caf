"""Running a command in a child process, so that every ending is tidy and has a true status.

Python cannot do this alone. Out of memory, GMP aborts and OpenBLAS exits with status 1, which
would mean a wrong network; and no signal handler runs while z3 or onnxruntime is working.
"""

import json
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType
from typing import NoReturn

from relumax.cli.status import REFUSED
from relumax.core import files
from relumax.searching.workers import exit_with_parent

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
    exit_code: int = 0
    """The child's; minus the signal, if one killed it."""
    last_words: str | None = None
    """What the command asked to have printed, if its own alarm ended it."""


@dataclass(frozen=True)
class Parent:
    """What a command can ask of the process that watches it."""

    pipe: int

    def tell(self, **news: float | str | None) -> None:
        os.write(self.pipe, f"{json.dumps(news)}\n".encode())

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
    from_child, to_parent = os.pipe()
    lifeline, held_open = os.pipe()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # or the child could not be waited for
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)  # until each side has its handlers
    child = os.fork()
    if child == 0:
        os.close(from_child)
        os.close(held_open)
        _work(command, stops, Parent(to_parent), lifeline)
    os.close(to_parent)
    os.close(lifeline)
    return _watch(child, stops, from_child)


def _work(command: Command, stops: list[signal.Signals], parent: Parent, lifeline: int) -> NoReturn:
    def stop(number: int, frame: FrameType | None) -> None:
        # Ctrl-C comes twice, from the terminal and from the parent. The tidying must not see it.
        for each in stops:
            signal.signal(each, lambda *_: None)
        raise KeyboardInterrupt if number == signal.SIGINT else Terminated

    try:
        files.scratch_observers.append(lambda folder: parent.tell(scratch=folder))
        threading.Thread(target=exit_with_parent, args=[lifeline], daemon=True).start()
        for each in stops:
            signal.signal(each, stop)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, stops)
        status = command(parent)
        signal.pthread_sigmask(signal.SIG_BLOCK, stops)
        parent.tell(status=status)
    except BaseException:  # the parent words every ending that has no status
        os._exit(REFUSED)
    sys.exit(status)


def _watch(child: int, stops: list[signal.Signals], from_child: int) -> Ending:
    ending = Ending()
    folders = []
    last_words = None

    def pass_on(number: int, frame: FrameType | None) -> None:
        if ending.stopped_by is None:
            ending.stopped_by = number
            os.kill(child, number)
            signal.alarm(_GRACE_SECONDS)

    def kill(number: int, frame: FrameType | None) -> None:
        ending.last_words = last_words
        os.kill(child, signal.SIGKILL)

    signal.signal(signal.SIGALRM, kill)
    for each in stops:
        signal.signal(each, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, stops)
    with open(from_child, encoding="utf-8") as pipe:
        for news in map(json.loads, pipe):
            if "scratch" in news:
                folders.append(news["scratch"])
            elif "status" in news:
                ending.status = news["status"]
            elif ending.stopped_by is None:
                last_words = news["last_words"]
                signal.setitimer(signal.ITIMER_REAL, news["alarm"])
    signal.pthread_sigmask(signal.SIG_BLOCK, [*stops, signal.SIGALRM])
    _, wait_status = os.waitpid(child, 0)
    ending.exit_code = os.waitstatus_to_exitcode(wait_status)
    for folder in folders:
        with suppress(OSError):  # usually the child has removed it
            shutil.rmtree(folder)
    return ending
