import pytest

from ebbing.policy.parser import PRESETS, policy_text
from ebbing.policy.validation import problems_in
from support.policies import edited


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_is_sound(preset):
    assert problems_in(policy_text(preset)) == []


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("expires_after_days = 180\n", "", "kinds.relation_decision: it has no expires_after_days"),
        ('pins = ["instructions"]', 'pins = [""]', "kinds.question_feedback.pins:"),
        ('writers = ["reviewer"]\n', "", "kinds.relation_decision: it has no writers"),
        ('never_store = ["request_text", ', "never_store = [", "never_store: the untrusted input request_text"),
        ('[erasure]\nby = "request"\ntag_required = true\n', "", "erasure: there is no erasure rule"),
        ('owner = "whoever holds the review key"', 'owner = " "', "owner: the policy needs an owner"),
        ('"requirement", "verdict"]', '"requirement", "verdict", "name"]', "kinds.relation_decision: its field name"),
        ("{verdict}", "{verdikt}", "kinds.relation_decision: it refers to verdikt"),
        ("'[a-z][a-z0-9_]*'", "'[a-z'", "kinds.question_feedback: the pattern for request_type"),
        ("tag_required", "tag_requierd", "erasure.tag_requierd: there is no such key"),
        ("[gate]", "[gates]", "gates: there is no such key"),
        ("= 180", '= "180"', "kinds.relation_decision.expires_after_days: it should be a valid integer"),
        ("= 180", "= 0", "kinds.relation_decision.expires_after_days: it should be greater"),
        ('card = "refuse"', 'card = "block"', "gate.card: it should be 'allow', 'flag', 'mask' or 'refuse'"),
        ('name = "regulated"\n', "", "name: it is missing"),
        ('"regulated"', '"regulated!"', "name: it should be 1 to 40 letters"),
        ('["reviewer"]', '["human"]', "kinds.relation_decision.writers: it should be 'reviewer', 'agent' or"),
        ('"send_email"', '"Send email"', "consequential_actions: it should be 1 to 40 lower-case letters"),
        ("harmless_actions = []", 'harmless_actions = ["sendEmail"]', "harmless_actions: sendEmail is also in"),
        ("harmless_actions = []", 'harmless_actions = ["read_*"]', "harmless_actions: read_* looks like a pattern"),
        ("name = ", "name =\xa0", "It is not valid TOML: Invalid value (at line 4, column 7). It holds a no-break"),
        ("[gate]", "[gate", "It is not valid TOML"),
    ],
)
def test_one_flaw_gives_one_problem_that_names_its_key(old, new, problem):
    (found,) = problems_in(edited("regulated", (old, new)))
    assert found.startswith(problem)


def test_a_kind_without_a_pin_fails_only_where_the_policy_demands_one():
    changes = (('pins = ["instructions"]\n', ""), ("version {version} of your", "your"))
    assert problems_in(edited("regulated", *changes)) == [
        "kinds.question_feedback: it has no pins, and every_kind_needs has pins."
    ]
    assert problems_in(edited("regulated", *changes, ('["pins", ', "["))) == []


def test_a_kind_that_only_reviewers_write_must_need_a_signed_confirmation():
    (problem,) = problems_in(edited("assistant", ("[kinds.note]", '[kinds.note]\nwriters = ["reviewer"]')))
    assert problem.startswith("kinds.note: only reviewers write it")


@pytest.mark.parametrize(
    ("text", "problem"),
    [("#" * 100_001, "limit of 100,000 bytes"), ("a = " + "[" * 5_000, "nested too deeply"), ("# \ud800", "not valid")],
    ids=["oversized", "nested", "surrogate"],
)
def test_a_monstrous_text_is_one_problem(text, problem):
    (found,) = problems_in(text)
    assert problem in found
