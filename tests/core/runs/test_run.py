import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from ebbing import EbbingError


def test_leaving_without_an_outcome_is_unknown_and_an_exception_is_failed(agent):
    with agent.run("One") as quiet:
        pass
    with pytest.raises(KeyError), agent.run("Two") as broken:
        raise KeyError
    assert [run.episode.text for run in (quiet, broken)] == ["One (unknown).", "Two (failed)."]
    assert agent.remember("Afterwards").run is None


def test_a_bad_ending_leaves_the_run_open_and_an_ended_run_takes_nothing(agent):
    with agent.run("One") as run:
        for options in ({"outcome": "done"}, {"steps": "Look"}, {"steps": ["Look"]}):
            with pytest.raises(EbbingError):
                run.end(**options)
        run.end("partial")
    assert run.outcome == "partial"
    for call in (run.end, run.context, lambda: run.remember("Late"), lambda: run.add_message("user", "Late")):
        with pytest.raises(EbbingError, match="has ended"):
            call()


def test_what_a_run_writes_carries_its_request_and_subjects(agent):
    with agent.run("Help", request="CR-1", subjects=["ana"]) as run:
        note = agent.remember("By post", subjects=["ben"], run="mine")
    assert (note.run, note.request, note.subjects) == (run.id, "CR-1", ("ana", "ben"))
    assert (run.episode.request, run.episode.subjects) == ("CR-1", ("ana",))


def test_threads_that_share_an_agent_keep_their_runs_apart(store, agent):
    def work(number):
        with agent.run(f"Task {number}") as run:
            return run.id, [agent.remember(f"Note {number}").run for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(4)))
    assert [written for _, written in results] == [[run] * 3 for run, _ in results]
    assert store.verify().ok


def test_asyncio_tasks_that_share_an_agent_keep_their_runs_apart(agent):
    async def work():
        with agent.run("Task") as run:
            await asyncio.sleep(0)
            return run.id, (await asyncio.to_thread(agent.remember, "Note")).run

    async def both():
        return await asyncio.gather(work(), work())

    (first, first_written), (second, second_written) = asyncio.run(both())
    assert (first_written, second_written, first != second) == (first, second, True)


@pytest.mark.parametrize("origin", ["trusted", "untrusted"])
def test_what_a_run_writes_inherits_the_origin_of_what_it_recalled(agent, origin):
    agent.remember("Refunds go by post", origin=origin)
    with agent.run("Help", origin="trusted") as run:
        before = agent.remember("Early", origin="trusted")
        agent.recall("refunds", reinforce=False)
        after = agent.remember("Late", origin="trusted")
    assert (before.origin, after.origin, run.episode.origin, after.derived_from) == ("trusted", origin, origin, ())


def test_what_a_run_wrote_is_offered_when_what_it_recalled_is_erased(store, agent, reviewer):
    source = agent.remember("Has asthma")
    with agent.run("Help") as run:
        before = agent.remember("Early")
        run.recall("asthma")
        after = agent.remember("Needs an inhaler")
    assert [memory.id for memory in reviewer.preview_erasure(id=source.id)] == [source.id]
    offered = reviewer.preview_erasure(id=source.id, with_offered=True)
    assert [memory.id for memory in offered] == [source.id, after.id, run.episode.id]
    assert reviewer.erase(id=source.id, with_offered=True).complete
    assert ([memory.id for memory in store.memories()], store.verify().ok) == ([before.id], True)
