"""The review chain: people's decisions, signed with review keys. Confirmation and authority derive from it."""

import copy
import hashlib
import struct
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ebbing.model.decorators import lazy
from ebbing.model.enums import ORDERS, VERDICT_OF, Action, Verdict
from ebbing.model.moments import Moment
from ebbing.model.records import Checkpoint, Decision, Head, Note, Record, stored_object
from ebbing.signing.digests import encode, note_digest
from ebbing.signing.keys import is_signed_by, review_key_id
from ebbing.signing.roles import GRANTABLE, Enrolment, Role, allows

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_NUMBERS_AND_LENGTHS = struct.Struct(">5q6I").pack
# Up to this many signatures are checked one by one at opening, in about 5 ms.
_CHECKPOINT_EVERY = 32


def _message(store_id: str, decision: Decision) -> bytes:
    return encode("decision/1", store_id, *decision[:-1])


def signed(store_id: str, decision: Decision, key: Ed25519PrivateKey) -> Decision:
    return decision._replace(signature=key.sign(_message(store_id, decision)))


def link_of(decision: Decision) -> bytes:
    return hashlib.sha256(decision.signature).digest()


def _ids(listed: object) -> frozenset[int]:
    return frozenset(id_ for id_ in listed if isinstance(id_, int)) if isinstance(listed, list) else frozenset()


def _without(orders: Mapping[int, _Value], seq: object) -> dict[int, _Value]:
    return {placed: value for placed, value in orders.items() if placed != seq}


class SignedHoldTargets(dict[int, tuple[int, str]]):
    """The number and digest of each order's paper. A change makes a new one, so `index` may keep what they say."""

    index: object = None


def _row_bytes(row: Decision) -> bytes:
    """Every column. It is packed by hand because `encode` would double the time of opening a store."""
    try:
        parts = (row.commitment, row.detail.encode(), row.note_digest, row.key.encode(), row.previous, row.signature)
        return _NUMBERS_AND_LENGTHS(*row[:5], *map(len, parts)) + b"".join(parts)
    except (struct.error, TypeError, AttributeError):  # a value is not of its column's type, so it matches no real row
        return b"\xff"


class _Layers(Generic[_Key, _Value]):
    """A dictionary that is cheap to copy: copies share all but the newest entries."""

    def __init__(self) -> None:
        self._shared: dict[_Key, _Value] = {}
        self.own: dict[_Key, _Value] = {}

    def copy(self) -> "_Layers[_Key, _Value]":
        other: _Layers[_Key, _Value] = _Layers()
        if len(self.own) ** 2 > len(self._shared):
            other._shared = self.merged()
        else:
            other._shared, other.own = self._shared, dict(self.own)
        return other

    def get(self, key: _Key) -> _Value | None:
        return self.own.get(key) or self._shared.get(key)

    def merged(self) -> dict[_Key, _Value]:
        return self._shared | self.own


class ReviewChain:
    """The decisions read so far. Each is checked once; `extended` leaves this object as it is.

    `reviewers` are the pinned keys, which have every role and may enrol others. Without them nothing can be checked
    and every row is taken at its word, for browsing only.
    """

    def __init__(self, store_id: str, reviewers: Mapping[str, Ed25519PublicKey] | None) -> None:
        self.store_id = store_id
        self.reviewers = reviewers
        self.last_row: Decision | None = None
        self.head = Head(0, b"")
        self.forged: tuple[int, ...] = ()
        self.gaps: tuple[int, ...] = ()  # genuine decisions whose predecessor is lost
        self.accepted_gaps: frozenset[int] = frozenset()
        self.write_keys: tuple[int, ...] = ()
        self.sealed_write_keys: Mapping[int, Mapping[str, str]] = {}  # by write key, then by the review key it is for
        self.enrolments: Mapping[str, Enrolment] = {}
        self.policies: tuple[Decision, ...] = ()
        # The ids under each hold and restriction in force, by the decision that placed it.
        self.holds: Mapping[int, frozenset[int]] = {}
        self.restrictions: Mapping[int, frozenset[int]] = {}
        self.spared: Mapping[int, frozenset[int]] = {}  # the ids that the officer left out of each
        self.aims = SignedHoldTargets()
        self._ordered: dict[bool, frozenset[int]] = {}  # all held ids, and all restricted ones, once asked for
        self._redacted_notes: Mapping[str, str] = {}  # the digests that erasures signed, by decision
        self._by_seq: _Layers[int, Decision] = _Layers()
        self._by_memory: _Layers[int, tuple[Decision, ...]] = _Layers()
        self._about_store: _Layers[int, Decision] = _Layers()
        self._answers: _Layers[str, Decision] = _Layers()
        self._rows_hash = hashlib.sha256()
        self._checkpointed = 0  # the last decision that the newest known checkpoint covers

    def extended(self, rows: Iterable[Decision], checkpoint: Checkpoint | None = None) -> "ReviewChain":
        """The rows that a checkpoint covers, if they are exactly as the owner signed for them, need no other check."""
        chain, rows = copy.copy(self), list(rows)
        vars(chain).pop("genuine", None)
        chain._by_seq, chain._by_memory = self._by_seq.copy(), self._by_memory.copy()
        chain._about_store, chain._answers = self._about_store.copy(), self._answers.copy()
        chain._rows_hash = self._rows_hash.copy()
        covered = [row for row in rows if row.seq <= checkpoint.decision] if checkpoint else []
        chain._rows_hash.update(b"".join(map(_row_bytes, covered)))
        key = (self.reviewers or {}).get(checkpoint.key) if checkpoint else None
        vouched = bool(checkpoint and key and is_signed_by(key, checkpoint.signature, chain._checkpoint_message()))
        if vouched and covered:
            chain._checkpointed = covered[-1].seq
        for row in covered:
            chain._read(row, vouched)
        for row in rows:
            if not checkpoint or row.seq > checkpoint.decision:
                chain._rows_hash.update(_row_bytes(row))
                chain._read(row, False)
        return chain

    def new_checkpoint(self, key: Ed25519PrivateKey) -> Checkpoint | None:
        """If one is due, and this key is pinned. An enrolled reviewer could use one to rewrite others' decisions."""
        if self.forged or self.head.seq - self._checkpointed < _CHECKPOINT_EVERY:
            return None
        if (key_id := review_key_id(key.public_key())) not in (self.reviewers or {}):
            return None
        self._checkpointed = self.head.seq
        return Checkpoint(self.head.seq, key_id, key.sign(self._checkpoint_message()))

    @lazy
    def genuine(self) -> dict[int, Decision]:
        """All of them, oldest first. To look one up, `decision` is quicker."""
        return self._by_seq.merged()

    def decision(self, seq: int) -> Decision | None:
        return self._by_seq.get(seq)

    def has_signed(self, note: Note) -> bool:
        """As it was written, or as the last erasure to redact it left it."""
        decision = self.decision(note.decision)
        signed = self._redacted_notes.get(str(note.decision), decision and decision.note_digest.hex())
        return note_digest(note).hex() == signed

    def about_store(self) -> Iterable[Decision]:
        """Those that name no one memory, oldest first."""
        return self._about_store.merged().values()

    def answer_to(self, approval: str) -> Decision | None:
        """The newest, by the digest of the request for approval."""
        return self._answers.get(approval)

    @property
    def is_usable(self) -> bool:
        """A lost decision may have been a rejection or a revocation, so a person must accept the loss."""
        return bool(self.write_keys) and self.accepted_gaps.issuperset(self.gaps)

    @property
    def began_before_format_3(self) -> bool:
        return bool(self.policies) and "format" not in stored_object(self.policies[0].detail)

    def contains(self, head: Head) -> bool:
        decision = self.decision(head.seq)
        return decision is not None and link_of(decision) == head.link

    def public_key(self, key_id: str) -> Ed25519PublicKey | None:
        """A withdrawn key too, since what it signed before then stands."""
        enrolment = self.enrolments.get(key_id)
        return enrolment.key if enrolment else (self.reviewers or {}).get(key_id)

    def roles_of(self, key_id: str) -> frozenset[Role]:
        if key_id in (self.reviewers or {}):
            return frozenset(Role)
        return self.enrolments[key_id].roles if key_id in self.enrolments else frozenset()

    def ever_about(self, memory_id: int) -> tuple[Decision, ...]:
        return self._by_memory.get(memory_id) or ()

    def was_decided_on(self, memory_id: int) -> bool:
        """By a person who looked at it, and not only as a consequence of a verdict on another memory."""
        looked_at = any(d.action not in (Action.DOUBTED, Action.CLEARED) for d in self.ever_about(memory_id))
        return looked_at or self.is_held(memory_id) or self.is_restricted(memory_id)

    def is_held(self, memory: Record | int) -> bool:
        """An id tells only of what a person named. A record also knows the holds that it was written under."""
        return bool(self.holds) and self._is_under(self.holds, memory)

    def is_restricted(self, memory: Record | int) -> bool:
        return bool(self.restrictions) and self._is_under(self.restrictions, memory)

    def covers(self, record: Record) -> bool:
        return self.is_held(record) or self.is_restricted(record)

    def ids_under(self, order: int) -> frozenset[int]:
        return self.holds.get(order) or self.restrictions.get(order, frozenset())

    def _is_under(self, orders: Mapping[int, frozenset[int]], memory: Record | int) -> bool:
        if (named := self._ordered.get(orders is self.holds)) is None:
            named = self._ordered[orders is self.holds] = frozenset[int]().union(*orders.values())
        if isinstance(memory, Record):
            return memory.id in named or any(seq in orders for seq in memory.tally.orders)
        return memory in named

    def about(self, memory_id: int) -> list[Decision]:
        """The decisions that stand, oldest first."""
        standing: list[Decision] = []
        for decision in self.ever_about(memory_id):
            if decision.action == Action.UNDONE:
                after = stored_object(decision.detail).get("after")
                standing = [earlier for earlier in standing if isinstance(after, int) and earlier.seq <= after]
            else:
                standing.append(decision)
        return standing

    def last(self, memory_id: int, *actions: int) -> Decision | None:
        return next((decision for decision in reversed(self.about(memory_id)) if decision.action in actions), None)

    def is_rejected(self, memory_id: int) -> bool:
        return self._last_is(memory_id, (Action.REJECTED, Action.RETIRED), *VERDICT_OF)

    def is_discredited(self, memory_id: int) -> bool:
        """Rejected as wrong, not merely retired."""
        return self._last_is(memory_id, (Action.REJECTED,), *VERDICT_OF)

    def is_doubted(self, memory_id: int) -> bool:
        return self._last_is(memory_id, (Action.DOUBTED,), Action.CLEARED, Action.CONFIRMED)

    def is_read_only(self, memory_id: int) -> bool:
        return self._last_is(memory_id, (Action.LOCKED,), Action.UNLOCKED)

    def _last_is(self, memory_id: int, wanted: tuple[int, ...], *others: int) -> bool:
        decision = self.last(memory_id, *wanted, *others) if self._by_memory.get(memory_id) else None
        return decision is not None and decision.action in wanted

    def verdict(self, memory_id: int, commitment: bytes) -> Verdict:
        """A rejection covers every revision; a confirmation only the bytes it signed."""
        decision = self.last(memory_id, *VERDICT_OF)
        if decision is None or (decision.action == Action.CONFIRMED and decision.commitment != commitment):
            return Verdict.UNDECIDED
        return VERDICT_OF[decision.action]

    def granted_actions(self, memory_id: int, commitment: bytes, until: Moment | None = None) -> frozenset[str]:
        actions: frozenset[str] = frozenset()
        for decision in self.about(memory_id):
            if until is not None and decision.at > until:
                continue
            if decision.action in (Action.REVOKED, Action.REJECTED, Action.RETIRED):
                actions = frozenset()
            elif decision.action == Action.GRANTED and decision.commitment == commitment:
                actions |= frozenset(stored_object(decision.detail).get("actions", ()))
        return actions

    def _checkpoint_message(self) -> bytes:
        return encode("checkpoint/1", self.store_id, self._rows_hash.digest())

    def _read(self, row: Decision, vouched: bool) -> None:
        self.last_row = row
        if self.reviewers is not None and not self._is_authorised(row, vouched):
            self.forged += (row.seq,)
            return
        if row.previous != self.head.link:
            self.gaps += (row.seq,)
        self._by_seq.own[row.seq] = row
        self.head = Head(row.seq, link_of(row))
        if row.memory_id:
            self._by_memory.own[row.memory_id] = (*self.ever_about(row.memory_id), row)
            return
        detail = stored_object(row.detail)
        self._about_store.own[row.seq] = row
        if row.action in (Action.APPROVED, Action.DECLINED):
            self._answers.own[str(detail.get("approval"))] = row
        elif row.action in ORDERS:
            self._read_order(row, detail)
        elif row.action == Action.ERASURE and isinstance(redacted := detail.get("notes_redacted"), dict):
            self._redacted_notes = {**self._redacted_notes, **redacted}
        if "policy" in detail:
            self.policies += (row,)
        if self.reviewers is not None:
            self._read_custody(row, detail)

    def _read_order(self, row: Decision, detail: Mapping[str, Any]) -> None:
        self._ordered = {}
        if row.action in (Action.HOLD_RELEASED, Action.UNRESTRICTED):
            ends = detail.get("ends")
            self.holds, self.restrictions = _without(self.holds, ends), _without(self.restrictions, ends)
            self.spared, self.aims = _without(self.spared, ends), SignedHoldTargets(_without(self.aims, ends))
            return
        seq = detail.get("amends") if row.action == Action.ORDER_AMENDED else row.seq
        if not isinstance(seq, int):
            return
        taken, spared = _ids(detail.get("ids")), _ids(detail.get("spared"))
        ids = (self.ids_under(seq) | taken) - spared
        if row.action == Action.HELD or seq in self.holds:
            self.holds = {**self.holds, seq: ids}
        elif row.action == Action.RESTRICTED or seq in self.restrictions:
            self.restrictions = {**self.restrictions, seq: ids}
        else:
            return
        if spared or seq in self.spared:
            self.spared = {**self.spared, seq: (self.spared.get(seq, frozenset()) - taken) | spared}
        if isinstance(paper := detail.get("paper"), int):
            self.aims = SignedHoldTargets({**self.aims, seq: (paper, str(detail.get("digest")))})

    def _is_authorised(self, row: Decision, vouched: bool) -> bool:
        key = self.public_key(row.key)
        if key is None or not (vouched or is_signed_by(key, row.signature, _message(self.store_id, row))):
            return False
        return row.key not in self.enrolments or allows(self.roles_of(row.key), row.action, stored_object(row.detail))

    def _read_custody(self, row: Decision, detail: Mapping[str, Any]) -> None:
        self.accepted_gaps |= frozenset(detail.get("gaps", ()))
        if "write_key" in detail:
            self.write_keys += (detail["write_key"],)
            self.sealed_write_keys = {**self.sealed_write_keys, detail["write_key"]: detail.get("sealed", {})}
        if row.action == Action.ENROLLED:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(detail["key"]))
            roles = frozenset(role for role in GRANTABLE if role in detail["roles"])
            earlier = self.enrolments.get(key_id := review_key_id(key))
            # The ledger keeps no names, so a replay's note has none.
            named = row.seq if "replays" not in detail else earlier.decision if earlier else None
            self.enrolments = {**self.enrolments, key_id: Enrolment(key, roles, named, row.at)}
        elif row.action == Action.WITHDRAWN and (enrolment := self.enrolments.get(detail["key_id"])):
            self.enrolments = {**self.enrolments, detail["key_id"]: enrolment._replace(roles=frozenset(), since=row.at)}
