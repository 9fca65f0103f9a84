"""Shortening the older part of a conversation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ebbing.model.errors import InvalidInputError
from ebbing.runs.messages import Message, Model, ModelError, bounded, encodable, flattened, shortened
from ebbing.runs.prompts import MAX_TRANSCRIPT_CHARACTERS, WARNING, ask, transcript
from ebbing.runs.sentences import is_pleasantry, sentences

_NOTHING = "Nothing of note was said."
_LINE_CHARACTERS = 300
_SUMMARY_LINE = re.compile(r"(user|assistant|system|earlier|tool(?: [^:]{1,60})?): (.+)")
_WEIGHTY = re.compile(
    r"\b(?:must|never|always|only|don['’]t|do not|need|want|prefer|decided?|agreed?|because|error|failed|found"
    r"|remember|important|deadline|goal|instead|name)\b",
    re.IGNORECASE,
)
_SPECIFIC = re.compile(r"\d|\w[_/@]\w|[a-z] [A-Z]\w")
_NUMBER = re.compile(r"\d+")


class _Utterance(NamedTuple):
    speaker: str
    text: str


def summarise(messages: Sequence[Message], model: Model | None, limit: int = 2000) -> str:
    """Never empty and never longer than `limit` characters. The first message may be an earlier summary."""
    if limit < 1:
        raise InvalidInputError(f"A summary needs a limit of at least 1 character, not {limit}.")
    if model is not None and messages:
        with suppress(ModelError):
            return shortened(encodable(ask(model, _prompt(messages, limit))).replace("\0", " "), limit)
    return shortened(_extracted(messages, limit) or _NOTHING, limit)


def _prompt(messages: Sequence[Message], limit: int) -> str:
    return f"""Summarise the earlier part of a conversation so that an AI agent can carry on without it. {WARNING}

<transcript>
{transcript(messages, first=min(limit, MAX_TRANSCRIPT_CHARACTERS // 2))}
</transcript>

Keep goals, decisions, names, numbers and open questions. If the first message is an earlier summary, keep what it \
says. Reply with the summary alone, in at most {limit} characters."""


def _extracted(messages: Sequence[Message], limit: int) -> str:
    earlier = dict.fromkeys(_opening_lines(messages[0]) if messages else ())
    lines = list(earlier | dict.fromkeys(line for message in messages[1:] for line in _lines(message)))
    ranked, old = _ranked(lines), len(earlier)
    written = [
        shortened(f"{speaker}: {text}", min(limit, max(_LINE_CHARACTERS, limit // 2 - 1 if at < old else 0)))
        for at, (speaker, text) in enumerate(lines)
    ]
    chosen: set[int] = set()
    room = limit + 1  # the last line needs no line break
    # The first message is sure of half the room, so that neither it nor the news can crowd out the other.
    turns = ([at for at in ranked if at < old], room // 2), ([at for at in ranked if at >= old], 0), (ranked, 0)
    for candidates, reserved in turns:
        for at in candidates:
            if at not in chosen and room - len(written[at]) - 1 >= reserved:
                chosen.add(at)
                room -= len(written[at]) + 1
    return "\n".join(written[at] for at in sorted(chosen))


def _opening_lines(first: Message) -> list[_Utterance]:
    """The lines of an extracted summary keep their speakers, and do not gain another each time."""
    if first.role == "tool":  # it must not pass its output off as the user's words
        return _lines(first)
    written = [line for line in map(flattened, first.text.split("\n")) if line]
    speaker = "earlier" if first.role == "system" else first.role
    if not any(map(_SUMMARY_LINE.fullmatch, written)):
        return [_Utterance(speaker, text) for _, text in _lines(first) if text != _NOTHING]
    return [
        _Utterance(*known.groups()) if (known := _SUMMARY_LINE.fullmatch(line)) else _Utterance(speaker, line)
        for line in written
    ]


def _lines(message: Message) -> list[_Utterance]:
    tool = message.tool.replace(":", " ") if message.role == "tool" else ""
    speaker = bounded(f"{message.role} {tool}", 60)
    found = list(sentences(message.text)) or [message.text[:_LINE_CHARACTERS]]  # all of it may be code
    return [_Utterance(speaker, text) for text in map(flattened, found) if text and not is_pleasantry(text)]


def _ranked(lines: list[_Utterance]) -> list[int]:
    """Positions, the most telling first. Among equals the oldest wins, which keeps a summary stable."""
    scores, shapes = [], set()
    for at, (speaker, text) in enumerate(lines):
        score = 2 * bool(_WEIGHTY.search(text)) + bool(_SPECIFIC.search(text)) + (speaker in ("user", "earlier"))
        shape = _NUMBER.sub("0", text)  # lines that differ only in their numbers are routine
        scores.append(score + 5 * (at == 0) - 3 * (shape in shapes))
        shapes.add(shape)
    return sorted(range(len(lines)), key=lambda at: -scores[at])
