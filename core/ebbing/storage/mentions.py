"""Narrowing down where a person may be named."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ebbing.model.names import Name
from ebbing.storage.search import SearchQueries
from ebbing.storage.sql import AMONG, Queries, listed

_WORDS_ENOUGH = 20


class MentionQueries(Queries):
    def candidates(self, name: Name) -> set[int]:
        """Includes every memory that is tagged with the name or mentions it, unless its letters are escaped."""
        found = {
            n for tag in {name.given, name.given.strip()} for n in SearchQueries(self._db).with_property("subject", tag)
        }
        if forms := name.unspaced_forms:
            anywhere = " OR ".join("instr(joined, ?)" for _ in forms)
            # The OFFSET keeps SQLite from joining the words again for each form.
            query = f"""SELECT id FROM (SELECT id, replace(c0 || c1 || c2, ' ', '') AS joined FROM search_content
                                        LIMIT -1 OFFSET 0) WHERE {anywhere}"""
            found.update(self._db.integers(query, *forms))
        elif pieces := sorted(name.pieces, key=len, reverse=True)[:_WORDS_ENOUGH]:
            # GLOB skips ahead faster than instr. Words have none of its special characters.
            each = (f"(c0 GLOB ?{n} OR c1 GLOB ?{n} OR c2 GLOB ?{n})" for n in range(1, len(pieces) + 1))
            query = f"SELECT id FROM search_content WHERE {' AND '.join(each)}"
            found.update(self._db.integers(query, *(f"*{piece[:100]}*" for piece in pieces)))
        return found

    def with_capital(self, word: str, among: Iterable[int]) -> list[int]:
        """Those that write this ASCII word with a capital letter. The index does not know."""
        query = f"""SELECT memory FROM revisions
                    WHERE memory {AMONG} AND (instr(text || fields, ?) OR instr(text || fields, ?))"""
        return self._db.integers(query, listed(among), word.title(), word.upper())

    def in_runs(self, runs: Collection[str]) -> dict[tuple[str, str], list[int]]:
        """By scope and run, oldest first."""
        query = """SELECT (SELECT text FROM labels WHERE labels.number = scope), run, number FROM memories
                   WHERE run IN (SELECT value FROM json_each(?)) ORDER BY number"""
        found = defaultdict(list)
        for scope, run, number in self._db.execute(query, [json.dumps(list(runs))]) if runs else ():
            found[scope, run].append(number)
        return found

    def tagged(self, tags: Collection[str]) -> list[int]:
        query = "SELECT memory FROM subjects WHERE subject IN (SELECT value FROM json_each(?))"
        return self._db.integers(query, json.dumps(list(tags))) if tags else []

    def subjects(self) -> list[str]:
        return [subject for (subject,) in self._db.execute("SELECT DISTINCT subject FROM subjects")]

    def tags(self) -> Iterator[str]:
        """Every scope, request, run and source name."""
        query = """SELECT text FROM labels UNION SELECT request FROM memories UNION SELECT run FROM memories
                   UNION SELECT name FROM sources UNION SELECT request FROM stubs UNION SELECT run FROM stubs
                   UNION SELECT scope FROM stubs"""
        return (tag for (tag,) in self._db.execute(query))

    def numbers_written_since(self, number: int) -> list[int]:
        return self._db.integers("SELECT number FROM memories WHERE number > ? ORDER BY number", number)

    def numbers_created_since(self, moment: int) -> list[int]:
        return self._db.integers("SELECT number FROM memories WHERE created > ? ORDER BY number", moment)
