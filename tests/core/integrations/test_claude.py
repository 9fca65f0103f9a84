import asyncio
import json
import random
import re

import pytest

from support.frameworks import CARD, INJECTION, logged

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


TEXTS = [
    "",
    " \n",
    "\n\n",
    "aaa",
    "# Ana\r\nLikes tea\r\n",
    "\ufeffcafé\u2028tea\x0c\0\rend",
    '{"id": 4532015112830366123, "say": "a\\nb"}',
    "".join(f"line {number}\n" for number in range(12)),
    "x" * 1024,
    "tea " * 700,
]
PARTS = ["tea", "aa", "line 7", "line 1", "line 0\nline 1\n", "\n", "", "absent", "Ana\r"]


def command(chance):
    def path():
        names = chance.choices(["a", "a", "b.md", "a-é", ".hidden"], k=chance.choice([0, *[1, 2] * 5, 3, 3]))
        return "/".join(["/memories", *names]) + chance.choice([*[""] * 12, "/", "/.", "/x/.."])

    lines = [chance.randint(-3, 14) for _ in range(chance.choice([1, 2, 2, 2]))]
    return chance.choice(
        [
            *[("create", {"path": path(), "file_text": chance.choice(TEXTS)})] * 2,
            ("view", {"path": path(), **chance.choice([{}, {"view_range": lines}, {"view_range": [2, -1]}])}),
            *[("str_replace", {"path": path(), "old_str": chance.choice(PARTS), "new_str": chance.choice(TEXTS)})] * 2,
            ("insert", {"path": path(), "insert_line": chance.randint(-1, 4), "insert_text": chance.choice(TEXTS)}),
            ("rename", {"old_path": path(), "new_path": path()}),
            ("delete", {"path": path()}),
        ]
    )


def reply(tool, name, fields):
    """A directory's size is the file system's own affair."""
    answer = attempt(tool, name, **fields)
    if str(answer).startswith("Here're"):
        return re.sub(r"(?m)(?<=items:\n)\S+|^\S+(?=\t.*/$)", "", answer)
    return answer if isinstance(answer, str) else ("error", str(answer))


@pytest.mark.parametrize("seed", range(4))
def test_the_model_gets_what_the_sdks_own_tool_tells_it(tool, tmp_path, store, seed):
    from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

    chance, theirs = random.Random(seed), BetaLocalFilesystemMemoryTool(str(tmp_path / "files"))

    def files():
        found = sorted(file for file in theirs.memory_root.rglob("*") if file.is_file())
        return {f"/{file.relative_to(theirs.base_path).as_posix()}": file.read_bytes().decode() for file in found}

    for _ in range(250):
        name, fields = command(chance)
        if name in ("view", "str_replace", "insert") and chance.random() < 0.6:
            fields["path"] = chance.choice([*files(), fields["path"]])
        ours = reply(tool, name, fields)
        if ours[0] == "error" and "itself" in ours[1]:  # the SDK refuses too, but may leave new directories behind
            continue
        assert ours == reply(theirs, name, fields), (name, fields)
        assert reply(tool, "view", {"path": "/memories"}) == reply(theirs, "view", {"path": "/memories"})
    for path in files():
        assert reply(tool, "view", {"path": path}) == reply(theirs, "view", {"path": path})
    assert tool.clear_all_memory() == theirs.clear_all_memory()
    assert store.memories() == []


def test_the_root_stays_and_no_directory_moves_into_itself(tool, store):
    attempt(tool, "create", path=NOTES, file_text="tea")
    answers = [
        attempt(tool, "delete", path="/memories/"),
        attempt(tool, "rename", old_path="/memories", new_path="/memories/a"),
        attempt(tool, "rename", old_path="/memories/people", new_path="/memories/people/old"),
    ]
    assert all(isinstance(answer, Exception) and "itself" in str(answer) for answer in answers)
    assert [memory.text for memory in store.memories()] == ["tea"]


def test_an_emptied_directory_is_an_entry_only_until_it_has_a_file_again(tool, store):
    attempt(tool, "create", path=NOTES, file_text="tea")
    attempt(tool, "delete", path=NOTES)
    assert [memory.text for memory in store.memories()] == ["Empty directory /memories/people"]
    attempt(tool, "create", path="/memories/people/staff/ben.md", file_text="cake")
    assert [memory.text for memory in store.memories()] == ["cake"]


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
    assert all(
        re.search("[Pp]ath (must|leads)|control", str(answer)) and isinstance(answer, Exception) for answer in answers
    )
    assert [memory.text for memory in store.memories()] == ["tea"]


def test_the_model_is_told_what_the_policy_and_people_did(tool, store, reviewer):
    assert "masked" in attempt(tool, "create", path=NOTES, file_text=f"Card {CARD}")
    edited = attempt(tool, "str_replace", path=NOTES, old_str="Card", new_str=f"{CARD} or")
    assert "masked" in edited
    assert "1\t[card] or [card]" in edited
    held = attempt(tool, "insert", path=NOTES, insert_line=0, insert_text=INJECTION)
    assert isinstance(held, anthropic.tools.ToolError)
    assert "not in use" in str(held)
    assert [memory.status for memory in store.memories()] == ["superseded", "active", "quarantined"]
    assert INJECTION not in attempt(tool, "view", path=NOTES)
    reviewer.set_read_only(store.memories()[1].id)
    assert "read-only" in str(attempt(tool, "rename", old_path=NOTES, new_path="/memories/b.md"))
    assert isinstance(attempt(tool, "view", path="/memories/b.md"), Exception)


def test_a_wrong_path_is_logged_as_a_miss(tool, engine):
    attempt(tool, "create", path=NOTES, file_text="tea")
    attempt(tool, "view", path="/memories/peple/ana.md")
    attempt(tool, "str_replace", path="/memories/people/ben.md", old_str="tea", new_str="cake")
    attempt(tool, "view", path=NOTES)
    assert logged(engine) == [
        ("/memories/peple/ana.md", "NO_FOLDER"),
        ("/memories/people/ben.md", "NO_KEY"),
        (NOTES, "KEY"),
    ]


def test_a_file_that_nobody_reads_stays_and_takes_a_persons_rewording(tool, store, clock, reviewer):
    attempt(tool, "create", path=NOTES, file_text="# Ana\r\nIn Leeds\n")
    for _ in range(3):
        clock.advance(days=200)
        store.sweep(confirm_date=clock.now.date())
    reviewer.revise(store.memories()[0].id, "# Ana\r\nIn York\n")
    assert attempt(tool, "view", path=NOTES).endswith(":\n     1\t# Ana\r\n     2\tIn York\n     3\t")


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
