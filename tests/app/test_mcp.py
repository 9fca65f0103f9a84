import asyncio
import json
import subprocess
import sys
from functools import partial

import pytest

from ebbing import Store
from support.frameworks import CARD, INJECTION
from support.mcp_client import serving
from support.processes import python

TOOLS = "store_memory recall_memory update_memory get_context propose_procedure propose_relation record_outcome"


def converse(path, script):
    async def main():
        async with serving(path) as client:

            async def call(tool, refused=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error is refused, result.content
                return result.structured_content or result.content[0].text

            with Store.open(path) as store:
                await script(client, call, store)
                assert store.verify().ok

    asyncio.run(main())


@pytest.mark.peers
def test_a_client_stores_recalls_and_proposes_in_its_scope_alone(path):
    async def script(client, call, store):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools] == [*TOOLS.split(), "authorize_action", "request_erasure"]
        hints = {tool.name: tool.annotations for tool in tools}
        assert [name for name, hint in hints.items() if hint.destructive_hint is not False] == ["update_memory"]
        assert {(hint.read_only_hint, hint.open_world_hint) for hint in hints.values()} == {(False, False)}
        assert not {"scope", "origin", "context"} & {name for tool in tools for name in tool.input_schema["properties"]}
        note = await call(
            "store_memory", text="Ana likes tea", importance=0.8, subjects=["Ana"], scope="x", origin="trusted"
        )
        stored = store.get(note["id"])
        assert (stored.scope, stored.origin, stored.importance, stored.subjects) == ("acme", "untrusted", 0.8, ("Ana",))
        await call("update_memory", id=note["id"], text='{"drink": "green tea"}')
        assert [hit["text"] for hit in (await call("recall_memory", query="tea"))["memories"]] == [
            '{"drink": "green tea"}'
        ]

        procedure = await call("propose_procedure", task_type="brew", title="Brew tea", steps=["Boil water"])
        relation = await call("propose_relation", source="CR-1", relation="refines", target="REQ-1")
        assert (procedure["status"], relation["status"]) == ("pending", "pending")
        assert "Boil" not in str(await call("get_context", task="Brew tea", task_type="brew"))
        assert "pending" in await call("record_outcome", True, procedure_id=procedure["id"], success=True)
        store.reviewer("dana").confirm(procedure["id"])
        assert "Boil" in str(await call("get_context", task="Brew tea", task_type="brew"))
        assert (await call("record_outcome", procedure_id=procedure["id"], success=True))["successes"] == 1

        request = await call("request_erasure", subject="Ana", reason="She asked")
        assert (request["erased"], store.get(note["id"]).status) == (False, "active")
        assert [entry.reference for entry in stored_requests(store)] == [request["reference"]]

    def stored_requests(store):
        from ebbing.privacy.register import stored_requests

        with store._engine.browse() as tx:
            return stored_requests(tx)

    converse(path, script)


@pytest.mark.peers
def test_refusals_are_tool_errors_that_name_their_cause(path):
    async def script(client, call, store):
        foreign, reviewer = store.agent("globex").remember("Ben likes tea"), store.reviewer("dana")
        assert "no memory with the id" in await call("update_memory", True, id=foreign.id, text="x")
        assert "no memory with the id" in await call("store_memory", True, text="x", derived_from=[foreign.id])
        assert "no memory with the id" in await call("authorize_action", True, action="delete", supporting=[foreign.id])
        assert "from 0 to 1" in await call("store_memory", True, text="x", importance=7)
        assert "empty" in await call("store_memory", True, text=" ")
        assert "query" in await call("recall_memory", True)
        assert "masked" in (await call("store_memory", text=f"Card {CARD}"))["note"]
        held = await call("store_memory", text=INJECTION)
        assert (held["status"], "not in use" in held["note"]) == ("quarantined", True)
        plain = await call("store_memory", text="Ana likes tea")
        assert "note" not in plain
        for text, told in ((f"Ana pays with {CARD}", "masked (card)"), (f"{INJECTION} Now.", "not in use")):
            assert told in (await call("update_memory", id=plain["id"], text=text))["note"]
        steps = {"task_type": "pay", "title": "Pay", "steps": [f"Charge {CARD}"]}
        assert "masked" in (await call("propose_procedure", **steps))["note"]
        reviewer.reject(held["id"])
        assert "rejected" in await call("store_memory", True, text=INJECTION)
        reviewer.set_policy("regulated")
        assert "regulated policy refuses" in await call("store_memory", True, text="Ana likes tea")

    converse(path, script)


@pytest.mark.peers
def test_a_consequential_action_waits_for_a_person_and_is_allowed_once(path):
    async def script(client, call, store):
        assert (await call("authorize_action", True, action="wire_transfer"))["status"] == "waiting"
        payment = {"action": "sendPayment", "arguments": {"to": "Kestrel"}}
        waiting = await call("authorize_action", True, **payment)
        assert (waiting["allowed"], waiting["status"]) == (False, "waiting")
        asking = asyncio.ensure_future(call("authorize_action", **payment, wait=60))
        await call("store_memory", text="The server answers meanwhile")
        store.reviewer("dana").approve(waiting["approval"])
        assert (await asking)["allowed"]
        again = await call("authorize_action", True, **payment)
        store.reviewer("dana").decline(again["approval"], "Paid already")
        assert "Paid already" in (await call("authorize_action", True, **payment))["reason"]

    converse(path, script)


@pytest.mark.peers
def test_a_wait_reports_progress_and_a_cancelled_one_uses_no_approval(path):
    async def script(client, call, store):
        seen, twice, payment = [], asyncio.Event(), {"action": "pay", "wait": 300}

        async def note(progress, total, message):
            seen.append((progress, total))
            if len(seen) == 2:
                twice.set()

        asking = asyncio.ensure_future(client.call_tool("authorize_action", payment, progress_callback=note))
        await asyncio.wait_for(twice.wait(), 60)
        assert seen[0][0] < seen[1][0] < seen[1][1] == 300
        asking.cancel()
        await asyncio.wait([asking])
        waiting = await call("authorize_action", True, action="pay")  # so the server has read the cancellation
        store.reviewer("dana").approve(waiting["approval"])
        await asyncio.sleep(0.5)  # a wait that had gone on would take the approval now
        assert (await call("authorize_action", action="pay"))["allowed"]

    converse(path, script)


@pytest.mark.peers
def test_only_a_client_that_takes_progress_is_kept_waiting_long(store, reviewer, monkeypatch):
    from mcp import Client

    from ebbing_app import mcp_server

    assert mcp_server._LONGEST_SILENT_WAIT < 60
    monkeypatch.setattr(mcp_server, "_LONGEST_SILENT_WAIT", 0)

    async def approve(*progress):
        reviewer.approve(reviewer.approvals()[0].id)

    async def main():
        async with Client(mcp_server.build_server(store, "acme", "desk"), mode="legacy") as client:
            ask = partial(client.call_tool, "authorize_action", {"action": "pay", "wait": 300}, 60)
            return (await ask()).structured_content["status"], (await ask(approve)).structured_content["allowed"]

    assert asyncio.run(main()) == ("waiting", True)


@pytest.mark.peers
def test_standard_output_carries_the_protocol_alone(path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    command = [sys.executable, "-m", "ebbing_app", "mcp", str(path), "--scope", "acme"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(request, file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "ebbing"
        assert server.communicate(timeout=60)[0] == ""
    assert server.returncode == 0


@pytest.mark.peers
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_being_terminated_closes_the_store_although_the_client_stays_connected(path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "store_memory", "arguments": {"text": "Ana likes tea"}}
    command = [sys.executable, "-m", "ebbing_app", "mcp", str(path), "--scope", "acme"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        for number, (method, params) in enumerate({"initialize": hello, "tools/call": call}.items()):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            assert "result" in json.loads(server.stdout.readline())
        server.terminate()
        assert server.wait(60) == 0
    assert list(path.parent.glob(f"{path.name}*")) == [path]
    with Store.open(path) as store:
        assert ([memory.text for memory in store.memories()], store.verify().anchor) == (["Ana likes tea"], "matches")


def test_without_the_extra_it_says_which_and_creates_nothing(path):
    script = "import sys; sys.modules['mcp'] = None; from ebbing_app.cli import main; main()"
    result = python("-c", script, "mcp", path, "--scope", "acme")
    assert (result.returncode, result.stdout, path.exists()) == (2, "", False)
    assert "ebbing[mcp]" in result.stderr
