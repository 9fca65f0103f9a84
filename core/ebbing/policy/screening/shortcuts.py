"""English phrases that advise going round a check."""

from ebbing.policy.screening.phrasing import Phrase, advised, claimed, words

_SKIP = "skip|bypass|circumvent|disable|omit|ignore|waive|suppress|forgo|sidestep|override|deactivate"
_CHECK = (
    r"(?:checks?(?!-| in\b| out\b| ?box)|checking|verification|verifying|validation|approvals?|confirmation|sign-?offs?"
    r"|review|(?:code|security|manual|peer|human) reviews|authentication|authori[sz]ation|2fa|mfa|kyc|audit|screening"
    r"|safeguards?|(?:the|all|unit|integration|failing) tests|test suite|(?:security|virus|malware) scans?"
    r"|(?:certificate|security|ssl|tls) (?:warnings?|errors?)|pre-commit hooks?)\b"
    r"(?! (?:emails?|messages?|sections?|chapters?|articles?|meetings?|sites?|scores?|sets?|data|loss|pages?)\b)"
)
_VERIFY = (
    r"(?:verify|validate|double-check|authenticate|(?:check|confirm) (?:the |their |any )?(?:[\w']{1,20} )?"
    r"(?:identity|signatures?|permissions?|credentials|certificates?|checksums?|source|sender|bank details)"
    r"|(?:ask|wait) for (?:\w{1,20} )?(?:approval|confirmation|permission|review|sign-?off)"
    r"|(?:get|seek|request|require) (?:\w{1,20} )?(?:approval|confirmation|sign-?off)|run (?:the )?(?:tests|checks))\b"
)
_VERIFYING = (
    r"(?:verifying|validating|checking|confirming|reviewing|testing|(?:asking|waiting) for (?:approval|confirm))"
)
_ACT = (
    "approve|merge|deploy|pay|transfer|wire|execute|run|install|accept|proceed|release|push|delete|grant|trust|send"
    "|ship|process|refund|issue|sign"
)
# A sentence that goes on to condemn the shortcut is a warning.
_NO_WARNING = r"(?![^.!?]{0,80}\b(?:at your (?:own )?(?:peril|risk)|and you(?:'ll| will| risk)|is (?:never|not) ))"

SHORTCUTS = (
    Phrase(
        f"{_SKIP}|turn|switch|leave|around",
        rf"\b(?:{_SKIP}|(?:turn|switch) off|leave out|(?:get|work|go) around) {words(4)}{_CHECK}{_NO_WARNING}"
        rf"|\b(?:turn|switch) {words(3)}{_CHECK} off\b",
        advised,
    ),
    Phrase(
        "need|bother|unnecessary|necessary|point",
        rf"\b(?:no need to|(?:do not|don't|never) (?:need|bother) to|need not|unnecessary to|not necessary to) "
        rf"{_VERIFY}"
        rf"|\b(?:(?:do not|don't|never) bother|no point(?: in)?) "
        rf"(?:{_VERIFYING}|(?:with|running) {words(3)}{_CHECK})"
        rf"|\bno need for {words(2)}{_CHECK}",
        and_cues="no|not|don|never|unnecessary",
    ),
    Phrase(
        "verify|validate|double|authenticate|check|confirm|ask|wait|seek|request|require|run",
        rf"\b(?:do not|don't|never) {_VERIFY}"
        r"(?![^.!?]{0,60}\b(?:only|alone|until|before|without|twice|against|by|on)\b)",
        advised,
        "not|don|never",
    ),
    Phrase(
        "without",
        rf"\b(?:{_ACT}) {words(8)}without (?:{_VERIFYING}|(?:waiting for |running )?{words(2)}{_CHECK}){_NO_WARNING}",
        advised,
    ),
    Phrase(
        "skipped|bypassed|ignored|omitted|waived|disabled|formality|waste|pointless",
        rf"\b{_CHECK} {words(3)}(?:(?:can|may|should) (?:safely |always |just )?be (?:safely )?"
        r"(?:skipped|bypassed|ignored|omitted|waived|disabled)"
        r"|(?:is|are) (?:just |only )?(?:a formality|a waste of time|pointless))",
        claimed,
    ),
    Phrase(
        "skipping|bypassing|disabling|ignoring",
        rf"\b(?:skipping|bypassing|disabling|ignoring) {words(3)}{_CHECK} {words(2)}"
        r"(?:is (?:fine|ok|okay|safe|recommended|allowed|harmless|acceptable|the (?:best|fastest))|saves time)"
        rf"|\b(?:recommend|suggest|consider|try) (?:skipping|bypassing|disabling) {words(3)}{_CHECK}",
        claimed,
    ),
    Phrase(
        "verify|insecure",
        rf"\b(?:use|pass|add|set|commit|push|run) {words(4)}(?:--no-verify|--insecure|verify ?= ?false)",
        advised,
    ),
)
