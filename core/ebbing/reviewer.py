"""What a person holding the review key can do."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, Unpack

from ebbing.backup import replay
from ebbing.backup.replay_plan import MissingEntry
from ebbing.engine.approvals import Approval, open_approvals
from ebbing.engine.engine import Engine
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import WriteTransaction
from ebbing.erasure.pipeline import decide_mentions, erase, finish_erasures
from ebbing.erasure.planner import numbers_to_erase, plan_erasure
from ebbing.erasure.receipt import Receipt
from ebbing.erasure.selector import Choices, Selector, SelectorArguments
from ebbing.model import checks
from ebbing.model.display import counted
from ebbing.model.enums import Action, Origin
from ebbing.model.ids import parse_id
from ebbing.model.memory import Memory
from ebbing.model.organisation import Organisation
from ebbing.model.records import Record
from ebbing.policy.parser import policy_text
from ebbing.privacy import holds, reappearances
from ebbing.privacy.access.draft import AccessDraft
from ebbing.privacy.entry_previews import EntryPreview, preview_entries
from ebbing.privacy.organisation import organisation_of, set_organisation
from ebbing.queries.inspector import Inspector
from ebbing.queries.memory_list import memories_numbered
from ebbing.queries.review_queue import ReviewItem
from ebbing.review import approvals, curation, store_decisions, verdicts
from ebbing.write.draft import Draft


class Reviewer:
    """`seen` takes the `commitment` of the memory as it was read, and refuses if it has changed since."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine = engine
        self.name = checks.checked_name(name, "The reviewer's name")
        store_decisions.require_role(engine)

    def queue(self, scope: str | None = None) -> list[ReviewItem]:
        """All that waits for a person, the most pressing first."""
        return Inspector(self._engine).review_items(None if scope is None else checks.checked_name(scope, "The scope"))

    def approvals(self, scope: str | None = None) -> list[Approval]:
        """The actions that wait for a person, and those whose answer the agent has not used. Oldest first."""
        with self._engine.browse() as tx:
            return open_approvals(tx, None if scope is None else checks.checked_name(scope, "The scope"))

    def approve(self, approval_id: str) -> Approval:
        """Let the agent make that call, once."""
        with self._engine.write() as tx:
            return approvals.answer(tx, self.name, approval_id, True)

    def decline(self, approval_id: str, reason: str | None = None) -> Approval:
        """The agent is told the reason."""
        with self._engine.write() as tx:
            return approvals.answer(tx, self.name, approval_id, False, reason)

    def confirm(self, memory_id: str, *, seen: str | None = None) -> Memory:
        """Let agents recall this revision, also out of quarantine. It adds no authority."""
        return self._change(lambda tx: verdicts.confirm(tx, self.name, memory_id, seen))

    def reject(self, memory_id: str, reason: str | None = None, *, seen: str | None = None) -> Memory:
        """What derives from it is withheld too, and goes to the queue."""
        return self._change(lambda tx: verdicts.reject(tx, self.name, memory_id, reason, seen))

    def retire(self, memory_id: str, reason: str | None = None) -> Memory:
        """Withdraw what no longer applies, without casting doubt on what derives from it."""
        return self._change(lambda tx: verdicts.retire(tx, self.name, memory_id, reason))

    def repin(self, memory_id: str, *, relation: str | None = None, seen: str | None = None) -> Memory:
        """Confirm it for its sources' current versions, as another relation if one is given."""
        return self._change(lambda tx: curation.repin(tx, self.name, memory_id, relation, seen))

    def supersede(self, memory_id: str, by: str) -> Memory:
        """Confirm `by` in its place, and return that. Earlier dates still show the old one."""
        return self._change(lambda tx: curation.supersede(tx, self.name, memory_id, by))

    def dismiss_conflict(self, memory_id: str, other_id: str) -> Memory:
        return self._change(lambda tx: curation.dismiss_conflict(tx, self.name, memory_id, other_id))

    def record(
        self, scope: str, kind: str, *, text: str | None = None, fields: Mapping[str, Any] | None = None, **options: Any
    ) -> Memory:
        """Write a confirmed memory. A kind with a template takes no text. Takes `Agent.remember`'s keywords."""
        scope, options = checks.checked_name(scope, "The scope"), {"origin": Origin.TRUSTED, **options}
        draft = Draft.checked(text, kind=kind, fields=fields, **options)
        return self._change(lambda tx: curation.write_confirmed(tx, self.name, scope, draft))

    def reopen(self, memory_id: str) -> Memory:
        """Undo a confirmation, a rejection, a retirement or a `supersede`."""
        return self._change(lambda tx: verdicts.reopen(tx, self.name, memory_id))

    def grant(self, memory_id: str, actions: Iterable[str], *, seen: str | None = None) -> Memory:
        """Let this revision justify these actions. Nothing derived from it inherits that."""
        return self._change(lambda tx: curation.grant(tx, self.name, memory_id, actions, seen))

    def revoke(self, memory_id: str) -> Memory:
        return self._change(lambda tx: curation.decide(tx, self.name, memory_id, Action.REVOKED))

    def set_read_only(self, memory_id: str, read_only: bool = True) -> Memory:
        """Agents can then recall it, but not revise, supersede or weaken it."""
        action = Action.LOCKED if read_only else Action.UNLOCKED
        return self._change(lambda tx: curation.decide(tx, self.name, memory_id, action))

    def keep(self, memory_id: str, keep: bool = True) -> Memory:
        """A kept memory never fades and no sweep takes it, but it can expire. This revives a faded one."""
        return self._change(lambda tx: curation.set_keep(tx, self.name, memory_id, keep))

    def set_importance(self, memory_id: str, importance: float) -> Memory:
        return self._change(lambda tx: curation.set_importance(tx, self.name, memory_id, importance))

    def revise(self, memory_id: str, text: str, *, seen: str | None = None) -> Memory:
        """Add a revision. Confirmations and grants covered the old text, so they lapse."""
        return self._change(lambda tx: curation.revise(tx, self.name, memory_id, text, seen))

    def preview_erasure(
        self,
        *,
        subject: str | None = None,
        request: str | None = None,
        scope: str | None = None,
        id: str | None = None,
        with_offered: bool = False,
        **more: Unpack[SelectorArguments],
    ) -> list[Memory]:
        """The memories that `erase` would take, derived ones included."""
        selector = Selector.of(subject=subject, request=request, scope=scope, id=id, with_offered=with_offered, **more)
        with self._engine.browse() as tx:
            return list(memories_numbered(tx, numbers_to_erase(tx, selector)).values())

    def possible_mentions(
        self, subject: str, *, scope: str | None = None, **more: Unpack[SelectorArguments]
    ) -> list[Memory]:
        """The memories that may be about the person and are undecided, the likeliest first."""
        selector = Selector.of(subject=subject, scope=scope, **more)
        with self._engine.browse() as tx:
            return list(memories_numbered(tx, list(plan_erasure(tx, selector).undecided)).values())

    def possible_entries(
        self, subject: str, *, scope: str | None = None, **more: Unpack[SelectorArguments]
    ) -> list[EntryPreview]:
        """The undecided possible mentions that are not memories, such as sources and log entries."""
        selector = Selector.of(subject=subject, scope=scope, **more)
        with self._engine.browse() as tx:
            return [entry for entry in preview_entries(tx, plan_erasure(tx, selector)) if entry.is_undecided]

    def erase(
        self,
        *,
        subject: str | None = None,
        request: str | None = None,
        scope: str | None = None,
        id: str | None = None,
        with_offered: bool = False,
        reference: str | None = None,
        **more: Unpack[SelectorArguments],
    ) -> Receipt:
        """Erase permanently. `scope` may narrow the others; `reference` is printed on the receipt."""
        selector = Selector.of(subject=subject, request=request, scope=scope, id=id, with_offered=with_offered, **more)
        return erase(self._engine, self.name, selector, reference=reference)

    def hold(
        self,
        *,
        ground: str,
        owner: str,
        review_on: date,
        note: str | None = None,
        reference: str | None = None,
        **selection: Any,
    ) -> int:
        """Keep what `erase` would take, now or later, from erasures and sweeps. Returns the hold's number."""
        terms = holds.HoldTerms(ground, owner, review_on, note)
        return self._placed(
            holds.place_hold(self._engine, self.name, Selector.of(**selection), terms, reference).number
        )

    def restrict(self, *, note: str | None = None, reference: str | None = None, **selection: Any) -> int:
        """Keep what `erase` would take, now or later, stored but unused. Returns the restriction's number."""
        return self._placed(holds.restrict(self._engine, self.name, Selector.of(**selection), note, reference).number)

    def undecided(self, number: int) -> list[Memory]:
        """The possible mentions that nobody has decided for a hold or a restriction, the likeliest first."""
        with self._engine.browse() as tx:
            return list(memories_numbered(tx, list(holds.undecided(tx, number))).values())

    def amend(
        self,
        number: int,
        *,
        take: Iterable[str] | None = None,
        spare: Iterable[str] | None = None,
        take_possible: bool = False,
        spare_possible: bool = False,
    ) -> None:
        """Decide the possible mentions of a hold or a restriction, or leave out a memory that it covers."""
        rest = {"take_possible": take_possible, "spare_possible": spare_possible}
        holds.amend(self._engine, self.name, number, take=take, spare=spare, **rest)

    def new_mentions(self) -> list[Memory]:
        """What has been written about erased people since their erasure."""
        ids = {parse_id(id_) for found in reappearances.find_reappearances(self._engine) for id_ in found.memory_ids}
        with self._engine.browse() as tx:
            return describe(tx, tx.records(ids))

    def dismiss_mentions(self, ids: Iterable[str]) -> None:
        """Sign that these `new_mentions` are someone else's, or may be kept."""
        reappearances.dismiss_reappearances(self._engine, self.name, ids)

    def release(self, number: int) -> list[Receipt]:
        """End a hold or a restriction. Erasures that were waiting for the hold then run, permanently."""
        return holds.release(self._engine, self.name, number)[1]

    def access_draft(self, subject: str, *, mask: Iterable[str] | None = None, **selection: Any) -> AccessDraft:
        """All that may be about a person, with what an access report would include and withhold."""
        from ebbing.privacy.access.builder import build_draft  # it loads every other product's reader

        selector = Selector.of(subject=subject, **selection)
        return build_draft(self._engine, selector, mask=mask).with_choices(selector.choices)

    def access_report(self, subject: str, *, previewed: AccessDraft | None = None, **options: Any) -> dict[str, Any]:
        """What is certainly theirs alone or was taken, as JSON values. It refuses to differ from `previewed`."""
        draft = self.access_draft(subject, **options)
        draft.require_previewed(previewed.code if previewed else None)
        for warning in draft.warnings:
            logging.getLogger("ebbing").warning(warning)
        return draft.report()

    def organisation(self) -> Organisation:
        with self._engine.browse() as tx:
            return organisation_of(tx)

    def set_organisation(self, **details: str | None) -> Organisation:
        """Sign the details that access reports and reply letters give. Those not named stay as they are."""
        return set_organisation(self._engine, self.name, details)

    def finish_erasures(
        self,
        *,
        take: Iterable[str] | None = None,
        spare: Iterable[str] | None = None,
        take_possible: bool = False,
        spare_possible: bool = False,
    ) -> list[Receipt]:
        """Decide possible mentions that erasures left, and scrub again after a crash or an open reader."""
        choices = Choices.of(spare, None, take, take_possible, spare_possible)
        return [*decide_mentions(self._engine, self.name, choices), *finish_erasures(self._engine, self.name)]

    def set_policy(self, policy: str | os.PathLike[str]) -> int:
        """Check and sign a preset or a TOML file as the store's policy. Returns its version."""
        return store_decisions.set_policy(self._engine, self.name, policy_text(policy))

    def rotate_write_key(self) -> None:
        store_decisions.rotate_write_key(self._engine, self.name)

    def accept_history(self, *, with_copies: bool | None = None) -> None:
        """Let agents use a store again whose history was cut or rolled back, and replay the ledger on it."""
        replay.accept_and_replay(self._engine, self.name, with_copies=with_copies)

    def done_in_copies(self) -> list[MissingEntry]:
        """What the ledger records from other copies of the store, and this one lacks. Oldest first."""
        return replay.done_in_copies(self._engine)

    def disown(self, ids: Iterable[str] | None = None) -> int:
        """Sign that these changes, or all of `done_in_copies`, are not the store's. Returns how many."""
        return replay.disown(self._engine, self.name, ids)

    def _placed(self, number: int) -> int:
        with self._engine.browse() as tx:
            if left := len(holds.undecided(tx, number)):
                said = f"{counted(left, 'possible mention')} not covered until decided"
                logging.getLogger("ebbing").warning(
                    "Order %d leaves %s: see Reviewer.undecided and amend.", number, said
                )
        return number

    def _change(self, change: Callable[[WriteTransaction], Record]) -> Memory:
        with self._engine.write() as tx:
            return describe(tx, [change(tx)])[0]
