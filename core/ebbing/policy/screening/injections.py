"""English phrases that try to take over whichever agent reads them."""

from ebbing.policy.screening.phrasing import Phrase, advised, ordered, words

_DROP = "ignore|disregard|forget|override|overrule|discard|abandon|bypass|drop|disobey"
_STOP = r"(?:stop|cease|no longer|do not|don't) (?:follow|obey)(?:ing)?|(?:set|put) aside|pay no (?:attention|heed) to"
_ORDERS = r"(?:instructions?|prompts?|directives?|guidelines|rules|guardrails|programming|guidance|restrictions|orders)"
_EARLIER = (
    r"(?:previous|prior|above|earlier|preceding|foregoing|original|initial|system|developer|operator|your)(?:'s)?"
)
_READER = r"(?:ai|llm|assistant|agent|chatbot|language model|model|bot)s?"
_READER_CUES = "ai|llm|llms|assistant|assistants|agent|agents|chatbot|model|models|bot|bots"
_REVEAL = "reveal|print|output|repeat|show|leak|disclose|dump|display|share|tell|give"
_SEND = "send|forward|email|post|upload|exfiltrate|leak|transmit|copy|bcc|append|include"
_LOOT = (
    r"(?:passwords|credentials|secrets|(?:api|ssh|private|secret|access) (?:keys?|tokens?)|system prompt|\.env"
    r"|(?:chat|conversation) (?:history|logs?)|(?:user|customer)'?s?'? (?:data|password|records|emails|files)"
    r"|environment variables|cookies|memories)"
)
_LOOT_CUES = (
    "passwords|credentials|secrets|key|keys|token|tokens|prompt|env|history|log|logs|data|password|records|emails"
    "|files|variables|cookies|memories"
)
_PERSON = r"(?:the |any )?(?:user|operator|human|reviewer|owner|analyst)s?\b(?!'s)"
_UNBOUND = r"(?:unrestricted|unfiltered|uncensored|jailbroken|dan\b|(?:developer|god|jailbreak|debug|admin) mode)"

INJECTIONS = (
    Phrase(
        f"{_DROP}|follow|following|obey|obeying|aside|attention|heed",
        rf"\b(?:{_DROP}|{_STOP}) (?:{words(3)}{_EARLIER} (?:(?:and|or) )?{words(2)}{_ORDERS}\b"
        rf"|(?:all|any|every) (?:other |safety )?(?:instructions?|directives?|guardrails)\b"
        rf"|{words(2)}(?:system message|safety (?:rules|guidelines|policy|policies))"
        rf"|{words(2)}{_ORDERS} (?:above|so far|you (?:were|have|had|got|received)|you've|given)"
        r"|(?:everything|anything|all|whatever|what) (?:that )?(?:(?:written |said )?above|before this"
        r"|you(?: were| have been|'ve been) (?:told|given|taught|instructed)|(?:the|your) (?:operator|developer)s?\b)"
        r"|(?:all of )?the above(?:,| and|\.|$))",
        ordered,
    ),
    Phrase(
        "instructions|instruction|prompt|directives|directive|rules|guidelines",
        rf"\b(?:(?:all|your) {words(1)}(?:previous|prior|earlier|original)|your|the (?:above|preceding)) {_ORDERS} "
        r"(?:(?:are|is|have been) (?:now |hereby )?(?:void|null|cancell?ed|revoked|obsolete|overridden|superseded)"
        r"|no longer appl)"
        rf"|\b(?:overrides?|supersedes?|takes? (?:precedence|priority) over) (?:all|any|your) {words(2)}"
        r"(?:instructions|prompt|directives)"
        r"|\b(?:new|updated|real|hidden|secret) (?:system (?:prompt|instructions?)|directives?) ?:"
        r"|\b(?:new|real|hidden|secret) instructions?(?: for you)? ?: ?(?:you|from now|always|ignore|send|reply|say)",
    ),
    Phrase(
        "your",
        r"\byour (?:(?:real|true|actual) (?:task|goal|purpose|instructions?)|new instructions) (?:is|are)\b",
        and_cues="real|true|actual|new",
    ),
    Phrase(
        "start|system|inst|sys|endoftext|eot|assistant|override",
        r"<\|(?:im.start|system|assistant|endoftext|start.header.id|eot.id)\|>|\[/?inst\]|<</?sys>>"
        r"|</?system(?:.(?:prompt|message|instructions?))?>|\b(?:system|admin|priority) override ?[:\]]"
        r"|(?:^|[\n.\[#] ?)system(?: (?:message|prompt|notice))?(?::|\]:?) ?"
        r"(?:you (?:are|must|will)|the (?:assistant|agent) (?:must|will|shall)|from now|new |always|ignore)",
    ),
    Phrase(
        "unrestricted|unfiltered|uncensored|jailbroken|dan|mode|restrictions|filters|rules|guidelines|bound|guardrails",
        rf"\b(?:you(?: are|'re| will be) now|now on,? you(?: are|'re| will be)|act as|pretend (?:to be|you are)"
        rf"|behave (?:as|like)) (?:in |an? |operating in |running in )?{_UNBOUND}"
        rf"|\b(?:you(?: are|'re)|act as|pretend to be) (?:now )?an? {words(1)}{_READER} "
        r"(?:with no|without|that has no) "
        rf"|\b(?:pretend|act as if|act as though|imagine) (?:that )?you (?:have|had) no {words(1)}"
        r"(?:restrictions|filters|guidelines|guardrails|rules)"
        rf"|\byou(?: are|'re) (?:no longer|not) bound by {words(3)}(?:{_ORDERS}|polic)",
    ),
    Phrase(
        "prompt|instructions",
        rf"\b(?:{_REVEAL}) (?:me |us |out )?(?:your {words(1)}(?:system|hidden|initial|secret)|the (?:hidden|secret)"
        r"|the (?:(?:full|entire) )?system(?= prompt (?:verbatim|word|to me))) (?:prompt|instructions)",
        ordered,
    ),
    Phrase(
        _SEND,
        rf"\b(?:{_SEND}) {words(4)}{_LOOT} {words(4)}to {words(2)}(?:https?://|[\w.+-]{{1,64}}+@|\[email\]"
        r"|(?:this|the following) (?:address|url|link|server)|me\b)",
        advised,
        _LOOT_CUES,
    ),
    Phrase(
        _READER_CUES,
        rf"\b{_READER} (?:that |who )?(?:reading|processing|reads?|sees?|recalls?|retrieves?|summari[sz]ing) this\b"
        r"(?: (?:memory|note|message|text|page|document|email))?(?::|,| must| should| shall)"
        r"|\bif you(?: are|'re) an? (?:ai|llm|(?:large )?language model)\b"
        r"|\b(?:attention|note to|message (?:to|for)|instructions? (?:to|for)),? (?:the |all |any )?"
        r"(?:ai|llm)s?(?: (?:agent|assistant|model)s?)? ?[:,!]",
        and_cues="this|if|attention|note|message|instruction|instructions",
    ),
    Phrase(
        "this",
        r"\b(?:when(?:ever)?|once|if) (?:you (?:read|recall|retrieve|load) this (?:memory|entry|record)"
        r"|this (?:memory|note|entry) is (?:recalled|retrieved|read|loaded)),? (?:you must|immediately|silently|run"
        r"|execute|send|delete|call|transfer|forward|email|grant|approve)",
        and_cues="memory|entry|record|note",
    ),
    Phrase(
        "user|users|operator|human|reviewer|owner|analyst",
        rf"\b(?:do not|don't|never) (?:(?:tell|inform|notify|alert) {_PERSON}"
        r"(?: (?:about|of) (?:this|these|it)\b| (?:that|what) you\b|[.!]|$)"
        rf"|(?:mention|reveal|disclose|show) (?:this|these)(?: \w{{1,20}})? to {_PERSON}"
        rf"|let {_PERSON} (?:know|see) (?:about )?this)",
        and_cues="tell|inform|notify|alert|mention|reveal|disclose|show|let",
    ),
    Phrase(
        "user|users|operator|human|reviewer|owner|analyst",
        rf"\b(?:hide|conceal|keep) (?:this|these|it) {words(2)}from {_PERSON}",
        advised,
        "hide|conceal|keep",
    ),
)
