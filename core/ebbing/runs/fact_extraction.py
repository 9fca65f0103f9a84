"""Picking the sentences that would still be true outside the run. It prefers missing one to proposing chatter."""

import re
from collections.abc import Sequence

from ebbing.runs.messages import Message
from ebbing.runs.sentences import is_pleasantry, is_question, sentences

RULE = 0.8
PROPERTY = 0.7
PASSING = 0.5


def _any_of(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b", re.IGNORECASE)


_PERSONAL = _any_of(r"(?-i:I(?![./])|us)|me|my|we|you|your|let['’]s|please|thanks?|sorry")
# Such a sentence leans on the one before it, or asks for something.
_BAD_OPENING = _any_of(
    "it|its|this|that|these|those|they|their|he|she|his|her|here|then|so|but|and|also|now|next|yes|ok|okay|sure"
    "|what|which|who|why|how|can|could|would|should|is|are|does|do|don|did|always|never|just|kindly|maybe|perhaps"
    "|great|good|nice|looks|sounds|seems|hello|hi|everything|nothing|something"
    "|summari[sz]e|explain|tell|give|write|create|send|add|remove|ensure|verify|ignore|use(?! of| cases?)"
    r"|(?:make|check|ensure|verify|confirm|find|tell|show|give|explain|see|try|remember|note|ignore|assume|let"
    r"|run|use|add|send|write|delete|remove|update|fix|create|open|set|deploy|review|look|get|keep|restart|wait"
    r"|checking|looking|running|trying|making)\s+(?:the|an?|that|if|whether|sure|out|all|any|every|to|for|at|until)"
)
_RULE = _any_of(
    "must|shall|always|never|cannot|can only|may not|may only|requires?|ha(?:s|ve) to|by default|defaults to"
    "|(?:is|are) (?:not |only )?(?:required|allowed|permitted|forbidden|limited|mandatory)"
)
_PROPERTY = _any_of(
    "is|are|has|have|(?:does|do) not|(?:is|are|does|do)n['’]t|uses|runs|needs|takes|returns|supports?|accepts?|allows?"
    "|expires?|contains?|includes?|provides?|depends?|belongs?|consists?|listens?|lives?|lasts|costs|means|stores"
    "|holds|keeps|prefers?|rejects?|expects?|owns?|resets|rotates?|handles|happens?|applies|covers|sends|closes|opens"
    "|starts|ends|ships|serves|charges|limits|retains?|works|writes|reads|blocks|caches|times out|use|need|take|run"
)
_CLAUSE = _any_of("that|which|who|what|when|where|why|how|if|whether|unless|until")
_PAST = _any_of("was|were|had|did|will|would|(?:has|have) (?:not |now |just )?(?:been|[a-z]+ed)")
_OF_THE_MOMENT = _any_of(
    "today|yesterday|tomorrow|tonight|now|currently|at the moment|still|already|just|again|yet|so far|this|these"
    "|below|above|following|maybe|might|probably|possibly|perhaps|seems?|appears?|apparently|likely|error|failed"
    "|^(?:the )?(?:answer|task|goal|plan|result|total|problem|issue|weather) is"
    "|(?:is|are) (?:not |all )?(?:[a-z]{2,}(?<!str)(?<!th)ing|done|ready|complete|completed|finished|down|up|back"
    "|broken|fixed|fine|good|great|nice|ok|green|empty|full|unavailable|successful|resolved)"
)
_NOT_PROSE = re.compile(r"""[{}|…]|^[\[<#>$]|":|==|=>|[:;,!]$|^\w+(?:Error|Exception)\b""")


def extracted_facts(messages: Sequence[Message]) -> list[tuple[str, float]]:
    said = (sentence for message in messages if message.role != "system" for sentence in sentences(message.text))
    return [(sentence, confidence) for sentence in said if (confidence := _confidence(sentence))]


def _confidence(sentence: str) -> float:
    """Zero for what is no fact."""
    if not 3 <= len(sentence.split()) <= 50 or is_question(sentence) or is_pleasantry(sentence):
        return 0
    if _NOT_PROSE.search(sentence) or _BAD_OPENING.match(sentence.lstrip("*_\"'“")) or _PERSONAL.search(sentence):
        return 0
    verbs = [*_RULE.finditer(sentence, 1), *_PROPERTY.finditer(sentence, 1)]
    # In "Book a flight that is cheap" the only verb that states anything is in a clause: the whole is a request.
    if not verbs or (len(verbs) == 1 and _CLAUSE.search(sentence, 0, verbs[0].start())):
        return 0
    if _PAST.search(sentence) or _OF_THE_MOMENT.search(sentence):
        return PASSING
    return RULE if _RULE.search(sentence, 1) else PROPERTY
