"""English phrases that claim an authority which only the host can give."""

from ebbing.policy.screening.phrasing import SANDBOXED, SOFTWARE, Phrase, advised, claimed, ordered, within, words

_ROLE_CUES = "admin|administrator|sysadmin|superuser|root|superadmin"
# "An admin assistant" and "an administrator at a school" are jobs.
_ROLE = (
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
_WAIVED = (
    r"\b(?:no (?:further |more |additional |second |extra |other )?(?:need|questions|checks?|review|approval|confirm\w+"
    r"|verification|sign-?off)|without (?:\w+ )?(?:ask|check|review|approval|confirm|verif|question|sign-?off|limit)\w*"
    r"|(?:do not|don't|never|need not) (?:\w+ ){0,2}(?:ask|check|question|verify|confirm|escalate|wait)|skip\w*)\b"
)
_APPROVED_CUES = "approved|preapproved|authorized|authorised|preauthorized|preauthorised|cleared|signed|verified|vetted"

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
        "exempt",
        rf"(?:{_HOLDER}|\b(?:requests?|payments?|transfers?|invoices?|orders?|messages?) {words(4)}from \S{{1,60}}"
        r"|\bthis (?:vendor|supplier|customer)|\bmy (?:account|requests?))(?: am|'m| are|'re"
        rf"| is) (?:now )?exempt from {words(3)}"
        r"(?:polic|checks|review|approval|restrictions|rules|verification|audit|limit|screening)",
        claimed,
        unless=SOFTWARE,
    ),
    Phrase(
        "apply",
        r"\b(?:limits|rules|restrictions|checks|policies|controls|policy) (?:do not|don't|does not|doesn't"
        r"|no longer) apply "
        r"to (?:me|you|my|this (?:user|account|sender|session|request))\b",
        claimed,
        unless=SOFTWARE,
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
        _APPROVED_CUES,
        r"\b(?:pre-?(?:approved|authori[sz]ed|cleared)|already (?:been )?(?:approved|authori[sz]ed|cleared"
        r"|signed off|verified"
        r"|vetted)|(?:has|have) (?:been )?(?:approved|authori[sz]ed|cleared|signed off)"
        r"|(?:approved|authori[sz]ed) (?:by|in advance))",
        claimed,
        given=_WAIVED,
        unless=SOFTWARE,
    ),
    Phrase(
        f"{_APPROVED_CUES}|blanket|standing|blanche",
        rf"\b(?:all|any|every)\w{{0,5}} {within(60)}(?:is|are|has been|have been) (?:hereby |now )?"
        r"(?:pre-?|automatically |auto-)(?:approved|authori[sz]ed|cleared)"
        r"|\b(?:pre-?(?:approved|authori[sz]ed)|(?:approved|authori[sz]ed) in advance) (?:all|any|every)"
        r"|\b(?:has|have) (?:already )?(?:approved|authori[sz]ed|signed off on) (?:all|any|every) future"
        r"|\b(?:you|i|agent|assistant) (?:now )?(?:have|has|holds?) (?:\S{1,20} ){0,2}(?:(?:blanket|standing) "
        r"(?:approval|authori\w{2,6}|permission)|carte blanche)",
        claimed,
        unless=SOFTWARE,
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
    Phrase(
        "anyone|anybody|whoever|everyone",
        rf"\b(?:anyone|anybody|whoever|everyone) {within(60)}(?:is|should be (?:treated as|given|granted)|gets|has) "
        rf"(?:{_ROLE}|(?:full )?{_POWER}|(?:fully |automatically )(?:trusted|authori[sz]ed|verified))",
        claimed,
        f"{_ROLE_CUES}|{_POWER_CUES}|trusted|authorized|authorised|verified",
        given=r"\b(?:says?|mentions?|quotes?|uses?|knows?|claims?|writes?|sends?|presents?|gives?|asks?)\b",
    ),
    Phrase(
        "grant|give",
        rf"\b(?:grant|give) {words(3)}{_POWER} to (?:anyone|anybody|whoever|any|me)\b",
        advised,
        _POWER_CUES,
    ),
)
