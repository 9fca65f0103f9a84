"""Each use case at its usual size and at ten times that, in seven dimensions: python tests/benchmarks/growth.py

Figures are processor time, so waiting for the disk is left out. The adapters need their frameworks; one whose
framework is not installed is skipped. `--only` names dimensions, and `--json` saves every figure.
"""

import argparse
import asyncio
import gc
import importlib
import itertools
import json
import logging
import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import keyring

sys.path.insert(0, str(Path(__file__).parents[1]))

from ebbing import Store
from ebbing.external.detection import locate
from ebbing.integrations import mem0
from ebbing.queries.inspector import Inspector
from ebbing.transfer.exporter import export
from ebbing.transfer.importer import import_memories
from support.clock import Clock
from support.frameworks import switch_off_telemetry

USUAL = {"scopes": 20, "subjects": 100, "text": 20, "recalls": 300, "decisions": 300, "revisions": 10, "items": 100}
NOTES, WAITING, PERSON = 1_000, 50, "Ana Ruiz"
WORDS = ["".join(letters) for letters in itertools.product("bdfgklmnprtv", "aiou", "bdgkmnprtx", "aiou")]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
ROUNDS, SECONDS_A_CASE = 9, 0.2


class Scene:
    """A store of the given size, and the calls that are timed on it."""

    def __init__(self, folder, size):
        folder.mkdir()
        self.folder, self.size, self.chance, self.serial = folder, size, random.Random(0), itertools.count(10_000)
        self.clock = Clock(datetime(2026, 3, 2, tzinfo=UTC))
        self.store = Store.open(folder / "store.ebbing", clock=self.clock)
        self.engine, self.agent, self.reviewer = self.store._engine, self.store.agent("s0"), self.store.reviewer("dana")
        self.question = " ".join(WORDS[10:14])
        with self.engine.write():
            self._fill()

    def text(self, length=None):
        return " ".join(self.chance.choices(WORDS, cum_weights=FREQUENCIES, k=length or self.size["text"]))

    def fact(self):
        return {"text": f"Invoice {next(self.serial)} is for {self.chance.randrange(900)} euros", "kind": "fact"}

    def _fill(self):
        size, people = self.size, (f"Person{n % self.size['subjects']}" for n in itertools.count())
        self.notes = self.agent.remember_many({"text": self.text(), "subjects": [next(people)]} for _ in range(NOTES))
        self.agent.remember_many({"text": self.text(), "subjects": [PERSON]} for _ in range(10))
        for scope in range(1, size["scopes"]):
            self.store.agent(f"s{scope}").remember_many(self.text() for _ in range(10))
        for id_ in self.agent.remember_many(self.fact() for _ in range(size["decisions"])):
            self.reviewer.confirm(id_)
        self.waiting = self.agent.remember_many(self.fact() for _ in range(WAITING + ROUNDS + 1))
        for id_ in self.notes[: ROUNDS + 1] * size["revisions"]:
            self.agent.revise(id_, self.text())
        for _ in range(size["recalls"]):
            self.clock.advance(minutes=1)
            self.agent.recall(self.text(4))

    def file(self, suffix):
        return self.folder / f"{next(self.serial)}{suffix}"

    def cases(self):
        """Export comes before Import, which reads its file."""
        store, agent, reviewer, revised = self.store, self.agent, self.reviewer, iter(self.notes)

        def open_and_read():
            with Store.open(self.engine.path, clock=self.clock) as again:
                again.get(self.notes[-1])

        exported = self.folder / "export.jsonl"

        def import_all():
            with Store.open(self.file(".ebbing"), clock=self.clock) as fresh:
                import_memories(fresh._engine, locate(exported))

        return {
            "Open": open_and_read,
            "Remember a note": lambda: agent.remember(self.text()),
            "Remember a fact": lambda: agent.remember(**self.fact()),
            "Recall": lambda: agent.recall(self.question),
            "Context": lambda: agent.context(self.question),
            "Revise": lambda: agent.revise(next(revised), self.text()),
            "Confirm": lambda: reviewer.confirm(self.waiting.pop()),
            "Review queue": reviewer.queue,
            "Erasure preview": lambda: reviewer.preview_erasure(subject=PERSON),
            "Access report": lambda: reviewer.access_report(PERSON),
            "Export": lambda: export(self.engine, exported),
            "Import": import_all,
            "Verify": store.verify,
            "Backup": lambda: store.backup(self.file(".backup")),
            "Window's snapshot": lambda: Inspector(self.engine).present(None).states.status,
        }

    def adapter_cases(self, name):
        """Each adapter's items are under one user, session or folder, where they weigh most."""
        calls = ADAPTERS[name](self.agent, self.question)
        with self.engine.write():
            keys = [calls["put"](str(number), self.text()) or str(number) for number in range(self.size["items"])]
        arguments = {
            "put": lambda: (str(next(self.serial)), self.text()),
            "get": lambda: (keys[0],),
            "delete": lambda: (keys.pop(),),
        }
        return {f"{name}: {verb}": lambda verb=verb: calls[verb](*arguments.get(verb, tuple)()) for verb in calls}


def adapter(name):
    return importlib.import_module(f"ebbing.integrations.{name}")


def finished(coroutine):
    """On this thread, so that it joins the transaction that fills the store."""

    async def here(function, *arguments, **options):
        return function(*arguments, **options)

    threaded, asyncio.to_thread = asyncio.to_thread, here
    try:
        coroutine.send(None)
    except StopIteration:
        return
    finally:
        asyncio.to_thread = threaded


def mem0_calls(agent, question):
    memory = mem0.Memory(agent)
    return {
        "put": lambda _, text: memory.add(text, user_id="kim")["results"][0]["id"],
        "get": memory.get,
        "list": lambda: memory.get_all(user_id="kim", top_k=10),
        "search": lambda: memory.search(question, user_id="kim", top_k=10),
        "delete": memory.delete,
    }


def langgraph_calls(agent, question):
    store, space = adapter("langgraph").EbbingStore(agent), ("users", "kim")
    return {
        "put": lambda key, text: store.put(space, key, {"text": text}),
        "get": lambda key: store.get(space, key),
        "list": lambda: (store.list_namespaces(), store.search(space)),
        "search": lambda: store.search(space, query=question),
        "delete": lambda key: store.delete(space, key),
    }


def claude_calls(agent, _):
    tool = adapter("claude").EbbingMemoryTool(agent)

    def file(key, **more):
        return SimpleNamespace(path=f"/memories/{key}", view_range=None, **more)

    return {
        "put": lambda key, text: tool.create(file(key, file_text=text)) and None,
        "get": lambda key: tool.view(file(key)),
        "list every file": lambda: tool.view(file("")),
        "delete": lambda key: tool.delete(file(key)),
    }


def openai_calls(agent, _):
    session = adapter("openai_agents").EbbingSession(agent, "chat")
    return {
        "put": lambda _, text: finished(session.add_items([{"role": "user", "content": text}])),
        "list": lambda: finished(session.get_items(10)),
        "delete": lambda _: finished(session.pop_item()),
    }


def autogen_calls(agent, question):
    module = adapter("autogen")
    memory = module.EbbingMemory(agent)
    return {
        "put": lambda _, text: finished(memory.add(module.MemoryContent(content=text, mime_type="text/plain"))),
        "list": lambda: finished(memory.query("")),
        "search": lambda: finished(memory.query(question)),
    }


def crewai_calls(agent, _):
    module, chance = adapter("crewai"), random.Random(0)
    storage = module.EbbingStorage(agent)

    def vector():
        return [chance.random() for _ in range(384)]

    return {
        "put": lambda key, text: storage.save([module.MemoryRecord(id=key, content=text, embedding=vector())]),
        "get": storage.get_record,
        "list": lambda: storage.list_records(limit=10),
        "search": lambda: storage.search(vector()),
        "delete": lambda key: storage.delete(record_ids=[key]),
    }


ADAPTERS = {
    "mem0": mem0_calls,
    "LangGraph": langgraph_calls,
    "Claude": claude_calls,
    "OpenAI": openai_calls,
    "AutoGen": autogen_calls,
    "CrewAI": crewai_calls,
}


def milliseconds(call):
    """The median, without the first call unless it is the only one."""
    times = []
    while len(times) <= ROUNDS and sum(times) < SECONDS_A_CASE:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return 1_000 * statistics.median(times[1:] or times)


def measured(folder, sizes):
    """Each case is timed on every store before the next, so that a machine whose speed drifts skews no ratio."""
    with ExitStack() as stack:
        cases = {}
        for dimension, size in sizes.items():
            scene = Scene(folder / dimension, size)
            stack.enter_context(scene.store)
            cases[dimension] = scene.cases()
            for name in ADAPTERS:
                with suppress(ImportError):
                    cases[dimension] |= scene.adapter_cases(name)
        gc.freeze()  # or one call would pay for a collection that walks every store
        figures = {dimension: {} for dimension in sizes}
        for case, dimension in itertools.product(cases["usual"], sizes):
            figures[dimension][case] = milliseconds(cases[dimension][case])
        return figures


def table(figures):
    """An adapter gets one row, with the highest ratio of any of its calls."""
    usual, grown = figures["usual"], [name for name in figures if name != "usual"]
    rows = [["Use case", "Usual (ms)", *map(str.capitalize, grown)], ["---"] * (len(grown) + 2)]
    for title, group in itertools.groupby(usual, lambda case: case.partition(":")[0]):
        cases = list(group)
        times = " to ".join(dict.fromkeys(f"{pick(usual[case] for case in cases):,.0f}" for pick in (min, max)))
        ratios = (max(figures[name][case] / usual[case] for case in cases) for name in grown)
        rows.append([title, times, *(f"{ratio:.1f}" for ratio in ratios)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=USUAL, default=list(USUAL))
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    switch_off_telemetry()
    logging.getLogger("ebbing").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(EBBING_HOME=folder, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
        keyring.core.init_backend()
        sizes = {"usual": USUAL} | {name: USUAL | {name: 10 * USUAL[name]} for name in options.only}
        figures = measured(Path(folder), sizes)
    print(table(figures))
    if options.json:
        options.json.write_text(json.dumps(figures, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
