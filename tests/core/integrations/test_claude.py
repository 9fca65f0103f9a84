import asyncio
import json

import pytest

from support.frameworks import CARD, INJECTION

pytestmark = pytest.mark.peers
anthropic = pytest.importorskip("anthropic")

NOTES = "/memories/people/ana.md"


@pytest.fixture
def tool(agent):
    from ebbing.integrations.claude import EbbingMemoryTool

    return EbbingMemoryTool(agent)


def attempt(tool, command, **fields):
    try:
        return tool.call({"command": command, **fields})
    except anthropic.tools.ToolError as error:
        return error


def lines_of(answer):
    return type(answer) is str and answer.split("\n")[1:]


def test_the_six_commands_leave_what_they_leave_in_the_sdks_own_tool(tool, tmp_path, store):
    from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

    theirs = BetaLocalFilesystemMemoryTool(str(tmp_path / "files"))
    script = [
        ("create", {"path": NOTES, "file_text": "# Ana\r\nLikes tea\nLikes cake"}),
        ("create", {"path": NOTES, "file_text": "again"}),
        ("create", {"path": f"{NOTES}/inner.md", "file_text": "x"}),
        ("create", {"path": "/memories/empty.md", "file_text": ""}),
        ("str_replace", {"path": NOTES, "old_str": "tea", "new_str": "café"}),
        ("str_replace", {"path": NOTES, "old_str": "Likes", "new_str": "Loves"}),
        ("str_replace", {"path": NOTES, "old_str": "absent", "new_str": ""}),
        ("insert", {"path": NOTES, "insert_line": 1, "insert_text": "In Lyon\n"}),
        ("insert", {"path": NOTES, "insert_line": 9, "insert_text": "x"}),
        ("insert", {"path": "/memories/empty.md", "insert_line": 0, "insert_text": "first"}),
        ("rename", {"old_path": "/memories/empty.md", "new_path": NOTES}),
        ("rename", {"old_path": "/memories/people", "new_path": "/memories/old/people"}),
        ("rename", {"old_path": "/memories/old", "new_path": "/memories/old/older"}),
        ("delete", {"path": "/memories/people"}),
        ("delete", {"path": "/memories/empty.md"}),
        ("delete", {"path": "/memories/old"}),
        ("delete", {"path": "/memories"}),
    ]
    for command, fields in script:
        assert isinstance(attempt(tool, command, **fields), str) == isinstance(attempt(theirs, command, **fields), str)
        for path in (NOTES, "/memories/empty.md", "/memories/old/people/ana.md"):
            for part in ({}, {"view_range": [2, 3]}, {"view_range": [2, -1]}):
                ours, expected = (lines_of(attempt(each, "view", path=path, **part)) for each in (tool, theirs))
                assert ours == expected, (command, fields, path)
    assert store.memories() == []


def test_a_directory_lists_two_levels_with_sizes(tool):
    assert lines_of(attempt(tool, "view", path="/memories")) == ["0B\t/memories/"]
    for path in ("/memories/a.md", "/memories/b/c/d.md"):
        attempt(tool, "create", path=path, file_text="tea")
    listed = ["6B\t/memories/", "3B\t/memories/a.md", "3B\t/memories/b/", "3B\t/memories/b/c/"]
    assert lines_of(attempt(tool, "view", path="/memories/")) == listed


@pytest.mark.parametrize(
    "outside",
    [
        "/memories/../x",
        "/memories/a/../../x",
        "/memories/%2e%2e/x",
        "/memories/%252e%252e%252fx",
        "/memories/..\\x",
        "/memories/．．/x",
        "/memories/a\0b",
        "/memories/a\n0B",
        "/memoriesx/a",
        "memories/a",
        "/x",
        "",
        None,
        7,
    ],
)
def test_no_command_takes_a_path_that_leaves_the_folder(tool, store, outside):
    attempt(tool, "create", path=NOTES, file_text="tea")
    fields = {"file_text": "x", "old_str": "tea", "new_str": "x", "insert_line": 0, "insert_text": "x"}
    answers = [
        attempt(tool, name, path=outside, **fields) for name in ("view", "create", "str_replace", "insert", "delete")
    ]
    answers += [
        attempt(tool, "rename", old_path=old, new_path=new) for old, new in ((NOTES, outside), (outside, "/memories/b"))
    ]
    assert all("path must" in str(answer) and isinstance(answer, Exception) for answer in answers)
    assert [memory.text for memory in store.memories()] == ["tea"]


def test_the_model_is_told_what_the_policy_and_people_did(tool, store, reviewer):
    assert "masked" in attempt(tool, "create", path=NOTES, file_text=f"Card {CARD}")
    assert "not in use" in attempt(tool, "insert", path=NOTES, insert_line=0, insert_text=INJECTION)
    assert INJECTION not in attempt(tool, "view", path=NOTES)
    reviewer.set_read_only(store.memories()[0].id)
    assert "read-only" in str(attempt(tool, "rename", old_path=NOTES, new_path="/memories/b.md"))
    assert isinstance(attempt(tool, "view", path="/memories/b.md"), Exception)


def test_the_sdks_tool_runner_drives_the_async_tool(agent, store):
    import httpx2

    from ebbing.integrations.claude import AsyncEbbingMemoryTool

    commands = [{"command": "create", "path": NOTES, "file_text": "tea"}, {"command": "view", "path": "/memories/.."}]
    requests = []

    def scripted(request):
        requests.append(json.loads(request.content))
        uses = [{"type": "tool_use", "id": "t", "name": "memory", "input": commands.pop(0)}] if commands else []
        reply = {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        return httpx2.Response(200, json={**reply, "content": uses, "stop_reason": "tool_use" if uses else "end_turn"})

    async def converse():
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(scripted))
        async with anthropic.AsyncAnthropic(api_key="none", http_client=http) as client:
            tools, messages = [AsyncEbbingMemoryTool(agent)], [{"role": "user", "content": "Remember tea"}]
            await client.beta.messages.tool_runner(model="m", max_tokens=9, tools=tools, messages=messages).until_done()

    asyncio.run(converse())
    results = [request["messages"][-1]["content"][0] for request in requests[1:]]
    assert [bool(result.get("is_error")) for result in results] == [False, True]
    assert [(memory.text, memory.origin) for memory in store.memories()] == [("tea", "untrusted")]
