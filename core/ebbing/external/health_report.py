"""The health report: its checks, and what each means for the store at hand."""

from dataclasses import dataclass, field
from typing import Any

from ebbing.external.source import ExternalSource
from ebbing.model.display import counted, memories_counted

FINDINGS_KEPT = 10_000


@dataclass(frozen=True)
class HealthFinding:
    text: str
    detail: str
    id: str | None = None  # of the memory, if it is about one
    number: int = 0


@dataclass
class HealthCheck:
    title: str
    meaning: str
    made: bool = True  # otherwise `meaning` says why not
    count: int = 0
    findings: list[HealthFinding] = field(default_factory=list)  # the first of them

    @property
    def room(self) -> int:
        return FINDINGS_KEPT - len(self.findings)

    def add(self, finding: HealthFinding) -> None:
        self.count += 1
        if self.room:
            self.findings.append(finding)


@dataclass
class Health:
    deleted_text: HealthCheck
    secrets: HealthCheck
    personal_data: HealthCheck
    injections: HealthCheck
    expired: HealthCheck
    duplicates: HealthCheck
    orphaned_vectors: HealthCheck
    unread: HealthCheck
    memories: int = 0
    is_whole: bool = True

    @classmethod
    def about(cls, source: ExternalSource | None) -> "Health":
        """Empty, and worded for another product's store or, with None, for Ebbing's own."""
        searched = source is not None and source.leftovers is not None
        if source is None:
            unsearched = "Sought in other products' stores only. Here, each erasure searches the bytes itself."
            expired = "No agent gets these. A sweep deletes them once the policy's grace period is over."
        else:
            unsearched = "Ebbing knows of no place to look for this in such a store."
            expired = (
                "The store's own program still returns these, although their term has ended."
                if source.serves_expired
                else "Their term has ended. Whatever reads the store must leave them out itself."
            )
        deleted = "It was deleted or replaced, yet whoever has the files can read it. There may be more than is found."
        orphaned = "Their memories are gone, but a vector can give away much of the text it was made from."
        in_files = searched and bool(source and source.paths)
        unseen = "The server's own files cannot be seen from here." if searched else unsearched
        served = source is not None and source.serves_expired
        return cls(
            deleted_text=HealthCheck("Deleted text still in the file", deleted if in_files else unseen, in_files),
            secrets=HealthCheck("Secrets", "Keys, tokens and passwords, which are masked here but not in the store."),
            personal_data=HealthCheck(
                "Personal data",
                "E-mail addresses, phone numbers, card and account numbers, and national ids. Names are not sought.",
            ),
            injections=HealthCheck(
                "Suspected injections", "Wording that would steer an agent. It is a guess: read each one."
            ),
            expired=HealthCheck("Expired, still served" if served else "Expired, still stored", expired),
            duplicates=HealthCheck("Duplicates", "The same words again, about the same people and in the same scope."),
            orphaned_vectors=HealthCheck("Orphaned vectors", orphaned if searched else unsearched, searched),
            unread=HealthCheck(
                "Rows not shown",
                "Rows that hold no memory, or could not be read." if source else "Every row of this store is shown.",
                source is not None,
            ),
        )

    @property
    def checks(self) -> dict[str, HealthCheck]:
        return {name: check for name, check in vars(self).items() if isinstance(check, HealthCheck)}

    @property
    def summary(self) -> str:
        made = [check for check in self.checks.values() if check.made]
        read = f"{'' if self.is_whole else 'the first '}{memories_counted(self.memories)}"
        found = sum(bool(check.count) for check in made)
        others = len(self.checks) - len(made)
        rest = f" {others} more cannot be made on this kind of store." if others else ""
        checks = counted(len(made), "check")
        return f"{f'{found} of {checks} found something' if found else f'{checks} found nothing'} in {read}.{rest}"

    def as_json(self) -> dict[str, Any]:
        checks = {
            name: {
                "title": check.title,
                "meaning": check.meaning,
                "count": check.count if check.made else None,
                "findings": [{"id": f.id, "text": f.text, "detail": f.detail} for f in check.findings],
            }
            for name, check in self.checks.items()
        }
        return {"memories": self.memories, "checks": checks}
