"""Finding other people in a text that is to be disclosed. It errs towards finding one."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from anyascii import anyascii

from ebbing.erasure.other_people import KnownPeople, directory_words, others_contacts
from ebbing.model.name_words import LETTERS, gender_of, is_given_name, starts_sentence, word_list
from ebbing.model.names import Name, Span, name_of
from ebbing.model.person import ADDRESS, PERSONAL_ID, PHONE, Person, identifiers_in, is_identifier
from ebbing.model.words import fold, is_unspaced, words
from ebbing.privacy.people.name_detection import detect_people
from ebbing_resources import read_text

_OWN = "\0"  # stands in for each character of the requester's names
_WORD = re.compile(rf"(?:[OD]['’])?{LETTERS}(?:-{LETTERS})*")
_BEFORE = re.compile(rf"(?:(?P<word>{LETTERS}(?:-{LETTERS})?|\d+\w?)[.,]?|(?P<joined>[&+/]))\s?$")
_AFTER = re.compile(rf"(?:(?P<owns>['’]s\b)|,? (?:who |also |still |always |never |now )?(?P<word>{LETTERS}))")
_REST_OF_SENTENCE = re.compile(r"[^.!?\n]{0,120}")
_SAINTS = ("st", "saint")
_MOST_SOUGHT = 50
_NEARBY = 30  # characters


@cache
def _texts() -> dict[str, str]:
    return tomllib.loads(read_text("third_parties.toml"))


@cache
def _list(name: str) -> frozenset[str]:
    return frozenset(fold(_texts()[name]).split())


@cache
def _honoured() -> re.Pattern[str]:
    listed = _texts()["honorifics"].split()
    after, before = ("|".join(word for word in listed if is_unspaced(word) is wanted) for wanted in (True, False))
    name = r"[\u4e00-\u9fff\u30a0-\u30ff\uac00-\ud7af]{1,4}"
    return re.compile(rf"{name}(?<![客皆객])\s?(?:{after})|(?<!\w)(?:{before}) {LETTERS}")


class ThirdParties:
    """`known` are the names of the people whom the store or the officer knows of."""

    def __init__(self, person: Person, known: Iterable[str], masked: Iterable[str] = ()) -> None:
        self._person = person
        # Someone known only as ana.ruiz@example.com is still Ana.
        mailboxes = (each.written.partition("@")[0] for each in person.identifiers if each.kind == ADDRESS)
        self._own_words = person.name_words or {word for mailbox in mailboxes for word in words(mailbox)}
        generic = word_list("roles") | _list("ordinary")
        others = [name_of(name) for name in known if not self.is_own(name) and fold(name) not in generic]
        self._known = KnownPeople(others)
        self._masked = list(map(name_of, masked))
        whole = (name.given for name in others if " " in name.given and not is_identifier(name.given))
        self._parts = {word for name in whole for word in words(name) if len(word) > 2}
        self._id_kinds = {ADDRESS, PHONE, *(identifier.kind for identifier in person.identifiers)}

    def is_own(self, tag: str) -> bool:
        return self._person.is_tag(tag) or any(name.key == name_of(tag).key for name in self._person.names)

    def spans_in(self, text: str) -> list[Span]:
        """Other people's names, addresses, numbers and ids."""
        own = [span for name in self._person.whole for span in name.spans(text)]
        known = [*self._known.named_in(text), *self._identifiers(text)]
        if len(known) > _MOST_SOUGHT:  # a list of other people; each one would take a pass over the text
            return [(0, len(text))]
        named = (span for name in (*known, *self._masked) for span in _spans_of(name, text))
        characters = list(text)
        for start, end in own:
            characters[start:end] = _OWN * (end - start)
        rest = "".join(characters)
        found = [*named, *self._names(rest), *others_contacts(self._person, text)]
        found += (match.span() for match in _honoured().finditer(rest))
        return sorted({(start, end) for start, end in found if rest[start:end].strip(_OWN)})

    def relations_in(self, text: str) -> list[str]:
        """Words such as "daughter", which tell of someone without naming them."""
        found, before = [], ""
        for word in _WORD.findall(text):
            plain = fold(word)
            if plain in _list("relations") or (plain in _list("acquaintances") and before in _list("possessives")):
                found += [word] if plain not in self._own_words else []
            before = plain
        return found

    def is_in_label(self, label: str) -> bool:
        """A file name, a scope or a reference writes names in any case, and joins them with any sign."""
        spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", label)
        said = set(words(spaced)) - self._own_words - word_list("everyday") - _list("ordinary")
        is_named = any(word in self._parts or (len(word) > 2 and _is_given(word)) for word in said)
        return is_named or bool(self.spans_in(label) or self.relations_in(spaced))

    def _identifiers(self, text: str) -> Iterator[Name]:
        for each in identifiers_in(text):
            is_personal = each.kind in self._id_kinds or PERSONAL_ID.fullmatch(each.kind) or each.written[0] == "@"
            if is_personal and not self._person.is_identified(each.written):
                yield name_of(each.written)

    def _names(self, text: str) -> Iterator[Span]:
        """In a text without the requester's names."""
        run: list[re.Match[str]] = []
        for match in _WORD.finditer(text):
            word, plain = match[0], fold(match[0])
            is_ordinary = any(plain in listed for listed in _never_names())
            if run and (is_ordinary or not word[0].isupper() or text[run[-1].end() : match.start()] != " "):
                yield from self._name_in(text, run)
                run = []
            if is_ordinary or len(word) < 2:
                continue
            if word[0].isupper():
                run.append(match)
            elif plain not in self._own_words and _is_small_name(text, match):
                yield match.span()
        yield from self._name_in(text, run) if run else ()

    def _name_in(self, text: str, run: list[re.Match[str]]) -> Iterator[Span]:
        """`run` is capitalised words in a row."""
        person, place = self._person, _Surroundings.of(text, run[0].start(), run[-1].end())
        strangers = [word for word in run if not self._own_words.issuperset(words(word[0]))]
        if not strangers:
            if person.is_anothers_title(place.before) or place.before in _list("relations"):
                yield place.start, place.end
            return
        is_thing = any(fold(word[0]) in directory_words("things") for word in run)
        if not place.acts and (place.before in _SAINTS or (is_thing and not (place.is_titled or place.owns))):
            return
        named = next((word for word in strangers if self._is_listed(word, place, len(run))), None)
        if named:
            # Any word has a capital at the start of a sentence.
            yield named.start() if place.opens and named is not run[0] else place.start, place.end
            return
        # Its capital is the sentence's.
        has_starter = place.opens and not place.owns and _is_starter(fold(run[0][0]))
        if has_starter and len(run) == 1:
            return
        if unknown := [word for word in strangers if not word[0].isupper()]:
            shares_a_name = strangers[0] is not run[0] or (len(strangers) < len(run) and not place.opens)
            if shares_a_name or place.is_a_persons(len(unknown), starts_with_verb=_is_verb(fold(run[0][0]))):
                yield run[1].start() if has_starter else place.start, place.end

    def _is_listed(self, word: re.Match[str], place: "_Surroundings", length: int) -> bool:
        """Whether it is a given name, or part of a known person's name, and used as one."""
        plain, is_first = fold(word[0]), place.opens and word.start() == place.start
        if word[0].isupper() and len(plain) < 4:  # an abbreviation, more often than not
            return bool(gender_of(plain))
        if not (plain in self._parts or any(map(_is_given, plain.split("-")))):
            return False
        if place.acts or place.owns or length > 1:
            return True
        is_everyday = plain in word_list("everyday") and not gender_of(plain)
        if is_first and (is_everyday or plain in _list("months") or plain in directory_words("ambiguous")):
            return _is_verb(place.after) or place.after in ("from", "next", "upstairs", "downstairs")
        if plain in _list("months"):
            return place.before in _list("before") - {"by", "and", "for"}
        return place.before != "in"


class _Surroundings(NamedTuple):
    """What stands around some capitalised words."""

    start: int
    end: int
    before: str
    after: str
    opens: bool  # a sentence
    acts: bool  # as only a person does
    owns: bool
    is_addressed: bool  # as in "gave the key to"

    @classmethod
    def of(cls, text: str, start: int, end: int) -> "_Surroundings":
        nearby = max(start - _NEARBY, 0)
        earlier, later = _BEFORE.search(text, nearby, start), _AFTER.match(text, end)
        before = fold(earlier["word"] or "and") if earlier else ""
        after, owns = (fold(later["word"] or ""), bool(later["owns"])) if later else ("", False)
        opens = starts_sentence(text, start) and before not in word_list("titles")
        acts = after in _list("verbs") or (_is_verb(after) and _goes_on_about_someone(text, end))
        is_addressed = not _list("dealings").isdisjoint(words(text[nearby:start]))
        return cls(start, end, "" if opens else before, after, opens, acts, owns, is_addressed)

    @property
    def is_titled(self) -> bool:
        return self.before in word_list("titles") and self.before not in _SAINTS

    def is_a_persons(self, length: int, *, starts_with_verb: bool) -> bool:
        """For words that no list has."""
        if self.owns or self.is_titled:
            return True
        if self.before in _list("places") or self.before[:1].isdigit():
            return False
        if self.before in ("of", "from", "to"):  # the verb in "Ana of Leeds wants" is Ana's
            return self.is_addressed
        if self.acts or self.before in _list("articles"):
            return self.acts
        is_subject = self.after in _list("weak_verbs") or self.after.endswith("ed")
        if self.opens:
            return length > 1 and (is_subject or not starts_with_verb)
        cues = (word_list("roles"), _list("relations"), _list("acquaintances"), _list("before"))
        return length > 1 or (is_subject and self.after not in ("and", "a")) or any(self.before in cue for cue in cues)


@cache
def _never_names() -> tuple[frozenset[str], ...]:
    lists = ("ordinary", "articles", "relations", "possessives", "before", "places")
    return word_list("titles"), word_list("roles"), *map(_list, lists)


def _is_starter(word: str) -> bool:
    """The exceptions are names too."""
    is_common = any(word in _list(name) for name in ("starters", "verbs", "weak_verbs"))
    return is_common and word not in ("will", "can", "ma", "mora")


def _is_verb(word: str) -> bool:
    """By its ending, in English."""
    return word in _list("weak_verbs") or (len(word) > 3 and word.endswith(("s", "ed", "ing")) and word != "this")


def _is_given(word: str) -> bool:
    return any(is_given_name(form) or _is_common_given(form) for form in {word, anyascii(word)})


def _is_common_given(word: str) -> bool:
    return bool(gender_of(word)) or word in directory_words("given")


def _is_small_name(text: str, word: re.Match[str]) -> bool:
    """One that was typed without its capital, or in a script that has none."""
    plain = fold(word[0])
    if len(plain) < 3 or not (is_given_name(plain) or _is_common_given(plain)):
        return False
    after = _AFTER.match(text, word.end())
    acts = bool(after and (after["owns"] or fold(after["word"]) in _list("verbs")))
    return acts or (plain not in word_list("everyday") and _is_common_given(plain))


def _goes_on_about_someone(text: str, start: int) -> bool:
    rest = match[0] if (match := _REST_OF_SENTENCE.match(text, start)) else ""
    return not _list("personal").isdisjoint(words(rest)) or bool(detect_people(rest)[1])


def _spans_of(name: Name, text: str) -> list[Span]:
    """All of the text, if the name is in it but cannot be told apart from the rest."""
    return list(name.spans(text)) or ([(0, len(text))] if name.is_in(text) else [])
