import pytest

from ebbing.runs.digest import Digest, consolidate
from ebbing.runs.messages import Message

RUN = [
    Message("system", "The assistant must always be polite."),
    Message("user", "Hello! Could you deploy billing? Production deploys require two approvals."),
    Message("assistant", "Sure. I'll build first and then ship.\n\nSteps:\n1. Build the image\n2. Ship it to staging"),
    Message("tool", '{"status": "ok", "error": null}', "build"),
    Message("tool", "The staging cluster runs in Frankfurt.", "ship"),
    Message("assistant", "Billing is now on version 4.2. Let me know if you need more."),
]


def facts(text, role="assistant"):
    return consolidate("Task", "completed", [Message(role, text)], None).facts


def steps(*texts, tools=()):
    messages = [*(Message("assistant", text) for text in texts), *(Message("tool", "ok", tool) for tool in tools)]
    return consolidate("Task", "completed", messages, None).steps


def lesson(outcome, *messages):
    return consolidate("Ship billing", outcome, messages, None).lesson


def test_a_run_is_digested_from_its_own_words():
    assert consolidate("Deploy billing", "completed", RUN, None) == Digest(
        findings=("Billing is now on version 4.2.",),
        approach="I'll build first and then ship.",
        tools=("build", "ship"),
        facts=(
            ("Production deploys require two approvals.", 0.8),
            ("The staging cluster runs in Frankfurt.", 0.7),
            ("Billing is now on version 4.2.", 0.5),
        ),
        steps=("Build the image", "Ship it to staging"),
    )


def test_an_empty_run_has_an_empty_digest():
    assert consolidate("", "failed", [], None) == Digest()
    assert consolidate("", "failed", [Message("assistant", " \0\n"), Message("tool", "", " ")], None) == Digest()


@pytest.mark.parametrize(
    "text",
    [
        "Refunds over 500 EUR must be approved by Dr. Okafor.",
        "The API rate limit is 100 requests per minute.",
        "Files that are old must be archived.",
        "Access tokens expire after 1.5 hours.",
        "Large uploads, e.g. ISO images, are limited to 2 GB.",
        "The US region does not support IPv6",
    ],
)
def test_rules_and_properties_are_kept_verbatim_with_confidence(text):
    ((found, confidence),) = facts(f"Thanks! {text}\nAnything else?")
    assert found == text
    assert confidence >= 0.7


@pytest.mark.parametrize(
    "text",
    [
        "The limit is 100, right?",
        "Is the limit always 100",
        "Please note the report is due.",
        "Make sure the backup is encrypted.",
        "Check whether the port is open.",
        "Always run the tests first.",
        "Book a flight that is cheap.",
        "Restart nginx when memory is low.",
        "Use pnpm, never npm.",
        "Thanks, that is very helpful.",
        "I think the cache is the cause.",
        "We are looking at the logs.",
        "It requires two approvals.",
        "Here is the summary.",
        "The options are:",
        '{"note": "the limit is 5"}',
        "```\nThe limit is always 5.\n```",
        "The limit is " + "very " * 300 + "high.",
    ],
)
def test_other_sentences_are_no_facts(text):
    assert facts(text, "user") == ()


@pytest.mark.parametrize(
    "text",
    [
        "The answer is 42.",
        "The server is down.",
        "The build is running.",
        "The queue has 14 jobs today.",
        "The file has been saved.",
    ],
)
def test_passing_states_stay_below_the_bar(text):
    assert facts(text) == ((text, 0.5),)


def test_the_five_surest_facts_are_kept_once_each():
    text = " ".join(f"Host {number} has two disks. Host {number} has two disks." for number in range(9))
    assert [text for text, _ in facts(f"{text} Disks must be encrypted.")] == [
        "Disks must be encrypted.",
        *(f"Host {number} has two disks." for number in range(4)),
    ]


def test_a_wrapped_sentence_keeps_its_condition():
    text = "Customers in the enterprise tier are allowed to export data\nonly with written consent."
    assert facts(text) == ((text.replace("\n", " "), 0.8),)


def test_steps_come_from_the_last_plan_without_its_details():
    revised = "New plan:\n1. Stop\n   - gently\n\nThen:\n2) Copy\n```\n3. code\n```\nStep 3: Start"
    assert steps("Plan:\n1. Guess\n2. Hope", revised, tools=["a", "b"]) == ("Stop", "Copy", "Start")
    assert steps("* Stop\n* Start") == ("Stop", "Start")


@pytest.mark.parametrize("text", ["No list.", "1. Alone", "I found:\n- a cat\n- a dog", "1. Which host?\n2. When?"])
def test_without_a_list_of_steps_the_order_of_tools_is_used(text):
    assert steps(text, tools=["read", "read", "edit", "read"]) == ("Call read", "Call edit", "Call read")
    assert steps(text, tools=["read", "read"]) == ()


def test_patterns_are_repeated_calls():
    messages = [Message("tool", "ok", name) for name in ["edit", "test", "edit", "test", "test"]]
    assert consolidate("Fix", "completed", messages, None).patterns == (
        "edit was followed by test 2 times",
        "test was called 3 times",
    )


def test_a_lesson_needs_an_unfinished_run_and_a_cause():
    error = Message("tool", "Uploading.\nError: the disk is full", "ship")
    vague = Message("assistant", "The deploy failed. Sorry, I could not finish the task.")
    assert lesson("failed", error, vague) == '"Ship billing" failed. ship reported: Error: the disk is full'
    assert lesson("completed", error) == lesson("unknown", error) == ""
    assert lesson("failed", vague, Message("tool", "12 passed, 0 failed", "test")) == ""


def test_an_explanation_makes_a_better_lesson_than_a_later_error():
    why = Message("assistant", "The upload failed because the token had expired.")
    assert lesson("partial", why, Message("tool", "Connection refused", "ping")) == (
        '"Ship billing" was only partly done. The upload failed because the token had expired.'
    )


def test_every_string_can_be_stored():
    long = "語\ud800\0" * 2000
    messages = [
        Message("assistant", f"I will {long}\n1. {long}\n2. \0\n3. b"),
        Message("tool", f"Error {long}", long),
        Message("assistant", f"Found {long}"),
    ]
    digest = consolidate(long, "failed", messages, None)
    strings = [*digest.findings, digest.approach, *digest.tools, *digest.steps, digest.lesson]
    assert len(strings) >= 6
    assert all(text.strip() and len(text.encode()) < 1000 and "\0" not in text for text in strings)
