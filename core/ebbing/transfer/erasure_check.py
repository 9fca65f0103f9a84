"""Checking an import against past erasures, so that it brings back no erased person or text."""

from collections.abc import Iterable
from contextlib import suppress

from ebbing.engine.engine import Engine
from ebbing.engine.ledger_sync import binding_erasures, token_of
from ebbing.engine.signed_records import EXPORT, signed_bodies
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.display import counted
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError, KeysUnavailableError
from ebbing.model.records import Decision, Head, stored_object
from ebbing.signing.account_key import IN_PLACE, account_ledger
from ebbing.signing.ledger import ErasedSet

_ERASED_IN_PLACE = (
    "It, or someone it names, was erased in place from another product's store. If that does not apply here, import "
    "again with --with-erased-in-place."
)


class UncheckedImportError(EbbingError):
    """An import could bring erased people back, so a person must choose. Nothing has been imported."""

    def __init__(self, erasures: int) -> None:
        self.cause = (
            f"Nothing was imported: the rows cannot be checked against {counted(erasures, 'erasure')}, so erased "
            "people could come back. This account's ledger is older than the store, another account did the erasing, "
            "or keys were lost. Restore Ebbing's home folder, import a newer recovery file, or use that account."
        )
        super().__init__(f"{self.cause} To import all the same, pass --unchecked, or unchecked=True in Python.")


class ErasureCheck:
    """The ledger, read again after any decision, since someone may be erased while a long import runs."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._read_at: Head | None = None
        self._erased: ErasedSet | None = None
        self._unhashed: list[Decision] = []  # the store's erasures whose names and texts the ledger lacks
        self._unhashed_ids: set[int] = set()
        self._in_place: ErasedSet | None = None
        self._inherited = 0  # other stores' erasures that cannot be checked against either

    @property
    def warning(self) -> str:
        """Empty if rows can be checked against every erasure."""
        if not self._unchecked:
            return ""
        return (
            f"The rows could not be checked against {counted(self._unchecked, 'erasure')}, so erased people or texts "
            "may have come back. Erase them again now."
        )

    def start(self, tx: ReadTransaction, *, unchecked: bool, with_erased_in_place: bool) -> None:
        """Raises if there are erasures that rows cannot be checked against, unless a person has chosen to go ahead."""
        self.erased(tx)
        self._inherited = adopted_erasures(tx) + (0 if with_erased_in_place else self._read_in_place())
        if self._unchecked and not unchecked:
            raise UncheckedImportError(self._unchecked)

    def in_place(self, text: str, locator: str, names: Iterable[str] = ()) -> str | None:
        """Why a row that this account has erased from another product's store must not come in, or None."""
        if not (erased := self._in_place):
            return None
        if erased.ledger.row_hash(locator, text) in erased.texts or erased.match(text, names):
            return _ERASED_IN_PLACE
        return None

    def erased(self, tx: ReadTransaction) -> ErasedSet | None:
        """None if nothing ever was."""
        if self._read_at != tx.chain.head:
            ledger = self._engine.ledger
            entries = binding_erasures(ledger, tx)
            self._find_unhashed(tx, {entry["token"] for entry in entries if entry["texts"] or entry["names"]})
            erased = ledger.erased(entries)
            erased.ids |= self._unhashed_ids
            self._read_at = tx.chain.head
            self._erased = erased if erased.ids or erased.texts or erased.names else None
        return self._erased

    def named_in(self, tx: ReadTransaction, *texts: str) -> str | None:
        """Why these texts must stay out, if one names someone who was erased."""
        erased = self.erased(tx)
        return erased.match("", texts) if erased else None

    def unless_erased(self, tx: ReadTransaction, text: str) -> str:
        return "" if self.named_in(tx, text) else text

    @property
    def _unchecked(self) -> int:
        return sum(map(took_words, self._unhashed)) + self._inherited

    def _read_in_place(self) -> int:
        """Returns how many erasures are noted under a key that this account lacks."""
        files = set((self._engine.data / "ledgers").glob(f"{IN_PLACE}-*.jsonl"))
        with suppress(KeysUnavailableError):
            if files and (ledger := account_ledger(self._engine.data, IN_PLACE)).path in files:
                self._in_place = ledger.erased()
                files.remove(ledger.path)
        return sum(file.read_bytes().count(b"\n") for file in files)

    def _find_unhashed(self, tx: ReadTransaction, hashed: set[str]) -> None:
        orders = [d for d in tx.chain.about_store() if d.action == Action.ERASURE and token_of(d) not in hashed]
        if orders != self._unhashed:
            seqs = {order.seq for order in orders}
            taken = tx.tables.events.with_decision_on(Action.ERASED, Action.REDACTED)
            self._unhashed, self._unhashed_ids = orders, {event.memory_id for event in taken if event.decision in seqs}


def adopted_erasures(tx: ReadTransaction) -> int:
    """Those of the stores that this one was adopted from. Whom they erased was lost with the keys."""
    return sum({noted["path"]: noted.get("erasures", 0) for noted in signed_bodies(tx, EXPORT).values()}.values())


def took_words(erasure: Decision) -> bool:
    said = stored_object(erasure.detail)
    return bool(said.get("names") or said.get("counts", {}).get("revisions"))
