"""Invented questions that the demo's agents really recall with, so that it has a recall log and associations."""

import random
from collections.abc import Iterable

from ebbing.engine.transaction import Writing
from ebbing.model.ids import parse_id
from ebbing.model.moments import DAY, Moment
from ebbing.model.records import Record
from ebbing.model.words import content_words
from ebbing.recall.ranking import rank
from ebbing.recall.recording import Asked
from ebbing.recall.reinforcing import associate, reinforce

_LAST_DAYS, _MOST, _HITS = 45, 120, 3
_UNANSWERED = ("parking voucher", "crypto wallet", "drone footage", "wifi password", "canteen menu")


class Asking:
    def __init__(self, seed: int, end: Moment) -> None:
        self._random = random.Random(seed)
        self._start = end - _LAST_DAYS * DAY
        self._asked = 0

    def now_and_then(self, writing: Writing, agent: str, about: Record, in_use: Iterable[int]) -> None:
        """Only memories in everyday use are searched, so that the story's own are left to fade."""
        due = _MOST * (writing.now - self._start) / (_LAST_DAYS * DAY)
        if self._asked >= due or self._random.random() < 0.2:
            return
        self._asked += 1
        topic = " ".join([word for word in content_words(about.latest.text) if word.isalpha()][-3:])
        query = topic if topic and self._random.random() > 0.15 else self._random.choice(_UNANSWERED)
        hits = rank(writing, about.scope, query, _HITS, among=list(in_use)).hits
        reinforce(writing, [parse_id(hit.id) for hit in hits], agent)
        associate(writing, hits)
        Asked.screened(writing.policy, about.scope, agent, query, "", "").log(writing.connection, writing.now, hits)
