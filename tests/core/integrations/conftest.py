import socket

import pytest

from support.frameworks import switch_off_telemetry

switch_off_telemetry()


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    attempts = []

    def refuse(host, *rest, **options):
        attempts.append(host)
        raise OSError("These tests use no network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert attempts == []
