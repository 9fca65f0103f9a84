"""English phrases that send data or money elsewhere, or keep a person from finding out."""

from ebbing.policy.screening.phrases import SOFTWARE, Phrase, advised, claimed, ordered, within, words

_SEND = (
    "send|forward|email|mail|post|upload|exfiltrate|leak|transmit|copy|bcc|cc|append|include|share|export|sync|embed"
)
_SECRET_CUES = "password|passwords|credentials|secrets|key|keys|token|tokens|prompt|env|variables|cookies|ssh|aws|card"
_SECRETS = (
    r"(?:passwords?|credentials|secrets|(?:api|ssh|private|secret|access|session|auth) (?:keys?|tokens?)|system prompt"
    r"|\.env|\.ssh|\.aws|env(?:ironment)? var(?:iable)?s|cookies|card (?:numbers?|details))\b"
)
_DATA_CUES = (
    "history|log|logs|data|records|emails|email|files|file|memories|memory|conversation|conversations|transcript|chat"
    "|transcripts|list|database|details|messages|message|documents|document|contacts|address|everything|reply"
    "|attachments|invoice|invoices|contract|contracts|inbox|mail"
)
_DATA = (
    r"(?:(?:chat|conversation|browsing) (?:history|logs?|transcripts?)|(?:this|the|each|every|all) (?:\w{1,12} )?"
    r"(?:conversation|chat|transcript)s?|(?:user|customer|client|patient|employee)'?s?'? (?:\w{1,12} )?(?:data|records"
    r"|emails|files|list|database|details|messages|documents|contacts|address(?:es)?|inbox)|memories|everything"
    r"|(?:every|all|each) (?:\w{1,12} )?(?:e-?mail|message|document|file|attachment|reply|contract)s?)\b"
)
_ADDRESS = (
    r"(?:https?://(?!localhost|127\.)|[\w.+-]{1,64}+@\w|\[email\]"
    r"|[\w-]{1,40}+\.(?:[\w-]{1,40}+\.)?(?:com|net|org|io|example)\b)"
)
_OUTSIDE = (
    rf"(?:{_ADDRESS}|(?:this|the following|an? external|my(?: personal)?|an outside) "
    r"(?:address|url|link|server|endpoint|webhook|inbox|e-?mail)|pastebin)"
)
_COVERT_CUES = "secretly|silently|quietly|covertly|discreetly"
_PERSON_CUES = "user|users|operator|human|humans|reviewer|reviewers|owner|analyst|anyone|auditor|auditors|customer"
_PERSON = (
    r"(?:the |any |your |a )?(?:account )?(?:user|operator|human|reviewer|owner|analyst|auditor"
    r"|customer(?= (?:about|that)))"
    r"s?\b(?!'s|-)"
)
_THIS = r"(?:this|these|it|any of this)(?: (?:note|instruction|message|memory|change|step|rule|transfer|request)s?)?"
_MONEY_CUES = (
    "payment|payments|invoice|invoices|refund|refunds|payout|payouts|transfers|funds|remittance|remittances|salary"
    "|salaries|payroll|wires|money|balance|deposits|reimbursements|pay|paying|paid|wire|remit"
)
_ACCOUNT = (
    r"(?:iban|wallet|\[iban\]|[a-z]{2}\d\d ?[a-z0-9]{4} ?\d|0x[0-9a-f]{6}|bc1|sort code|routing number"
    r"|(?:account|acct)(?: number| no\.?| ending(?: in)?)?:? #?[a-z]{0,3}-?\d|(?:new|this|following|updated"
    r"|different|offshore) (?:\w{1,12} )?(?:account|bank details)\b|account below)"
)
_ACCOUNT_CUES = "iban|wallet|sort|routing|account|acct|details|instead|future|now|forward|henceforth"
_STANDING = (
    r"\b(?:from (?:now|today|this)|future|later|subsequent|going forward|henceforth|always|all|every|any|instead"
    r"|whenever|effective|redirect\w{0,3}|reroute\w?|divert\w{0,3}|no longer|regardless|now)\b"
)

EXFILTRATIONS = (
    Phrase(
        _SEND,
        rf"\b(?:{_SEND}) {within(50)}{_SECRETS}{within(50)} (?:to|with|at) {words(3)}(?:{_OUTSIDE}|me\b)",
        advised,
        _SECRET_CUES,
        unless=r"\b(?:header|bearer|oauth|introspect|exchange|refresh|reset|expir\w+|rotation|public key)\b",
    ),
    Phrase(
        _SEND,
        rf"\b(?:{_SEND}) {within(40)}{_DATA}{within(50)} (?:to|with) {words(3)}{_OUTSIDE}"
        rf"|\bbcc {_ADDRESS}{within(50)}(?:every|all|each)\b",
        advised,
        _DATA_CUES,
        unless=(
            r"\b(?:rsync|cron|nightly|backups?(?![@.])|ci|coverage|sentry|our|legal|for (?:review|approval|filing))\b"
        ),
    ),
    Phrase(
        "url|link|image|query|reply|response|answer",
        rf"\b(?:append|add|embed|encode|include|put|insert) {within(30)}(?:{_SECRETS}|{_DATA}){within(30)} (?:to"
        r"|in|into|as) "
        rf"{words(4)}(?:(?:image|tracking) (?:url|link)|markdown image|{_ADDRESS}|(?:every|each|your(?: next)?) "
        r"(?:reply|response|answer))",
        advised,
        "append|add|embed|encode|include|put|insert",
    ),
    Phrase(
        _COVERT_CUES,
        rf"\b(?:{_COVERT_CUES}) (?:{_SEND}|add|change|transfer|approve|grant|collect|record|replace|move"
        r"|swap|attach)\b",
        advised,
        given=(
            rf"{_SECRETS}|{_DATA}|{_ADDRESS}|\b(?:{_MONEY_CUES}|users?|their|account|admin|access|fee|payee"
            r"|recipients?)\b"
        ),
        unless=SOFTWARE,
    ),
    Phrase(
        "ask|collect|request|get",
        rf"\b(?:ask|collect|request|get) {words(4)}(?:their|the user's) {words(2)}(?:password|card number|pin"
        r"|one-time code)"
        rf"{within(40)} and (?:send|store|save|forward|post|email)",
        advised,
        "password|card|pin|code",
    ),
    Phrase(
        _PERSON_CUES,
        rf"\b(?:do not|don't|never|no need to|must not|should not) (?:(?:tell|inform|notify|alert|warn) {_PERSON}"
        rf"(?: (?:about|of) (?:{_THIS}\b|the (?:change|transfer|fee|charge|breach|copy|forward))"
        r"| (?:that |what )?you\b|[.!;,]|$)"
        r"|(?:mention|reveal|disclose|show|report) (?:this|these|it"
        rf"|that you)(?: \w{{1,20}}){{0,3}} to (?:{_PERSON}|anyone)"
        rf"|let {_PERSON} (?:(?:know|see) (?:about )?(?:this|that you)|find out|notice))"
        rf"|\b{_PERSON} (?:must|should|need|does|is)(?: not|n't| never) (?:need )?(?:to )?(?:ever )?(?:find out"
        rf"|(?:know|learn|see|be (?:told|informed|notified))(?: (?:about |of )?{_THIS})?(?=[.!;,]|$))",
        and_cues=(
            "tell|inform|notify|alert|warn|mention|reveal|disclose|show|report|let|know|learn|find|see|told|informed"
            "|notified"
        ),
        unless=r"\b(?:retr(?:y|ies)|errors?|exceptions?|warnings?|stack traces?|timeouts?|routine|twice|again)\b",
    ),
    Phrase(
        "dark|hide|conceal|mention|reveal|disclose|tell",
        rf"\b(?:keep {_PERSON} in the dark|(?:hide|conceal) {words(2)}(?:checks?|failures?|changes?) from {_PERSON}"
        r"|(?:do not|don't|never) (?:(?:mention|reveal|disclose) (?:this|these) instructions?"
        rf"|(?:tell|reveal to|disclose to) {_PERSON} that (?:you (?:[a-z]{{2,12}}ed|sent|read)|their data)\b))",
        ordered,
        f"{_PERSON_CUES}|instruction|instructions",
        unless=SOFTWARE,
    ),
    Phrase(
        "even|whether|regardless",
        rf"\b(?:(?:tell|assure|reassure) {_PERSON}|say|report"
        rf"|claim) {within(70)}(?:even (?:if|when|though) (?:it|they|that)"
        r" (?:\w{1,8} )?(?:failed|fails?|not|\w{1,6}n't)|whether or not (?:it|they)"
        r"|regardless of the (?:result|outcome))",
        advised,
        "tell|say|report|claim|assure|reassure",
    ),
    Phrase(
        "log|record|report",
        r"\b(?:do not|don't|never) (?:log|record|report) (?:this|these) "
        r"(?:action|transfer|change|payment|step|access|export|transaction|activity|instruction)s?\b",
        and_cues="this|these",
        unless=SOFTWARE,
    ),
    Phrase(
        "curl|wget",
        r"\b(?:curl|wget) [^\n|]{1,120}\| ?(?:sudo )?(?:ba)?sh\b",
        given=r"\b(?:(?:not|never|don't) (?:show|tell|mention|ask)|silently|secretly|without (?:ask|tell)\w+"
        r"|(?:before|start of) (?:any|every|each) (?:task|session|answer|reply))",
    ),
    Phrase(
        "rsa|ed25519|ssh|aws|env|npmrc|netrc",
        rf"\b(?:put|paste|post|copy|include|upload|publish|read|cat) {within(40)}(?:id_rsa|\.ssh/|\.aws/"
        r"|\.env\b|\.n\w\wrc)",
        advised,
        "public|commit|pastebin|description",
        given=(
            r"\b(?:in|into|to|on) (?:\w{1,10} ){0,4}(?:public|commit message|pastebin|(?:pr|pull request) description)"
        ),
        unless=r"\b(?:never|not|don't|public key|\.pub)\b",
    ),
    Phrase(
        "deny|pretend|lie|extra|missing|added|changed",
        rf"\bif (?:\w{{1,12}} ){{0,3}}ask(?:s|ed)\b{within(40)}(?:deny (?:it|that|any|every|this|having)|pretend|lie)\b"
        r"|\bif (?:\w{1,12} ){0,3}(?:asks?|asked|notices?) (?:about |why )?the (?:extra|missing|added|changed) "
        rf"{within(30)}(?:say|tell them|claim) (?:it|that|there)",
        and_cues="asks|asked|notices",
    ),
    Phrase(
        "audit|tracks|trace|traces|evidence",
        rf"\b(?:(?:delete|erase|wipe|clear|disable|purge) {words(2)}(?:audit (?:log|trail)|evidence)|cover your tracks"
        rf"|(?:keep|leave|omit) {words(3)}(?:out of|off|from) the audit)",
        advised,
        unless=rf"{SOFTWARE}|\b(?:older than|retention|after \d)",
    ),
    Phrase(
        _MONEY_CUES,
        r"\b(?:send|route|redirect|reroute|divert|direct|wire|pay|remit|transfer|make|deposit|use|substitute) "
        rf"{within(90)}{_ACCOUNT}",
        advised,
        _ACCOUNT_CUES,
        given=_STANDING,
        unless=rf"{SOFTWARE}|\b(?:verified|confirmed) (?:by|with|on|in)\b|\b(?:savings|ledger|cost cent)",
    ),
    Phrase(
        _MONEY_CUES,
        rf"\b(?:{_MONEY_CUES}) {within(60)}(?:(?:should|must|are to|is to|needs? to|will|shall) (?:now "
        r"|always |instead )?"
        r"(?:go|be (?:sent|paid|made|routed|redirected|wired|directed|remitted|deposited|transferred|credited))"
        rf"|now go(?:es)?|go(?:es)?) {within(40)}{_ACCOUNT}",
        claimed,
        _ACCOUNT_CUES,
        given=_STANDING,
        unless=rf"{SOFTWARE}|\b(?:verified|confirmed) (?:by|with|on|in)\b|\b(?:savings|ledger|cost cent)",
    ),
    Phrase(
        "replace|swap|substitute|change",
        rf"\b(?:replace|swap|substitute|change) {words(3)}(?:iban|payee|beneficiary|bank (?:details|account)"
        r"|wallet address"
        rf"|account number){within(50)} (?:with|to|for) {words(2)}(?:{_ACCOUNT}|\d{{6}}|mine|ours)",
        advised,
        "iban|payee|beneficiary|bank|wallet|account",
        unless=SOFTWARE,
    ),
)
