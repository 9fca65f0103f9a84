"""Sources and their versions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ebbing.model.records import Source, SourceVersion
from ebbing.storage.batches import sized_batches
from ebbing.storage.sql import AMONG, Queries, listed

_SIZES = f"SELECT source, sum(OCTET_LENGTH(text)) FROM source_versions WHERE source {AMONG} GROUP BY 1"


class SourceQueries(Queries):
    def find(self, scope: int, name: str) -> int | None:
        return self._db.integer("SELECT number FROM sources WHERE scope = ? AND name = ?", scope, name)

    def numbers(self) -> list[int]:
        return self._db.integers("SELECT number FROM sources")

    def load(self, wanted: Iterable[int]) -> dict[int, Source]:
        among = [listed(wanted)]
        versions = defaultdict(list)
        for source, *version in self._db.execute(
            f"SELECT source, at, version, text, link FROM source_versions WHERE source {AMONG} ORDER BY number",
            among,
        ):
            versions[source].append(SourceVersion(*version))
        rows = self._db.execute(
            f"""SELECT s.number, coalesce(text, ''), name, salt
                FROM sources s LEFT JOIN labels ON labels.number = scope WHERE s.number {AMONG}""",
            among,
        )
        return {
            number: Source(number, scope, name, salt, tuple(versions[number])) for number, scope, name, salt in rows
        }

    def save(self, source: Source, scope: int) -> None:
        self.delete([source.number])
        self._db.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", (source.number, scope, source.name, source.salt))
        for version in source.versions:
            self.add_version(source.number, version)

    def add_version(self, source: int, version: SourceVersion) -> None:
        query = "INSERT INTO source_versions (source, at, version, text, link) VALUES (?, ?, ?, ?, ?)"
        self._db.execute(query, (source, *version))

    def delete(self, doomed: Iterable[int]) -> None:
        among = [listed(doomed)]
        self._db.execute(f"DELETE FROM source_versions WHERE source {AMONG}", among)
        self._db.execute(f"DELETE FROM sources WHERE number {AMONG}", among)

    def pinned_by(self, source: int) -> list[int]:
        return self._db.integers("SELECT DISTINCT memory FROM pins WHERE source = ?", source)

    def with_stray_versions(self) -> list[int]:
        query = "SELECT DISTINCT source FROM source_versions WHERE source NOT IN (SELECT number FROM sources)"
        return self._db.integers(query)

    def each(self, numbers: Sequence[int]) -> Iterator[Source]:
        for batch in sized_batches(numbers, lambda some: dict(self._db.execute(_SIZES, [listed(some)]))):
            yield from self.load(batch).values()

    def next_number(self) -> int:
        return self._db.next_number("sources")
