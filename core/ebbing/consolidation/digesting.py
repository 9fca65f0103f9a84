"""A run's digest: the model's if it gives a usable one, else the extracted one."""

from collections.abc import Sequence
from dataclasses import replace

from ebbing.consolidation.bounds import bounded
from ebbing.consolidation.extraction import extracted
from ebbing.consolidation.prompts import digest_prompt
from ebbing.consolidation.replies import ask, read_digest
from ebbing.consolidation.terms import UNFINISHED, Digest, Message, Model, ModelError


def consolidate(task: str, outcome: str, messages: Sequence[Message], model: Model | None) -> Digest:
    """Never raises because of the model: `problem` says why its answer was not used."""
    plain = extracted(task, outcome, messages)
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
