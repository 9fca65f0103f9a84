import csv
import sqlite3
from contextlib import closing
from datetime import date

import pytest

from ebbing.engine.engine import Engine
from ebbing.erasure.selector import Selector
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import Period
from ebbing.privacy import holds, register
from ebbing.privacy.organisation import set_organisation
from ebbing.service import auditor_report, requests
from ebbing.service.auditor_report import audit_report, findings, save_audit_report

MARCH, APRIL = Period(date(2026, 3, 1), date(2026, 3, 31)), Period(date(2026, 4, 1), date(2026, 4, 30))


@pytest.fixture
def engine(store, path, clock):
    with closing(Engine.open(path, clock=clock)) as opened:
        yield opened


def enter(engine, reference, received, name="Noor Haddad", **more):
    register.enter_requests(engine, "dana", [register.new_request("access", [name], reference, received, **more)])


def everything_in(report, tmp_path):
    save_audit_report(report, tmp_path / "report.csv", None, None)
    return auditor_report.audit_page(report) + (tmp_path / "report.csv").read_text(encoding="utf-8")


def test_requests_are_shown_as_they_stood_at_the_periods_end(engine, store, clock):
    for reference, received in {"R-1": (2, 2), "R-2": (2, 1), "R-3": (2, 10), "R-4": (3, 1), "R-5": (2, 28)}.items():
        enter(engine, reference, date(2026, *received))
    requests.close_request(store, "dana", "R-1", "Sent.")  # on the day that it is due
    requests.close_request(store, "dana", "R-2", "Sent.")
    requests.extend_request(store, "dana", "R-5", "Three systems")
    clock.advance(days=35)
    requests.close_request(store, "dana", "R-3", "Sent.")
    enter(engine, "R-6", date(2026, 4, 5))

    def rows(period):
        return {r.reference: (r.timeliness, r.days_late, r.answered) for r in audit_report(store, period).requests}

    assert rows(MARCH) == {
        "R-1": ("on time", 0, date(2026, 3, 2)),
        "R-2": ("late", 1, date(2026, 3, 2)),
        "R-3": ("overdue", 21, None),
        "R-4": ("not yet due", 0, None),
        "R-5": ("not yet due", 0, None),
    }
    assert rows(APRIL) == {
        "R-3": ("late", 27, date(2026, 4, 6)),
        "R-4": ("overdue", 5, None),  # by today, not by the period's last day
        "R-5": ("not yet due", 0, None),
        "R-6": ("not yet due", 0, None),
    }
    assert findings(audit_report(store, MARCH)) == [
        "1 request was answered late.",
        "1 request was open past its deadline.",
    ]


def test_reopening_a_request_does_not_change_an_earlier_periods_report(engine, store, clock):
    enter(engine, "R-1", date(2026, 2, 20))
    requests.close_request(store, "dana", "R-1", "Sent.")
    clock.advance(days=35)
    before = audit_report(store, MARCH).requests
    requests.reopen_request(store, "dana", "R-1", "A page was missing")
    assert audit_report(store, MARCH).requests == before
    assert [(r.timeliness, r.reopened) for r in audit_report(store, APRIL).requests] == [("overdue", date(2026, 4, 6))]


def test_an_erasure_comes_with_its_receipts_counts_and_signature(store, agent, reviewer, path):
    agent.remember("Ana Ruiz wants invoices by post")
    hers, other = agent.remember("Ana has asthma"), agent.remember("Ana in accounts signs the leases")
    reviewer.erase(subject="Ana Ruiz", take=[hers.id], spare=[other.id], reference="DSR-7")
    (row,) = audit_report(store, MARCH).erasures
    assert (row.reference, row.by, row.status, row.signature, row.memories) == ("DSR-7", "dana", "complete", "valid", 2)
    assert (row.possible_taken, row.possible_someone_elses, row.possible_undecided) == (1, 1, 0)
    assert audit_report(store, APRIL).erasures == []

    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("""UPDATE receipts SET document = replace(document, '"memories":2', '"memories":9')""")
    report = audit_report(store, MARCH)
    assert [(row.status, row.signature, row.memories) for row in report.erasures] == [("unknown", "NOT VALID", 2)]
    assert "1 receipt fails its signature." in findings(report)
    assert "FAILED, with 1 problem." in auditor_report.audit_page(report)


def test_an_erasure_is_a_finding_until_its_possible_mentions_are_decided(store, agent, reviewer):
    agent.remember_many(["Ana Ruiz wants invoices by post", "Ana has asthma"])
    reviewer.erase(subject="Ana Ruiz")
    report = audit_report(store, MARCH)
    assert [(row.status, row.possible_undecided) for row in report.erasures] == [("incomplete", 1)]
    assert findings(report) == ["1 erasure is not complete."]
    reviewer.erase(subject="Ana Ruiz", spare_possible=True)
    assert findings(audit_report(store, MARCH)) == []


def test_a_hold_and_the_erasure_that_waited_for_it(engine, store, agent, reviewer, clock):
    agent.remember("Ana Ruiz disputes the invoice")
    hold = holds.place_hold(
        engine,
        "lee",
        Selector.of(subject="Ana Ruiz"),
        holds.HoldTerms("legal-claims", "Legal", date(2026, 3, 20), ""),
        None,
    )
    reviewer.erase(subject="Ana Ruiz")
    clock.advance(days=35)
    assert findings(audit_report(store, MARCH)) == [
        "1 erasure is not complete.",
        "1 legal hold was past its review date.",
    ]
    holds.release(engine, "sam", hold.number)
    march, april = audit_report(store, MARCH), audit_report(store, APRIL)
    assert [(h.by, h.owner, h.memories, h.ended) for h in march.holds] == [("lee", "Legal", 1, None)]
    assert [(h.status, h.ended, h.ended_by) for h in april.holds] == [("ended", date(2026, 4, 6), "sam")]
    assert "1 erasure is not complete." in findings(march)
    whole = audit_report(store, Period())
    assert [(e.status, e.continued_by) for e in whole.erasures] == [
        ("partial", april.erasures[0].number),
        ("complete", None),
    ]
    assert findings(april) == findings(whole) == []
    assert ("lee", "Legal hold placed") in [(d.by, d.type) for d in march.decisions]
    clock.advance(days=60)
    assert audit_report(store, Period(date(2026, 5, 1))).holds == []


@pytest.mark.forgetful
def test_each_policy_in_force_and_each_sweep_is_listed(store, agent, reviewer, clock):
    agent.remember("Thanks", importance=0.1)
    clock.advance(days=200)
    store.sweep()
    reviewer.set_policy("regulated")
    whole = audit_report(store, Period())
    assert [(p.number, p.name, p.ended) for p in whole.policies] == [
        (1, "forgetful", date(2026, 9, 18)),
        (2, "regulated", None),
    ]
    assert "expires after 180 days" in dict(whole.policies[1].rules)["relation_decision"]
    assert whole.sweeps == [(date(2026, 9, 18), "faded", 1)]
    march = audit_report(store, MARCH)
    assert ([policy.name for policy in march.policies], march.sweeps) == (["forgetful"], [])


def test_it_names_no_data_subject_and_quotes_no_memory(engine, store, reviewer, tmp_path):
    agent = store.agent("kowalska", name="kowalska-helper")
    note = agent.remember("Maria Kowalska is in chemotherapy", subjects=["Maria Kowalska"])
    reviewer.keep(note.id)
    store.agent("acme").remember("Ana Ruiz has asthma")
    enter(engine, "Ticket 4411 KOWALSKA", date(2026, 3, 1), "Maria Kowalska", note="chemotherapy")
    requests.extend_request(store, "dana", "Ticket 4411 KOWALSKA", "Maria is in chemotherapy")
    holds.place_hold(
        engine,
        "dana",
        Selector.of(subject="Maria Kowalska"),
        holds.HoldTerms("archiving", "Legal", date(2027, 1, 1), "Maria"),
        None,
    )
    holds.restrict(engine, "dana", Selector.of(scope="kowalska"), "Maria asked")
    reviewer.erase(subject="Ana Ruiz", reference="Ruiz-12")
    said = everything_in(audit_report(store, MARCH), tmp_path).casefold()
    assert [word for word in ("maria", "kowalska", "ruiz", "chemo", "asthma") if word in said] == []
    assert "ticket 4411 …" in said
    assert "…-12" in said


def test_it_names_the_organisation_and_the_request_that_an_order_is_for(engine, store, agent):
    agent.remember("Noor Haddad wants invoices by post")
    set_organisation(engine, "dana", {"name": "Harbour & Co"})
    enter(engine, "R-1", date(2026, 3, 1))
    holds.restrict(engine, "dana", Selector.of(subject="Noor Haddad"))
    report = audit_report(store, MARCH)
    assert [(row.type, row.reference) for row in report.holds] == [("restriction", "R-1")]
    assert "Harbour &amp; Co" in auditor_report.audit_page(report)


def test_a_reviewers_name_stays_text(store, agent, tmp_path):
    name = '=HYPERLINK("x")<img src=y>'
    store.reviewer(name).keep(agent.remember("Invoices by post").id)
    report = audit_report(store, MARCH)
    assert "<img" not in auditor_report.audit_page(report)
    everything_in(report, tmp_path)
    with (tmp_path / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["by"] for row in csv.DictReader(file) if row["section"] == "decision"] == [f"'{name}"]


@pytest.mark.parametrize("period", [Period(date.min, date(2020, 1, 1)), Period(date(2040, 1, 1), date.max)])
def test_a_period_before_the_store_or_yet_to_come_is_empty(engine, store, period):
    enter(engine, "R-1", date(2026, 3, 1))
    report = audit_report(store, period)
    assert report.requests == report.decisions == report.policies == []
    assert auditor_report.audit_page(report).count("None in this period.") == 5


def test_a_period_cannot_end_before_it_begins():
    with pytest.raises(InvalidInputError, match="before it begins"):
        Period(date(2026, 3, 2), date(2026, 3, 1))


def test_a_long_table_keeps_what_needs_attention_and_the_csv_keeps_all(engine, store, monkeypatch, tmp_path):
    monkeypatch.setattr(auditor_report, "MOST_ROWS", 1)
    enter(engine, "R-1", date(2026, 1, 5))
    enter(engine, "R-2", date(2026, 3, 1))
    report = audit_report(store, MARCH)
    report.requests.reverse()
    page = auditor_report.audit_page(report)
    assert ("R-1" in page, "R-2" in page, "1 of 2 are shown" in page) == (True, False, True)
    assert "R-2" in everything_in(report, tmp_path)


def test_without_keys_it_says_that_nothing_was_checked(system_keyring, store, agent, reviewer):
    reviewer.erase(id=agent.remember("Invoices by post").id)
    system_keyring.locked = True
    report = audit_report(store, MARCH)
    assert [row.signature for row in report.erasures] == ["not checked"]
    assert "NOT VERIFIED" in auditor_report.audit_page(report)


def test_the_summary_counts_an_erasure_s_steps_as_one(store, agent, reviewer):
    for text in ("Maria Kowalska rang", "Maria has asthma"):
        agent.remember(text)
    reviewer.erase(subject="Maria Kowalska")
    reviewer.finish_erasures(take_possible=True)
    assert dict(auditor_report.summary(audit_report(store, MARCH)))["Erasures"] == "1, of 2 memories; 1 complete"
