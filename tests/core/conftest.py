import shutil

import keyring
import pytest

from ebbing import Store
from ebbing.demo.builder import build_demo
from support.stores import opened


@pytest.fixture
def engine(home, path, clock, chosen_preset):
    with opened(path, clock, chosen_preset) as (engine, _):
        yield engine


@pytest.fixture
def store(engine):
    return Store(engine)


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EBBING_HOME", str(folder / "home"))
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        keyring.core.init_backend()
        build_demo(folder / "demo.ebbing")
    return folder


@pytest.fixture
def demo(demo_folder, home, tmp_path):
    """A private copy of the full demo."""
    shutil.copytree(demo_folder / "home" / "keys", home / "keys", dirs_exist_ok=True)
    with Store.open(shutil.copy(demo_folder / "demo.ebbing", tmp_path)) as store:
        yield store
