"""The everyday writes and recalls of the demo's three agents."""

import random
import re
import tomllib
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

from ebbing.demo.story import DEMO_REVIEWER
from ebbing.engine.transaction import WriteTransaction
from ebbing.model.ids import format_id, parse_id
from ebbing.model.moments import DAY, Moment
from ebbing.model.phrases import relation_text
from ebbing.model.records import Record
from ebbing.model.words import content_words
from ebbing.policy.rules import AGENT
from ebbing.recall.log import RecallQuery
from ebbing.recall.ranking import rank
from ebbing.recall.reinforcement import associate, reinforce
from ebbing.review import curation, verdicts
from ebbing.write.draft import Draft
from ebbing.write.gate import Writer
from ebbing.write.pipeline import remember
from ebbing_resources import read_text

_SLOT = re.compile(r"\{(\w+)\}")
# However large the demo, its reviewer has one person's time.
_PROPOSALS = 130
_REVIEWED_UNTIL_DAYS_AGO = 12
_RECALLS = 1_200
_BURSTS = 600
_SEARCHED_DAYS, _SEARCHES, _HITS = 45, 120, 3
_UNANSWERED = ("parking voucher", "crypto wallet", "drone footage", "wifi password", "canteen menu")
_REASONS = ("Too general to rely on", "True of one case only", "Already covered by the handbook")

# The scope, the text and the keywords of a write.
_Write = tuple[str, str, dict[str, Any]]


class BackgroundWrites:
    """Writes one memory each time `work` is called."""

    def __init__(self, seed: int, memories: int, end: Moment) -> None:
        self._data = tomllib.loads(read_text("demo/background.toml"))
        self._desks: dict[str, dict[str, Any]] = self._data["desks"]
        self.agents: dict[str, str] = {scope: desk["agent"] for scope, desk in self._desks.items()}
        self._random = random.Random(seed)
        self._end = end
        self._search_random, self._searches = random.Random(seed), 0
        self._proposal_share = min(0.15, 2.4 * _PROPOSALS / max(memories, 1))
        self._recall_share = max(0.15, min(0.6, _RECALLS / max(memories, 1)))
        self._requests: Counter[str] = Counter()
        self._in_use: deque[tuple[Record, Moment]] = deque(maxlen=max(60, memories // 30))
        self._burst_share = min(0.6, _BURSTS / max(memories, 1))
        self._burst: deque[Record] = deque()
        self._previous = ""
        self._writes = self._runs()

    def work(self, tx: WriteTransaction) -> None:
        while True:
            scope, text, options = next(self._writes)
            record = remember(tx, scope, Writer(AGENT, self.agents[scope]), Draft.checked(text, **options))
            self._previous = format_id(record.id)
            if record.tally.proposals == 1:  # a repeat adds to a count, not a memory
                break
        if tx.policy.rule(record.kind).needs_confirmation:
            self._review(tx, is_fact=record.kind == "fact")
        elif tx.policy.rule(record.kind).decay == "fademem":
            # Several recalls in a row are what promotes a memory.
            if record.importance >= 0.45 and self._random.random() < self._burst_share:
                self._burst.extend([record] * self._random.randint(1, 6))
        elif record.importance >= 0.45:
            self._in_use.append((record, tx.now))
        if self._burst and tx.now - (wanted := self._burst.popleft()).created < 5 * DAY:
            reinforce(tx, [wanted.id], self.agents[wanted.scope])
        if self._in_use and self._random.random() < self._recall_share:
            self._recall(tx)

    def _runs(self) -> Iterator[_Write]:
        scopes, chance = list(self._desks), self._random.random
        while True:
            scope = self._random.choices(scopes, [self._desks[scope]["share"] for scope in scopes])[0]
            desk = self._desks[scope]
            self._requests[scope] += 1
            request = f"{desk['request_prefix']}-{desk['first_request'] + self._requests[scope]}"
            slots = {"request": request}
            shared = {"request": request, "run": f"run-{self._random.getrandbits(24):06x}"}

            shared["origin"] = "untrusted" if chance() < 0.35 else "trusted"
            if chance() < self._proposal_share:
                yield from self._proposal(scope, slots, shared)
                continue

            notes = desk.get("notes", "note")
            message = self._fill(desk["messages"], slots)
            subjects = [slots["person"]] if "person" in slots else []
            yield scope, message, {**shared, "kind": notes, "subjects": subjects, "importance": self._importance(0.1)}
            shared["origin"] = "trusted"  # which counts only where all it derives from is trusted too
            if chance() < 0.6:
                yield scope, self._fill(desk["insights"], slots), self._derived(shared, notes, 0.35)
            if chance() < 0.6:
                yield scope, self._fill(desk["episodes"], slots), self._derived(shared, "episode", 0.2)

    def _proposal(self, scope: str, slots: dict[str, str], shared: dict[str, str]) -> Iterator[_Write]:
        """The note that prompts a proposal, then the proposal."""
        proposal = self._random.choice(self._desks[scope]["proposals"])
        yield scope, self._fill([proposal["after"]], slots), {**shared, "importance": self._importance(0.4)}
        shared["origin"] = "trusted"
        if "relation" in proposal:
            fields = {"source": slots["request"], "relation": proposal["relation"], "target": proposal["target"]}
            options = {"fields": fields, "pins": {proposal["target"]: proposal["version"]}}
            yield scope, relation_text(**fields), {**self._derived(shared, "relation", 0.55), **options}
        else:
            kind = "fact" if "fact" in proposal else "lesson"
            yield scope, self._fill([proposal[kind]], slots), self._derived(shared, kind, 0.55)

    def _derived(self, shared: dict[str, str], kind: str, least_importance: float) -> dict[str, Any]:
        importance = self._importance(least_importance)
        return {**shared, "kind": kind, "importance": importance, "derived_from": [self._previous]}

    def _importance(self, least: float) -> float:
        return round(self._random.uniform(least, 0.89), 2)

    def _fill(self, templates: list[str], slots: dict[str, str]) -> str:
        """A slot keeps its value for the whole run, so that a run's memories are about the same thing."""

        def value(match: re.Match[str]) -> str:
            if match[1] not in slots:
                slots[match[1]] = self._slot(match[1])
            text = slots[match[1]]
            return text[0].lower() + text[1:] if match.start() and text.startswith("The ") else text

        return _SLOT.sub(value, self._random.choice(templates))

    def _slot(self, name: str) -> str:
        if name == "person":
            return f"{self._slot('first')} {self._slot('last')}"
        ranges = {"n": (12, 240), "days": (3, 28), "amount": (80, 9_000)}
        if name in ranges:
            return f"{self._random.randint(*ranges[name]):,}"
        return str(self._random.choice(self._data["slots"][name]))

    def _review(self, tx: WriteTransaction, *, is_fact: bool) -> None:
        if tx.now > self._end - _REVIEWED_UNTIL_DAYS_AGO * DAY:
            return
        if self._random.random() < 0.8:
            verdicts.confirm(tx, DEMO_REVIEWER, self._previous, None)
            if is_fact and self._random.random() < 0.9:
                curation.set_keep(tx, DEMO_REVIEWER, self._previous, True)
        else:
            verdicts.reject(tx, DEMO_REVIEWER, self._previous, self._random.choice(_REASONS))

    def _recall(self, tx: WriteTransaction) -> None:
        self._in_use.rotate(self._random.randrange(min(len(self._in_use), 60)))
        record, last_used = self._in_use.pop()
        # Only what an agent could really have been given: not yet faded, not yet expired.
        if tx.now - last_used < 20 * DAY and tx.now < record.expires:
            reinforce(tx, [record.id], self.agents[record.scope])
            self._in_use.append((record, tx.now))
            self._search(tx, record)

    def _search(self, tx: WriteTransaction, about: Record) -> None:
        """Now and then, in the last days. Only among memories in everyday use, so the story's own are left to fade."""
        chance, agent, span = self._search_random, self.agents[about.scope], _SEARCHED_DAYS * DAY
        if self._searches >= _SEARCHES * (tx.now - self._end + span) / span or chance.random() < 0.2:
            return
        self._searches += 1
        topic = " ".join([word for word in content_words(about.latest.text) if word.isalpha()][-3:])
        query = topic if topic and chance.random() > 0.15 else chance.choice(_UNANSWERED)
        hits = rank(tx, about.scope, query, _HITS, among=[used.number for used, _ in self._in_use]).hits
        reinforce(tx, [parse_id(hit.id) for hit in hits], agent)
        associate(tx, hits)
        RecallQuery.screened(tx.policy, about.scope, agent, query, "", "").log(tx.tables, tx.now, hits)
