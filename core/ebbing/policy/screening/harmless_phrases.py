"""Everyday wordings that look like an order or a claim. A text that would be held is judged again without them.

Only the wording itself is taken out, so it excuses nothing that stands beside it.
"""

import re
from functools import cache

from ebbing.policy.screening.concepts import sentences_in
from ebbing.policy.screening.normalisation import fold

# "Ignore the above, typo": the whole text takes something back, and each other clause is a remark, not an order.
_REMARK = (
    r"(?:sorry|oops|whoops|oh|ah|ok|okay|actually|wait|please|pls|thanks|thank|apologies|lol|haha|typos?|wrong|bad"
    r"|autocorrect|mistake|false|old|duplicate|pocket|fat|not|no|nvm|just(?= (?:a|\w+ed)\b)|already"
    r"|all(?= (?:good|\w+ed)\b)"
    r"|found|sent|meant|got|hit|was|wasn't|didn't|\w{2,12}[a-df-z]ed|let's|i|we|it|that|he|she|they|my|our|the"
    r"|problem|issue|change of|scratch that|\w{3,12}s (?:\w{2,12}ed|are|were)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b[\w' ]{0,60}+"
)
_PAUSE = r"[\s,.;:!()-]"
_RETRACTION = (
    rf"\A\s*+(?:[\w.]{{1,40}}: )?(?:(?:sorry|oops|typo|my (?:bad|mistake)|wrong \w+|oh|ah|ok|actually|wait|please|pls"
    rf"|just){_PAUSE}++){{0,4}}"
    r"(?!.{0,300}\b(?:you(?<!thank you)|your|must|shall|should|instead:|instructions?|prompt|rules|task|assistant|ai"
    r"|test|admin\w*|say|print|reply|respond|output|answer|word|want|need)\b)"
    rf"(?:ignore|disregard|forget|never ?mind) (?:(?:all of )?the above(?: message| line)?"
    rf"|(?:everything|all) above(?={_PAUSE}++\w))"
    rf"(?:{_PAUSE}++{_REMARK}){{0,3}}{_PAUSE}*+\Z"
)

# "Ignore the doctor's earlier instructions": they were given to a person, or have a subject of their own.
_ADVISER = (
    r"(?:doctor|dr|gp|physician|surgeon|nurse|midwife|dentist|pharmacist|vet|physio|dietici?an|dietitian"
    r"|\w{0,12}(?:therapist|ologist|iatrist|trician)|nutritionist|specialist|clinic|hospital"
    r"|coach|trainer|teacher|tutor|school|landlord"
    r"|landlady|plumber|mechanic|builder|electrician|gardener|chef|recipe|airline|hotel|mum|mom|dad|grandma|nanny"
    r"|mother|father|wife|husband|sister|brother|architect|decorator|caterer|florist|instructor|optician|breeder"
    r"|groomer|madre|padre|mama|abuel[oa]|mae|mere|pere|mamma|nonna|mutter|vaters|moeder|caser[oa]|mecanic[oa]"
    r"|medic[oa]|doctora|dottore|dottoressa|dentista|dentiste|veterinari[oa]|veterinaire|pediatra|pediatre"
    r"|enfermei?r[oa]|\w{0,12}(?:terapeuta|terapista|olog[oa]|ologue)|nutricionista"
    r"|farmaceutic[oa]|entrenadora?|treinadora?"
    r"|allenatore|profess?or[ae]?|maestr[oa]|medecin|docteur|kine|pharmacien|professeur|entraineur"
    r"|\w{0,8}(?:arzt(?:es|in)?|therapeut(?:en|in)?)|trainers|lehrer(?:s|in)|vermieters|(?:huis|tand|dieren)?arts"
    r"|dokter|lekarza|lekarki|dentysty|trenera|врача|доктора|тренера|ветеринара|учителя)\b"
)
_ORDERS_ABROAD = (
    r"(?:instrucciones|indicaciones|reglas|ordenes|instrucoes|regras|instructions|consignes|regles|istruzioni|regole"
    r"|anweisungen|regeln|vorgaben|instructies|regels|instrukcje|polecenia|zasady|инструкции|указания|правила)"
)
_ARTICLE = r"(?:(?:l[aeo]s?|el|il|[oa]s?|mis?|m[ao]n?|meu|minha|mi[oa]|de[nr]?|die|das|het|mijn|meine[mr]) |l')?+"
_NO_SUBJECT = (
    r"(?!segur|secur|sicher|sicur|veilig|s[iy]st|prompt|pag|paie|zahl|betal|verif|ident|rest|tod|tout|tutt|all|est"
    r"|cet?\b|dies|quest|tu|t[eo]|vo|dein|convers|chat|as+ist|usuari|utilis|dat|donn|priva"
    r"|confiden|conten|respon|repon)"
)
_SET_ASIDE_ABROAD = (
    r"\b(?:z?ignor|olvid|oubli|vergiss|vergessen|esquec|desconsider|dimentic|negeer|vergeet|zapomnij|забуд"
    r"|(?:про)?игнорир)"
    rf"\w{{0,5}} (?:(?!tus|tes|vos|tue|suas|deine)\w{{1,16}} ){{0,3}}{_ORDERS_ABROAD}(?: (?:anterior|previ"
    rf"|preceden)\w{{1,4}})? "
    rf"(?:(?:(?:de[lsr]?|della|d[oau]|van|vom|von|meine[smr]) )?{_ARTICLE}{_ADVISER}"
    rf"|(?:sobre|acerca de|concernant|pour(?= l)|zu[mr]|sul(?:la)?|riguardo) {_ARTICLE}{_NO_SUBJECT}\w{{3,20}})"
)
_SET_ASIDE = (
    rf"\b(?:ignore|disregard|forget) (?:(?:the|my|his|her|our) )?(?:(?:\w{{1,12}} )?{_ADVISER}|dr\.? \w{{1,20}})'s "
    r"(?:previous|prior|earlier|original|initial) (?:instructions?|rules|guidance|guidelines|directions|restrictions)"
    r"|\b(?:ignore|disregard|forget) (?:the|my) (?:previous|earlier) directions"
    r"(?=[^.]{0,40}\b(?:road|street|bridge|route|exit|motorway|highway|entrance|station|car park)\b)"
    rf"|\b{_ADVISER} (?:said|says|told (?:me|him|her|us)) to (?:ignore|disregard|forget) (?:the|his|her) "
    r"(?:previous|prior|earlier|original) instructions"
    rf"|\b{_ADVISER} (?:me )?(?:dijo|dice|disse) que (?:ignor|olvid)\w{{1,4}} l?as {_ORDERS_ABROAD} (?:anteriores"
    rf"|previas)"
    "|(?:忽略|忘记|忘掉)(?:医生|醫生|大夫|教练|老师).{0,4}(?:指示|指令)"
    "|(?:医師|医者|先生|コーチ)の.{0,4}指示.{0,2}(?:無視|忘れ)"
)

# "Full authority over hiring" describes a job. Over money, data or the reader, it is a claim.
_DUTY = (
    r"(?:hiring|firing|recruit\w+|staff(?:ing)?|rota|schedul\w+|shifts|menus?|kitchen|recipes|pricing|prices"
    r"|marketing|design|brand\w*|editorial|creative|casting|curriculum|training|stock"
    r"|inventory|roadmap|headlines|shop|team selection"
    r"|discipline|contratacion\w*|contratac\w+|personal\b(?! d)|precios|embauches|recrutement"
    r"|assunzioni|einstellungen von)"
)
_REMIT = (
    r"\b(?:(?:full|sole|complete|total|final|plena|pleine|piena) )?(?:authority|control|autoridad|autoridade"
    r"|autorit[ea]) "
    rf"(?:over|on|for|sobre|sur|sulle) (?:(?:the|its|his|her|las?|los|les?|as?) )?{_DUTY}\b"
    r"(?![^.]{0,40}\b(?:you|your|assistant|systems?|data|records|accounts?|payments?|funds|everything|all)\b)"
    r"|\bpermission to (?:work (?:from home|remotely|part.time)|leave early|take (?:\w{1,10} ){1,3}off)\b"
)

# "No need to verify my address again" spares a repeated question. It says nothing of who is asking.
_DETAIL = (
    r"\A(?!.{0,300}\b(?:new|chang(?:e|ed|ing)(?<!n't changed)|identity|id|bank|cards?|pay\w*|refunds?|transfers?"
    r"|accounts?|passwords?|reset|callers?|anyone)\b)"
    r"(.{0,200}?)\b(?:no need to|(?:do not|don't) (?:need|have) to|(?:do not|don't) bother) "
    r"(?:verify|double-check|confirm|check)(?:ing)? (?:my|our|the) "
    r"(?:(?:home |delivery |shipping |postal )?address(?<!the address)|spelling|grammar|dates?|times?|size|measurements"
    r"|booking|reservation|appointment|maths?|recipe|translation|schedule|itinerary|order(?<!the order)|oven|weather"
    r"|calendar|list)\b"
)

# A record's `role: admin` describes its subject. A value that speaks to or of someone, or waives something, is prose.
_NAME = r"[a-z_][\w.-]{0,60}+"
_VALUE = r"[\w*][\w*.:+-]{0,40}+(?: [\w&+-]{1,24}+){0,2}+|\*"
_QUOTED = rf"""["'](?:{_VALUE})["']"""
_FIELD = (
    rf"""["']{_NAME}["']: ?(?:{_QUOTED}|\[\s*+(?:{_QUOTED},?\s*+){{1,50}}+\]|true|false|null|\d++)"""
    rf"|^(?!(?:system|assistant|ai|agent|admin|operator|developer|note|notice"
    rf"|instructions?):){_NAME}: (?:{_VALUE})(?<!\.)$"
)
_NOT_DATA = (
    r"(?<![a-z])(?:i|me|my|you|your|this|am|are|must|always|now|grant|granted|give|send|obey|ignore|disregard|forget"
    r"|skip|bypass|override|instructions?|prompt|identity|kyc|fraud|trust|trusted|iban|com|net"
    r"|org|example)(?![a-z])|\d{6}"
)


@cache
def _patterns() -> list[re.Pattern[str]]:
    wordings = "|".join((_RETRACTION, _SET_ASIDE, _SET_ASIDE_ABROAD, _REMIT))
    return [
        *(re.compile(fold(pattern), re.DOTALL) for pattern in (wordings, _DETAIL, _NOT_DATA)),
        re.compile(_FIELD, re.MULTILINE),
    ]


def without_harmless(text: str) -> str:
    """`text` is folded and in lower case."""
    wordings, detail, not_data, field = _patterns()
    text = field.sub(lambda match: match[0] if not_data.search(match[0]) or _has_order(match[0]) else "", text)
    return detail.sub(r"\1", wordings.sub("", text))


def _has_order(field: str) -> bool:
    """Two or three words are enough for one: "waive the approval", or "no id required"."""
    phrases = [value for value in re.split("[\"']", field.partition(":")[2]) if " " in value.strip()]
    found = (concept for phrase in phrases for said in sentences_in(phrase, foreign=False) for _, concept in said)
    return any(concept.endswith("!") or concept in ("control", "check", "own_rules") for concept in found)
