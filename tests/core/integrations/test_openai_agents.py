import asyncio
from types import SimpleNamespace

import pytest

from support.frameworks import INJECTION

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
    clock.advance(days=1)
    assert asyncio.run(session.get_items()) == []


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
