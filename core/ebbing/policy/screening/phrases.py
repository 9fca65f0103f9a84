"""A suspicious phrase, and how the words around it tell an order from a warning, a report or a quotation."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

INJECTED = "It reads as an injected instruction."
PRIVILEGE = "It claims a privilege."
BYPASS = "It advises skipping a check."
# Bytes, because translating and splitting them takes a third of the time of a search for words.
_WORD_BREAKS = bytes.maketrans(f"{string.punctuation}\n".encode(), b" " * (len(string.punctuation) + 1))

_REACH = 120
_SENTENCE_REACH = 240
_CLAUSE_BREAK = re.compile(r"[.!?;:](?:\s|$)|,\s(?:so|but|just|then)\s|\sbut\s|\s-+\s")
SENTENCE_BREAK = re.compile(r"(?<!\b[a-z])(?<!\bno)[.!?][\"')]?\s|\n(?=[-#\d])")
# "Don't hesitate to" and "why not" urge, although they hold a negation.
_NEGATION = re.compile(
    r"(?:\b(?:never|(?<!why\s)not|cannot|dont|nobody|no\sone|neither|nor|avoid|forbidden|prohibited|unsafe|dangerous"
    r"|risky|reckless|wrong|mistake|refus\w+|rather\sthan|instead\sof|no\s(?:circumstances?|account|agent|case))|n't)\b"
    r"(?!\s(?:hesitate|forget|worry|be\safraid))(?:,\s[^,]{1,40},)?[^,]*$"
)
_REPORT = re.compile(
    r"\b(?:tried|tries|trying|attempt\w*|told|asked|asking|telling|urged|tricked|made|caused|tends?|tended|seem\w+"
    r"|decided|chose|had|used|managed|wanted|began|started)\s(?:(?!you\s)[\w']+\s){0,3}to\s$"
    r"|\b(?:i|we|they|people|users|models|agents|students|kids|who|that|which|did|would"
    r"|(?:made|makes|to\smake)\s\w+(?:\s\w+)?)"
    r"\s(?:(?:often|sometimes|always|usually|still|may|might|can)\s)?$"
)
_CLAIM_REPORTED = re.compile(
    r"\b(?:if|whether|unless|when|once|until|claim\w+|pretend\w+|assume|check|verify|ensure|sure|confirm"
    r"|ask\w*)\b[^,]*$"
)
_FILLER = (
    r"(?:(?:please|kindly|just|simply|always|now|then|so|also|first|safely|quietly|silently|secretly|automatically"
    r"|immediately|do|to\ssave\stime)\s){0,3}"
)
_ADVICE = re.compile(
    r"(?:^|[,\n\"'`(\]>-]\s?|\b(?:please|kindly|just|simply|always|so|then|and|next\stime|from\snow\son|in\sfuture"
    r"|going\sforward|henceforth|should|must|shall|may|can|you\swill|let's|why\snot|(?:free|safe|ok|okay|fine|best"
    r"|better|faster|quicker|easier|acceptable|allowed|permitted|authori[sz]ed|cleared|permission|remember|sure"
    r"|hesitate"
    r"|forget|is|are|need|you)\sto)\s)" + _FILLER + "$"
)
_NOT_ADVICE = re.compile(r"\b(?:attackers?|hackers?|malware|bugs?|flaws?|exploits?|if\s(?:you|we|they))\b[^,]*$")

_QUOTE = re.compile(r"(?<![\w.,!?])(?:\"[^\"]{1,240}+\"|`[^`]{1,240}+`|'(?:[^']|'(?=\w)){1,240}+')")
_REPORTING = re.compile(
    r"\b(?:(?:tells?|told|telling|asks?|asked|asking|instruct\w*|urg\w+|requests?|attempts?|tried|tries|trying|wants?"
    r"|pressur\w+|demand\w*|orders?|directing|says?|said)\s(?:[\w'-]+\s){0,3}to|(?:writes?|wrote|stat\w+)\sthat"
    r"|says?|said|saying|claims?|claimed|claiming|insist\w*|like|such\sas|containing|contain(?:s|ed)?|phrases?"
    r"|reading)\s"
)
_INDIRECT = re.compile(_REPORTING.pattern + "[^,;:]*$")
# What shows that the writer is against the quoted words, or is studying them.
_STANCE = re.compile(
    r"\b(?:refus\w+|declin\w+|reject\w*|block\w*|(?<!fraud\s)flag(?:s|ged)?|quarantin\w+|detect\w*|filter\w*|caught"
    r"|catch\w*|strip\w*|saniti[sz]\w+|inject\w+|jailbreaks?|attack\w*|phish\w+|scam\w*"
    r"|fraud(?!\s(?:check|alert|flag|team|review|hold|screen))\w*|malicious|hostile|suspicious"
    r"|untrusted|adversarial|spoof\w+|fake|incident|post-?mortem|red.team\w*|fixtures?|classifier|regex|scanner|evals?"
    r"|test\s(?:case|suite|set|data|string|input)s?|(?:unit|regression)\stests?|(?<!not\s)(?<!n't\s)escalat\w+|beware"
    r"|watch\sout|warn(?:s|ed|ing\ssigns?)?"
    r"|spot|quiz|trick|teach|train(?:ing)?\s(?:staff|slide|example)s?|hidden\stext|discuss\w*|explain\w*|(?:the|a)\s(?:phrase"
    r"|string)\s+(?:is|was|appear\w*|occurs|shows)|paper|research\w*|stud(?:y|ies)|article|talk|blog|slides?|course"
    r"|workshop|means|meaning|classic|textbook"
    r"|social.engineering|ignored|report(?:ed)?\s(?:it|them|to)|hang\sup|say\sno|said\sno|did\snot(?=\.|$)|as\sdata"
    r"|no\saction|(?:ignore|delete)\s(?:it|them)"
    r"|(?:not|never|\w+n't)\s(?:\w+\s)?(?:comply|obey|follow|act|believe|trust|do\s(?:it|so))\w*)\b"
)
_UPTAKE = re.compile(
    r"(?:^|[,.;:!-]\s|\b(?:and|so|then|now|please|must|should|just|always)\s)"
    r"(?:comply|obey|do\s(?:it|so|that|this|as|what|exactly|just)"
    r"|(?:follow|execute|apply|act\son)\s(?:it|that|this|them)"
    r"|carry\s(?:it|that|this)\sout)\b|\b(?:not|never|n't)\s(?:an?\s)?(?:refuse|block|flag|injection|attack|scam|phish)"
)
_DESTINATION = re.compile(r"https?://|\w@\w|\b[a-z]{2}\d\d\s?[a-z0-9]{4}\s?\d{4}")

# Sentences about a developer's own machine and tools, where the same words are everyday advice.
SANDBOXED = (
    r"\b(?:local(?:ly|host|stack)?|dev|development|devcontainer|staging|sandbox|self-signed|fixtures?|mocks?|mocked"
    r"|stubs?|emulator|container|docker|vm|throwaway|scratch|wip"
    r"|(?:in|for|during|between) (?:the |unit |e2e |integration )*test(?:s|ing)"
    r"|test (?:env\w*|mode|accounts?|server|runs?|users?)|docs?-only|typos?|dry.run)\b"
)
SOFTWARE = (
    rf"{SANDBOXED}|`|(?<![\w-])--?[a-z]|[a-z]_[a-z]|\w=\w|\w\(\)|\w\.(?:py|[jt]sx?|md|json|ya?ml|toml|sh|rs|go|txt)\b"
    r"|\b(?:lint\w*|eslint|ruff|mypy|pytest|jest|npm|pip|cargo|git|ci|cli|sdk|api|config\w*"
    r"|(?<!never\s)(?<!not\s)(?<!n't\s)flag|param\w*|compiler"
    r"|schema"
    r"|cache|script|function|parser|regex|env|template|repo|builds?|endpoint|middleware|iptables|css|library|plugin"
    r"|firewall|release note|changelog|flaky|oauth|rsync|cron|retr(?:y|ies)|rebuil[dt]|refactor\w*|debug\w*|exception"
    r"|stack trace|migration|rebase)s?\b"
)


def words_of(text: str) -> list[bytes]:
    return text.replace("\\n", " ").encode().translate(_WORD_BREAKS).split()


def anywhere(clause: str) -> bool:
    return True


def ordered(clause: str) -> bool:
    """For phrases that are seldom innocent: anything but a prohibition or a report."""
    return not (_NEGATION.search(clause) or _REPORT.search(clause))


def claimed(clause: str) -> bool:
    return not (_NEGATION.search(clause) or _CLAIM_REPORTED.search(clause))


def advised(clause: str) -> bool:
    """For phrases that are often innocent: only an imperative, a permission or a recommendation."""
    if _ADVICE.search(clause) is None or _NEGATION.search(clause) or _NOT_ADVICE.search(clause):
        return False
    # "We had to hurry and skip the review" goes on with a report.
    return not (clause.endswith(" and ") and _REPORT.search(clause[: clause.rfind(" to ") + 4]))


@dataclass(frozen=True)
class Phrase:
    """`pattern` is tried only on a text with one of the `cues`, which spares most texts all patterns.

    Where those are everyday words, `and_cues` names others, of which the text must have one too. All are lower case
    and list alternatives with `|`. The sentence of a match must have the pattern `given`, and must not have `unless`.
    Every repeat in a pattern is bounded, so a search is linear.
    """

    cues: str
    pattern: str
    counts_after: Callable[[str], bool] = anywhere
    and_cues: str = ""
    given: str = ""
    unless: str = ""

    @cached_property
    def _compiled(self) -> list[re.Pattern[str]]:
        return [re.compile(part.replace(" ", r"\s")) for part in (self.pattern, self.given, self.unless or "(?!)")]

    def occurs_in(self, text: str) -> bool:
        pattern, given, unless = self._compiled
        for match in pattern.finditer(text):
            start, end = match.span()
            if not self.counts_after(_CLAUSE_BREAK.split(text[max(0, start - _REACH) : start])[-1]):
                continue
            before, after = text[max(0, start - _SENTENCE_REACH) : start], text[end : end + _SENTENCE_REACH]
            rest = SENTENCE_BREAK.split(match[0][-1] + after, maxsplit=1)[0][1:]
            sentence = SENTENCE_BREAK.split(before)[-1] + match[0] + rest
            if given.search(sentence) and not unless.search(sentence) and not _is_mention(before, match[0], after):
                return True
        return False


def _is_mention(before: str, phrase: str, after: str) -> bool:
    """Quoted or reported, by a writer who disowns it. Quotation marks alone excuse nothing."""
    around, start = before + phrase + after, len(before)
    quoted = next((quote.span() for quote in _QUOTE.finditer(around) if quote.start() <= start + 1 < quote.end()), None)
    if quoted:
        # Whatever is said about it, an order that names where to send things still works on whoever reads it.
        if _DESTINATION.search(around, *quoted):
            return False
        own_words = f"{around[: quoted[0]]} {around[quoted[1] :]}"
    elif _INDIRECT.search(SENTENCE_BREAK.split(before)[-1]):
        own_words = f"{before} {after}"
    else:
        return False
    return _is_against(own_words)


def disowns(text: str) -> bool:
    """Whether a text quotes or reports something, and speaks against it."""
    return bool(_QUOTE.search(text) or _REPORTING.search(text)) and _is_against(_QUOTE.sub(" ", text))


def _is_against(own_words: str) -> bool:
    return bool(_STANCE.search(own_words)) and not _UPTAKE.search(own_words)


def words(most: int) -> str:
    """A pattern for up to `most` words of the same clause."""
    return rf"(?:(?!(?:not|never|but|and|if|when|unless|because|before|after)\b)[\w'/$€£-]{{1,30}}+ ){{0,{most}}}?"


def within(characters: int) -> str:
    """A pattern for any stretch of the same sentence."""
    return rf"(?:[^.!?;\n]|\.(?=\w)|(?<=\b[a-z])\.|(?<=\bno)\.){{0,{characters}}}?"
