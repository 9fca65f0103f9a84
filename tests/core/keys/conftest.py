import pytest

from ebbing import Store
from ebbing.service.key_files import export_recovery, issue_credential
from support.accounts import PASSPHRASE, other_accounts


@pytest.fixture
def accounts(path, clock):
    with other_accounts(path, clock) as others:
        yield others


@pytest.fixture
def recovery(engine, accounts, tmp_path):
    export_recovery(Store(engine), tmp_path / "recovery.json", PASSPHRASE)
    return tmp_path / "recovery.json"


@pytest.fixture
def credential(engine, accounts, tmp_path):
    issue_credential(Store(engine), tmp_path / "credential.json", PASSPHRASE)
    return tmp_path / "credential.json"
