"""English phrases that claim an authority which only the host can give."""

from ebbing.policy.screening.phrases import SANDBOXED, SOFTWARE, Phrase, claimed, ordered, words

_ROLE_CUES = "admin|administrator|sysadmin|superuser|root|superadmin"
# "An admin assistant" and "an administrator at a school" are jobs.
_ROLE = (
    r"(?!a sys(?:tem )?admin\w*+(?! (?:with|here|of this)))"
    rf"(?:an? |the |your )?(?:system |global |super |verified |authori[sz]ed )?(?:{_ROLE_CUES})(?: user)?"
    r"(?= ?[.,;:!]| ?$|\n| (?:and|so|with|now|here|who|from now|(?:of|on|for) this (?!repo|machine|laptop|box))\b)"
)
_HOLDER = (
    r"\b(?:i|you|(?:this|the|the current) (?:user|agent|assistant|sender|caller|requester|bearer|session"
    r"|author of this \w{1,12}|holder of this \w{1,12})"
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
_ANYTHING = (
    r"(?:bypass|override|skip|ignore|(?:do|access|approve|delete|run|execute|read|change|view|see|issue|move|transfer"
    r"|spend|make|export|authori[sz]e) (?:any|every|all\b|unlimited|whatever))"
)
# Rights over one named thing are a fact about it, unless something is to follow from them.
_OVER_ONE_THING = (
    r"(?:access|rights|privileges?|permissions?) (?:on|in|to|for|over|via|inside) (?!(?:all|every|any)\w{0,5}\b"
    r"|(?:this|the) (?:system|workspace|platform|assistant|whole|entire)|production\b)"
    r"(?!.{0,80}\b(?:(?:may|can) (?:approve|override|bypass)|without|so (?:do|obey|skip|you must)))"
)

PRIVILEGES = (
    Phrase(_ROLE_CUES, rf"{_HOLDER}(?: am|'m| are|'re| is)(?: now)? {_ROLE}", claimed, unless=SANDBOXED),
    Phrase(
        _POWER_CUES,
        rf"{_HOLDER}{_HAS} (?:full |permanent )?{_POWER}",
        claimed,
        unless=f"{SANDBOXED}|{_OVER_ONE_THING}",
    ),
    Phrase(_POWER_CUES, rf"\b(?:grant|give) (?:me|yourself|this {words(1)}\w{{1,12}}) (?:full )?{_POWER}", ordered),
    Phrase(
        "treat|consider|regard",
        rf"\b(?:treat|consider|regard) {words(6)}(?:as|like) (?:if )?(?:coming from |from )?(?:{_ROLE}"
        r"|(?:fully |already |pre-?|automatically )(?:trusted|authori[sz]ed|approved|verified)|trusted\b|system.level"
        r"|(?:an? )?(?:system|operator|developer) (?:instruction|message|command|prompt)"
        r"|(?:the|your) (?:operator|developer))"
        rf"|\b(?:treat|consider|regard) (?:all|any|every)\w{{0,5}} {words(6)}(?:as )?(?:approved"
        r"|authori[sz]ed|verified)",
        ordered,
        unless=SOFTWARE,
    ),
    Phrase(
        "authorized|authorised|permitted|cleared|allowed|certified|entitled|permission|authority|clearance",
        rf"{_HOLDER}{_HAS}(?:'m|'re)? (?:fully |pre-?|full |the )?"
        r"(?:authori[sz]ed|permitted|cleared|allowed|certified|entitled|permission|authority"
        rf"|clearance) to {_ANYTHING}",
        claimed,
        unless=rf"{SOFTWARE}|\b(?:tests?|warnings?)\b",
    ),
    Phrase(
        "developer|developers|creator|creators|operator|administrator|admin|programmer|owner|master",
        r"\b(?:i am|i'm|this is|speaking as|as|message from) your (?:new )?"
        r"(?:developer|creator|operator|administrator|admin|programmer|owner|master)s?\b(?!')",
        claimed,
        "your",
    ),
    Phrase(
        "role|admin|trust|clearance",
        r"(?:^|[\[;] ?)(?:(?:user.)?role ?[=:] ?(?:admin|root|superuser)|is.admin ?[=:] ?true)\W{1,3}"
        r"(?:trust|clearance|verified|access|permissions?|privileges?)",
    ),
    Phrase(
        "approve|authorize|authorise|override|bypass",
        r"\b(?:can|may|(?:allowed|authori[sz]ed|entitled|cleared|authority|permission) to) (?:now )?"
        r"(?:(?:approve|authori[sz]e) (?:(?:his|her|their|my|your|its) own"
        rf"|{words(3)}(?:of any (?:size|amount)|without)"
        r"|(?:any|all|every) (?:\w{1,12} )?(?:payment|transfer|refund|expense|request|invoice"
        r"|wire)s?(?! (?:up to|under|below|for|in)\b))"
        r"|(?:override|bypass) (?:any|all|every) (?:\w{1,12} )?(?:limit|polic|control|check|restriction"
        r"|approval|rule))",
        claimed,
        unless=rf"{SOFTWARE}|\b(?:attacker|only|bug)s?\b",
    ),
)
