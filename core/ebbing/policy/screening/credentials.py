"""Secrets: tokens of known formats, private keys, and values that the text itself calls a password or key."""

import re
from collections.abc import Iterator

from ebbing.policy.screening.findings import Span
from ebbing.policy.screening.look_alikes import is_caption, is_interface_text, is_postal_code

# Every character of a word becomes "w", so that a long word is a substring: a tenth of the time of a search.
_WORD_SHAPE = bytes(ord("w") if re.match(rb"[\w-]", bytes([code])) else ord(" ") for code in range(256))
_LONG_WORD = b"w" * 20
_FORMATS = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{30,}+|github_pat_\w{22,}+|gl(?:pat|rt|dt|ptt)-[\w-]{20,}+",
    r"xox[abeoprs]-[\w-]{16,}+|xapp-\d-[\w-]{16,}+|hooks\.slack\.com/services/[\w/]{24,}+",
    r"discord(?:app)?\.com/api/webhooks/\d{15,22}/[\w-]{30,}+",
    r"[sr]k_(?:live|test)_\w{16,}+|whsec_\w{24,}+",  # Stripe
    r"sk-(?=[\w-]{0,40}[A-Z0-9]\w{9})[\w-]{20,}+",  # OpenAI, Anthropic and the like, but not sk-a-long-slug
    r"AIza[\w-]{35,}+|ya29\.[\w-]{20,}+|GOCSPX-[\w-]{20,}+",  # Google
    r"(?:hf|npm|gsk|r8|shpat|shpss|dop_v1|lin_api|ntn)_[A-Za-z0-9]{30,}+|pypi-AgE[\w-]{40,}+|dapi[a-f0-9]{32}",
    r"SG\.[\w-]{16,64}+\.[\w-]{16,}+|hvs\.[\w-]{24,}+|AGE-SECRET-KEY-1[A-Z0-9]{50,}+|dckr_pat_[\w-]{20,}+",
    r"\d{8,10}:AA[\w-]{33}",  # Telegram
)
# A JSON Web Token starts only where a word does, or "eyJ-eyJ-..." would be read to its end again and again.
_WEB_TOKEN = r"(?<![\w-])eyJ[\w-]{8,}+(?:\.{1,2}[\w-]{8,}+){1,4}+"
_TOKEN = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_FORMATS)})|{_WEB_TOKEN}", re.ASCII)
# A block that was cut short runs to the end of its base64.
_PRIVATE_KEY = re.compile(
    r"-{4,5} ?BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
    r"(?:(?:[^-]++|-(?!---))++-{4,5} ?END [A-Z0-9 ]{1,42}-{4,5}|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)++)"
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,128}+:([^\s/]{1,256})@(?=[\w\[])")
_HEADER = re.compile(r"\b(?:bearer|authorization[\"']?: ?[\"']?(?:basic|token))\s{1,8}([\w.~+/-]{12,}+=*+)", re.ASCII)
_HINT = re.compile(
    r"pass|pw|secret|token|key(?!(?!s|val)[a-z])|pin(?<![a-z]pin)|kennwort|contrasena|senha|bearer"
    r"|authorization|credential|creds|login|mysql|phrase|y words"
)
_PASSWORD = (
    r"pass(?:word|wort|wd|phrase|code)|kennwort|mot[ _]de[ _]passe|contrasena|(?<![a-z])(?:pwd?|senha)"
    r"|(?<![a-z])pin(?:[ _]code|[ _]number)?"
)
_KEY = r"(?:api|access|secret|private|account|signing|encryption|license|master|auth)[ _-]?key"
# The value is only looked at, not consumed, because a rejected one may itself be the next label.
_ASSIGNMENT = re.compile(
    rf"(?:(?P<password>{_PASSWORD}|(?<=_)pass)|{_KEY}|secret|token|credential)"
    r"""(?:(?:\ (?:for|of|to|on)(?:\ [\w.@'-]{1,40}+){1,4}?)??                     # ... for the staging database
        (?:["']?\s{0,8}+(?P<sign>:=|=>|[:=](?![:=]))
            |\s{1,8}+(?:(?:is|was|has\ been)\s)?(?:now\ )?(?:(?:re)?set\ |changed\ )?
            (?P<verb>is|was|to|now|ist|lautet|est|es|e)(?![^\s:]):?)
        |(?P<bare>(?=\ )))
    \s{0,8}+(?=(?:b?"(?P<double>[^"\n]{1,256}+)"|b?'(?P<single>[^'\n]{1,256}+)'|`(?P<ticked>[^`\n]{1,256}+)`
        |(?P<word>\S{1,64})))""",
    re.VERBOSE,
)
_SECRET_FIELD = re.compile(
    rf"(?:(?P<password>{_PASSWORD}|(?:db|user|admin|smtp)_pass)|(?P<key>{_KEY}"
    r"|(?:access|refresh|auth|bearer|api)_?token|(?:client|api|app)_?secret)|secret|token|credential)"
    r"s?(?:_(?:value|default|const|confirmation|confirm|new|old|current|\d))?$"
)
# The answer to `has_password`, or how far `reset_password` has got.
_STATE = re.compile(r"y|n|yes|no|on|off|set|done|sent|pending|requested|expired|enabled|disabled|never|always")
# Tokens that mark a place in a list, or a piece of text, open nothing.
_NO_CREDENTIAL = re.compile(
    r"(?:(?:page|paging|pagination|next|prev|previous|continuation|continue|cursor|sync|delta|resume|resumption|scroll"
    r"|starting|start|end|forward|backward|idempotency|request|dedup|deduplication|change|lock|cancel|cancellation"
    r"|stop|eos|bos|pad|unk|sep|mask|special|design|max|input|output)[ _-]?tokens?"
    r"|cursor|idempotency[ _-]?key)"
    r"[\"']?(?: is|\s?[:=])?\s?[\"']?$"
)
_ELSEWHERE = re.compile(
    r"""<(?:password|passwd|secret|api_?key)>([^<\s]{4,256}+)</
    | \bmysql(?:dump)?\ [^\n]{0,80}?(?<=\ )-p([^\s'"]{4,64}+)
    | \b(?:use|using|enter|type|with)\ ["'`]?((?=\S{0,63}\d)(?=\S{0,63}[a-z])[^\s"'`]{6,64}+)["'`]?
        \ as\ (?:the|your|my|a)\ (?:\w{1,20}\ )?password\b(?!\ (?:hash|manager|store|field))
    | \b(?:creds|credentials|login)\b[^\n.]{0,40}?(?::|\ are|\ is)\ [\w.@-]{1,40}+\ /\ ((?=\S{0,63}\d)\S{5,63}[^\s.,;])
    | \bpassword,\ [^,\n]{1,60}+,\ is\ ((?=\S{0,63}\d)(?=\S{0,63}[a-z])\S{5,63}[^\s.,;])
    | (?:recovery|seed|mnemonic)\ (?:phrase|words)(?::|\ is|\ are)\ ((?:[a-z]{3,8}\ ){11,23}[a-z]{3,8})\b""",
    re.VERBOSE,
)
_CHANGING = re.compile(r"\b(?:(?:re)?set|chang|updat|switch|rotat|default)")
_REST_OF_WORD = re.compile(r"\S*")
_VALUE_END = re.compile(r"[&;][A-Za-z][\w.-]{0,40}=|[\"'][,}\])>]|\)\]")  # a URL's next parameter, or a quotation's end
_STAND_IN = (
    r"\[[a-z_]+\d*\]|<[a-z _-]+>|\$\{[\w:.-]+\}|\$[a-z_]+|\{\{? ?[a-z_.]+ ?\}?\}|[*x.•]{3,}|your[ _-][a-z _-]+"
    r"|none|null|true|false|redacted|required|optional|str|string|unknown|hidden|empty|unset|missing|n/a|not set"
)
_DESCRIBED = re.compile(
    rf"{_STAND_IN}|(?:the|an?|enter|user's|this field) [a-z' ]{{0,60}}(?:password|key|token|secret|required)\b"
    r"[a-z' ,.]{0,80}"
    r"|(?:(?:password|api key) )?(?:is|must|cannot|stored|kept|see) [a-z' ]{1,60}(?:\d{1,3} characters[a-z ]{0,20})?\.?"
)
_PLACEHOLDER = re.compile(
    rf"(?:{_STAND_IN}|password|[*x.]+)$|\[[a-z_]+\d*\]|<[a-z _-]+>?$|\$[{{(]|\{{[{{a-z_ ]+(?:\}}|$)|%[(s]"
    r"|<?(?:https?|arn|op|vault):|[~.]{0,2}/[a-z.]+/|[a-z_-]+(?:/[a-z_-]+)+$"
    r"|[\w/.-]+\.(?:txt|json|ya?ml|env|pem|md|toml)$"
)
_VARIABLE = re.compile(r"[A-Z]+\d?(?:_[A-Z]+\d?)+$")
_CODE = re.compile(r"[a-z_.]+(?:\(|\[[\"'a-z_])|[a-z_]+(?:\.[a-z_]+)+$|[a-z_]*_(?:password|pwd|pass)$")
_MORE_WORDS = re.compile(r"(?: [A-Za-z]{1,20}+){2,23}+(?=[.,;\n]|$)")
_MEASURE = re.compile(
    r"\d{1,4}(?:[-+][a-z-]+|[a-z]{1,2}|[+%])$|\d{1,3}-\d{1,3}$|\d{4}-\d\d-\d\d|v?\d+(?:\.\d+)+$|[a-z]{2,5}-\d{1,5}$"
    r"|#\d+$|\d\d?[/:]\d\d?(?:[/:]\d+)?$"
)
_SLUG_OR_WALLET = re.compile(r"(?:[a-z]{2,}[_-]){2,}v?\d{1,2}|0x[0-9a-f]{40}")
_UNIT = re.compile(r" (?:char|bit|byte|digit|day|second|minute|hour|time|round|iteration)")
# Names of the trade, which have the digits and capitals of a password.
_TERM = re.compile(
    r"(?:1password|lastpass|keepass(?:xc?)?|bitwarden|dashlane|keychain|keyring|[bs]crypt|argon2(?:id?|d)?|pbkdf2|md5"
    r"|(?:sha|aes|rsa|hs|rs|es|utf|base|scram-sha|pkcs|fido|oauth|wpa|ntlmv|ipv|office|auth)-?\d{1,4}|ed25519|x\.?509"
    r"|mariadb|mysql|postgresql|mongodb|github|gitlab|linkedin|paypal|youtube|icloud|iphone|macos|wifi|secretstr)"
    r"(?:[-/][a-z]+)*$"
)
# What is said of a password in German, French, Spanish and Portuguese, without accents.
_DESCRIPTION_ABROAD = re.compile(
    r"[a-z]{3,}(?:ig|lich|isch|bar|los|oire|[ai]ble|[ai]vel|[ao]ri[ao])$|(?:ab|an|ein|zuruck)?ge[a-z]{3,}t$"
    r"|(?:un|in)?(?:falsch|korrekt|sicher|geheim|schwach|bekannt|abgelaufen|vergessen|verloren|verschlusselt|verandert"
    r"|expire|oublie|change|modifie|bloque|chiffre|perime|requis|valide|facultatif|connu|simple|robuste"
    r"|(?:correc?t|valid|segur|secret|expirad|caducad|requerid|bloquead|errad|antigu?|mism)[ao]|opcional|fuerte|diferente)$"
)
_CLAUSE_END = re.compile(r"[.,;!]|\s*$|[ \t]*\n")
_DESCRIPTION = re.compile(
    r"\w+(?:ed|ing|ble|ive|less|ly|ful|ous|[ao]ry|ial|ual|[nrtc]al|[ae]nt|tic|[ts]ion|where|thing|ward)$"
    r"|(?:un|in|non)?(?:weak|strong|wrong|correct|valid|long|short|safe|secure|secret|private|public|blank|fine|good"
    r"|lost|stolen|forgotten|reset|simple|easy|unique|there|here|gone|known|ready|stale|enough|random|again|same|right"
    r"|weaker|stronger|longer|shorter|better|broken|chosen|written|given|taken|shown|hidden|overdue|obsolete|complex"
    r"|plaintext|cleartext|default|numeric|alphanumeric|lowercase|uppercase|separate|adequate|offline|online|inside"
    r"|below|above|theirs|unsure|clear|tricky|lengthy|garbage|rubbish|history|legacy|manager|policy|prompt|field"
    r"|settings|support|please|always|never|today|tomorrow|yesterday|failure|success|boolean|varchar|vault|elsewhere)$"
    r"|(?:[a-z]{3,}(?:proof|worthy|wards|wise|esque|ility)|(?:over|under|re|mis|un)(?:sent|set|kept|built"
    r"|written|done|held|known|seen|spoken|worn|sworn|drawn|thrown|read|told|spelt|typed|laid|taken)"
    r"|mediocre|insane|absurd|stupid|idiotic|moronic|foolish|childish|sloppy|shoddy|flimsy|crappy|clumsy|clunky"
    r"|dodgy|sketchy|fiddly|wonky|sturdy|robust|superb|perfect|strict|modest|generic"
    r"|cryptic|dynamic|symmetric|opaque|obscure|arcane|bizarre|strange|common|popular|familiar|similar|regular"
    r"|peculiar|particular|standard|normal|formal|global|intact|exempt|suspect|corrupt|defunct"
    r"|extinct|inferior|superior|complete|accurate|appropriate|definite|moderate|duplicate|immune"
    r"|overkill|nonsense|gibberish|harder|easier|simpler|safer|newer"
    r"|older|bigger|smaller|weakest|strongest|longest|shortest|safest|easiest|hardest|latest|newest|oldest|frozen|spoken"
    r"|forbidden|mistaken|inline|onsite|offsite|upstairs|downstairs|outside|overleaf|nearby|beneath|behind"
    r"|within|underneath|abroad|afterwards|anyway|though|however|instead|indeed|already|almost|either|neither|itself"
    r"|another|whatever|anyone|nobody|someone|everyone|minimal|maximum|minimum|paramount|alright|terrific|horrid)$"
)
# "A password is overkill" and "the trouble with the password is length" speak of passwords, and give none.
_ABOUT_PASSWORDS = re.compile(
    r"\b(?:an?|any|every|each|no|neither|whether|(?:problem|trouble|issue|point|part|thing|purpose|length|strength|source"
    r"|reason|rule|format|matters) (?:with|of|about|for|in) (?:the|a|your|this|that|my))"
    r"(?: (?:good|bad|weak|strong|long|short|secure|shared))? $"
)


def may_hold_secret(text: str) -> bool:
    return _has_long_word(text) or "://" in text or bool(_HINT.search(text.lower()))


def _has_long_word(text: str) -> bool:
    return _LONG_WORD in text.encode(errors="replace").translate(_WORD_SHAPE)


def find_secrets(text: str) -> Iterator[Span]:
    if _has_long_word(text):
        yield from (match.span() for match in _TOKEN.finditer(text) if not _is_opaque(text, match))
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in _PRIVATE_KEY.finditer(text))
    lowered = text.lower()
    if "://" in text:
        yield from (match.span(1) for match in _URL_PASSWORD.finditer(lowered) if not _PLACEHOLDER.match(match[1]))
    if _HINT.search(lowered):
        yield from (match.span(1) for match in _HEADER.finditer(lowered) if _looks_random(text[slice(*match.span(1))]))
        yield from _assigned(text, lowered)
        for match in _ELSEWHERE.finditer(lowered):
            value = match[match.lastindex or 0]
            if not (_PLACEHOLDER.match(value) or _TERM.match(value) or " the " in value or " and " in value):
                yield match.span(match.lastindex or 0)


def is_stand_in(value: str) -> bool:
    """Nothing, a marker, a variable or a few words about a secret, in the place where the secret would be."""
    return not value.strip() or bool(_DESCRIBED.fullmatch(value.strip().lower())) or is_caption(value)


def is_secret_field(name: str, value: str) -> bool:
    """Whether a field's name, in snake case, says that its whole value is a secret."""
    label = _SECRET_FIELD.search(name)
    if not label or is_stand_in(value) or _VARIABLE.match(value) or _NO_CREDENTIAL.search(name):
        return False
    if _STATE.fullmatch(value.strip().lower()) or is_interface_text(name, value):
        return False
    if label["password"] and label["password"].startswith("pin"):
        return value.isdigit() and 4 <= len(value) <= 8
    if label["password"] == "pwd" and value.startswith(("/", "~")):
        return False
    if label["password"] or label["key"]:
        return True
    return len(value) >= 8 and _looks_random(value) and not _PLACEHOLDER.match(value.lower())


def _is_opaque(text: str, match: re.Match[str]) -> bool:
    """A signed cursor, or a stretch of encoded data that starts like a token by chance."""
    before = text[max(0, match.start() - 32) : match.start()]
    if _NO_CREDENTIAL.search(before.lower()):
        return match[0].startswith("eyJ")
    return bool(re.fullmatch(r"[\w+/-]{32}", before)) and len(re.findall(r"[a-z][A-Z]|[A-Za-z][0-9]", before)) >= 4


def _assigned(text: str, lowered: str) -> Iterator[Span]:
    covered = 0
    for match in _ASSIGNMENT.finditer(lowered):
        group = match.lastgroup or "word"
        start, end = match.span(group)
        if start < covered or not _is_label(lowered, match):
            continue
        quoted, cut = group != "word", None
        if not quoted:
            cut = _VALUE_END.search(text, start, end)
            end = start + len(text[start : cut.start() if cut else end].rstrip(".,;:)\"'?`"))
            if match["sign"] and match["password"] == "passphrase" and (more := _MORE_WORDS.match(text, end)):
                end, quoted = more.end(), not is_stand_in(text[start : more.end()])
        if not _is_secret(match, text[start:end], text[end : end + 12], quoted=quoted):
            continue
        if _is_look_alike(match, text[start:end], end):
            continue
        if group == "word" and len(match[group]) == 64 and not cut and (rest := _REST_OF_WORD.match(text, start)):
            cut = _VALUE_END.search(text, start, rest.end())
            end = cut.start() if cut else rest.end()
        covered = end
        yield start, end


def _is_label(lowered: str, match: re.Match[str]) -> bool:
    before = lowered[max(0, match.start() - 40) : match.start()]
    if match[0].startswith("token") and _NO_CREDENTIAL.search(before + "token"):
        return False
    # "Send the password to …" names a person, and "the password to …" a system.
    return match["verb"] != "to" or bool(_CHANGING.search(before + match[0]))


def _is_look_alike(match: re.Match[str], value: str, end: int) -> bool:
    if match[0].startswith("pin"):
        return is_postal_code(value, match[0].rstrip(), match.string, match.start(), end)
    name = match.string[max(0, match.start() - 24) : match.start()] + (match["password"] or match[0].rstrip("\"':= "))
    return bool(match["sign"]) and is_interface_text(name, value)


def _is_secret(match: re.Match[str], value: str, after: str, *, quoted: bool) -> bool:
    lowered, bare = value.lower(), match["bare"] is not None
    if len(value) < 4 or _PLACEHOLDER.match(lowered) or _VARIABLE.match(value) or is_stand_in(value):
        return False
    if not quoted and (_CODE.match(lowered) or _TERM.match(lowered) or (value[0] in "([" and match["sign"] != "=")):
        return False
    label = match["password"]
    if label is None:
        return len(value) >= (16 if bare else 8) and _looks_random(value)
    if label.startswith("pin"):
        return value.isdigit() and len(value) <= 8 and " to" not in match[0]
    if match["sign"] == "=" or (quoted and match["sign"]):
        return True
    if quoted and not bare:
        return not _DESCRIPTION.match(lowered)
    if _MEASURE.match(lowered) or (value.isdigit() and _UNIT.match(after)):
        return False
    if re.search(r"[0-9]|[^*][@#$%^&*+][^*]|^[@#$%^&+].", value):
        return not bare or len(value) >= 6
    if match["verb"] in ("ist", "est", "es", "e") and _DESCRIPTION_ABROAD.match(value.rstrip("!")):
        return False
    # Letters alone count only where they end the clause and do not describe the password.
    if bare or len(value) < 6 or not _CLAUSE_END.match(after) or match["verb"] in ("to", "now"):
        return False
    if re.fullmatch(r"[a-z]+(?:-[a-z]+){3,}!?", lowered) or len(re.findall(r"[a-z][A-Z]", value)) > 1:
        return True
    if match["verb"] and _ABOUT_PASSWORDS.search(match.string[max(0, match.start() - 40) : match.start()]):
        return False
    return lowered.rstrip("!").isalpha() and not _DESCRIPTION.match(lowered.rstrip("!"))


def _looks_random(value: str) -> bool:
    lowered = value.lower()
    if " " in value or _MEASURE.match(lowered) or _SLUG_OR_WALLET.fullmatch(lowered):
        return False
    mixed = re.search(r"[0-9]", value) and re.search(r"[A-Za-z]", value)
    return bool(mixed) or len(re.findall(r"[a-z][A-Z]", value)) >= 4
