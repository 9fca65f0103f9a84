"""Random sequences of calls, against a model of the store that fits on a page."""

import tempfile
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from ebbing import Store
from faults.form import SEED, counts, times
from support.clock import Clock
from support.stores import recalled

pytestmark = pytest.mark.slow
SCOPES, PEOPLE = ("acme", "globex"), ("Ana Ruiz", "Ben Okafor", "Kit Marlow")
places = st.integers(0, 50)
with_memories = precondition(lambda self: self.memories)


@dataclass
class Modelled:
    scope: str
    person: str
    text: str
    parent: str | None
    needs_a_person: bool
    verdict: str = ""


class StoreAndModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.clock = tempfile.TemporaryDirectory(), Clock(datetime(2026, 3, 2, tzinfo=UTC))
        self.path = Path(self.folder.name) / "team.ebbing"
        self.store = Store.open(self.path, clock=self.clock)
        self.memories, self.holds, self.restrictions, self.waiting = {}, {}, {}, set()
        self.backed_up, self.written = None, 0

    def teardown(self):
        verified = self.store.verify()
        self.store.close()
        self.folder.cleanup()
        assert verified.ok, verified.problems

    @property
    def reviewer(self):
        return self.store.reviewer("dana")

    def pick(self, place):
        return list(self.memories)[place % len(self.memories)]

    def with_descendants(self, ids):
        found = set(ids)
        for id_, memory in self.memories.items():  # parents come first
            found.update([id_] * (memory.parent in found))
        return found

    def take(self, ids):
        held = set().union(*self.holds.values())
        self.waiting = (self.waiting | ids) & held
        self.memories = {id_: m for id_, m in self.memories.items() if id_ not in ids - held}

    def status(self, id_):
        memory = self.memories[id_]
        if any(id_ in covered for covered in self.restrictions.values()):
            return "restricted"
        return memory.verdict or ("pending" if memory.needs_a_person else "active")

    @initialize()
    def start(self):
        for person in PEOPLE:
            self.remember("acme", person, "note", None)

    @rule(
        scope=st.sampled_from(SCOPES),
        person=st.sampled_from(PEOPLE),
        kind=st.sampled_from(["note", "lesson"]),
        place=st.none() | places,
    )
    def remember(self, scope, person, kind, place):
        self.written += 1
        usable = [id_ for id_, m in self.memories.items() if m.scope == scope and self.status(id_) == "active"]
        parent = usable[place % len(usable)] if usable and place is not None else None
        text, parents = f"Entry {self.written} on {person}", [parent] if parent else []
        memory = self.store.agent(scope).remember(text, kind=kind, importance=0.95, derived_from=parents)
        self.memories[memory.id] = Modelled(scope, person, text, parent, kind == "lesson")
        for covered in self.holds.values():
            covered.update([memory.id] * (parent in covered))

    @with_memories
    @rule(place=places, confirming=st.booleans())
    def decide(self, place, confirming):
        if self.status(id_ := self.pick(place)) not in ("restricted", "rejected"):
            (self.reviewer.confirm if confirming else self.reviewer.retire)(id_)
            self.memories[id_].verdict = "active" if confirming else "rejected"

    @with_memories
    @rule(place=places)
    def erase_one(self, place):
        self.reviewer.erase(id=(id_ := self.pick(place)))
        self.take(self.with_descendants([id_]))

    @rule(person=st.sampled_from(PEOPLE))
    def erase_a_person(self, person):
        doomed = self.with_descendants(id_ for id_, memory in self.memories.items() if memory.person == person)
        receipt = self.reviewer.erase(subject=person)
        self.take(doomed)
        assert receipt.count == len(doomed - self.waiting)
        assert receipt.document["status"] == ("partial" if doomed & self.waiting else "complete")

    @with_memories
    @rule(place=places, holding=st.booleans())
    def hold_or_restrict(self, place, holding):
        covered = self.with_descendants([id_ := self.pick(place)])
        if holding:
            terms = {"ground": "legal-claims", "owner": "Legal", "review_on": self.clock().date()}
            self.holds[self.reviewer.hold(id=id_, **terms)] = covered
        else:
            self.restrictions[self.reviewer.restrict(id=id_)] = covered

    @precondition(lambda self: self.holds or self.restrictions)
    @rule(place=places)
    def release(self, place):
        numbers = sorted({*self.holds, *self.restrictions})
        self.reviewer.release(number := numbers[place % len(numbers)])
        self.restrictions.pop(number, None)
        if self.holds.pop(number, None):
            self.take(self.with_descendants(self.waiting.difference(*self.holds.values())))

    @rule()
    def rotate_and_reopen(self):
        self.reviewer.rotate_write_key()
        self.store.close()
        self.clock.advance(minutes=1)
        self.store = Store.open(self.path, clock=self.clock)

    @rule()
    def back_up(self):
        self.store.backup(self.path.with_name("backup.ebbing"))
        self.backed_up = deepcopy(self.memories)

    @precondition(lambda self: self.backed_up is not None and not (self.holds or self.restrictions))
    @rule()
    def restore(self):
        """What was written or confirmed since is lost. What was erased or withdrawn since stays so."""
        self.clock.advance(minutes=1)
        Store.restore(self.path, self.path.with_name("backup.ebbing"), reviewer="dana", clock=self.clock)
        rejected = {id_ for id_, memory in self.memories.items() if memory.verdict == "rejected"}
        self.memories = {id_: memory for id_, memory in self.backed_up.items() if id_ in self.memories}
        for id_ in rejected & self.memories.keys():
            self.memories[id_].verdict = "rejected"
        self.backed_up = None

    @invariant()
    def the_store_agrees(self):
        counts["model: steps"] += 1
        assert {m.id: (m.text, m.status) for m in self.store.memories()} == {
            id_: (memory.text, self.status(id_)) for id_, memory in self.memories.items()
        }
        for scope in SCOPES:
            active = {id_ for id_, m in self.memories.items() if m.scope == scope and self.status(id_) == "active"}
            assert set(recalled(self.store.agent(scope), "entry")) == active


def test_the_store_follows_the_model():
    chosen = settings(
        max_examples=times(12, 100),
        stateful_step_count=30,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(StoreAndModel), settings=chosen)
