"""Narrowing down where a person may be named."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from ebbing.storage.sql import AMONG, Queries, listed


class MentionQueries(Queries):
    def with_capital(self, word: str, among: Iterable[int]) -> list[int]:
        """Those that write this ASCII word with a capital letter. The index does not know."""
        query = f"""SELECT memory FROM revisions
                    WHERE memory {AMONG} AND (STRPOS(text || fields, ?) OR STRPOS(text || fields, ?))"""
        return self._db.integers(query, listed(among), word.title(), word.upper())

    def in_runs(self, runs: Collection[str]) -> dict[tuple[str, str], list[int]]:
        """By scope and run, oldest first."""
        query = f"""SELECT (SELECT text FROM labels WHERE labels.number = scope), run, number FROM memories
                   WHERE run {AMONG} ORDER BY number"""
        found = defaultdict(list)
        for scope, run, number in self._db.execute(query, [listed(runs)]) if runs else ():
            found[scope, run].append(number)
        return found

    def tagged(self, tags: Collection[str]) -> list[int]:
        return self._db.integers(f"SELECT memory FROM subjects WHERE subject {AMONG}", listed(tags)) if tags else []

    def subjects(self) -> list[str]:
        return self._db.strings("SELECT DISTINCT subject FROM subjects")

    def tags(self) -> Iterator[str]:
        """Every scope, request, run and source name."""
        query = """SELECT text FROM labels UNION SELECT request FROM memories UNION SELECT run FROM memories
                   UNION SELECT name FROM sources UNION SELECT request FROM stubs UNION SELECT run FROM stubs
                   UNION SELECT scope FROM stubs"""
        return (tag for (tag,) in self._db.execute(query))

    def wordings(self, numbers: Sequence[int]) -> Iterator[tuple[int, str, str, str]]:
        """The memory, text, fields and flags of each revision."""
        return self._db.execute(
            f"SELECT memory, text, fields, flags FROM revisions WHERE memory {AMONG}", [listed(numbers)]
        )

    def subjects_of(self, numbers: Sequence[int]) -> Iterator[tuple[int, str]]:
        return self._db.execute(f"SELECT memory, subject FROM subjects WHERE memory {AMONG}", [listed(numbers)])
