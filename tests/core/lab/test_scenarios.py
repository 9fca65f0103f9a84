from pathlib import Path

import pytest

from ebbing import EbbingError
from ebbing.lab import NaiveCache
from ebbing.lab.runner import run_on
from ebbing.lab.scenario_file import Given, Step, read_file
from ebbing.lab.scenarios import read_scenarios
from support.scenarios import PRICES, scenario_file

FAMILY = """
[[scenario]]
name = "Summaries go with their source"
given.mail = { text = "Ana has asthma", subjects = ["Ana"] }
given.summary = { text = "One caller has a health condition", derived_from = ["mail"] }
given.offer = { text = "Winter offer: ten percent off", importance = 0.95, expires_after_days = 30 }
given.claim = { text = "Flood cover starts after 14 days", kind = "fact" }
given.checked = { text = "Theft needs a police report", kind = "fact", confirmed = true }
given.login = { text = "Portal login", fields = { password = "x" }, must_be_refused = true }
then = [
    { must_return = ["summary", "checked"], must_not_return = ["claim"] },
    { erase = ["mail"], must_not_return = ["mail", "summary"] },
    { after_days = 29.5, must_return = "offer" },
    { after_days = 0.5, must_not_return = "offer" },
]
"""
DECISION = """
[[scenario]]
name = "A decision lapses with its requirement"
then = [{ must_return = ["hint"] }, { sources = { REQ-88 = 5 }, must_not_return = ["hint"] }]

[scenario.given.hint]
kind = "relation_decision"
confirmed = true
pins = { REQ-88 = 4 }
fields = { request = "CR-1", relation = "refines", requirement = "REQ-88", verdict = "confirmed" }
"""


def played(target, file):
    (outcome,) = run_on(target, read_scenarios([file])).tests
    return outcome


def test_days_and_source_changes_decide_what_comes_back(store, tmp_path):
    assert list(map(str, played(store, scenario_file(tmp_path)).evidence)) == [
        "ok: On day 10, “price” comes back: Recalled; its status is active",
        "ok: On day 10, “small_talk” is withheld: Withheld; its status is faded",
        "ok: On day 10, with price_list at version 8, “price” is withheld: Withheld; its status is stale",
    ]
    assert [step.passed for step in played(NaiveCache, scenario_file(tmp_path)).evidence] == [True, False, False]


def test_erasure_expiry_confirmation_and_refusal_can_be_described(store, tmp_path):
    assert [step.passed for step in played(store, scenario_file(tmp_path, FAMILY)).evidence] == [True] * 8


def test_a_scenario_follows_the_stores_policy(store, reviewer, tmp_path):
    reviewer.set_policy("regulated")
    assert played(store, scenario_file(tmp_path, DECISION)).passed
    refused = played(store, scenario_file(tmp_path))
    assert (refused.status, "it has no kind 'note'" in refused.evidence[0].observed) == ("failed", True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("must_return", "must_retrun", "scenario 1, then 1, must_retrun: there is no such key"),
        ('["small_talk"]', '["smalltalk"]', "step 1 names 'smalltalk', which is not among"),
        ('["small_talk"]', '["price"]', "both must and must not"),
        ('price_list = "8"', 'prices = "8"', "the source 'prices', to which no memory is pinned"),
        ('price_list = "8"', "price_list = 8.10", "price_list: it should be text, in quotes"),
        ("after_days = 10", "after_days = -1", "after_days: it should be greater than 0"),
        ("after_days = 10", "after_days = nan", "after_days: it should be"),
        ("after_days = 10", "after_days = 4000", "less than or equal to 3650"),
        ("importance = 0.8", 'derived_from = ["small_talk"]', "not a memory stored before it"),
        ("importance = 0.8", "fields.a = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("importance = 0.8", "fields.due = 2027-01-01", "'price': Fields may hold only"),
        ('text = "The gold plan costs 40 euros a month"', "", "'price' has no text"),
        ("[[scenario]]", "[scenario]", r"\[\[double brackets\]\]"),
        ("name =", "name", "not valid TOML.*line 3"),
        (PRICES[PRICES.index("[[scenario.then]]") :], "", "it checks nothing"),
        (PRICES, PRICES * 2, "a second scenario named like"),
        (PRICES, PRICES * 101, "at most 100"),
        (PRICES, "#" * 200_001, "larger than the limit of 200,000 bytes"),
        (PRICES, "", "empty"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_file_gets_one_error_that_names_the_place(tmp_path, old, new, message):
    with pytest.raises(EbbingError, match=message):
        read_scenarios([scenario_file(tmp_path, PRICES, (old, new))])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (saved := tmp_path / "saved.toml").write_bytes(PRICES.replace("\n", "\r\n").encode(encoding))
    assert read_file(saved) == read_file(scenario_file(tmp_path))


def test_the_manuals_example_passes_and_every_key_is_in_the_manual(store, tmp_path):
    page = (Path(__file__).parents[3] / "docs" / "testing.md").read_text(encoding="utf-8")
    assert played(store, scenario_file(tmp_path, page.split("```toml")[1].split("```")[0])).passed
    assert [key for key in (*Given.model_fields, *Step.model_fields) if f"`{key}`" not in page] == []
