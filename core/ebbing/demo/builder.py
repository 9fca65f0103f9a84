"""Building the demo store with the real engine and a moving clock."""

import os
from collections import deque
from contextlib import closing
from pathlib import Path

import numpy as np

from ebbing.demo.background import BackgroundWrites
from ebbing.demo.story import DEMO_REVIEWER, StoryPlayer, story_steps, writes_memory
from ebbing.engine.engine import Engine, store_path
from ebbing.model.errors import InvalidInputError, StoreFileError
from ebbing.model.moments import DAY, NEVER, SECOND, Moment, MovingClock, system_clock, to_moment
from ebbing.model.progress import Progress, no_progress
from ebbing.policy.parser import policy_text
from ebbing.review.store_decisions import set_policy
from ebbing.storage.batches import batches
from ebbing_resources import read_text

DEFAULT_MEMORIES = 2_000
MAX_MEMORIES = 10_000_000
_DAYS = 180
_PRESET = "forgetful"  # so that there is forgetting to watch


def build_demo(path: Path, memories: int = DEFAULT_MEMORIES, seed: int = 0, progress: Progress = no_progress) -> None:
    if not 1 <= memories <= MAX_MEMORIES:
        raise InvalidInputError(f"The demo can have from 1 to {MAX_MEMORIES:,} memories.")
    if os.path.lexists(store_path(path)):
        raise StoreFileError(f"{path} already exists, and the demo never overwrites a file. Choose a new name.")
    end = to_moment(system_clock())
    clock = MovingClock(end - _DAYS * DAY)
    engine = Engine.open(path, clock=clock, create=True, policy=_PRESET)
    try:
        with closing(engine):
            set_policy(engine, DEMO_REVIEWER, policy_text(_PRESET) + read_text("demo/kinds.toml"))
            _live_through(engine, clock, end, memories, seed, progress)
    except BaseException:
        engine.path.unlink(missing_ok=True)  # half a demo would pass for a whole one
        raise


def _live_through(engine: Engine, clock: MovingClock, end: Moment, total: int, seed: int, progress: Progress) -> None:
    steps = deque(story_steps(total))
    count = total - sum(map(writes_memory, steps))
    background = BackgroundWrites(seed, count, end)
    storyteller = StoryPlayer(engine, clock, background.agents)

    def next_step() -> Moment:
        return end - int(steps[0]["days_ago"] * DAY) if steps else NEVER

    def tell_story_until(moment: Moment) -> None:
        while (due := next_step()) <= moment:
            clock.moment = max(clock.moment, due)
            storyteller.play(steps.popleft())

    # Traffic grows over the months, and wavers from week to week.
    share = np.linspace(0.001, 1, count) ** 0.8
    share += 0.004 * np.sin(share * 11 * np.pi)
    times = (clock.moment + share * (_DAYS * DAY - 600 * SECOND)).astype(np.int64).tolist()
    for number, batch in enumerate(batches(times, 5_000)):
        progress("Writing the demo", number * 5_000, total)
        with engine.write() as tx:
            waiting = deque(batch)
            while waiting:
                tell_story_until(waiting[0])
                with tx.in_bulk():
                    while waiting and waiting[0] < next_step():
                        clock.moment = tx.now = waiting.popleft()
                        background.work(tx)
    with engine.write():
        tell_story_until(end)
