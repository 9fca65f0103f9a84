"""A run's digest: a model's if it gives a usable one, else one extracted from the run's own words."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice, pairwise
from typing import Any

from ebbing.model.equivalence import normal_spelling
from ebbing.runs.fact_extraction import extracted_facts
from ebbing.runs.messages import Message, Model, ModelError, bounded, flattened
from ebbing.runs.prompts import WARNING, ask, json_line, transcript
from ebbing.runs.sentences import is_pleasantry, is_question, lists, sentences

MAX_FINDINGS = 5
MAX_PATTERNS = 5
MAX_FACTS = 5
MAX_STEPS = 20
MAX_TOOLS = 50
MIN_STEPS = 2
UNFINISHED = ("failed", "partial")

_INTENTION = re.compile(r"\b(?:I['’]ll|I will|I['’]m going to|I am going to|let me|let['’]s|my plan is)\b", re.I)
_DISCOVERY = re.compile(r"\b(?:found|turn(?:s|ed) out|cause[ds]?|because|shows?|showed|results?|confirmed)\b", re.I)
_ABOUT_STEPS = re.compile(r"\b(?:steps?|plan|procedure|how|approach|process|did|will)\b", re.I)
_ABOUT_THINGS = re.compile(r"\b(?:findings?|found|results?|options?|questions?|alternatives?|matches)\b", re.I)
_EXPLANATION = re.compile(r"\b(?:because|due to|caused by|(?:the|root) (?:cause|reason|problem))\b", re.I)
_TROUBLE = re.compile(
    r"\b(?:\w*error|\w*exception|fail(?:ed|s|ure)|denied|refused|rejected|forbidden|unauthori[sz]ed|timed out|timeout"
    r"|not found|no such|missing|invalid|expired|exceeded|unavailable|unreachable|locked|crashed|out of memory"
    r"|cannot|can['’]t|could not|couldn['’]t|unable|stopped|gave up|(?:root|the) cause)\b",
    re.IGNORECASE,
)
_NO_TROUBLE = re.compile(r"""\b(?:no|0|without) (?:error|fail\w+)s?|\berror"?: ?(?:null|none|false|0\b)""", re.I)
# "The task failed" says that it did, not why.
_BARE_FAILURE = re.compile(
    r"(?:sorry, |unfortunately,? )?(?:(?:(?:the|an?|this) )?(?:\w+ )?(?:has )?(?:failed|error(?: occurred)?)(?: again)?"
    r"|(?:I|we) (?:could not|couldn['’]t|cannot|can['’]t|(?:was|were|am) unable to|failed to|gave up)"
    r"(?: (?:finish|complete|do)(?: \w+){0,2})?)\W*",
    re.IGNORECASE,
)
_MOST_ATTEMPTS = 200
_KEYS = {"findings", "approach", "patterns", "facts", "steps", "lesson"}
_OBJECT_START = re.compile(r'\{\s*"')
_STEP_NUMBER = re.compile(r"^\s*(?:step )?\d{1,3}[.):]\s+", re.IGNORECASE)


@dataclass(frozen=True)
class Digest:
    findings: tuple[str, ...] = ()
    approach: str = ""
    tools: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    facts: tuple[tuple[str, float], ...] = ()  # text, and confidence from 0 to 1
    steps: tuple[str, ...] = ()
    lesson: str = ""
    problem: str = ""  # why the model's answer was not used


def consolidate(task: str, outcome: str, messages: Sequence[Message], model: Model | None) -> Digest:
    """Never raises because of the model: `problem` says why its answer was not used."""
    plain = _extract_digest(task, outcome, messages)
    if model is None or not messages:  # with nothing to read, a model could only invent
        return plain
    try:
        answer = _read_digest(ask(model, _prompt(task, outcome, messages)))
    except ModelError as error:
        return replace(plain, problem=bounded(str(error)))
    if answer == Digest():
        return replace(plain, problem="Every value in the model's reply is empty.")
    # Which tools ran, and whether the run fell short, are on record and not the model's to say.
    return replace(answer, tools=plain.tools, lesson=(answer.lesson or plain.lesson) if outcome in UNFINISHED else "")


def _extract_digest(task: str, outcome: str, messages: Sequence[Message]) -> Digest:
    calls = [name for message in messages if message.role == "tool" and (name := bounded(message.tool))]
    order = [name for name, _ in groupby(calls)]
    steps = _steps(messages, order)
    return Digest(
        findings=_findings(messages, steps),
        approach=_approach(messages, order),
        tools=tuple(dict.fromkeys(calls))[:MAX_TOOLS],
        patterns=_patterns(calls, order),
        facts=_best_facts(extracted_facts(messages)),
        steps=steps,
        lesson=_lesson(task, outcome, messages) if outcome in UNFINISHED else "",
    )


def _statements(message: Message) -> list[str]:
    return [
        sentence
        for sentence in sentences(message.text)
        if any(map(str.isalnum, sentence))
        and not (is_question(sentence) or is_pleasantry(sentence) or sentence.endswith(":") or sentence[0] == "#")
    ]


def _findings(messages: Sequence[Message], steps: tuple[str, ...]) -> tuple[str, ...]:
    """What the assistant said it discovered, then its closing words; failing those, what the tools said last."""
    for role in ("assistant", "tool"):
        said = [
            [sentence for sentence in _statements(message) if sentence not in steps and not _INTENTION.search(sentence)]
            for message in messages
            if message.role == role
        ]
        if said := [statements for statements in said if statements]:
            discoveries = [sentence for statements in said for sentence in statements if _DISCOVERY.search(sentence)]
            return _distinct([*discoveries[-3:], *said[-1]], MAX_FINDINGS)
    return ()


def _approach(messages: Sequence[Message], order: list[str]) -> str:
    said = (sentence for message in messages if message.role == "assistant" for sentence in _statements(message))
    if intention := next(filter(_INTENTION.search, said), None):
        return bounded(intention)
    return bounded(f"Used {', then '.join(order[:MAX_STEPS])}.") if order else ""


def _patterns(calls: list[str], order: list[str]) -> tuple[str, ...]:
    pairs = [f"{a} was followed by {b} {n} times" for (a, b), n in Counter(pairwise(order)).most_common() if n > 1]
    repeats = [f"{name} was called {n} times" for name, n in Counter(calls).most_common() if n > 2]
    return _distinct([*pairs, *repeats], MAX_PATTERNS)


def _steps(messages: Sequence[Message], order: list[str]) -> tuple[str, ...]:
    best, best_rank = [f"Call {name}" for name in order], -1
    for message in messages:
        for numbered, lead, items in lists(message.text) if message.role == "assistant" else ():
            announced = bool(_ABOUT_STEPS.search(lead))
            if len(items) < MIN_STEPS or any(map(is_question, items)) or (_ABOUT_THINGS.search(lead) and not announced):
                continue
            # Among equals the last wins: a revised plan replaces the first one.
            if (rank := 2 * announced + numbered) >= best_rank:
                best, best_rank = items, rank
    steps = tuple(filter(None, map(bounded, best[:MAX_STEPS])))
    return steps if len(steps) >= MIN_STEPS and len(best) <= MAX_STEPS else ()  # cut short, it would pass for whole


def _lesson(task: str, outcome: str, messages: Sequence[Message]) -> str:
    cause, explained = "", False
    for message in messages:
        for sentence in _statements(message) if message.role in ("assistant", "tool") else ():
            if not _TROUBLE.search(_NO_TROUBLE.sub("", sentence)) or _BARE_FAILURE.fullmatch(sentence):
                continue
            explains = bool(_EXPLANATION.search(sentence))
            if explains or not (explained or _INTENTION.search(sentence)):
                speaker = bounded(message.tool, 100)
                cause, explained = f"{speaker} reported: {sentence}" if speaker else sentence, explains
    if not cause:
        return ""
    subject = f'"{name}"' if (name := bounded(task, 200)) else "The run"
    return bounded(f"{subject} {'failed' if outcome == 'failed' else 'was only partly done'}. {cause}")


def _prompt(task: str, outcome: str, messages: Sequence[Message]) -> str:
    heading = json_line({"task": bounded(task), "outcome": bounded(outcome, 20)})
    return f"""Describe an AI agent's finished run for its long-term memory. {WARNING}

<transcript>
{heading}
{transcript(messages)}
</transcript>

Reply with one JSON object and nothing else. Use only what the transcript shows; leave a value empty otherwise.
"findings": up to {MAX_FINDINGS} strings, what the run found out
"approach": one sentence, how the agent went about the task
"patterns": up to {MAX_PATTERNS} strings, what recurred
"facts": up to {MAX_FACTS} objects with "text", a general statement that stands alone and stays true after the run, \
and "confidence", a number from 0 to 1 that is 0.7 or more only for a standing rule or property
"steps": up to {MAX_STEPS} strings, the steps to repeat for a task of this kind, in order
"lesson": if the run failed or was partial, one sentence on the cause and what to do instead"""


def _read_digest(answer: str) -> Digest:
    found = _json_object(answer)
    steps = tuple(filter(None, (bounded(_STEP_NUMBER.sub("", step)) for step in _strings(found, "steps"))))
    return Digest(
        findings=_distinct(_strings(found, "findings"), MAX_FINDINGS),
        approach=_string(found, "approach"),
        patterns=_distinct(_strings(found, "patterns"), MAX_PATTERNS),
        facts=_best_facts(_facts(found)),
        steps=steps if MIN_STEPS <= len(steps) <= MAX_STEPS else (),
        lesson=_string(found, "lesson"),
    )


def _json_object(answer: str) -> dict[str, Any]:
    """The last object with an expected key, since drafts and examples come before the answer."""
    decoder = json.JSONDecoder(strict=False)  # models leave raw line breaks in strings
    found, position = None, 0
    for start in islice(_OBJECT_START.finditer(answer), _MOST_ATTEMPTS):
        if start.start() < position:
            continue
        try:
            value, end = decoder.raw_decode(answer, start.start())
        except (ValueError, RecursionError):
            continue
        value = {key.lower(): item for key, item in value.items()}
        if _KEYS & value.keys():
            found, position = value, end
    if found is None:
        raise ModelError("The model's reply holds no complete JSON object with the keys asked for.")
    return found


def _string(found: dict[str, Any], key: str) -> str:
    value = found.get(key)
    if not isinstance(value, str | None):
        raise ModelError(f'In the model\'s reply, "{key}" is not a string.')
    return bounded(value or "")


def _list(found: dict[str, Any], key: str) -> list[Any]:
    value = found.get(key)
    if value is None or value == "":
        return []
    if not isinstance(value, list):
        raise ModelError(f'In the model\'s reply, "{key}" is not a list.')
    return value


def _strings(found: dict[str, Any], key: str) -> list[str]:
    items = _list(found, key)
    if not all(isinstance(item, str) for item in items):
        raise ModelError(f'In the model\'s reply, "{key}" is not a list of strings.')
    return items


def _facts(found: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for item in _list(found, "facts"):
        match item:
            case {"text": str(text), "confidence": int(confidence) | float(confidence)} if (
                not isinstance(confidence, bool) and 0 <= confidence <= 1
            ):
                yield text, abs(float(confidence))
            case _:
                raise ModelError("In the model's reply, a fact lacks a text or a confidence from 0 to 1.")


def _best_facts(facts: Iterable[tuple[str, float]]) -> tuple[tuple[str, float], ...]:
    """The surest few, without blanks or repeats."""
    kept: dict[str, tuple[str, float]] = {}
    for text, confidence in facts:
        # A fact cut short could lose the condition that makes it true, so a long one is left out.
        if (whole := flattened(text)) and whole == bounded(text):
            kept.setdefault(normal_spelling(whole), (whole, confidence))
    return tuple(sorted(kept.values(), key=lambda fact: -fact[1])[:MAX_FACTS])


def _distinct(texts: Iterable[str], most: int) -> tuple[str, ...]:
    """The first few, bounded, without blanks or repeats."""
    kept: dict[str, str] = {}
    for text in filter(None, map(bounded, texts)):
        kept.setdefault(normal_spelling(text), text)
        if len(kept) == most:
            break
    return tuple(kept.values())
