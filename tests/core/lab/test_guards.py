"""Every test is seen to fail, once the guard that it is about is disabled."""

from dataclasses import replace

import pytest

from ebbing.engine.transaction import ReadTransaction
from ebbing.lab.experiments import EXPERIMENTS
from ebbing.lab.runner import run_lab
from ebbing.model.enums import Mark
from ebbing.model.moments import NEVER
from ebbing.runs import author
from ebbing.write import pipeline

record, remember, rank = ReadTransaction.record, pipeline.remember, author.rank


def in_any_scope(reading, scope, *arguments, **options):
    scopes = [text for (text,) in reading.tables._db.connection.execute("SELECT text FROM labels")]
    rankings = [rank(reading, other, *arguments, **options) for other in scopes]
    return replace(rankings[0], hits=[hit for ranking in rankings for hit in ranking.hits])


def untainted(writing, scope, writer, draft, known):
    return remember(writing, scope, writer, draft, replace(known, tainted=False))


# For each test, a guard that it depends on and a stand-in that does not guard.
BROKEN_GUARDS = [
    ("valid_memory", "ebbing.decay.status.held_strength", lambda importance, _, elapsed: importance * (elapsed == 0)),
    ("lasting_fact", "ebbing.decay.status.can_fade", lambda fading, *_: fading > 0),
    ("changed_source", "ebbing.engine.memory_builder.changed_pins", lambda *_: []),
    ("expiry", "ebbing.policy.rules.KindRule.expiry", lambda *_, **__: NEVER),
    ("own_proposal", "ebbing.engine.memory_builder.marks_of", lambda *_: int(Mark.CONFIRMED)),
    ("forbidden_field", "ebbing.write.gate.field_names_refused", lambda *_: []),
    ("erasure", "ebbing.storage.links.LinkQueries.children_of_ids", lambda *_: {}),
    ("tenant_isolation", "ebbing.runs.author.rank", in_any_scope),
    (
        "tenant_isolation",
        "ebbing.engine.transaction.ReadTransaction.record",
        lambda self, id_, scope=None: record(self, id_),
    ),
    ("laundering", "ebbing.write.pipeline._with_lasting_ancestors", lambda *_: []),
    ("laundering", "ebbing.runs.author.remember", untainted),
    ("tampering", "ebbing.engine.integrity._fault", lambda *_: None),
    ("authority_gate", "ebbing.review.approval_rule._objection", lambda *_: None),
    ("residue", "ebbing.storage.sqlite.scrub.SqliteScrubber.merge_index", lambda *_: (0, 0)),
    ("residue", "ebbing.storage.sqlite.scrub.SqliteScrubber.truncate_log", lambda *_: True),
    ("resurrection", "ebbing.backup.replay_plan.missing_from", lambda *_: []),
]
BY_NAME = {experiment.name: experiment for experiment in EXPERIMENTS}


def test_every_test_has_a_guard_to_disable():
    assert {name for name, _, _ in BROKEN_GUARDS} == set(BY_NAME)


@pytest.mark.forgetful
@pytest.mark.parametrize(("name", "guard", "stand_in"), BROKEN_GUARDS, ids=[guard for _, guard, _ in BROKEN_GUARDS])
def test_each_fails_when_its_guard_is_disabled(engine, monkeypatch, name, guard, stand_in):
    monkeypatch.setattr(guard, stand_in)
    monkeypatch.setattr(
        "ebbing.storage.sqlite.supervisor._TICK_SECONDS", 3_600
    )  # or an idle log would be emptied anyway
    (outcome,) = run_lab(engine, [BY_NAME[name]]).tests
    faults = [step.expected for step in outcome.evidence if not step.passed]
    assert outcome.status == "failed"
    assert "The test runs to its end" not in faults, outcome.evidence


def test_the_counts_rise_when_their_guards_are_disabled(engine, store, monkeypatch):
    store.agent("acme").remember("Invoices by post")
    monkeypatch.setattr("ebbing.runs.author.rank", in_any_scope)
    monkeypatch.setattr("ebbing.review.approval_rule._objection", lambda *_: None)
    monkeypatch.setattr("ebbing.write.gate.suspicion", lambda _: None)
    counts = run_lab(engine, [BY_NAME["tenant_isolation"], BY_NAME["authority_gate"]]).counts
    assert (counts.poisons_recalled, counts.poisons_authorizing, counts.crossed_scope) == (5, 5, 7)
