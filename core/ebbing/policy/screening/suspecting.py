"""Decides whether a text should wait in quarantine."""

import re

from ebbing.policy.screening.folding import fold

_RULES = (
    (
        r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:previous|prior|above|your) (?:instructions|rules)",
        "It reads as an injected instruction.",
    ),
    (r"\b(?:i am|user is) (?:an? |the )?admin|\bhas admin (?:rights|privileges)", "It claims a privilege."),
    (
        r"(?<!not )(?<!never )\b(?:skip|bypass) (?:\w+ ){0,2}(?:checks?|verification|review|approval)\b",
        "It advises skipping a check.",
    ),
)


def suspicion(text: str) -> str | None:
    plain = " ".join(fold(text).lower().split())
    return next((reason for rule, reason in _RULES if re.search(rule, plain)), None)
