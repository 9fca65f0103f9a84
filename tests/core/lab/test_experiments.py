import tempfile
from xml.etree import ElementTree

import pytest

from ebbing.lab.running import junit_xml, run_lab
from ebbing.model.moments import NEVER
from ebbing.model.terms import Verdict
from support.files import contents
from support.stores import opened

# For each test, a guard that it depends on and a stand-in that does not guard.
BROKEN_GUARDS = [
    ("valid_memory", "ebbing.decay.standing.held_strength", lambda importance, _, elapsed: importance * (elapsed == 0)),
    ("changed_source", "ebbing.engine.describing.changed_pins", lambda *_: []),
    ("expiry", "ebbing.policy.rules.KindRule.expiry", lambda *_, **__: NEVER),
    ("own_proposal", "ebbing.engine.marks.verdict_on", lambda *_: Verdict.CONFIRMED),
    ("forbidden_field", "ebbing.remembering.gate.field_names_refused", lambda *_: []),
    ("erasure", "ebbing.storage.links.children", lambda *_, **__: []),
    ("erasure", "ebbing.storage.scrub.merge_index", lambda *_: None),
]


def test_all_six_pass_and_leave_the_store_its_keys_and_its_anchor_untouched(tmp_path, path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with opened(path) as (_, store):
        store.agent("acme").remember("Invoices by post")
    before = contents(tmp_path)
    with opened(path) as (engine, _):
        outcomes = run_lab(engine)
    assert [(outcome.passed, len(outcome.evidence) > 1) for outcome in outcomes] == [(True, True)] * 6
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "guard", "stand_in"), BROKEN_GUARDS, ids=[guard for _, guard, _ in BROKEN_GUARDS])
def test_each_fails_when_its_guard_is_disabled(engine, monkeypatch, name, guard, stand_in):
    monkeypatch.setattr(guard, stand_in)
    outcomes = run_lab(engine)
    assert [outcome.name for outcome in outcomes if not outcome.passed] == [name]
    assert [case.get("name") for case in ElementTree.fromstring(junit_xml(outcomes)).findall(".//failure/..")] == [name]
