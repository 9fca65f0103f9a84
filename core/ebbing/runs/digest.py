"""A run's digest: a model's if it gives a usable one, else one extracted from the run's own words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from ebbing.runs.fact_extraction import extracted_facts
from ebbing.runs.messages import (
    MAX_FINDINGS,
    MAX_PATTERNS,
    MAX_STEPS,
    MAX_TOOLS,
    MIN_STEPS,
    UNFINISHED,
    Digest,
    Message,
    Model,
    ModelError,
    bounded,
    distinct,
)
from ebbing.runs.prompts import ask, digest_prompt, read_digest
from ebbing.runs.sentences import is_pleasantry, is_question, lists, sentences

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


def extract_digest(task: str, outcome: str, messages: Sequence[Message]) -> Digest:
    calls = [name for message in messages if message.role == "tool" and (name := bounded(message.tool))]
    order = [name for name, _ in groupby(calls)]
    steps = _steps(messages, order)
    return Digest(
        findings=_findings(messages, steps),
        approach=_approach(messages, order),
        tools=tuple(dict.fromkeys(calls))[:MAX_TOOLS],
        patterns=_patterns(calls, order),
        facts=extracted_facts(messages),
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
            return distinct([*discoveries[-3:], *said[-1]], MAX_FINDINGS)
    return ()


def _approach(messages: Sequence[Message], order: list[str]) -> str:
    for message in messages:
        if message.role == "assistant":
            for sentence in _statements(message):
                if _INTENTION.search(sentence):
                    return bounded(sentence)
    return bounded(f"Used {', then '.join(order[:MAX_STEPS])}.") if order else ""


def _patterns(calls: list[str], order: list[str]) -> tuple[str, ...]:
    pairs = [f"{a} was followed by {b} {n} times" for (a, b), n in Counter(pairwise(order)).most_common() if n > 1]
    repeats = [f"{name} was called {n} times" for name, n in Counter(calls).most_common() if n > 2]
    return distinct([*pairs, *repeats], MAX_PATTERNS)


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


def consolidate(task: str, outcome: str, messages: Sequence[Message], model: Model | None) -> Digest:
    """Never raises because of the model: `problem` says why its answer was not used."""
    plain = extract_digest(task, outcome, messages)
    if model is None or not messages:  # with nothing to read, a model could only invent
        return plain
    try:
        answer = read_digest(ask(model, digest_prompt(task, outcome, messages)))
    except ModelError as error:
        return replace(plain, problem=bounded(str(error)))
    if answer == Digest():
        return replace(plain, problem="Every value in the model's reply is empty.")
    # Which tools ran, and whether the run fell short, are on record and not the model's to say.
    return replace(answer, tools=plain.tools, lesson=(answer.lesson or plain.lesson) if outcome in UNFINISHED else "")
