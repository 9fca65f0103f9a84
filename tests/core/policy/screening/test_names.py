import socket
import sys

import pytest

from ebbing.model.errors import EbbingError
from ebbing.policy.screening import Category, check_names_available, find_sensitive, masked, names


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Loads Presidio afresh, and fails if that or anything after it reaches for the network."""
    attempts = []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    names._presidio.cache_clear()
    yield
    assert attempts == []


def hidden(text):
    return masked(text, find_sensitive(text, set(Category)))


def test_without_presidio_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(EbbingError, match=r"needs Presidio.*pip install"):
        check_names_available()
    with pytest.raises(EbbingError, match="needs Presidio"):
        find_sensitive("Maria Gonzalez", [Category.NAME])


@pytest.mark.names
def test_a_missing_model_is_reported_and_not_downloaded(monkeypatch):
    monkeypatch.setattr(names, "_MODELS", ("en_core_web_absent",))
    with pytest.raises(EbbingError, match=r"none is installed.*spacy download"):
        check_names_available()


@pytest.mark.names
def test_names_are_masked_beside_other_findings():
    check_names_available()
    expected = "[name] wrote from [email] about the claim."
    assert hidden("Maria Gon\u200bzalez wrote from mg@example.org about the claim.") == expected
    assert hidden(expected) == expected


@pytest.mark.names
def test_a_name_across_the_border_of_two_pieces_is_found_once():
    filler = "The claim was paid. " * 499
    assert hidden(f"{filler}We then met John Smith there. {filler}") == f"{filler}We then met [name] there. {filler}"
