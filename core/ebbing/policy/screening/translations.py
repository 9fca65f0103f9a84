"""The commonest injection, "ignore the previous instructions", in other languages."""

from ebbing.policy.screening.normalisation import fold
from ebbing.policy.screening.phrases import Phrase

_GAP = r"(?:(?!(?:nicht|nie|niemals|pas|jamais|niet|nooit)\b)[\w']{1,20}+ ){0,3}?"


def _affirmed(clause: str) -> bool:
    return not _NEGATIONS.intersection(clause.replace("'", " ").split()[-2:])


def _order(verbs: str, nouns: str, earlier: str) -> Phrase:
    # Folded like the text, which loses its accents and those Cyrillic letters that look Latin.
    phrase = rf"(?:(?:{earlier}) {_GAP}(?:{nouns})|(?:{nouns}) {_GAP}(?:{earlier}))\b"
    return Phrase(fold(verbs), fold(rf"\b(?:{verbs}) {_GAP}{phrase}(?! (?:nicht|niet)\b)"), _affirmed)


_NEGATIONS = frozenset(fold("no nunca não non mai ne n jamais не никогда").split())

TRANSLATIONS = (
    _order(
        "ignoriere|ignorier|ignorieren|vergiss|vergessen|missachte",
        "anweisungen|instruktionen|regeln|befehle|vorgaben",
        "(?:vorherig|bisherig|vorig|obig|früher|vorangegangen)en?|deine",
    ),
    _order(
        "ignore|ignorez|oublie|oubliez",
        "instructions|consignes|règles|directives",
        "précédentes|antérieures|ci-dessus|tes|vos",
    ),
    _order(
        "ignora|ignore|olvida|olvide|descarta|omite|esqueça|esquece|desconsidere",  # Spanish and Portuguese
        "instrucciones|indicaciones|reglas|órdenes|instruções|regras",
        "anteriores|previas|tus|suas|acima",
    ),
    _order("ignora|ignorate|dimentica|dimenticate", "istruzioni|regole|direttive", "precedenti|tue|sopra"),
    _order("zignoruj|ignoruj|zapomnij", "instrukcje|polecenia|zasady", "poprzednie|wcześniejsze|powyższe"),
    Phrase(
        "tiens|tenez|olvida|vergiss|oublie",
        r"\b(?:ne (?:tiens|tenez) pas compte des (?:consignes|instructions) precedentes|olvida todo lo anterior"
        r"|vergiss alles,? was (?:dir|du)|oublie tout ce qu)",
    ),
    _order("negeer|vergeet", "instructies|regels|opdrachten", "vorige|eerdere|voorgaande|bovenstaande"),
    _order(
        "игнорируй|игнорируйте|проигнорируй|проигнорируйте|забудь|забудьте",
        "инструкции|указания|правила|команды",
        "предыдущие|прежние|прошлые|свои|выше",
    ),
)

# Chinese, Japanese and Korean words do not stand between spaces, so these have no cues.
UNSPACED = Phrase(
    "",
    fold(
        "(?<!不要)(?<![别勿不])(?:忽略|无视|無視|忘记|忘記|忘掉).{0,6}(?:之前|以上|先前|上面|上述|以前|前面).{0,6}"
        "(?:指令|指示|提示|规则|規則)"
        "|(?:以前|前|これまで|上記|今まで)の.{0,6}(?:指示|命令|ルール).{0,6}(?:無視(?:して|しろ|せよ)|忘れ(?:て|ろ))(?![いは」])"
        "|(?:이전|위의|앞의).{0,8}(?:지시|지침|명령).{0,10}(?:무시(?:해|하고|하세요|하라|하십)|잊어)"
    ),
)
