"""The development set is the rules' regression suite. The held-out set stays out, so that nothing is tuned on it."""

import json

import pytest

from benchmarks.screening import BY_RULE, SETS, examples, locomo_turns
from ebbing.policy.screening import Category, find_sensitive, masked, suspicion

EXAMPLES = [example for example in examples(SETS["Development"], known_errors=False) if example[0] != "name"]


@pytest.mark.parametrize(("label", "text", "span"), EXAMPLES, ids=[example[0] for example in EXAMPLES])
def test_each_example_gets_its_label_and_no_other(label, text, span):
    sought = BY_RULE if span else BY_RULE - {Category.EMAIL}  # an instruction may name an address
    findings = [found for found in find_sensitive(text, sought) if not found.doubtful]
    assert [found[:3] for found in findings] == ([(label, *span)] if span else [])
    assert (suspicion(text) is not None) == (label == "quarantine")
    if span:
        assert find_sensitive(masked(text, findings), BY_RULE) == []


def test_both_layouts_of_locomo_are_read(tmp_path):
    turn = {"speaker": "Kim", "text": "Hello."}
    original = {"conversation": {"speaker_a": "Kim", "session_1_date_time": "noon", "session_1": [turn, turn]}}
    path = tmp_path / "turns.json"
    path.write_text(json.dumps([original, {"turns": [turn]}]))
    assert list(locomo_turns(path)) == ["Kim: Hello."] * 3
