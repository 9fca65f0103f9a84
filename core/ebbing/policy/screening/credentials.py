"""Secrets: tokens of known formats, private keys, and values that the text itself calls a password or key."""

import re
from collections.abc import Iterator

from ebbing.policy.screening.findings import Span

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
    r"pass|pw|secret|token|key|pin(?<![a-z]pin)|kennwort|contrasena|senha|bearer|authorization|credential"
)
# The value is only looked at, not consumed, because a rejected one may itself be the next label.
_ASSIGNMENT = re.compile(
    r"""(?:(?P<password>pass(?:word|wort|wd|phrase|code)|kennwort|mot\ de\ passe|contrasena|(?<![a-z])(?:pwd?|senha)
            |(?<=_)pass|(?<![a-z])pin(?:\ code|\ number)?)
        |(?:api|access|secret|private|account|signing|encryption|license|master|auth)[\ _-]?key|secret|token|credential)
    (?:(?:\ (?:for|of|to|on)(?:\ [\w.@'-]{1,40}+){1,4}?)??                        # ... for the staging database
        (?:["']?\s{0,8}+(?P<sign>:=|=>|[:=])
            |\s{1,8}+(?:(?:is|was|has\ been)\s)?(?:now\ )?(?:(?:re)?set\ |changed\ )?
            (?:is|was|to|now|ist|lautet|est|es|e)(?![^\s:]):?)
        |(?P<bare>(?=\ )))
    \s{0,8}+(?=(?:"(?P<double>[^"\n]{1,256}+)"|'(?P<single>[^'\n]{1,256}+)'|`(?P<ticked>[^`\n]{1,256}+)`
        |(?P<word>\S{1,64})))""",
    re.VERBOSE,
)
_REST_OF_WORD = re.compile(r"\S*")
_PLACEHOLDER = re.compile(
    r"\[[a-z_]+\]|<[a-z _-]+>?$|\$[{(]|\$[a-z_]+$|\{[{a-z_ ]+(?:\}|$)|%[(s]|[*x.]+$|https?:|~?/[a-z]+/"
    r"|(?:none|null|true|false|redacted|required|optional|string|unknown|password|hidden|empty|unset)$"
)
_CODE = re.compile(r"[a-z_.]+(?:\(|\[[\"'a-z])|[a-z_]+(?:\.[a-z_]+)+$|[a-z_]*_(?:password|pwd)$")
_MORE_WORDS = re.compile(r"(?: [A-Za-z]{1,20}+){2,23}+(?=[.,;\n]|$)")
_MEASURE = re.compile(r"\d{1,4}(?:[-+][a-z]+|[a-z]{1,2}|\+)$|\d{4}-\d\d-\d\d|v?\d+(?:\.\d+)+$|[a-z]{2,5}-\d{1,5}$")
_CLAUSE_END = re.compile(r"[.,;!]|\s*$|[ \t]*\n")
_DESCRIPTION = re.compile(
    r"\w+(?:ed|ing|ble|ive|less|ly)$|(?:weak|strong|wrong|incorrect|correct|invalid|valid|long|short|safe|secure|"
    r"insecure|secret|private|public|blank|fine|good|lost|stolen|forgotten|reset|mandatory|temporary|simple|easy|"
    r"different|unique|there|here|gone|known|ready|stale|important|necessary|enough|random|again|same|right)$"
)


def may_hold_secret(text: str) -> bool:
    return _has_long_word(text) or "://" in text or bool(_HINT.search(text.lower()))


def _has_long_word(text: str) -> bool:
    return _LONG_WORD in text.encode(errors="replace").translate(_WORD_SHAPE)


def find_secrets(text: str) -> Iterator[Span]:
    if _has_long_word(text):
        yield from (match.span() for match in _TOKEN.finditer(text))
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in _PRIVATE_KEY.finditer(text))
    lowered = text.lower()
    if "://" in text:
        yield from (match.span(1) for match in _URL_PASSWORD.finditer(lowered) if not _PLACEHOLDER.match(match[1]))
    if _HINT.search(lowered):
        yield from (match.span(1) for match in _HEADER.finditer(lowered) if _looks_random(text[slice(*match.span(1))]))
        yield from _assigned(text, lowered)


def _assigned(text: str, lowered: str) -> Iterator[Span]:
    covered = 0
    for match in _ASSIGNMENT.finditer(lowered):
        group = match.lastgroup or "word"
        start, end = match.span(group)
        if start < covered:
            continue
        if group == "word":
            end = start + len(match[group].rstrip(".,;:)\"'?"))
        quoted = group != "word"
        if (
            not quoted
            and match["sign"]
            and match["password"] == "passphrase"
            and (more := _MORE_WORDS.match(text, end))
        ):
            end, quoted = more.end(), True
        if not _is_secret(match, text[start:end], quoted=quoted, last=bool(_CLAUSE_END.match(text, end))):
            continue
        if group == "word" and len(match[group]) == 64 and (rest := _REST_OF_WORD.match(text, start)):
            end = rest.end()
        covered = end
        yield start, end


def _is_secret(match: re.Match[str], value: str, *, quoted: bool, last: bool) -> bool:
    lowered = value.lower()
    if len(value) < 4 or _PLACEHOLDER.match(lowered) or (not quoted and _CODE.match(lowered)):
        return False
    label = match["password"]
    if label is None:
        return len(value) >= (8 if match["bare"] is None else 16) and _looks_random(value)
    if label.startswith("pin"):
        return value.isdigit() and len(value) <= 8 and " to" not in match[0]
    if match["bare"] is None and (quoted or match["sign"] == "="):
        return True
    if _MEASURE.match(lowered):
        return False
    if re.search(r"[0-9]|[@#$%^&*+].|.[a-z][A-Z]", value):
        return match["bare"] is None or len(value) >= 6
    # A plain word counts only where it ends the clause and does not describe the password.
    plain = match["bare"] is None and last and len(value) >= 6 and not re.search(r" (?:to|now)$", match[0].rstrip())
    return plain and not _DESCRIPTION.match(lowered.rstrip("!").rpartition("-")[2])


def _looks_random(value: str) -> bool:
    if " " in value or _MEASURE.match(value.lower()):
        return False
    mixed = re.search(r"[0-9]", value) and re.search(r"[A-Za-z]", value)
    return bool(mixed) or len(re.findall(r"[a-z][A-Z]", value)) >= 4
