"""The names that people give to a memory's parts, in a table's header or in free-form metadata."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from ebbing.formats.fields.spellings import count_or_none, fraction_or_none, time_or_none
from ebbing.formats.fields.values import names_in, rest_of
from ebbing.formats.table_guess import Role
from ebbing.model.words import fold

MAX_HEADING_CHARACTERS = 500  # a longer one is kept, but suggests no role
# Without case, accents, spaces or punctuation. Where several are present, the first here wins.
_NAMES = {
    Role.TEXT: "text memory memorytext content memorycontent fact observation pagecontent document documents note "
    "notes body message statement memories summary description value data "
    "inhalt notiz texte contenu texto contenido testo",
    Role.OWNER: "subjects userid user owner ownerid username useremail actorid customerid customer person personid "
    "uid client clientid customername author email subject who benutzer utilisateur usuario",
    Role.CREATED: "createdat created createdon createddate createdtime createtime creationdate creationtime "
    "datecreated timecreated timestamp insertedat addedat added dateadded recordedat datetime date time ts when "
    "erstellt datum fecha",
    Role.EXPIRES: "expiresat expires expireson expiry expirydate expiration expirationdate expirationtime expireat "
    "expirytime validuntil validto ttl ttlseconds ttlminutes ttlhours ttldays ablauf",
    Role.IMPORTANCE: "importance importancescore salience weight priority wichtigkeit importancia",
    Role.LAST_ACCESS: "lastaccess lastaccessed lastaccessedat lastrecalled lastrecalledat lastrecall accessedat "
    "lastused lastusedat",
    Role.RECALLS: "recalls recallcount accesscount timesrecalled usecount hits",
    Role.KIND: "kind memorytype type category",
    Role.ID: "id ids memoryid uuid key",
}
_MEANINGS = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_UNIT = re.compile(r"\(.*\)|\[.*\]|[ _-](?:utc|iso|ms|epoch|unix|ts|timestamp|seconds)$")
_INNER_RANK = 100
_READERS: dict[Role, tuple[str, Callable[[Any], Any]]] = {
    Role.OWNER: ("owners", lambda value: names_in(value) or None),
    Role.CREATED: ("created", time_or_none),
    Role.EXPIRES: ("expires", time_or_none),
    Role.IMPORTANCE: ("importance", fraction_or_none),
    Role.LAST_ACCESS: ("last_access", time_or_none),
    Role.RECALLS: ("recalls", count_or_none),
}
_KINDS = {"semantic": "fact", "episodic": "episode", "procedural": "procedure", "procedural_memory": "procedure"}


def bare(heading: str) -> str:
    return re.sub(r"[\W_]+", "", fold(heading))


@lru_cache(maxsize=4096)
def meaning_of(heading: str) -> tuple[Role, int] | None:
    """The role that a heading suggests, and its rank among those that do; lower is better."""
    if len(heading) > MAX_HEADING_CHARACTERS:
        return None
    if found := _MEANINGS.get(bare(heading)) or _MEANINGS.get(bare(_UNIT.sub("", heading.lower()))):
        return found
    outer, _, inner = heading.rpartition(".")
    if outer and (found := meaning_of(inner)):
        if found[0] is Role.ID and (whose := meaning_of(outer)) and whose[0] is Role.OWNER:
            return whose
        return found[0], found[1] + _INNER_RANK
    return None


def ranked(headings: Iterable[str]) -> list[tuple[Role, str]]:
    meanings = [(meaning, heading) for heading in headings if (meaning := meaning_of(heading))]
    return [(role, heading) for (role, _), heading in sorted(meanings, key=lambda found: found[0][1])]


def described(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments for a ForeignMemory, from whichever keys say so. A value that does not fit stays in `extra`."""
    found: dict[str, Any] = {}
    used = []
    for role, key in ranked(key for key in metadata if isinstance(key, str)):
        name, read = _READERS.get(role, ("", None))
        if read and name not in found and (value := read(metadata[key])) is not None:
            found[name] = value
            used.append(key)
    return {**found, "extra": rest_of(metadata, *used)}


def kind_of(label: object) -> str:
    word = str(label).strip().lower()
    return word if word in _KINDS.values() else _KINDS.get(word, "note")
