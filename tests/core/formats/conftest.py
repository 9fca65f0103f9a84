import pytest


@pytest.fixture(autouse=True)
def own_mem0_folder(tmp_path, monkeypatch):
    """No test looks at the user's own mem0 history."""
    monkeypatch.setenv("MEM0_DIR", str(tmp_path / "mem0 home"))
