"""The manual's examples run and print what it shows, and its figures and paths are current."""

import inspect
import json
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pytest

import relumax
import relumax.geometry
from relumax.construct.bounds import paper_depth
from relumax.construct.catalogue import FOLDER
from relumax.formats.identity_file import load_identity

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "relumax"
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
MANUAL = "\n".join(PAGES.values())

MOST_PAGES = 10
MOST_WORDS = 14_000

# This table is all that the tests change in the manual's commands.
ADDED_LIMITS = {"search": "--k 2 --group full --steps 1 --rounds 1 --jobs 1"}


@dataclass(frozen=True)
class Block:
    language: str
    text: str


@dataclass(frozen=True)
class Example:
    words: list[str]
    shown: list[str]
    """The lines of output that the page shows."""

    @property
    def status(self):
        if any(line.startswith("error:") for line in self.shown):
            return 2
        return 1 if "REFUTED" in self.shown else 0


def blocks(text):
    found = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```$", text)
    return [Block(language, body) for language, body in found]


def texts(text, language):
    return [block.text for block in blocks(text) if block.language == language]


def examples(text):
    """The commands of a page, in order."""
    found = []
    for block in blocks(text):
        for line in block.text.splitlines():
            if block.language == "sh" and line:
                found.append(Example(shlex.split(line, comments=True), []))
            elif block.language == "console" and line.startswith("$ "):
                found.append(Example(shlex.split(line.removeprefix("$ ")), []))
            elif block.language == "console" and line not in ("", "..."):
                found[-1].shown.append(line)
    return found


def write_users_files(text):
    """The files that a page takes the reader to have."""
    for name, table in re.findall(r"(?ms)`(\w+\.csv)`:\n\n```csv\n(.*?)^```$", text):
        Path(name).write_text(table)
    for name, document in re.findall(r"(?ms)`(\w+\.json)`:\n\n```json\n(.*?)^```$", text):
        Path(name).write_text(document)
    if "points.onnx" in text:  # the page's own program writes it
        exec("\n".join(texts(text, "python")), {})


def recipe(target):
    """The commands of a target in the Makefile, without the installing that comes before."""
    makefile = (ROOT / "Makefile").read_text()
    (lines,) = re.findall(rf"(?m)^{target}:.*\n((?:\t.*\n)+)", makefile)
    return [shlex.split(line.replace("$(BIN)/", "")) for line in lines.splitlines()]


def without_times(text):
    return re.sub(r"[\d.]+ s\)", "", text)


def run_python(arguments):
    """What `python -c CODE` or `python SCRIPT ...` prints. A final `> FILE` saves that."""
    if arguments[-2:-1] == [">"]:
        Path(arguments[-1]).write_text(run_python(arguments[:-2]))
        return ""
    with redirect_stdout(StringIO()) as output, patch.object(sys, "argv", arguments):
        if arguments[0] == "-c":
            exec(arguments[1], {})
        else:
            runpy.run_path(str(ROOT / arguments[0]), run_name="__main__")
    return output.getvalue()


def check(example, run):
    program, *arguments = example.words
    if example.words == ["make", "test"]:
        # Running it would start these tests again.
        assert [words[0] for words in recipe("test")] == ["pytest"]
        return
    if program == "make":
        for words in recipe(*arguments):
            check(Example(words, []), run)
        return
    if program == "python":
        output = run_python(arguments)
    else:
        assert program == "relumax", f"no way to run {example.words}"
        arguments += ADDED_LIMITS.get(arguments[0], "").split()
        result = run("", *arguments)
        assert result.status == example.status, (arguments, result)
        output = result.out + result.err
    printed = [line.rstrip() for line in without_times(output).splitlines()]
    for line in map(without_times, example.shown):
        assert line in printed, arguments
        printed = printed[printed.index(line) + 1 :]


SLOW_PAGES = {"README.md", "compile.md", "geometry.md", "models.md"}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(name, marks=[pytest.mark.slow] if name in SLOW_PAGES else [])
        for name, text in PAGES.items()
        if examples(text)
    ],
)
def test_the_commands_run_and_print_what_is_shown(page, run):
    write_users_files(PAGES[page])
    for example in examples(PAGES[page]):
        check(example, run)


@pytest.mark.parametrize(
    "block",
    [
        "sh\nrelumax build --n 5 --no-such-flag",
        "sh\nrelumax verify missing.onnx",
        "sh\nanother-program --help",
        "console\n$ relumax build --n 5\nMax of 6 inputs",
        "console\n$ python -c 'print(1)'\n2",
    ],
)
def test_a_wrong_example_fails(block, run):
    (example,) = examples(f"```{block}\n```\n")
    with pytest.raises(AssertionError):
        check(example, run)


def paper_rows():
    """For each of the paper's results, its commands and what the manual says that they show."""
    section = PAGES["prove.md"].split("## The paper, result by result")[1]
    rows = re.findall(r"(?m)^\| (.*?) \| (`.*`) \| (.*) \|$", section)
    return {name: (re.findall("`(.*?)`", commands), shown) for name, commands, shown in rows}


def test_the_table_has_each_result_of_the_paper():
    assert list(paper_rows()) == [
        *("Theorem 1", "Theorem 2", "Proposition 3", "Claim 4, equation (2)"),
        *("Claim 5", "Claim 6", "Claim 7", "Remark 1", "Lemma 8", "Lemmas 9, 10"),
        *("Figure 1", "Equation (1)", "Equation (3)"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", paper_rows())
def test_the_commands_for_a_result_of_the_paper(name, run):
    write_users_files(PAGES["geometry.md"])
    commands, shown = paper_rows()[name]
    for command in commands:
        result = run("", *shlex.split(command))
        if "refusal" in shown:
            assert result.status == 2 and "proved impossible" in result.err
        else:
            assert result.status == 0, result
            assert "PROVED" in result.out or not command.startswith("prove")


def test_the_manual_is_short():
    assert len(PAGES.keys() - {"README.md"}) <= MOST_PAGES
    assert len(MANUAL.split()) <= MOST_WORDS


def test_no_block_escapes_the_tests():
    languages = [block.language for block in blocks(MANUAL)]
    assert 2 * len(languages) == MANUAL.count("```")
    assert set(languages) == {"sh", "console", "python", "json", "csv", "latex", "py"}
    assert languages.count("latex") == 1  # test_drawing.py compiles it
    # The one "py" block is not run: it needs PyTorch, which is no dependency.
    (not_run,) = texts(MANUAL, "py")
    assert "import torch" in not_run


@pytest.mark.slow
def test_the_python_examples(tmp_path):
    program = "\n".join(texts(MANUAL, "python"))
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert "assert" in program and (result.returncode, result.stderr) == (0, b"")


def test_the_example_files_are_proved(run):
    assert len(texts(MANUAL, "json")) == 5
    for text in texts(MANUAL, "json"):
        Path("a.json").write_text(text)
        if "relumax-proof" in text:
            assert run("verify a.json").status == 0
            continue
        run(f"{'geometry derive' if 'subdivision' in text else 'export'} a.json --out a.onnx")
        assert run("verify a.onnx --prove --samples 5").status == 0
        Path("a.onnx").unlink()


def test_the_records_and_the_catalogue_are_current():
    rows = re.findall(r"`--n (\d+) --depth (\d+) --weights (\w+)` \| \d+ \| ([\d,]{1,5}) ", MANUAL)
    assert rows
    for n, depth, weights, neurons in rows:
        assert f"{relumax.build(int(n), depth=int(depth), weights=weights).neurons:,}" == neurons
    for path in FOLDER.glob("*.json"):
        found = load_identity(path)
        assert f"`{path.name}` | {found.n} | {found.hinge_count:,} | {found.comparisons} " in MANUAL


def record(n):
    """The cells of the one row for n in the table of records, by heading."""
    lines = PAGES["results.md"].splitlines()
    (headings,) = [line for line in lines if line.startswith("| Flags ")]
    (row,) = [line for line in lines if re.match(rf"\| `--n {n} --depth \d+ --weights", line)]
    cells = zip(headings.split("|"), row.split("|"), strict=True)
    return {heading.strip(): cell.strip() for heading, cell in cells}


def test_the_figures_in_the_readme_are_those_of_the_records():
    readme = " ".join(PAGES["README.md"].split())
    large, six, seven = record(245), record(6), record(7)
    tree_layers, tree_neurons = large["Tree: layers, neurons"].split(", ")
    assert six["Layers"] == seven["Layers"] == "2"
    assert (
        f"Max of 245 takes {large['Layers']} layers and {large['Neurons']} neurons, "
        f"where a tree takes {tree_layers} and {tree_neurons}. Max of 6 fits in two layers "
        f"with {six['Neurons']} neurons, and max of 7 with {seven['Neurons']}."
    ) in readme
    assert "The paper's depth is built for every n up to 10,000" in readme
    assert record(10_000)["Layers"] == str(paper_depth(10_000))


def test_the_readme_and_the_package_promise_the_same_pythons():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ((oldest, newest),) = re.findall(r"Python 3\.(\d+) to 3\.(\d+)", PAGES["README.md"])
    minors = range(int(oldest), int(newest) + 1)
    assert project["requires-python"] == f">=3.{minors.start},<3.{minors.stop}"
    listed = re.findall(r"Python :: 3\.(\d+)", "\n".join(project["classifiers"]))
    assert listed == [str(minor) for minor in minors]


def test_the_library_page_names_the_whole_api():
    words = set(re.findall(r"\w+", PAGES["library.md"]))
    assert set(relumax.__all__) | set(relumax.geometry.__all__) | {"Mismatch"} <= words
    assert issubclass(relumax.Mismatch, relumax.RelumaxError)


@pytest.mark.parametrize("name", ["build", "compile", "verify", "rewrite"])
def test_a_flag_is_a_keyword_or_a_listed_exception(name):
    flags = json.loads((ROOT / "tests/fixtures/interface.json").read_text())["flags"]
    keywords = inspect.signature(getattr(relumax, name)).parameters
    for flag in set(flags[f"relumax {name}"]) - {"--json"}:
        keyword = flag.removeprefix("--").replace("-", "_")
        assert keyword in keywords or f"`{flag}`" in PAGES["library.md"]


def missing_paths(text):
    """Of the modules and folders that the text names, those that we do not have."""
    named = re.findall(r"`([\w/.-]+(?:\.py|/)|(?:relumax|tests|scripts|docs)/[\w/.-]+)`", text)
    folders = [ROOT, PACKAGE, ROOT / "scripts"]
    return [path for path in named if not any((folder / path).exists() for folder in folders)]


def test_the_paths_that_the_manual_names_exist():
    assert missing_paths(MANUAL) == []
    assert missing_paths("`core/` `network.py` `gone/`") == ["network.py", "gone/"]


def test_the_map_has_every_folder_and_the_readme_every_page():
    for package in PACKAGE.glob("*/__init__.py"):
        assert f"| `{package.parent.name}/` |" in PAGES["code.md"]
    for page in PAGES.keys() - {"README.md"}:
        assert f"](docs/{page}) |" in PAGES["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", PAGES[page]):
        path = folder / (target or page)
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
