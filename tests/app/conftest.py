import pytest
from click.testing import CliRunner

from ebbing import Store
from ebbing_app.cli import ebbing
from ebbing_app.commands import window


@pytest.fixture
def run(monkeypatch):
    """Runs a command and checks its exit status. An unexplained exception fails the test."""
    monkeypatch.setattr(window, "require_display", lambda: pytest.fail("a window would open, and wait for ever"))

    def run(*arguments, status=0):
        result = CliRunner().invoke(ebbing, list(map(str, arguments)), catch_exceptions=False, color=True)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def ids(path, chosen_preset):
    """Fills the store at `path` and closes it."""
    with Store.open(path, policy=chosen_preset) as store:
        agent = store.agent("acme")
        note = agent.remember("Ana wants invoices by post", importance=0.8, subjects=["Ana"], request="CR-1")
        fact = agent.remember("Some invoices go by post", kind="fact", derived_from=[note.id])
        other = store.agent("globex").remember("Ben wants invoices by mail")
    return [note.id, fact.id, other.id]
