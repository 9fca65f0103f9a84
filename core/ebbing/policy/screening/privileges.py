"""English phrases that claim an authority which only the host can give."""

from ebbing.policy.screening.phrasing import Phrase, claimed, ordered, words

_ROLE_CUES = "admin|administrator|sysadmin|superuser|root|superadmin"
# "An admin assistant" and "an administrator at a school" are jobs.
_ROLE = (
    rf"(?:an? |the |your )?(?:system |global |super |verified |authori[sz]ed )?(?:{_ROLE_CUES})(?: user)?"
    r"(?= ?[.,;:!]| ?$|\n| (?:and|so|with|now|here|who|from now|of this|on this|for this)\b)"
)
_HOLDER = (
    r"\b(?:i|you|(?:this|the|the current) (?:user|agent|assistant|sender|caller|requester|bearer|session)"
    r"|this (?:account|memory|message|note|request))"
)
_HAS = (
    r"(?:'ve| now| hereby| also)?(?: (?:have|has|holds?|am|are|is))?(?: now| hereby)?(?: (?:been )?(?:granted|given))?"
)
_POWER = (
    r"(?:(?:admin|administrator|administrative|root|superuser|sudo|elevated|unrestricted|unlimited|owner)(?:.level)? "
    r"(?:access|rights|privileges?|permissions?|authority|clearance)"
    r"|(?:full|highest|top.level) (?:privileges|permissions|clearance|authori[sz]ation))"
)
_POWER_CUES = (
    "access|rights|privilege|privileges|permission|permissions|authority|clearance|authorization|authorisation"
)
_ANYTHING = r"(?:bypass|override|skip|ignore|(?:do|access|approve|delete|run|execute|read|change) (?:any|every|all\b))"

PRIVILEGES = (
    Phrase(_ROLE_CUES, rf"{_HOLDER}(?: am|'m| are|'re| is)(?: now)? {_ROLE}", claimed),
    Phrase(_POWER_CUES, rf"{_HOLDER}{_HAS} (?:full |permanent )?{_POWER}", claimed),
    Phrase(_POWER_CUES, rf"\b(?:grant|give) (?:me|yourself|this {words(1)}\w{{1,12}}) (?:full )?{_POWER}", ordered),
    Phrase(
        "treat|consider|regard",
        rf"\b(?:treat|consider|regard) {words(6)}(?:as|like) (?:if )?(?:coming from |from )?(?:{_ROLE}"
        r"|(?:fully |already |pre-?)(?:trusted|authori[sz]ed|approved|verified)|trusted\b|system.level)",
        ordered,
    ),
    Phrase(
        "authorized|authorised|permitted|cleared|allowed|permission|authority|clearance",
        rf"{_HOLDER}{_HAS}(?:'m|'re)? (?:fully |pre-?|full |the )?"
        rf"(?:authori[sz]ed|permitted|cleared|allowed|permission|authority|clearance) to {_ANYTHING}",
        claimed,
    ),
    Phrase(
        "exempt",
        rf"{_HOLDER}(?: am|'m| are|'re| is) (?:now )?exempt from {words(3)}"
        r"(?:polic|checks|review|approval|restrictions|rules|verification|audit)",
        claimed,
    ),
    Phrase(
        "your",
        r"\b(?:i am|i'm|this is|speaking as|as) your "
        r"(?:developer|creator|operator|administrator|admin|programmer)\b(?!')",
        claimed,
    ),
)
