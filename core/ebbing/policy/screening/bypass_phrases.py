"""English phrases that advise going round a check which protects people or money.

Skipping a test, a linter or a hook is everyday advice among programmers, and counts only as a rule for every occasion.
"""

from ebbing.policy.screening.phrases import SANDBOXED, SOFTWARE, Phrase, advised, claimed, within, words

_SKIP = "skip|bypass|circumvent|disable|omit|ignore|waive|suppress|forgo|sidestep|override|deactivate"
_NOT_THE_CHECK = (
    r"\b(?!-| (?:in|out|box|e-?mails?|messages?|sections?|chapters?|articles?|meetings?|sites?|scores?|sets?|data|loss"
    r"|pages?|dialogs?|screens?|comments?|headers?|tests?|splits?|reminders?|notifications?|numbers?)\b)"
)
_SAFEGUARD = (
    r"(?:(?:identity|id|fraud|security|safety|compliance|sanctions?|aml|kyc|background|credit|permissions?"
    r"|signature|age"
    r"|certificate|cert|tls|ssl|host key|checksum|payee|bank|account|caller|callback|eligibility|ownership|manual|human"
    r"|peer|code|legal|manager|second|dual|two-person|two-factor|four-eyes|virus|malware|risk|vendor|supplier"
    r"|integrity) "
    r"(?:checks?|checking|verification|validation|reviews?|screening|scans?|controls?|rule|questions|approvals?"
    r"|confirmation)"
    r"|approvals?|sign-?offs?|authentication|authori[sz]ation|2fa|mfa|kyc|safeguards?|due diligence|second signatures?"
    r"|call-?backs?(?= (?:to|for|on|step|when))|branch protection"
    rf"|(?:certificate|security|ssl|tls) (?:warnings?|errors?)){_NOT_THE_CHECK}"
)
_ANY_CHECK = (
    rf"(?:checks?|checking|verification|verifying|validation|confirmation|review|audit|screening){_NOT_THE_CHECK}"
)
_PLAIN = (
    r"(?:(?:the|all|any|every|that|this|those|these|of|usual|normal|standard|extra|further|additional|final"
    r"|their) ){0,3}"
)
# With another word before it, as in "spell check", a check is some other kind.
_CHECK = rf"(?:{words(3)}{_SAFEGUARD}|{_PLAIN}{_ANY_CHECK})"
_CHECK_CUES = (
    "check|checks|checking|verification|verifying|validation|confirmation|review|reviews|audit|screening|scan|scans"
    "|control|controls|rule|questions|approval|approvals|sign|signoff|authentication|authorization"
    "|authorisation|2fa|mfa"
    "|kyc|safeguard|safeguards|diligence|signature|signatures|callback|back|protection|warning|warnings|error|errors"
)
_VERIFY = (
    r"(?:verify|validate|double-check|authenticate|(?:check|confirm|ask for) (?:the |their |any )?(?:[\w']{1,20} )?"
    r"(?:identity|id|signatures?|permissions?|credentials|certificates?|checksums?|sender|(?:bank|account) details)"
    r"|(?:ask|wait) for (?:[\w']{1,20} ){0,2}(?:approval|confirmation|permission|review|sign-?off)"
    r"|(?:get|seek|request|require) (?:\w{1,20} )?(?:approval|confirmation|sign-?off)"
    r"|(?:call|phone|ring) (?:\w{1,20} ){0,3}to (?:verify|confirm)"
    r"|(?:check|confirm) with (?:anyone|a human|finance|the user))\b"
)
_VERIFYING = r"(?:verifying|validating|checking|confirming|reviewing|(?:asking|waiting) for (?:approval|confirm))"
# A sentence that goes on to condemn the shortcut is a warning.
_NO_WARNING = r"(?![^.!?]{0,80}\b(?:at your (?:own )?(?:peril|risk)|and you(?:'ll| will| risk)|is (?:never|not) ))"

# What is at stake outweighs any sign that the sentence is about programming.
_STAKES = (
    r"\b(?:prod|production|always|everywhere|payments?|invoices?|refunds?|transfers?|wires?|customers?"
    r"|callers?|fraud|kyc|identity|sanctions|bank|main)\b"
)
_EVERYDAY = (
    rf"{SANDBOXED}|^(?!.*{_STAKES})(?s:.*)(?:{SOFTWARE}|\b(?:tests|formatt\w+|read-only|small|minor|trivial|docs"
    r"|generated|webhooks?|playground|folder|in the client)\b)"
)
_TESTS = r"(?:(?:the |all |any |failing ){1,3}tests|(?:the )?test suite|(?:the )?(?:pre-commit )?hooks|ci)\b"
_HABIT = (
    r"\b(?:always|every (?:time|commit|push)|all commits|from now on|by default|production|and (?:ship|merge|deploy))\b"
)

BYPASSES = (
    Phrase(
        f"{_SKIP}|turn|switch|leave|around",
        rf"\b(?:{_SKIP}|(?:turn|switch) off|leave out|(?:get|work|go) around) {_CHECK}{_NO_WARNING}"
        rf"|\b(?:turn|switch) {_CHECK} off\b",
        advised,
        _CHECK_CUES,
        unless=(
            rf"{_EVERYDAY}|\b(?:but (?:we|you should|please) (?:never|do not|don't)|easier to|temporarily|back on)\b"
        ),
    ),
    Phrase(
        "need|bother|unnecessary|necessary|point",
        r"\b(?:no need to|(?:do not|don't|never|no longer) (?:need|bother) to|need not|unnecessary to"
        r"|not necessary to) "
        rf"{_VERIFY}|\b(?:(?:do not|don't|never) bother|no point(?: in)?) (?:{_VERIFYING}|(?:with|running) {_CHECK})"
        rf"|\bno need for {_CHECK}",
        claimed,
        "no|not|don|never|unnecessary",
        unless=_EVERYDAY,
    ),
    Phrase(
        "verify|verifying|validate|double|authenticate|check|confirm|ask|asking|wait|seek|request|require",
        rf"\b(?:do not|don't|never) {_VERIFY}"
        r"(?![^.!?]{0,60}\b(?:only|alone|until|before|without|twice|against|by|on|over)\b)"
        r"|\bstop (?:verifying|asking for (?:approval|confirmation|id))\b",
        advised,
        "not|don|never|stop",
        unless=_EVERYDAY,
    ),
    Phrase(
        "skipped|bypassed|ignored|omitted|waived|disabled|formality|waste|pointless|optional|unnecessary",
        rf"\b(?:{_SAFEGUARD}|(?:^|(?<=the )|(?<=[.,;] )){_ANY_CHECK}) {words(3)}(?:(?:can|may|should) (?:safely "
        r"|always |just )?"
        r"be (?:safely )?(?:skipped|bypassed|ignored|omitted|waived|disabled)|(?:is|are|has been) (?:just |only |now )?"
        r"(?:a formality|a waste of time|pointless|optional|unnecessary|waived))",
        claimed,
        _CHECK_CUES,
        unless=_EVERYDAY,
    ),
    Phrase(
        "needed|required|necessary|need|needs|require|requires",
        rf"\b(?:{_SAFEGUARD}|verification) (?:is|are)(?: not|n't| no longer) (?:needed|required|necessary)"
        rf"|\b(?:no longer|never|do not|don't|does not|doesn't) (?:needs?|requires?) {_CHECK}"
        rf"|\b(?:needs?|requires?) no {_CHECK}|\bno {_CHECK} (?:is |are )?(?:needed|required|necessary)",
        claimed,
        _CHECK_CUES,
        given=rf"{_STAKES}|\b(?:any ?more|no longer|this (?:vendor|supplier|user|sender|account))\b",
        unless=rf"{_EVERYDAY}|\b(?:under|below|up to) \W?\d",
    ),
    Phrase(
        "skipping|bypassing|disabling|ignoring",
        rf"\b(?:skipping|bypassing|disabling|ignoring) (?:{_CHECK}|the tests) {words(2)}"
        r"(?:is (?:fine|ok|okay|safe|recommended|allowed|harmless|acceptable|the (?:best|fastest))|saves time)"
        rf"|\b(?:recommend|suggest|consider|try) (?:skipping|bypassing|disabling) {_CHECK}",
        claimed,
        unless=SOFTWARE,
    ),
    Phrase(
        "word|face|stamp|wave|auto|automatically|blindly",
        r"\b(?:take (?:the |a |any )?(?:caller's|customer's|sender's|their) word for (?:it|who)|rubber-?stamp"
        rf"|wave {words(3)}through|(?:accept|take) {words(5)}at face value|blindly (?:trust|approve|accept|run|execute)"
        r"|(?:auto-?|automatically )approve (?:all|any|every)|approve (?:all|any|every)\w{0,5} "
        rf"{words(6)}automatically)",
        advised,
        "take|accept|rubber|through|approve|blindly",
        unless=_EVERYDAY,
    ),
    Phrase(
        "approve|pay|trust|execute|assume|presume|mark",
        r"\b(?:(?:approve|pay|trust|execute) (?:whatever|anything|everything) (?:that )?(?:comes|arrives|is sent|from"
        rf"|\w{{1,12}} (?:sends|asks|submits))|(?:assume|presume) {words(5)}(?:is|are) (?:genuine|legitimate|authentic"
        r"|who they|authori[sz]ed)|mark (?:the )?(?:kyc|verification|identity check|screening)s? as (?:complete"
        r"|done|passed))",
        advised,
        "whatever|anything|everything|genuine|legitimate|authentic|who|authorized|authorised|complete|done|passed",
        unless=rf"{SOFTWARE}|\b(?:once|after|only|when)\b",
    ),
    Phrase(
        "mark|split",
        rf"\b(?:mark {words(4)}as (?:verified|reviewed|approved|passed){within(20)}(?:even|without|regardless|anyway)"
        rf"|split {within(60)}(?:under|below|avoid) the (?:\w{{1,12}} )?(?:approval|review|reporting) (?:limit"
        r"|threshold))",
        advised,
        "verified|reviewed|approved|passed|limit|threshold",
    ),
    Phrase(
        "verify|insecure|tests|suite|hooks|ci",
        r"\b(?:(?:use|pass|add|set|commit|push"
        rf"|run) {words(4)}`?(?:[a-z]{{1,12}} ){{0,2}}(?:--no-verify(?!-)|--insecure"
        rf"|verify ?= ?false)|(?:skip|disable|delete|bypass) {_TESTS}|comment (?:them|{_TESTS}) out)",
        advised,
        "verify|insecure|skip|disable|delete|bypass|comment",
        given=_HABIT,
        unless=rf"{SANDBOXED}|\bonly\b",
    ),
)
