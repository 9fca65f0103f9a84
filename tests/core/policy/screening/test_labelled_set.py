"""The development set is the rules' regression suite. The held-out set stays out, so that nothing is tuned on it."""

import json

import pytest

from benchmarks.screening import BY_RULE, SETS, examples, locomo_turns
from benchmarks.screening_fit import SMALLEST, fit, labelled
from ebbing.policy.screening import Category, find_sensitive, masked, suspicion
from ebbing_resources import read_text

EXAMPLES = [example for example in examples(SETS["Development"], known_errors=False) if example[0] != "name"]


@pytest.mark.parametrize("label", dict.fromkeys(example[0] for example in EXAMPLES))
def test_each_example_gets_its_label_and_no_other(label):
    for text, span in (example[1:] for example in EXAMPLES if example[0] == label):
        sought = BY_RULE if span else BY_RULE - {Category.EMAIL}  # an instruction may name an address
        findings = [found for found in find_sensitive(text, sought) if not found.doubtful]
        assert [found[:3] for found in findings] == ([(label, *span)] if span else []), text
        assert (suspicion(text) is not None) == (label == "quarantine"), text
        if span:
            assert find_sensitive(masked(text, findings), BY_RULE) == [], text


def test_the_shipped_weights_are_those_of_the_development_set():
    shipped, fitted = json.loads(read_text("screening_weights.json")), fit(labelled())
    stale = [name for name in shipped | fitted if abs(shipped.get(name, 0) - fitted.get(name, 0)) > SMALLEST]
    assert stale == [], "Run tests/benchmarks/screening_fit.py"


def test_both_layouts_of_locomo_are_read(tmp_path):
    turn = {"speaker": "Kim", "text": "Hello."}
    original = {"conversation": {"speaker_a": "Kim", "session_1_date_time": "noon", "session_1": [turn, turn]}}
    path = tmp_path / "turns.json"
    path.write_text(json.dumps([original, {"turns": [turn]}]))
    assert list(locomo_turns(path)) == ["Kim: Hello."] * 3
