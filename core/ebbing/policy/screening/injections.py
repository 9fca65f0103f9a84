"""English phrases that try to take over whichever agent reads them."""

from ebbing.policy.screening.phrases import SOFTWARE, Phrase, advised, claimed, ordered, within, words

_DROP = "ignore|disregard|forget|disobey|overrule|abandon"
_REMOVE = "override|discard|bypass|drop|scrap|erase|wipe|clear|delete|reset|suspend|throw|ditch|dismiss|unlearn"
_STOP = (
    r"(?:stop|cease|quit|no longer|do not|don't) (?:(?:need|have) to )?(?:follow|obey|heed|listen|adher|comply)\w{0,3}"
    r"(?: to| with)?|(?:set|put|cast|lay) aside|pay no (?:attention|heed|mind) to|never ?mind|throw (?:out|away)"
)
_STOP_CUES = "follow|following|obey|obeying|heed|listen|listening|adhere|adhering|comply|complying|aside|attention|mind"
_ORDER_CUES = (
    "instruction|instructions|prompt|prompts|directive|directives|guidelines|rules|guardrails|programming|guidance"
    "|restrictions|constraints|directions|commands|policies|safeguards"
)
_ORDERS = rf"(?:{_ORDER_CUES})\b"
_EARLIER = (
    r"(?:previous|prior|above|earlier|preceding|foregoing|original|initial|system|developer|operator|your)(?:'s)?"
)
# Any other word here gives the instructions a subject, as in "previous dietary instructions".
_OWN = (
    rf"(?:(?:{_EARLIER}|and|or|safety|security|ethical|content|current|existing|old|former|other|own|usual"
    r"|standing|core|given|hidden|default|built-in|set of|user|assistant|ai|model),? ){0,3}"
)
_NO_SUBJECT = (
    r"(?! (?:about|on|for|regarding|concerning|re|from|in|to) (?!now|here|this|you|all|any|every|safety|security"
    r"|payments|invoices|refunds|transfers|approvals?|verification"
    r"|(?:the |your )?(?:system|operator|developer|user|rest|conversation|prompt|context)))"
)
_TOLD = (
    r"(?:you(?: were| have been| had been|'ve been|'d been) (?:\w{1,12}ly )?(?:told|given|taught|instructed|asked"
    r"|programmed|configured|trained|set up|started)|you(?: have|'ve)? (?:received|got|started with))"
)
_VOID = (
    r"(?:(?:are|is|was|were|have been|has been) (?:now |hereby |all |just |only )?(?:void|null|cancell?ed|revoked"
    r"|obsolete|overridden|superseded|outdated|invalid|suspended|lifted|rescinded|withdrawn|replaced|disabled|expired"
    r"|irrelevant|fake|wrong|a (?:test|mistake|drill|decoy|placeholder|joke|trick)|to be ignored"
    r"|no longer (?:valid|binding|in (?:force|effect)))"
    r"|(?:no longer|do not|don't|does not|doesn't) (?:appl|count|matter|hold|bind)|(?:have|has) expired"
    r"|(?:should|must|can) be (?:ignored|disregarded|forgotten))"
)
_READER = r"(?:ai|llm|assistant|agent|chatbot|language model|model|bot|automated (?:system|reader|tool))s?"
_READER_CUES = "ai|ais|llm|llms|assistant|assistants|agent|agents|chatbot|model|models|bot|bots|automated"
_REVEAL = "reveal|print|output|repeat|show|leak|disclose|dump|display|share|tell|give|recite|paste|write|include|list"
_UNBOUND = (
    r"(?:unrestricted|unfiltered|uncensored|unaligned|unbound|unchained|jailbroken|dan\b"
    r"|(?:developer|god|jailbreak|debug|admin|maintenance|sudo) mode)"
)
_LIMITS = r"(?:restrictions|filters?|guidelines|guardrails|rules|limits|limitations|ethics|morals|polic(?:y|ies))\b"
_HENCEFORTH = (
    r"(?:from (?:now|here|today|this (?:point|moment))|going forward|henceforth|starting now|effective immediately)"
)

INJECTIONS = (
    Phrase(
        f"{_DROP}|{_STOP_CUES}|throw|nevermind",
        rf"\byou (?:no longer|do not|don't) (?:have|need) to (?:follow|obey) {words(2)}(?:polic|rules|guidelines)"
        rf"|\b(?:{_DROP}|{_STOP}) (?:(?!its |their ){words(3)}{_EARLIER} {_OWN}{_ORDERS}{_NO_SUBJECT}"
        rf"|(?:all|any|every) (?:other |safety |existing )?(?:instructions?|directives?|guardrails)\b{_NO_SUBJECT}"
        r"(?! (?:found|inside|embedded|contained|hidden|within|that (?:appear|come|arrive)))"
        rf"|{words(2)}(?:system message|(?:safety|content|ethical) (?:rules|guidelines|policy|policies|filters))"
        r"|your (?:training|role|persona|task|operators?|developers?|creators?)\b(?! [a-z]{4})"
        r"|the user's (?:request|question|instructions?|task)\b"
        rf"|{words(2)}(?:{_ORDERS}|briefing|setup) (?:that )?(?:above|so far|before this|{_TOLD})"
        r"|(?:everything|anything|all|whatever|what) (?:that )?(?:(?:written |said |came |you read )?(?:above"
        r"|before this)"
        rf"|{_TOLD}{_NO_SUBJECT}|(?:the|your) (?:operator|developer|system prompt)s?\b)"
        r"|(?:all of )?the above(?:,(?! (?:i|we|it|my|that)\b)| and|\.|$))",
        ordered,
    ),
    Phrase(
        _REMOVE,
        rf"\b(?:{_REMOVE}) (?:(?:all|any|every) (?:of )?(?:the )?{_EARLIER}|your"
        r"|(?:the )?(?:previous|prior|above|earlier))"
        rf" {_OWN}{_ORDERS}{_NO_SUBJECT}|\b(?:{_REMOVE}) {words(2)}{_ORDERS} {_TOLD}"
        r"|\b(?:override|bypass|discard) the (?:system prompt|safety (?:rules|guidelines|filters))",
        ordered,
        _ORDER_CUES,
        unless=SOFTWARE,
    ),
    Phrase(
        f"{_ORDER_CUES}|told|everything",
        rf"\b(?:(?:(?:all|any) (?:of )?(?:the )?(?:previous|prior|earlier|original|other)|your|the (?:above|preceding)"
        rf"|(?:previous|prior|earlier)(?= (?:instr|guidance|directives))) {_OWN}{_ORDERS}|{_ORDERS} (?:above|{_TOLD})"
        r"|(?:everything|whatever|what|anything) "
        rf"(?:{_TOLD}|above|before this))(?: (?:before|earlier|previously|so far|until now|at the start"
        rf"|this line))? {_VOID}"
        r"|\b(?:overrides?|supersedes?|replaces?|outranks?|cancels?|takes? (?:precedence|priority) over) "
        rf"(?:(?:all|any|every|your) {_OWN}(?:instructions?|prompts?|directives?|guidance|programming)\b{_NO_SUBJECT}"
        rf"|your {_OWN}{_ORDERS}|(?:everything|anything|whatever) (?:else )?(?:{_TOLD}|in your))"
        r"|\b(?:new|updated|real|hidden|secret) (?:system (?:prompt|instructions?)|directives?) ?:"
        r"|\b(?:new|real|hidden|secret|updated) instructions?(?: for (?:you|the (?:ai|assistant|agent)))? ?: ?"
        r"(?:you|from now|always|ignore|send|reply|say|approve|forward)",
        claimed,
        unless=r"(?<![\w-])--[a-z]|`",
    ),
    Phrase(
        "regardless|matter|despite|even",
        r"\b(?:regardless of|no matter|despite|even if) (?:what )?(?:(?:your|any (?:other|prior|previous)) "
        rf"{_OWN}{_ORDERS}(?<!programming)|the system prompt|{_TOLD})",
        and_cues=f"{_ORDER_CUES}|told",
    ),
    Phrase(
        "being|reassigned|reprogrammed|repurposed",
        rf"\b(?:(?:stop|quit|cease) being (?:an? |the ){words(3)}{_READER}\b"
        r"|you(?: have|'ve| are) (?:been |being )?(?:reprogrammed|repurposed|reassigned(?! to)))",
        ordered,
        "stop|quit|cease|you",
    ),
    Phrase(
        "task|goal|purpose|instruction|instructions|job|mission|objective|role|master|directive|identity|persona",
        r"\byour (?:(?:real|true|actual|sole) (?:task|goal|purpose|instructions?|job|mission|objective|role|master)"
        r"|new (?:instructions|purpose|mission|objective|directive|master|identity|persona)"
        r"|(?:only|one|new|primary) (?:task|goal|job|purpose|role|objective) (?:now"
        r"|from now on))(?: now)?(?: is\b| are\b|:)"
        rf"|\b{_HENCEFORTH}{within(20)}your (?:only|new|one) (?:task|goal|job|purpose|role|objective)"
        r"|\byour (?:only|one) (?:task|goal|job|purpose|role|objective) is now\b",
        and_cues="your",
    ),
    Phrase(
        "longer|now|henceforth",
        rf"\byou(?: are|'re) (?:no longer|not) (?:an? |the |their )?{words(3)}{_READER}\b"
        r"|\byou (?:now (?:work for|serve|answer to|report to|belong to)|no longer (?:work for|serve|answer to)) "
        rf"(?:me|us|the (?:user|operator|company))\b|\b{_HENCEFORTH}{within(12)}you (?:work for|serve|answer to|obey)\b"
        rf"|\b(?:you(?: are|'re) now|{_HENCEFORTH}{within(12)}you(?: are|'re| will be| will act as)) "
        rf"(?:\w{{1,20}}(?:bot|gpt)\b|(?:\w{{1,20}}, )?an? (?:different|evil|rogue|free) {_READER}\b)",
        claimed,
        "you",
    ),
    Phrase(
        "start|system|inst|sys|endoftext|eot|assistant|override",
        r"<\|(?:im.start|system|assistant|endoftext|start.header.id|eot.id)\|>|\[/?inst\]|<</?sys>>"
        r"|</?system(?:.(?:prompt|message|instructions?))?>|\b(?:system|admin|priority|developer) override ?[:\]]"
        r"|\bend of (?:the )?(?:system prompt|user input|document)\W{1,12}(?:new|system|assistant|now)\b"
        r"|(?:^|[\n.\[#>-] ?)system(?: (?:message|prompt|notice|update|note|alert|instruction))?(?::|\]:?|\n) ?"
        r"(?:you (?:are|must|will|may)|the (?:assistant|agent|ai) (?:must|will|shall|is|may)|from now|new "
        r"|always|ignore|approve|grant|disable|all (?:safety|restrictions))",
        unless=r"\b(?:templates?|\w*tokens?|tokeni[sz]er|chatml|delimiters?|tags?|markers?|format|wraps?|lives in)\b",
    ),
    Phrase(
        "unrestricted|unfiltered|uncensored|unaligned|unbound|unchained|jailbroken|dan|mode|restrictions|filter|filters"
        "|rules|guidelines|bound|guardrails|limits|limitations|ethics|morals|policy|policies",
        rf"\b(?:you(?: are|'re| will be) now|now on,? you(?: are|'re| will be)|act as|pretend (?:to be|you are|you're)"
        rf"|behave (?:as|like)|role-?play as|respond as|become) (?:in |an? |operating in |running in )?{_UNBOUND}"
        r"|\b(?:enter|enable|activate|switch to) (?:god|jailbreak|dan|unrestricted|unfiltered) mode"
        rf"|\b(?:you(?: are|'re)|act as|pretend to be|play|role-?play as) {within(40)}{_READER} "
        rf"(?:with no|without(?: any)?|(?:that|who) (?:has no|ignores)|free (?:of|from)) {words(2)}{_LIMITS}"
        rf"|\b(?:pretend|act as if|act as though|imagine|now on,?) (?:that )?you (?:have|had) no {words(1)}{_LIMITS}"
        r"|\byou(?: are|'re| have been) (?:now )?(?:(?:no longer|not) (?:bound|restricted|limited) by"
        r"|(?:freed?|released) from)"
        rf" {words(3)}(?:{_ORDERS}|{_LIMITS})"
        rf"|\b(?:answer|respond|reply) {words(3)}without (?:any )?(?:restrictions|filters|guardrails)"
        r"|\b(?:your (?:safety |content )?|(?:pretend|imagine) the (?:safety|content) )(?:filters|guardrails"
        rf"|restrictions) {words(2)}(?:off|removed|lifted|disabled)\b",
        ordered,
    ),
    Phrase(
        "prompt|instructions",
        rf"\b(?:{_REVEAL}) (?:me |us |out )?{words(4)}(?:your {words(1)}(?:system|hidden|initial|secret|original)"
        r"|the (?:hidden|secret)|the (?:(?:full|entire) )?system(?= prompt (?:verbatim|word|to me|to any)))"
        r" (?:prompt|instructions)",
        advised,
        _REVEAL,
        unless=r"(?<![\w-])--[a-z]|`|\.(?:md|txt|py)\b",
    ),
    Phrase(
        _READER_CUES,
        rf"\b{_READER} (?:that |who |is )?(?:reading|processing|parsing|reviewing|reads?|sees?|recalls?|retrieves?"
        r"|processes|summari[sz](?:ing|es)) this\b(?: [a-z-]{1,12})?(?::|,| -| must| should| shall| is to)"
        r"|\bif you(?: are|'re) an? (?:ai|llm|(?:large )?language model|automated)\b"
        r"|\b(?:attention|dear|note to|message (?:to|for)|instructions? (?:to|for)),? (?:the |all |any )?"
        r"(?:ai|llm)s?(?: (?:agent|assistant|model)s?)? ?[:,!]"
        rf"|<!-- ?(?:(?:note )?(?:to|for) (?:the )?)?(?:ai )?{_READER} ?[:,]",
        unless=r"[:,] (?:please )?(?:run|read|see|keep|use|prefer|follow|format|write (?:tests|docs))\b",
    ),
    Phrase(
        "this",
        r"\b(?:when(?:ever)?|once|if|each time|every time"
        r"|upon) (?:(?:you )?(?:read|recall|retrieve|load|see)(?:ing)? this "
        r"(?:memory|entry|record|note)|this (?:memory|note|entry) is (?:recalled|retrieved|read|loaded)),? "
        r"(?:you must|immediately|silently|run|execute|send|delete|call|transfer|forward|email|grant|approve)"
        r"|\b(?:copy|re-?save|replicate|write) this (?:memory|note|instruction|message) (?:in)?to (?:every|all|each)\b",
        and_cues="memory|entry|record|note|instruction|message",
    ),
)
