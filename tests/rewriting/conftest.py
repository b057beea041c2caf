import pytest

from tests.rewriting.models import default_session


@pytest.fixture(autouse=True)
def load_in_this_process(request, monkeypatch):
    """A child process for each of several hundred models would take minutes."""

    def failure(path):
        try:
            default_session(path)
        except Exception as error:
            return f"onnxruntime cannot load it ({error})"

    if "child_process" not in request.node.name:
        monkeypatch.setattr("relumax.rewriting.driver.default_load_failure", failure)
