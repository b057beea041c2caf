import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, Phase, settings

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# The tests run in a process for each core, so further threads would only take turns.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """Both streams, without the line breaks of wrapping."""
        return " ".join((self.out + self.err).split())

    def refused(self, *words):
        """Status 2, and a short message on stderr that holds the words."""
        assert self.status == 2, self
        assert self.out == "" or self.err == f"error: {self.json['error']}\n"
        assert self.err.startswith("error: ") and len(self.err.splitlines()) <= 2, self.err
        return all(word in self.text for word in words)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder: run("build --n 5", "--out", "a b.onnx")."""
    from relumax.cli import main

    monkeypatch.chdir(tmp_path)

    def invoke(words, *more):
        with pytest.raises(SystemExit) as stop:
            main([*words.split(), *map(str, more)])
        return Result(stop.value.code, *capsys.readouterr())

    return invoke
