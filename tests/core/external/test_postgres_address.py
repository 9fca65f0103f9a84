import sys

import pytest

from ebbing.external.detection import locate
from ebbing.external.postgres import ServerAddress
from ebbing.model.errors import EbbingError, InvalidInputError


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("postgresql://ana:hunter2@db:5432/app", "postgresql://ana@db:5432/app", "hunter2"),
        (" postgres://ana:p%40ss@[::1]/app?sslmode=require\n", "postgresql://ana@[::1]/app?sslmode=require", "p@ss"),
        ("postgresql+psycopg://ana:a@b/c?d#e:f@db/app", "postgresql://ana@db/app", "a@b/c?d#e:f"),
        ("postgresql://db/app?user=ana&password=hunter2", "postgresql://db/app?user=ana", "hunter2"),
        ("postgresql://db/app?pass%77ord=hunter2&sslpassword=x", "postgresql://db/app", "hunter2"),
        ("postgresql://ana@corp:hunter2@one,two:6432", "postgresql://ana%40corp@one,two:6432", "hunter2"),
        ("postgresql:///app?host=/run/db", "postgresql:///app?host=/run/db", None),
    ],
)
def test_the_password_is_taken_out_however_it_is_written(url, shown, password):
    address = ServerAddress.of(url)
    assert (address.shown, address._secrets.get("password")) == (shown, password)
    assert ServerAddress.of(shown).shown == shown
    assert not password or password not in repr(address)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ana:hunter2/app",
        "postgresql://ana:hunter2@db:port/app",
        "postgresql://db:5432/app?password=x@hunter2",
        "postgresql://ana@db/app?password=x@hunter2",
        "mysql://ana:hunter2@db/app",
        "postgresql://ana:hunter2@db/" + "a" * 5000,
    ],
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(InvalidInputError) as refusal:
        ServerAddress.of(url)
    assert "hunter2" not in str(refusal.value)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(EbbingError, match=r"ebbing\[postgres\]"):
        locate("postgresql://127.0.0.1/app")
