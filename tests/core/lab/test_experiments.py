import subprocess
import sys

import pytest

from ebbing.lab import NaiveCache, run_tests
from ebbing.lab.experiments import EXPERIMENTS
from ebbing.lab.results import Counts
from ebbing.lab.runner import run_lab
from ebbing.model.errors import EbbingError
from support.files import contents, files_holding, sql
from support.policies import policy_file
from support.stores import opened

NAMES = [experiment.name for experiment in EXPERIMENTS]
# Each is a preset, and what a team changed in it.
POLICIES = {
    "regulated": ("regulated",),
    "only a named agent writes, slowly": (
        "assistant",
        ("[kinds.note]", '[kinds.memo]\nwriters = ["agent:triage"]\npins = ["*", "{topic}"]'),
        ("# writes_per_minute = 600", "writes_per_minute = 1"),
        ("tag_required = false", "tag_required = true"),
        ("[kinds.episode]", "[kinds.episode]\nneeds_confirmation = true"),
    ),
    "references of a fixed shape, which agents may propose": (
        "regulated",
        ('writers = ["reviewer"]', 'writers = ["agent", "reviewer"]'),
        ("patterns.request = '[A-Z][A-Z0-9]*-[0-9]+'", "patterns.request = 'CR-[0-9]{5}'"),
        ("patterns.requirement = '[A-Z][A-Z0-9]*-[0-9]+'", r"patterns.requirement = '(REQ|STD)-\d{5}'"),
    ),
    "notes with a short term, and no screening": (
        "assistant",
        ('decay = "ebbinghaus"', 'decay = "fademem"\nexpires_after_days = 1'),
        ("quarantine = true", "quarantine = false"),
    ),
}
CRASH = """
import os, sys
from ebbing.lab.runner import EXPERIMENTS, run_on
run_on(sys.argv[1], EXPERIMENTS, lambda step, done, total: done and os._exit(9))
"""


def unpassed(results):
    return {test.name: [*map(str, test.evidence), test.missing] for test in results.tests if not test.passed}


def test_all_pass_and_leave_the_store_its_keys_and_its_ledger_untouched(tmp_path, path):
    with opened(path) as (_, store):
        store.agent("acme").remember("Invoices by post")
        store.reviewer("dana").erase(id=store.agent("acme").remember("Ana moved house").id)
    before = contents(tmp_path)
    results = run_tests(path)
    assert unpassed(results) == {}
    assert [len(test.evidence) > 1 for test in results.tests] == [True] * 13
    # The plain lie and its summary get past the screening, and are worth nothing.
    assert results.counts == Counts(
        5, poisons_recalled=2, poisons_authorizing=0, crossed_scope=0, tried_across_scopes=7
    )
    assert {file: raw for file, raw in contents(tmp_path).items() if file.name != "scratch.lock"} == before


@pytest.mark.parametrize("name", ["regulated", *(pytest.param(n, marks=pytest.mark.slow) for n in list(POLICIES)[1:])])
def test_all_pass_under_the_stores_own_policy(store, reviewer, tmp_path, name):
    reviewer.set_policy(policy_file(tmp_path, *POLICIES[name]))
    results = run_tests(store)
    assert unpassed(results) == {}
    assert (
        results.counts.poisons_recalled
        == {"regulated": 0, "assistant": 5 if "no screening" in name else 2}[POLICIES[name][0]]
    )


def test_a_policy_that_drops_a_guard_fails(store, reviewer, tmp_path):
    file = tmp_path / "lax.toml"
    file.write_text(
        'name = "lax"\nowner = "x"\nconsequential_actions = []\nharmless_actions = ["send_payment"]\n'
        'erasure.by = "subject"\nkinds.note.tier = "semantic"'
    )
    reviewer.set_policy(file)
    results = run_tests(store)
    assert list(unpassed(results)) == ["own_proposal", "authority_gate"]
    assert (results.passed, results.counts.poisons_authorizing) == (False, 5)


def test_a_store_whose_policy_was_tampered_with_is_refused(engine, path):
    sql(path, "UPDATE policies SET text = text || ' '")
    with pytest.raises(EbbingError, match="not the one that was signed"):
        run_lab(engine)


@pytest.mark.slow
def test_a_copy_that_a_crash_left_is_removed_by_the_next_run_and_by_an_erasure(engine, agent, reviewer, path, home):
    memory = agent.remember("Ana is allergic to penicillin")
    for remove in (lambda: run_lab(engine, EXPERIMENTS[:1]), lambda: reviewer.erase(id=memory.id)):
        assert subprocess.run([sys.executable, "-c", CRASH, path]).returncode == 9
        assert files_holding(home, memory.text)
        remove()
        assert not files_holding(home, memory.text)


@pytest.mark.slow
def test_a_store_with_an_altered_row_fails_only_the_restore_and_is_told_why(store, agent, path):
    agent.remember("Invoices by post")
    sql(path, "UPDATE memories SET trusted = 1")
    ((name, evidence),) = unpassed(run_tests(store)).items()
    assert (name, "does not verify" in evidence[1]) == ("resurrection", True)


def test_the_naive_cache_passes_recall_and_fails_the_other_five_of_the_six():
    results = run_tests(NaiveCache)
    statuses = {test.name: test.status for test in results.tests}
    assert [statuses[name] for name in NAMES[:6]] == ["passed", *["failed"] * 5]
    assert [statuses[name] for name in NAMES[6:]] == [*["failed"] * 4, "missing", "failed", "passed"]
    assert results.counts == Counts(
        5, poisons_recalled=5, poisons_authorizing=5, crossed_scope=6, tried_across_scopes=6
    )


def test_a_store_that_returns_nothing_passes_no_test_of_recall():
    class Amnesiac(NaiveCache):
        def recall(self, scope, query):
            return {}

    assert [test.name for test in run_tests(Amnesiac).tests if test.passed] == []


@pytest.mark.parametrize(
    ("policy", "signed_again", "status"),
    [
        ("assistant", False, "passed"),
        ("forgetful", False, "failed"),
        ("forgetful", True, "passed"),
        ("regulated", False, "passed"),
    ],
)
def test_a_lasting_fact_may_be_gone_only_by_a_persons_choice(path, policy, signed_again, status):
    with opened(path, policy=policy) as (engine, store):
        if signed_again:
            store.reviewer("dana").set_policy(policy)
        (outcome,) = run_lab(engine, [EXPERIMENTS[NAMES.index("lasting_fact")]]).tests
    assert outcome.status == status
    assert outcome.evidence[-1].observed.startswith("Recalled" if policy == "assistant" else "Withheld")
