import json
import re

import pytest
from pypdf import PdfReader

from support.access import JOHN, fill_with_everything, jargon_in


@pytest.fixture
def route(agent):
    agent.remember("John Smith wants morning deliveries")
    return agent.remember("John Smith first; Tom keeps his key under the mat").id


def test_a_draft_is_read_and_then_saved_as_it_was(run, path, route, agent, tmp_path):
    asked = ("access", path, "--subject", JOHN)
    plain = run(*asked)
    assert "Written by the AI assistant" in plain.stdout
    assert "Tom" not in plain.stdout + run(*asked, "--json").stdout
    assert "lacks your organisation's name" in plain.stderr
    items = json.loads(run(*asked, "--draft", "--json").stdout)["items"]
    assert [(item["id"], item["why"]) for item in items if not item["included"]] == [(route, "also speaks of “Tom”")]

    chosen = (*asked, "--redact", f"{route}=John Smith first")
    (code,) = re.findall(r"--previewed (\w+)", run(*chosen, "--draft").stdout)
    run(*chosen, "--previewed", code, "--report", tmp_path / "john.html")
    assert "John Smith first; [removed]<" in (tmp_path / "john.html").read_text()
    agent.remember("John Smith has moved")
    refused = run(*chosen, "--previewed", code, "--report", tmp_path / "later.html", status=2)
    assert ("differ from the draft" in refused.stderr, (tmp_path / "later.html").exists()) == (True, False)


def test_a_request_is_previewed_as_a_draft_and_stays_open(run, path, route, tmp_path):
    run("request", "add", path, "access", JOHN, "--reference", "R-1")
    assert re.search(r"Withheld:\n.*Tom", run("request", "answer", path, "R-1").stdout)
    code = json.loads(run("request", "answer", path, "R-1", "--take", route, "--json").stdout)["code"]
    saving = ("request", "answer", path, "R-1", "--yes", "--previewed", code, "--report", tmp_path / "john.json")
    assert "differ from the draft" in run(*saving, status=2).stderr
    assert "cannot be closed" in run("request", "answer", path, "R-1", "--yes", "--nothing-found", status=2).stderr
    assert json.loads(run(*saving, "--take", route, "--json").stdout)["status"] == "open"
    assert len(json.loads((tmp_path / "john.json").read_text())["memories"]) == 2


def test_the_organisation_is_set_once(run, path, route):
    run("organisation", path, "--name", "Acme", "--contact", "1 Quay", "--purposes", "Deliveries")
    assert "needs the legal basis" in run("organisation", path).stdout
    run("organisation", path, "--legal-basis", "Contract")
    made = run("access", path, "--subject", JOHN, "--json")
    assert (json.loads(made.stdout)["organisation"]["name"], "lacks" in made.stderr) == ("Acme", False)


@pytest.mark.forgetful
def test_the_pdf_has_none_of_our_terms(run, path, store, reviewer, clock, tmp_path):
    fill_with_everything(store, reviewer, clock)
    run("access", path, "--subject", JOHN, "--report", tmp_path / "john.pdf")
    text = " ".join(" ".join(page.extract_text() for page in PdfReader(tmp_path / "john.pdf").pages).split())
    assert "would also reveal information about someone else" in text
    assert "It goes out of use" in text or "do not use it" in text
    assert jargon_in(text) == []
