from contextlib import ExitStack, closing, contextmanager

import pytest

from ebbing import Store
from ebbing.engine.engine import Engine
from ebbing.erasure.receipt import read_public_key
from ebbing.keys.files import read_key_file
from ebbing.service import key_files, keys

PASSPHRASE = "tide goes out at noon"


class Accounts(ExitStack):
    """Other people's accounts on the test's store, each with its own keys, anchor and ledger."""

    def __init__(self, path, clock):
        super().__init__()
        self.path, self.clock, self.folder = path, clock, path.parent

    def __call__(self, name):
        return self.enter_context(closing(self._as(name, Engine.open, self.path, clock=self.clock)))

    def install(self, name, file, passphrase=PASSPHRASE, **options):
        engine = self(name)
        self._as(name, key_files.import_keys, Store(engine), read_key_file(file), passphrase, **options)
        return engine

    def request(self, name):
        self._as(name, keys.request_enrolment, Store(self(name)), self.folder / f"{name}.pem")
        return self.folder / f"{name}.pem"

    def enrol(self, owner, name, *roles):
        admission = self.folder / f"{name}-admission.json"
        keys.enrol_reviewer(Store(owner), "dana", read_public_key(self.request(name)), name, roles, admission)
        return self.install(name, admission)

    def _as(self, name, call, *arguments, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("EBBING_HOME", str(self.folder / "accounts" / name))
            return call(*arguments, **options)


@contextmanager
def other_accounts(path, clock):
    with pytest.MonkeyPatch.context() as patch, Accounts(path, clock) as accounts:
        patch.setattr("ebbing.signing.key_file.SCRYPT_COST", 16)
        yield accounts
