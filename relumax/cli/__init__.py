"""The command line. Only this package prints, and each command imports its library when run."""

import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import click

from relumax import __version__
from relumax.cli import (
    build,
    compile,
    export,
    geometry,
    paper,
    prove,
    rewrite,
    search,
    stats,
    verify,
)
from relumax.cli.options import with_grouped_help
from relumax.cli.status import (
    CLOSED_PIPE,
    INTERRUPTED,
    REFUSED,
    SIGNALLED,
    SUCCESS,
    UNDECIDED,
    WRONG,
)
from relumax.cli.supervisor import Ending, Parent, supervised
from relumax.core.errors import Mismatch, Refusal, RelumaxError, first_line

_LAST_STANDARD_STREAM = 2  # stderr
_MORE_MEMORY = "Allow more memory, or ask for a smaller network (more layers need fewer neurons)."
# How libraries say that memory ran out, when they do not raise MemoryError.
_MEMORY_WORDS = (
    "out of memory",  # z3
    "bad_alloc",  # C++
    "failed to allocate",  # onnxruntime
    "alloc failed",  # protobuf
    "cannot allocate memory",  # the system
    "failed to map segment",  # the loader of shared libraries
    "cannot map zero-fill pages",
    "can't start new thread",
)


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            status = super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:  # click would give status 1, which means a wrong network
            _drop_output()
            return CLOSED_PIPE
        return status


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80}
)
@click.version_option(__version__, prog_name="relumax")
def cli() -> None:
    """Build, export and verify ReLU networks that compute max(x1, ..., xn) exactly, in fewer
    layers than a binary tree.

    \b
      relumax build --n 29 --out max29.onnx
      relumax verify max29.onnx
      relumax prove "max(x, y) - y" "relu(x - y)" --certificate proof.json
      relumax export max29.onnx --out max29.npz
      relumax stats --range 3..250
      relumax compile "max(x, y, 0) - abs(x - 1)" --out f.onnx
      relumax rewrite model.onnx --out model-relu.onnx
      relumax geometry subdivide --dim 3 --out pyramids.html
      relumax search --n 6 --out identity.json
      relumax paper claim5 --a 1 --b 1

    Exit status: 0 success, 1 the network or claim is wrong, 2 bad input or a refusal, 3
    undecided.
    """


for module in build, verify, prove, export, stats, compile, geometry, rewrite, search, paper:
    cli.add_command(with_grouped_help(module.command))


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the process's own command line under supervision, or `arguments` in this process."""
    words = sys.argv[1:] if arguments is None else arguments
    try:
        sys.exit(_supervised_run(words) if arguments is None else _run(words, None))
    except _Failure as failure:
        sys.exit(failure.reported(words))


@dataclass
class _Failure(Exception):
    """A command that ends without a report."""

    message: str
    status: int = REFUSED
    kind: str | None = None
    """That of a `Refusal`."""

    def reported(self, words: Sequence[str]) -> int:
        with suppress(OSError):  # after SIGHUP there may be no terminal
            click.echo(f"error: {self.message}", err=True)
        if "--json" in words and sys.stdout is not None:
            document = {"error": self.message, "status": self.status, "kind": self.kind}
            try:
                click.echo(json.dumps(document, indent=1))
            except OSError:
                _drop_output()
        return self.status


def _supervised_run(words: Sequence[str]) -> int:
    if sys.stdout is None:
        raise _Failure("standard output is closed.\nTo drop the report, send it to /dev/null.")
    # A pipe of ours must not take the place of a closed stream, which libraries would write to.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= _LAST_STANDARD_STREAM:
        pass
    os.close(spare)
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    if _memory_is_limited():
        # Each of its threads reserves memory, and it raises SIGINT if one cannot start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    def command(parent: Parent | None) -> int:
        try:
            return _run(words, parent)
        except _Failure as failure:
            return failure.reported(words)

    try:
        ending = supervised(command)
    except OSError as error:
        cause = f"cannot start ({error.strerror})"
        raise _Failure(f"{cause}.\nClose other programs, and try again.") from None
    return _status_of(ending)


def _status_of(ending: Ending) -> int:
    """The command's own status; if it gave none, say why."""
    if ending.status is not None:
        return ending.status
    if ending.stopped_by == signal.SIGINT:
        raise _Failure("interrupted.", INTERRUPTED)
    if ending.stopped_by:
        name = signal.Signals(ending.stopped_by).name
        raise _Failure(f"stopped by {name}.", SIGNALLED + ending.stopped_by)
    if ending.last_words:
        with suppress(OSError):
            click.echo(ending.last_words)
        return UNDECIDED
    cause = f"the work ended abruptly ({ending.death}), most likely out of memory"
    raise _Failure(f"{cause}.\n{_MORE_MEMORY}")


def _run(words: Sequence[str], parent: Parent | None) -> int:
    """Run a command, and turn every failure into a short message and its status."""
    try:
        return cli.main(words, "relumax", standalone_mode=False, obj=parent) or SUCCESS
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return REFUSED
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "relumax"
        cause = " ".join(error.format_message().split())
        raise _Failure(f"{cause}\nSee `{command} --help`.") from None
    except (click.Abort, KeyboardInterrupt):
        raise _Failure("interrupted.", INTERRUPTED) from None
    except SystemExit as stop:  # click's, with status 1 if the help went to a closed pipe
        if isinstance(stop.__context__, BrokenPipeError):
            return CLOSED_PIPE
        return REFUSED if stop.code else SUCCESS
    except Exception as error:
        if isinstance(error, OSError) and not _is_out_of_memory(error):
            _drop_output()
        kind = error.kind if isinstance(error, Refusal) else None
        status = WRONG if isinstance(error, Mismatch) else REFUSED
        raise _Failure(_message(error), status, kind) from None


def _message(error: Exception) -> str:
    if _is_out_of_memory(error):
        return f"out of memory.\n{_MORE_MEMORY}"
    if isinstance(error, RelumaxError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.strerror or error}.\nCheck the disk, and where the output goes."
    remedy = "This says nothing about the network. Please report it, with the command."
    if _memory_is_limited():
        remedy = "Memory is limited here and may have run out. Allow more, and try again."
    return f"unexpected {type(error).__name__} ({first_line(error)}).\n{remedy}"


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Also if it was met while another error was raised, which would blame the file."""
    while error is not None:
        if isinstance(error, MemoryError):
            return True
        # Our own messages quote the user's text.
        text = "" if isinstance(error, RelumaxError) else str(error).lower()
        if any(words in text for words in _MEMORY_WORDS):
            return True
        error = error.__context__
    return False


def _memory_is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    limits = resource.RLIMIT_AS, resource.RLIMIT_DATA
    return any(resource.getrlimit(limit)[0] != resource.RLIM_INFINITY for limit in limits)


def _drop_output() -> None:
    """So that Python's last flush does not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
