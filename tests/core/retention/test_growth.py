"""A sweep's work grows with what it takes, however many scopes and agents that is spread over."""

import pytest

from ebbing import Store
from ebbing.retention import sweep
from ebbing.storage.sqlite import pool
from support.files import files_holding, sql
from support.forgetting import set_policy


@pytest.mark.parametrize("budget", ["", "[budget]\nmemories = 1"])
def test_four_times_the_scopes_take_four_times_the_sql_steps(tmp_path, clock, monkeypatch, budget):
    steps, connect = [], pool.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    def work(scopes):
        with Store.open(tmp_path / f"{scopes}.ebbing", clock=clock) as store:
            set_policy(store.reviewer("dana"), tmp_path, more=budget)
            with store._engine.write():
                for number in range(scopes):
                    agent = store.agent(f"user-{number}", name=f"bot-{number}")
                    first = agent.remember("Wants invoices", importance=0.1, subjects=[f"Person {number}"])
                    agent.remember("By post", importance=0.1, derived_from=[first.id])
            clock.advance(days=0 if budget else 35)
            steps.clear()
            assert len(store.sweep(dry_run=True).swept) == len(store.sweep().swept) == scopes * (1 if budget else 2)
            return len(steps)

    monkeypatch.setattr(pool, "connect", counting)
    monkeypatch.setattr(sweep, "_BATCH", 10)
    assert work(160) < 4.4 * work(40)


def test_names_that_only_swept_memories_used_go_even_if_the_sweep_was_stopped(store, engine, clock, path, tmp_path):
    def stop(step, *_):
        if step.startswith("Scrubbing"):
            raise KeyboardInterrupt

    for name in ("quillfeather-bot", "shared"):
        store.agent("emptied", name=name).remember(f"Old note {len(name)}", importance=0.1)
    clock.advance(days=35)
    store.agent("acme", name="shared").remember("Stays")
    with pytest.raises(KeyboardInterrupt):
        sweep.sweep(engine, progress=stop)
    assert store.sweep().ok
    assert {text for (text,) in sql(path, "SELECT text FROM labels")} == {"acme", "note", "shared"}
    assert not files_holding(tmp_path, "quillfeather-bot")
