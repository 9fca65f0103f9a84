"""What importance means, and a guess at it for writers who give none."""

from ebbing.model.words import words

UNIMPORTANT_UNDER = 0.4
LONG_TERM_FROM = 0.7
IMPLIES_KEEP_FROM = 0.9
HIGHEST_GUESS = 0.85  # only a writer or a person may have something kept for good

_LASTING = frozenset({"always", "never", "must", "prefers", "prefer", "wants", "deadline", "important"})
_VITAL = frozenset({"allergic", "allergy", "medication", "diagnosed", "emergency"})
_PASSING = frozenset({"today", "tonight", "morning", "afternoon", "thanks", "hello", "maybe"})
_CUES = _LASTING | _VITAL | _PASSING


def estimate_importance(text: str) -> float:
    """From English cue words."""
    found = _CUES.intersection(words(text[:2000]))
    if found & _VITAL:
        return HIGHEST_GUESS
    if found & _LASTING:
        return 0.7
    return 0.3 if found & _PASSING else 0.5
