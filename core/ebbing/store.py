"""The public face: a store, from which agents and reviewers are made."""

import os
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ebbing.audit.report import Verification
from ebbing.audit.verification import verify
from ebbing.embedding.embedder import Embedder, EmbeddingFunction
from ebbing.engine.embeddings import EmbeddingStatus
from ebbing.engine.engine import Engine, store_path
from ebbing.engine.memory_builder import describe
from ebbing.external.tables.choices import TableChoices
from ebbing.keys.reminder import log_reminder
from ebbing.model import checks
from ebbing.model.enums import Origin
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Memory
from ebbing.model.moments import Clock, to_moment
from ebbing.model.progress import Progress, no_progress
from ebbing.queries.memory_list import each_memory
from ebbing.transfer.source_lists import read_sources
from ebbing.write import source_versions
from ebbing.write.draft import checked_version

# These are slow to load, and the window and most commands use few of them, so the methods import them.
if TYPE_CHECKING:
    from ebbing.agent import Agent
    from ebbing.retention.sweep import Sweep
    from ebbing.reviewer import Reviewer
    from ebbing.transfer.import_report import ImportReport


class Store:
    """One signed SQLite file. Safe to share between threads, across a fork, and between processes on one machine."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        clock: Clock | None = None,
        policy: str | os.PathLike[str] | None = None,
        embedder: EmbeddingFunction | None = None,
    ) -> Self:
        """Open the store at `path`. If it is absent it is created.

        `policy` is a preset's name or a TOML file. A new store is made under it; one that is under another raises.
        With an `embedder`, a function from a list of texts to a vector for each, recall also goes by meaning.
        """
        checked = None if embedder is None else Embedder(embedder)
        is_new = not os.path.lexists(store_path(path))
        engine = Engine.open(path, clock=clock, create=True, policy=policy)
        if is_new:
            log_reminder(engine)
        if checked:
            engine.recall_cache.embeddings.use(checked)
        return cls(engine)

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def agent(self, scope: str, name: str = "agent", *, max_origin: str = Origin.TRUSTED) -> "Agent":
        """A writer confined to one scope. With `max_origin="untrusted"`, all it writes is untrusted."""
        from ebbing.agent import Agent

        return Agent(self._engine, scope, name, max_origin)

    def reviewer(self, name: str) -> "Reviewer":
        """A person whose decisions are signed with the review key. Raises if this account lacks that key."""
        from ebbing.reviewer import Reviewer

        return Reviewer(self._engine, name)

    def set_source_version(
        self, scope: str, source: str, version: str, *, text: str | None = None, link: str | None = None
    ) -> None:
        """Say which version of a source is current. Memories pinned to another become stale at once."""
        scope = checks.checked_name(scope, "The scope")
        listed = (
            checks.checked_name(source, "The source's name"),
            checked_version(version),
            checks.optional_text(text, "The source's text"),
            checks.optional_text(link, "The source's link"),
        )
        source_versions.set_versions(self._engine, scope, [listed])

    def update_sources(self, scope: str, path: str | os.PathLike[str], *, encoding: str | None = None) -> list[str]:
        """Set versions from a CSV file, or from a folder by content hash. Returns the names that changed."""
        return source_versions.set_versions(
            self._engine, checks.checked_name(scope, "The scope"), read_sources(Path(path), encoding)
        )

    def import_from(
        self,
        path: str | os.PathLike[str],
        scope: str | None = None,
        *,
        owners_as_scopes: bool = False,
        unchecked: bool = False,
        with_erased_in_place: bool = False,
        encoding: str | None = None,
    ) -> "ImportReport":
        """Import another product's store, a table or an export, as `ebbing import` does. `path` may be a URL.

        It raises if the rows cannot be checked against every erasure, unless `unchecked` is true.
        """
        # The readers of all formats take long to load, and most programs never import.
        from ebbing.external.detection import locate
        from ebbing.external.location import check_outside, is_url
        from ebbing.transfer.importer import import_memories

        choices = TableChoices(encoding=encoding) if encoding else None
        source = locate(str(path) if is_url(path) else Path(path).expanduser(), choices)
        if source.table and source.table.ambiguities:
            doubts = " ".join(source.table.ambiguities)
            raise InvalidInputError(f"{source.location}: {doubts} Use `ebbing import` or the window to choose.")
        check_outside(source, self._engine.path)
        return import_memories(
            self._engine,
            source,
            scope,
            owners_as_scopes=owners_as_scopes,
            unchecked=unchecked,
            with_erased_in_place=with_erased_in_place,
        )

    def memories(self, scope: str | None = None, *, at: datetime | None = None) -> list[Memory]:
        """Every memory whatever its status, oldest first, now or at another time. Reinforces nothing."""
        return list(each_memory(self._engine, scope, None if at is None else to_moment(at, "at")))

    def get(self, memory_id: str) -> Memory:
        """One memory as it stands now. Reinforces nothing."""
        with self._engine.browse() as tx:
            return describe(tx, [tx.record(memory_id)])[0]

    def embed(
        self,
        *,
        download: bool = False,
        model_folder: str | os.PathLike[str] | None = None,
        replace: bool = False,
        progress: Progress = no_progress,
    ) -> int:
        """Embed what has no vector yet, with the store's embedder or the built-in model. Returns how many.

        The built-in model comes from `model_folder`, or with `download` from huggingface.co, unless it is here
        already. `replace` discards another model's vectors.
        """
        return self._engine.recall_cache.embeddings.embed(
            progress, download=download, model_folder=model_folder, replace=replace
        )

    def embedding_status(self) -> EmbeddingStatus:
        return self._engine.recall_cache.embeddings.status()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the store while it is in use. Later erasures list the backup on their receipts."""
        from ebbing.backup.backups import back_up

        back_up(self._engine, store_path(path))

    @staticmethod
    def restore(
        path: str | os.PathLike[str],
        backup: str | os.PathLike[str],
        *,
        reviewer: str,
        clock: Clock | None = None,
        with_copies: bool | None = None,
    ) -> None:
        """Put the backup at `path`, with later erasures, corrections, rejections, revocations and holds replayed on it.

        What was done only in a copy of the store is left out, unless `with_copies` is True.
        """
        from ebbing.backup.restore import restore

        name = checks.checked_name(reviewer, "The reviewer's name")
        restore(store_path(path), store_path(backup), name, clock, with_copies=with_copies)

    def sweep(self, scope: str | None = None, *, dry_run: bool = False, confirm_date: date | None = None) -> "Sweep":
        """Delete what the policy's retention and budget no longer allow, and scrub its bytes.

        After a year without use the clock may be wrong, so it raises unless `confirm_date` is today's date.
        """
        from ebbing.retention.sweep import sweep

        return sweep(self._engine, scope, dry_run=dry_run, confirm_date=confirm_date)

    def verify(self) -> Verification:
        """Check every signature, both chains and the anchor."""
        return verify(self._engine)
