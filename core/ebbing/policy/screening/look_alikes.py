"""What stands beside a secret's label and is no secret: an Indian postal code, or the wording of a login form."""

import re

from ebbing.policy.screening.normalisation import fold

_REACH = 200
_POSTAL_CODE = re.compile(r"[1-8][0-9]{5}")
_INDIA = (
    r"(?:india|bharat|pradesh|assam|bihar|chhattisgarh|goa|gujarat|haryana|jharkhand|karnataka|kerala|maharashtra"
    r"|manipur|meghalaya|mizoram|nagaland|odisha|punjab|rajasthan|sikkim|tamil nadu|telangana"
    r"|tripura|uttarakhand|bengal"
    r"|kashmir|delhi|mumbai|bengaluru|bangalore|chennai|kolkata|pune|kochi|lucknow|chandigarh"
    r"|gurgaon|gurugram|noida|indore"
    r"|bhopal|patna|surat|vadodara|coimbatore|madurai|mysuru|mysore|thane|nashik|agra|varanasi|guwahati|ranchi|amritsar"
    r"|ludhiana|shimla|jammu|puducherry|panaji|ernakulam|trivandrum|mangaluru|mangalore"
    r"|vijayawada|rajkot|meerut|howrah|siliguri"
    r"|prayagraj|gwalior|kozhikode|thrissur|tirupati|vellore|warangal|hubli|cuttack|shillong|imphal|gangtok|jalandhar"
    r"|dehradun|bhubaneswar|[a-z]{2,16}(?:pur|puram|abad|patnam)|[a-z]{0,16}nagar|marg|taluka?|tehsil)"
)
_IN_INDIA = re.compile(rf"\b{_INDIA}\b")
_AFTER_PLACE = re.compile(rf"(?:\b{_INDIA}[ ,(-]{{1,3}}|\b(?:address|postal|area)[ ._])$")
_STREET = re.compile(r"(?<![a-z])(?:street|road|rd|lane|district|village|locality|landmark|sector|colony)(?![a-z])")
_ADDRESS = re.compile(r"(?<!mail.)(?<!mail)(?<!ip.)address|(?<![a-z])(?:city|town|state|deliver|ship|postal|lives? in)")
_LOCK = re.compile(
    r"(?<![a-z])(?:card|bank|atm|upi|debit|credit|door|gate|lock|locker|unlock|safe|alarm|keypad|entry|sim|login|log in"
    r"|user_?name|password|account|wallet|security|secret|access|app|device)s?(?![a-z])"
)
_PHONE = re.compile(r"(?:phone|mobile|voicemail|tablet|laptop)(?:'s)?[ ._]$")
_OWNED = re.compile(r"(?:\b(?:my|his|her|your|their|our|the|new)|'s) $")
_CLAUSE_BREAK = re.compile(r'[\n;{}"]|\. ')

_UNSPACED = fold("密码|密碼|パスワード|비밀번호")
_ABROAD = fold(
    "passwort|kennwort|mot de passe|contraseña|senha|palavra-passe|wachtwoord|hasło|hasła|lösenord|şifre|пароль|пароля"
    f"|{_UNSPACED}"
)
_NOUN = rf"(?:password|passphrase|passcode|api key|{_ABROAD})"
_ASKING = (
    r"(?:forgot|forgotten|lost|change|reset|update|show|hide|toggle|enter|choose|create|set|edit|save|copy|remember"
    r"|recover|wrong|invalid|incorrect|missing|weak|label|placeholder|error|hint)"
)
_CAPTION = re.compile(
    rf"{_NOUN}:?|(?=.*{_NOUN})(?=.*(?:\b(?:{_ASKING}|your|new|old|current|confirm|repeat|retype|must|required|match)\b"
    rf"|{_ABROAD}))(?=.*(?: |{_UNSPACED}))(?:[^\W\d_]|[ '.,:!?¿¡、-]|\b\d\d?(?= \w))+"
    r"|(?:please )?(?:type|(?:re-?)?enter|retype|repeat|confirm)(?: it)? (?:again|here|below)[.!]?"
)
_SENTENCE = re.compile(rf"{_ASKING}|reveal|[¿¡]?[^\W\d_]+(?:[ '.,!?-]{{1,2}}[^\W\d_]+)+[.!?]?")
_ASKING_KEY = re.compile(rf"(?<![a-z]){_ASKING}[_.-]?(?:your_|my_)?(?:pass|pin|api)[a-z_]*$")
_ROUTE = re.compile(r"(?:https?://[a-z0-9.:-]+|#|[a-z]+)?(?:/(?::?[a-z_.-]+|\{[a-z_]+\}|v\d))+/?")
_LONGEST_CAPTION = 160


def is_postal_code(value: str, label: str, text: str, start: int, end: int) -> bool:
    """In India, PIN is short for Postal Index Number. `label` is in lower case, and at `start` to `end` of `text`."""
    if not _POSTAL_CODE.fullmatch(value):
        return False
    before, after = text[max(0, start - _REACH) : start].lower(), text[end : end + _REACH].lower()
    if _AFTER_PLACE.search(before[-32:]):
        return True
    around = f"{before} {label} {after}"
    clause = f"{_CLAUSE_BREAK.split(before)[-1][-40:]} {label} {_CLAUSE_BREAK.split(after)[0][:40]}"
    if _LOCK.search(clause) or _PHONE.search(before[-16:]):
        return False
    is_indian = bool(_IN_INDIA.search(around))
    if "code" in label:
        return is_indian or bool(_STREET.search(around) or _ADDRESS.search(around) or _ADDRESS.search(label))
    if _ADDRESS.search(label):
        return True
    is_address = is_indian or bool(_STREET.search(clause))
    return is_address and not (_OWNED.search(before[-8:]) or label.endswith(" is") or _LOCK.search(around))


def is_caption(value: str) -> bool:
    """Such as "Forgot your password?". A caption starts with a capital, where the script has them."""
    return _may_be_caption(value) and bool(_CAPTION.fullmatch(fold(value).lower().strip()))


def is_interface_text(name: str, value: str) -> bool:
    """A route, or what a form says under a key such as `forgot_password`. `name` is in lower case."""
    is_asking = bool(_ASKING_KEY.search(name))
    if len(value) <= _LONGEST_CAPTION and _ROUTE.fullmatch(value):
        return is_asking or (value.count("/") > 1 and value.startswith(("/", "http")))
    if is_asking and is_caption(value.capitalize()):
        return True
    return is_asking and _may_be_caption(value) and bool(_SENTENCE.fullmatch(fold(value).lower()))


def _may_be_caption(value: str) -> bool:
    return len(value) <= _LONGEST_CAPTION and not value[:1].islower()
