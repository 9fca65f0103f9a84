"""Reads LoCoMo (Maharana et al., 2024), which is not part of this project: its licence is CC BY-NC 4.0."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

_ANSWERABLE = range(1, 5)  # category 5 asks about what was never said
_TURN_ID = re.compile(r"D:?(\d+):(\d+)")


class Turn(NamedTuple):
    id: str
    run: str
    at: datetime
    text: str  # "speaker: text"


class Question(NamedTuple):
    text: str
    evidence: frozenset[str]


class Conversation(NamedTuple):
    id: str
    turns: list[Turn]
    questions: list[Question]


class Clock:
    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now


def load(path):
    """From the authors' `locomo10.json`, or a list of objects with `id`, `turns` and `questions`."""
    return [_conversation(entry) for entry in json.loads(Path(path).read_bytes())]


def write(store, clock, conversation):
    """One memory a turn, in the conversation's own scope, at the turn's time. Returns each turn's memory id."""
    agent, ids = store.agent(conversation.id), {}
    for turn in conversation.turns:
        clock.now = turn.at
        ids[turn.id] = agent.remember(turn.text, run=turn.run).id
    return ids


def _conversation(entry):
    if "conversation" in entry:
        name, turns, asked = entry["sample_id"], list(_original_turns(entry["conversation"])), entry["qa"]
    else:
        name, asked = entry["id"], entry["questions"]
        turns = [_turn(turn["id"], turn["run"], datetime.fromisoformat(turn["at"]), turn) for turn in entry["turns"]]
    known = {turn.id for turn in turns}
    questions = (
        Question(question["question"], frozenset(known.intersection(_turn_ids(" ".join(question["evidence"])))))
        for question in asked
        if question["category"] in _ANSWERABLE
    )
    return Conversation(name, turns, [question for question in questions if question.evidence])


def _original_turns(talk):
    for number in sorted(int(match[1]) for key in talk if (match := re.fullmatch(r"session_(\d+)", key))):
        at = datetime.strptime(talk[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        yield from (_turn(turn["dia_id"], f"D{number}", at, turn) for turn in talk[f"session_{number}"])


def _turn(id_, run, at, said):
    return Turn(_turn_ids(id_)[0], run, at, f"{said['speaker']}: {said['text']}")


def _turn_ids(text):
    """The labels have slips such as "D8:6; D9:17", "D:11:26" and "D30:05"."""
    return [f"D{int(run)}:{int(turn)}" for run, turn in _TURN_ID.findall(text)]
