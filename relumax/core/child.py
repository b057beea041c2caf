"""Child processes that never outlive their parent, and whose death is noticed.

multiprocessing.Pool replaces a worker that ran out of memory and waits for its lost task for ever.
This module imports nothing heavy, so that a child is in `_live` before an import can fail.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection, wait
from types import ModuleType
from typing import Any

from relumax.core.errors import RelumaxError

_ENVIRONMENT = {
    # A search has a child for each core, and their matrices are too small for threads to help.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",  # a signal.py in the user's folder is not the standard library's
}
_STDERR = 2
_STARTING = threading.Lock()  # what a child inherits belongs to the whole process


class ChildDied(RelumaxError):
    """The child has ended, and will send nothing more."""


class Child:
    """A process that runs work(its end of a pipe to us).

    It is a fresh interpreter, unless it is `forked`. That is much quicker, but safe only before
    any library has started a thread.
    """

    def __init__(self, work: Callable[[Connection], None], forked: bool = False) -> None:
        context: Any = multiprocessing.get_context("fork" if forked else "spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_live, args=[work, theirs], daemon=True)
        with nullcontext() if forked else _inheritance():
            self.process.start()
        theirs.close()

    def receive(self) -> Any:
        """The child's next message. If that is an exception, it is raised here."""
        try:
            message = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            code = self.process.exitcode
            raise ChildDied(signal.strsignal(-code) if code < 0 else f"exit code {code}") from None
        if isinstance(message, Exception):
            raise message
        return message

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Worker(Child):
    """A child that calls the functions that it is given, and sends back their results."""

    def __init__(self) -> None:
        super().__init__(_serve)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        with suppress(ConnectionError):  # it has died, as `receive` will tell
            self.pipe.send((function, arguments))


def call_apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """function(*arguments) in a child, so that a crash raises `ChildDied` instead of ending us."""
    with closing(Worker()) as worker:
        worker.submit(function, *arguments)
        return worker.receive()


def first_ready(workers: Collection[Worker], timeout: float) -> Worker | None:
    """The first of them that has a result or has died, once there is one."""
    ready = wait([worker.pipe for worker in workers], timeout)
    return next((worker for worker in workers if worker.pipe in ready), None)


@contextmanager
def _inheritance() -> Iterator[None]:
    """Set what a fresh interpreter inherits, and then put the caller's own back."""
    with _STARTING, ExitStack() as undo:
        # A spawned process runs the main module again, and so would repeat a script that has no
        # __main__ guard. A child needs nothing from it, so it is shown an empty one.
        undo.callback(sys.modules.update, __main__=sys.modules["__main__"])
        sys.modules["__main__"] = ModuleType("__main__")
        # A daemon may have no children, lest they outlive it. Ours cannot.
        own = multiprocessing.current_process()
        undo.callback(setattr, own, "daemon", own.daemon)
        own.daemon = False
        for name, value in _ENVIRONMENT.items():
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            else:
                undo.callback(os.environ.pop, name)
            os.environ[name] = value
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # only we answer Ctrl-C
            undo.callback(signal.signal, signal.SIGINT, handler)
        yield


def _live(work: Callable[[Connection], None], pipe: Connection) -> None:
    with suppress(BaseException):  # the parent reports a death; a traceback would not help
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        work(pipe)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _serve(pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), _STDERR)  # nor would a library's words as it aborts
    while True:
        function, arguments = pipe.recv()
        try:
            result = function(*arguments)
        except Exception as error:
            result = error
        pipe.send(result)
