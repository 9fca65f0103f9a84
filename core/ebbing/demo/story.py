"""Playing the demo's story, step by step."""

import tomllib
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from ebbing.agent import Agent
from ebbing.engine.engine import Engine
from ebbing.model.moments import MovingClock, day_of
from ebbing.privacy import register
from ebbing.store import Store
from ebbing_resources import read_text

Step = dict[str, Any]

DEMO_REVIEWER = "demo reviewer"
_WRITES = {"remember": Agent.remember, "relation": Agent.propose_relation, "procedure": Agent.propose_procedure}
_DIRECTIONS = ("days_ago", "scope", "do", "as", "of", "expires_after_days", "times")


def story_steps(most_memories: int) -> list[Step]:
    """Oldest first. A small demo gets as much of the story as fits."""
    steps, named, written = [], {None}, 0
    for step in tomllib.loads(read_text("demo/story.toml"))["steps"]:
        if named.issuperset([step.get("of"), *step.get("derived_from", ())]) and (
            written < most_memories or not writes_memory(step)
        ):
            steps.append(step)
            named.add(step.get("as"))
            written += writes_memory(step)
    return sorted(steps, key=lambda step: -step["days_ago"])


def writes_memory(step: Step) -> bool:
    return step["do"] in _WRITES


class StoryPlayer:
    def __init__(self, engine: Engine, clock: MovingClock, agents: Mapping[str, str]) -> None:
        self._engine = engine
        self._store = store = Store(engine)
        self._clock = clock
        self._agents = {scope: store.agent(scope, name) for scope, name in agents.items()}
        self._reviewer = store.reviewer(DEMO_REVIEWER)
        self._ids: dict[str, str] = {}

    def play(self, step: Step) -> None:
        arguments = {name: value for name, value in step.items() if name not in _DIRECTIONS}
        if writes_memory(step):
            self._write(step, arguments)
        elif step["do"] == "repeat":
            for _ in range(step.get("times", 1)):
                self._agents[step["scope"]].remember(**arguments)
        elif step["do"] == "outcome":
            self._agents[step["scope"]].record_outcome(self._ids[step["of"]], **arguments)
        elif step["do"] == "source":
            self._store.set_source_version(step["scope"], **arguments)
        elif step["do"] == "request":
            request = register.new_request(**arguments, received=day_of(self._clock.moment))
            register.enter_requests(self._engine, DEMO_REVIEWER, [request])
        elif step["do"] == "recall":
            self._agents[step["scope"]].recall(self._store.get(self._ids[step["of"]]).text, k=1)
        else:
            decide = getattr(self._reviewer, "set_importance" if step["do"] == "importance" else step["do"])
            decide(self._ids[step["of"]], **arguments)

    def _write(self, step: Step, arguments: dict[str, Any]) -> None:
        arguments["derived_from"] = [self._ids[name] for name in step.get("derived_from", ())]
        if "expires_after_days" in step:
            arguments["expires"] = self._clock() + timedelta(step["expires_after_days"])
        memory = _WRITES[step["do"]](self._agents[step["scope"]], **arguments)  # type: ignore[operator]
        self._ids[step.get("as", "")] = memory.id
