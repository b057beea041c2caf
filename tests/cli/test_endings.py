"""However a command ends, its status is true, and no folder or process is left."""

import json
import multiprocessing
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from relumax.core.child import ChildDied, Worker, call_apart

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, rlimits and /proc")


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "out of memory"),
        (RuntimeError("std::bad_alloc"), "out of memory"),
        (ImportError("libz3.so: failed to map segment from shared object"), "out of memory"),
        (OSError(12, "Cannot allocate memory"), "out of memory"),
        (ZeroDivisionError("one\ntwo"), "unexpected ZeroDivisionError (one)"),
    ],
)
def test_any_exception_is_a_short_message(run, monkeypatch, error, words):
    def fail(*_):
        raise error

    monkeypatch.setattr("relumax.formats.onnx.writer.model_of", fail)
    assert run("build --n 5 --out a.onnx").refused(words) and os.listdir() == []


def test_a_file_name_is_not_taken_for_a_lack_of_memory(run):
    assert run("verify", "out of memory.onnx").refused("no such file")


def start(folder, *arguments):
    def default_signals():
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, signal.SIG_DFL)

    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=default_signals,
    )


def while_writing(folder, statement):
    """Start a command that does `statement` with a file half written."""
    program = f"""
import os, pathlib, signal, sys, time
from relumax.core import files
from relumax import cli

@cli.cli.command("write")
def write():
    with files.staged(pathlib.Path("a.txt")) as scratch:
        scratch.write_text("half")
        {statement}

cli.main()
"""
    return start(folder, "-c", program, "write")


@linux
@pytest.mark.parametrize(
    "death", ["os._exit(1)", "os._exit(0)", "os.kill(os.getpid(), signal.SIGKILL)"]
)
def test_a_library_that_ends_the_process_gives_no_verdict(tmp_path, death):
    process = while_writing(tmp_path, death)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 2 and "ended abruptly" in errors
    assert len(errors.splitlines()) == 2 and os.listdir(tmp_path) == []


@linux
def test_status_1_passes_through(tmp_path):
    process = while_writing(tmp_path, "return 1")
    assert process.communicate(timeout=60) == ("", "") and process.returncode == 1


WAIT = "print(flush=True); time.sleep(60)"
DEAF = f"signal.signal(signal.SIGTERM, signal.SIG_IGN); {WAIT}"  # as during a long native call


@linux
@pytest.mark.parametrize(
    ("name", "statement", "status"),
    [
        ("SIGTERM", WAIT, 143),
        ("SIGHUP", WAIT, 129),
        ("SIGINT", WAIT, 130),
        pytest.param("SIGTERM", DEAF, 143, marks=pytest.mark.slow),
    ],
)
def test_a_signal_leaves_no_folder(tmp_path, name, statement, status):
    process = while_writing(tmp_path, statement)
    process.stdout.readline()
    assert len(os.listdir(tmp_path)) == 1
    process.send_signal(signal.Signals[name])
    _, errors = process.communicate(timeout=30)
    assert process.returncode == status and len(errors.strip().splitlines()) == 1
    assert os.listdir(tmp_path) == []


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [each for child in children for each in (int(child), *descendants(child))]


@linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_search_workers_end_with_the_command(tmp_path, name):
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        pytest.skip("this kernel does not list child processes")
    process = start(tmp_path, *["-m", "relumax", "search", "--n=7", "--jobs=2", "--out=a.json"])
    # The command's own child, multiprocessing's tracker, and two workers.
    while len(family := descendants(process.pid)) < 4:
        assert process.poll() is None
        time.sleep(0.05)
    handles = [os.pidfd_open(pid) for pid in family]
    process.send_signal(signal.Signals[name])
    process.communicate(timeout=60)
    for handle in handles:
        assert select.select([handle], [], [], 30)[0]
        os.close(handle)
    assert os.listdir(tmp_path) == []


def test_a_child_gives_its_result_its_error_or_its_death(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("signal.py").write_text("raise SystemExit('the user has a file of this name')")
    assert call_apart(abs, -3) == 3
    with pytest.raises(ValueError, match="three"):
        call_apart(int, "three")
    with pytest.raises(ChildDied, match="exit code 7"):
        call_apart(os._exit, 7)
    assert capfd.readouterr().err == ""


def test_a_pools_worker_may_have_a_child():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(call_apart, [abs, -3]) == 3


@linux
def test_a_search_names_the_death_of_a_worker(run, monkeypatch):
    monkeypatch.setattr(Worker, "submit", lambda worker, *_: worker.process.kill())
    assert run("search --n 3 --jobs 1 --out a.json").refused("worker process died", "--jobs")


@linux
@pytest.mark.slow
@pytest.mark.parametrize("megabytes", [60, 120, 200])
def test_a_real_memory_limit(tmp_path, megabytes):
    program = (
        f"import resource; resource.setrlimit(resource.RLIMIT_AS, [{megabytes} << 20] * 2)\n"
        "from relumax.cli import main; main()"
    )
    process = start(tmp_path, "-c", program, "build", "--n=5000", "--method=tree", "--out=a.npz")
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 2 and "memory" in errors.lower() and "Traceback" not in errors
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("words", "kind"),
    [("build --n 28 --depth 3 --weights dyadic", "proved impossible"), ("build --m 5", None)],
)
def test_a_refusal_is_json_too(run, words, kind):
    result = run(f"{words} --json")
    assert result.refused() and (result.json["status"], result.json["kind"]) == (2, kind)


@linux
def test_a_closed_output_is_named(tmp_path):
    command = f'"{sys.executable}" -m relumax build --n 5 --out a.json'
    closed = subprocess.run(f"{command} >&-", shell=True, cwd=tmp_path, capture_output=True)
    assert closed.returncode == 2 and b"output is closed" in closed.stderr
    quiet = subprocess.run(f"{command} 2>&- <&-", shell=True, cwd=tmp_path, capture_output=True)
    assert quiet.returncode == 0 and b"Wrote" in quiet.stdout


@linux
@pytest.mark.slow
@pytest.mark.parametrize("command", ["prove", "verify"])
def test_the_time_limit_ends_work_that_never_looks_at_the_clock(tmp_path, command):
    program = """
import time
from relumax import cli
from relumax.cli import proofs
from relumax.sources import reader

proofs._LEAST_SECONDS = proofs._WINDING_UP_SECONDS = 0
reader._of_texts = lambda *_: time.sleep(600)
cli.main()
"""
    process = start(tmp_path, "-c", program, command, "abs(x)", "--time-limit=0.1", "--json")
    out, _ = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["verdict"]) == (3, "undecided")
