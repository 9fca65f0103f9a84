import asyncio
import base64
import json
import random
from types import SimpleNamespace

import pytest

from support.files import files_holding
from support.frameworks import CARD, INJECTION
from support.values import JSON_SCALARS, deep, nested

pytestmark = pytest.mark.peers
agents = pytest.importorskip("agents")


@pytest.fixture
def sdk():
    from agents import testing

    from ebbing.integrations import openai_agents

    return SimpleNamespace(**vars(testing) | vars(openai_agents))


def run(assistant, given, **options):
    return asyncio.run(agents.Runner.run(assistant, given, **options))


def test_a_conversation_carries_on_from_the_working_tier(sdk, agent, store, clock):
    model = sdk.ScriptedModel([[sdk.assistant_message("Noted.")], [sdk.assistant_message("Lyon.")]])
    assistant = agents.Agent(name="desk", model=model)
    run(assistant, "I live in Lyon", session=sdk.EbbingSession(agent, "chat-1", subjects=["ana"]))
    session = sdk.EbbingSession(agent, "chat-1", subjects=["ana"])
    run(assistant, "Where do I live?", session=session)
    assert model.calls[1].input[0] == {"role": "user", "content": "I live in Lyon"}
    stored = store.memories()
    assert [memory.text for memory in stored] == ["I live in Lyon", "Noted.", "Where do I live?", "Lyon."]
    assert {(memory.tier, memory.origin, memory.subjects) for memory in stored} == {("working", "untrusted", ("ana",))}
    assert agent.recall("Lyon") == asyncio.run(sdk.EbbingSession(agent, "chat").get_items()) == []
    assert {memory.run for memory in stored} == {"chat-1"}
    for _ in range(20):
        clock.advance(days=10)
        store.sweep()
    assert len(asyncio.run(session.get_items())) == 4


def test_it_answers_as_the_sdks_own_session_does(sdk, agent, store):
    items = [{"role": "user", "content": f"Message {number % 3}"} for number in range(60)]
    items += [
        {"role": "user", "content": INJECTION},
        {"role": "user", "content": ""},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "call_id": "c1", "name": "find", "arguments": '{"q":"caf\\u00e9"}'},
        {"type": "function_call_output", "call_id": "c1", "output": "None found"},
    ]

    async def answers(session):
        seen = [await session.pop_item()]
        await session.add_items(items)
        seen += [await session.get_items(limit) for limit in (None, 0, 2, 100)]
        seen += [await session.pop_item(), await session.get_items()]
        await session.clear_session()
        return [*seen, await session.get_items()]

    theirs = agents.SQLiteSession("chat")
    assert asyncio.run(answers(sdk.EbbingSession(agent, "chat"))) == asyncio.run(answers(theirs))
    theirs.close()
    assert store.memories() == []
    assert store.verify().ok


def seeded_item(dice):
    call, value = f"c{dice.randrange(4)}", nested(dice, [*JSON_SCALARS, 2**70, float("inf"), "\ud800", (1, 2)])
    return dice.choice(
        [
            {"role": "user", "content": dice.choice(JSON_SCALARS)},
            {"role": "assistant", "content": [{"type": "output_text", "text": "Hello", "annotations": [value]}]},
            {"type": "function_call", "name": "find", "call_id": call, "arguments": json.dumps(value)},
            {"type": "function_call_output", "output": json.dumps(value), "call_id": call},
            {"type": "mcp_call", "result": value, "codes": {404: "absent"}, "tree": deep(dice.choice([2, 40]))},
        ]
    )


@pytest.mark.parametrize("settings", [None, {"limit": 2}, {"limit": 0}])
def test_seeded_calls_get_the_answers_of_the_sdks_own_session(sdk, agent, store, settings):
    dice = random.Random(str(settings))
    sessions = [sdk.EbbingSession(agent, "chat", session_settings=settings)]
    sessions.append(agents.SQLiteSession("chat", session_settings=settings))
    assert sessions[0].session_settings == sessions[1].session_settings
    for step in range(70):
        name, *arguments = dice.choice(
            [
                *[("add_items", [seeded_item(dice) for _ in range(dice.randrange(4))])] * 3,
                *[("get_items", dice.choice([None, None, -1, 0, 1, 3, 100]))] * 3,
                ("pop_item",) if step % 30 else ("clear_session",),
            ]
        )
        ours, theirs = (repr(asyncio.run(getattr(session, name)(*arguments))) for session in sessions)
        assert ours == theirs, (step, name)
    for session in sessions:
        session.close()
    assert store.verify().ok


def test_a_tools_schema_and_a_photo_are_replayed_and_erased(sdk, agent, store, reviewer, tmp_path):
    photo = base64.b64encode(random.Random(5).randbytes(900_000)).decode()
    schema = {"type": "object", "properties": {"password": {"type": "string"}}, "required": ["password"]}
    items = [
        {"type": "mcp_list_tools", "id": "t1", "server_label": "db", "tools": [{"name": "in", "input_schema": schema}]},
        {"role": "user", "content": [{"type": "input_image", "image_url": f"data:image/jpeg;base64,{photo}"}]},
    ]
    model = sdk.ScriptedModel([[sdk.assistant_message("A cat.")], [sdk.assistant_message("Grey.")]])
    assistant, session = agents.Agent(name="desk", model=model), sdk.EbbingSession(agent, "chat", subjects=["ana"])
    run(assistant, items, session=session)
    run(assistant, "What colour?", session=session)
    assert model.calls[1].input[:2] == items
    assert store.verify().ok
    assert reviewer.erase(subject="ana").complete
    assert files_holding(tmp_path, max(photo[:2_000].replace("Z", "+").replace("/", "+").split("+"), key=len)) == []


def test_a_secret_is_masked_and_both_the_model_and_the_program_are_told(sdk, agent, caplog):
    model = sdk.ScriptedModel([[sdk.assistant_message("Noted.")], [sdk.assistant_message("I cannot say.")]])
    assistant, session = agents.Agent(name="desk", model=model), sdk.EbbingSession(agent, "chat")
    run(assistant, f"Pay with {CARD}", session=session)
    run(assistant, "Which card?", session=session)
    assert model.calls[1].input[0]["content"] == "Pay with [card] (masked when this conversation was stored)"
    assert caplog.text.count("masked (card)") == 1


def test_a_session_can_be_cleared_after_a_person_has_released_a_message(sdk, agent, reviewer, store):
    session = sdk.EbbingSession(agent, "chat")
    asyncio.run(session.add_items([{"role": "user", "content": INJECTION}]))
    reviewer.confirm(store.memories()[0].id)
    asyncio.run(session.clear_session())
    assert (asyncio.run(session.get_items()), store.verify().ok) == ([], True)


def test_a_cancelled_write_is_over_before_the_cancellation_is(sdk, agent, engine, store):
    async def cancelled():
        with engine.write():  # holds the write back
            adding = asyncio.ensure_future(sdk.EbbingSession(agent, "chat").add_items([{"role": "user"}]))
            await asyncio.sleep(0)
            adding.cancel()
            assert (await asyncio.wait([adding], timeout=0.05))[0] == set()
        await asyncio.wait([adding])
        return adding.cancelled(), len(store.memories())

    assert asyncio.run(cancelled()) == (True, 1)


def test_an_erased_call_leaves_no_output_that_the_api_would_refuse(sdk, agent, reviewer):
    session, greeting = sdk.EbbingSession(agent, "chat"), {"role": "user", "content": "Hello"}
    call = {"type": "function_call", "call_id": "c1", "name": "find", "arguments": '{"who":"Jos\\u00e9"}'}
    asyncio.run(session.add_items([greeting, call, {"type": "function_call_output", "call_id": "c1", "output": "ok"}]))
    reviewer.erase(subject="José")
    assert asyncio.run(session.get_items()) == [greeting]


def test_a_session_outlasts_an_ebbing_run_around_it(sdk, agent):
    session = sdk.EbbingSession(agent, "chat")
    with agent.run("Answer"):
        asyncio.run(session.add_items([{"role": "user", "content": "Hello"}]))
    assert len(asyncio.run(session.get_items())) == 1


@pytest.fixture
def payer(sdk, agent):
    def make(*payees, supporting=None):
        approvals, paid = sdk.EbbingApprovals(agent), []

        @agents.function_tool
        def send_payment(to: str) -> str:
            paid.append(to)
            return "sent"

        calls = [sdk.function_call("send_payment", {"to": to}, call_id=to) for to in payees]
        model = sdk.ScriptedModel([calls, [sdk.assistant_message("Done.")]])
        tools = [approvals.guard(send_payment, supporting=supporting)]
        return agents.Agent(name="payer", model=model, tools=tools), approvals, paid

    return make


def test_interruptions_are_answered_from_the_review_queue(payer, reviewer):
    assistant, approvals, paid = payer("Kestrel", "Osprey")
    result = run(assistant, "Pay them")
    result = run(assistant, asyncio.run(approvals.resolve(result)))
    assert (len(result.interruptions), paid) == (2, [])
    kestrel, osprey = reviewer.approvals()
    assert (kestrel.action, kestrel.arguments) == ("send_payment", {"to": "Kestrel"})
    reviewer.decline(osprey.id, "Not our supplier")

    async def answered_meanwhile():
        resolving = asyncio.ensure_future(approvals.resolve(result, wait=30))
        await asyncio.sleep(0.3)
        reviewer.approve(kestrel.id)
        return await resolving

    assert run(assistant, asyncio.run(answered_meanwhile())).final_output == "Done."
    assert paid == ["Kestrel"]
    assert "Not our supplier" in str(assistant.model.calls[-1].input)


def test_a_granted_memory_lets_the_tool_run_without_interruption(payer, agent, reviewer):
    note = agent.remember("Kestrel is paid monthly")
    assert run(payer("Kestrel", supporting=lambda arguments: [note.id])[0], "Pay").interruptions
    reviewer.grant(note.id, ["send_payment"])
    assistant, _, paid = payer("Kestrel", supporting=lambda arguments: [note.id])
    assert (run(assistant, "Pay").interruptions, paid) == ([], ["Kestrel"])
