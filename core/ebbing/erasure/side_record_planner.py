"""Planning what an erasure does to sources, labels, logs, notes and the register, once its memories are planned."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, cached_property
from pathlib import PurePath

from ebbing.engine.hold_coverage import hold_targets
from ebbing.engine.ledger_sync import first_made, number_of
from ebbing.engine.signed_records import EXPORT, ORGANISATION, signed_bodies, stored_requests
from ebbing.engine.transaction import ReadTransaction
from ebbing.erasure.bystanders import Bystanders
from ebbing.erasure.matcher import MemoryMatcher
from ebbing.erasure.plan import ErasurePlan
from ebbing.erasure.selector import SelectorKind
from ebbing.erasure.side_records import LOG_KINDS, Fate, SideRecord
from ebbing.erasure.side_records import SideRecordKind as Kind
from ebbing.erasure.store_search import source_strings
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.moments import NEVER
from ebbing.model.names import Name
from ebbing.model.records import Source, stored_object
from ebbing.model.words import strings_in, words

_NAMED_THEM = "loses what else stands for the subject"
_NAMES_THEM, _OTHERS_TOO = "names the subject", "names the subject and someone else"

_TextsLeft = Callable[[SideRecord], list[str]]  # what redacting the entry would leave


class SideRecordPlanner:
    """Adds to `plan` all that it lists besides memories."""

    def __init__(self, tx: ReadTransaction, plan: ErasurePlan, matcher: MemoryMatcher) -> None:
        self._tx, self._tables, self._plan, self._matcher = tx, tx.tables, plan, matcher
        self._selector, self._people = plan.selector, Bystanders(tx, plan.selector)
        self._scopes_with_sources: dict[str, bool] = {}  # and whether any of those stays
        self._labels_taken: dict[str, bool] = {}  # for every label, if a person is sought

    def fill(self) -> None:
        seeks_a_person = bool(self._selector.names or self._selector.terms)
        self._plan_sources()
        if seeks_a_person:
            self._plan_scopes()
            self._plan_agents()
        self._plan_logs()
        if seeks_a_person:
            self._plan_notes()
            self._plan_named_labels()
        self._plan_requests()
        if seeks_a_person:
            self._plan_exports()
        for number, details in signed_bodies(self._tx, ORGANISATION).items():
            if self._mentions(*details.values()):
                self._list(SideRecord(Kind.ORGANISATION, number, Fate.REDACTED, _NAMES_THEM))
        self._plan_holds_and_restrictions()

    def _plan_sources(self) -> None:
        for source in self._tables.sources.each(self._tables.sources.numbers()):
            if self._selector.covers(source.scope):
                self._plan_source(source)
                self._plan_source_name(source)
                stays = self._plan.sources_erased[-1:] != [source.number]
                self._scopes_with_sources[source.scope] = self._scopes_with_sources.get(source.scope) or stays

    def _plan_source(self, source: Source) -> None:
        plan, selector, people, number = self._plan, self._selector, self._people, source.number
        mentioned, named_after = self._mentions(*source_strings(source)), self._mentions(source.name)
        named = named_after or (
            selector.by in (SelectorKind.REQUEST, SelectorKind.SOURCE) and selector.is_value(source.name)
        )
        pinning = self._tables.sources.pinned_by(number)
        # A redaction drops the pins that name the person.
        staying = [n for n in pinning if n not in plan.erased and not (named_after and n in plan.redacted)]
        whole_scope = selector.by is SelectorKind.SCOPE and bool(selector.value)
        terms = self._matcher.terms_in(Kind.SOURCE.id(number), source_strings(source))
        rest = Kind.SOURCE_REST.id(number)
        is_held = any(n in plan.held for n in staying)
        if_taken = Fate.HELD if is_held else Fate.REDACTED

        def left(entry: SideRecord) -> list[str]:
            return source_strings(people.for_entry(entry).source_without(source, entry.fate))

        # A source that never got a version exists only because memories pinned it.
        if not staying and (named or whole_scope or (pinning and not source.versions)):
            why = "is named after the subject" if named_after else "goes with its memories"
            can_redact = mentioned and not named
            entry = self._list(SideRecord(Kind.SOURCE, number, Fate.ERASED, why, can_redact, people.certain(terms)))
            if entry.fate is not Fate.SPARED:
                (plan.sources_erased if entry.fate is Fate.ERASED else plan.sources_redacted).append(number)
            if entry.fate is Fate.REDACTED:
                self._plan_rest(entry, left)
        elif mentioned and not is_held:
            texts = (version.text for version in source.versions if self._mentions(version.text))
            shared = not named_after and any(map(people.names_another, texts))
            fate, why = (Fate.REDACTED, _OTHERS_TOO) if shared else (Fate.ERASED, _NAMES_THEM)
            entry = self._list(SideRecord(Kind.SOURCE, number, fate, why, terms=people.certain(terms)))
            if entry.fate is not Fate.SPARED:
                plan.sources_redacted.append(number)
                self._plan_rest(entry, left)
        elif mentioned or self._matcher.hashes_of(rest):  # the name waits for a release, or went in an earlier step
            if self._plan_rest(SideRecord(Kind.SOURCE, number, Fate.REDACTED, _NAMED_THEM), left, if_taken):
                plan.sources_redacted.append(number)
        elif terms and self._list_possible(Kind.SOURCE, number, terms, if_taken) is Fate.REDACTED:
            plan.sources_redacted.append(number)
        if terms:
            plan.moot.add(rest)

    def _plan_source_name(self, source: Source) -> None:
        """A source cannot be renamed, so taking it erases it."""
        plan, id_, number = self._plan, Kind.SOURCE_NAME.id(source.number), source.number
        if self._mentions(source.name) or not (terms := self._matcher.terms_in(id_, [source.name])):
            return
        if plan.sources_erased[-1:] == [number]:
            plan.moot.add(id_)
            return
        staying = [n for n in self._tables.sources.pinned_by(number) if n not in plan.erased]
        if_taken = Fate.HELD if any(n in plan.held for n in staying) else Fate.ERASED
        if self._list_possible(Kind.SOURCE_NAME, number, terms, if_taken) is not Fate.ERASED:
            return
        if staying:
            why = f"has “{terms[0]}” in its name, which stays until the memories pinned to it are erased"
            plan.entries[id_] = replace(plan.entries[id_], fate=Fate.POSSIBLE, why=why)
            return
        plan.sources_erased.append(number)
        if plan.sources_redacted[-1:] == [number]:
            plan.sources_redacted.pop()

    def _plan_scopes(self) -> None:
        """Lists those whose names may be the subject's."""
        plan, tables, matcher = self._plan, self._tables, self._matcher
        scopes = {*tables.labels.scopes(), *self._scopes_with_sources}

        @cache
        def in_logs_or_stubs() -> set[str]:
            logged = {scope for scope, _ in self._logged}
            return logged | {stub.scope for stub in tables.stubs.every() if stub.number not in plan.stubs}

        for number, text, _, _ in tables.labels.rows():
            id_, self._labels_taken[text] = Kind.SCOPE.id(number), False
            is_sought = (text in scopes or matcher.hashes_of(id_)) and self._selector.covers(text)
            if not is_sought or self._mentions(text) or not (terms := matcher.terms_in(id_, [text])):
                continue
            stays = self._scopes_with_sources.get(text) or not self._is_emptied(text)
            if stays or matcher.hashes_of(id_) or text in in_logs_or_stubs():
                self._labels_taken[text] = self._list_possible(Kind.SCOPE, number, terms, Fate.ERASED) is Fate.ERASED
            else:  # the name goes with the last thing in it
                plan.moot.add(id_)

    def _plan_agents(self) -> None:
        """Lists those whose names may be the subject's."""
        plan, tables, selector = self._plan, self._tables, self._selector
        in_logs = cache(lambda: {agent for scope, agent in self._logged if selector.covers(scope)})
        for number, text, _, _ in tables.labels.rows():
            id_ = Kind.AGENT.id(number)
            is_settled = Kind.SCOPE.id(number) in plan.entries or text in self._tx.policy.kinds
            if is_settled or self._mentions(text) or not (terms := self._matcher.terms_in(id_, [text])):
                continue
            used = set(tables.labels.acted_on(number))
            if selector.within:
                used.intersection_update(tables.memories.numbers_in(selector.within))
            # The name goes with the last memory that has it, if this erasure takes that.
            goes = not used.isdisjoint(plan.erased) and not tables.memories.ids_of(used - plan.erased.keys())
            if (used and not goes) or self._matcher.hashes_of(id_) or text in in_logs():
                self._labels_taken[text] = self._list_possible(Kind.AGENT, number, terms, Fate.ERASED) is Fate.ERASED
            else:
                plan.moot.add(id_)

    @cached_property
    def _logged(self) -> set[tuple[str, str]]:
        """The scope and the agent of each log entry that involves none of the plan's memories."""
        gone = set(self._plan.touched.values())
        return {(row.scope, row.texts[0]) for row in self._tables.side_tables.every() if gone.isdisjoint(row.memories)}

    def _is_emptied(self, scope: str) -> bool:
        return all(number in self._plan.erased for number in self._tables.memories.numbers_in(scope))

    def _plan_named_labels(self) -> None:
        plan, tables, covers = self._plan, self._tables, self._selector.covers
        is_named = cache(lambda text: self._labels_taken.get(text) or self._mentions(text))
        not_theirs = {*self._tx.policy.kinds, *(scope for scope in tables.labels.scopes() if not covers(scope))}
        plan.named_labels.extend(
            n for n, text, _, _ in tables.labels.rows() if is_named(text) and text not in not_theirs
        )
        # While a scope has memories, its stubs lead other erasures to them.
        is_emptied = cache(self._is_emptied)
        swept = (stub for stub in tables.stubs.every() if is_named(stub.scope) and covers(stub.scope))
        plan.stubs.update((stub.number, stub.id) for stub in swept if is_emptied(stub.scope))

    def _plan_logs(self) -> None:
        plan, selector, people, labels = self._plan, self._selector, self._people, self._labels_taken
        gone = {*plan.touched.values(), *plan.stubs.values()}
        # A surname that no memory will have can only be theirs, as when an agent has deleted the memory that had it.
        parts = {word for name in selector.names if type(name) is Name for word in words(name.given) if len(word) > 2}
        lone = {
            part for part in people.unshared(parts) if not self._tables.text_index.has_together([part], plan.touched)
        }
        for row in self._tables.side_tables.every():
            tags = {SelectorKind.SCOPE: row.scope, SelectorKind.RUN: row.run, SelectorKind.REQUEST: row.request}
            is_tagged = (
                selector.is_value(tags.get(selector.by, "")) or labels.get(row.scope) or labels.get(row.texts[0])
            )
            named = is_tagged or self._mentions(row.scope, *row.strings)
            in_part = bool(lone) and not named and row.table == "recalls" and people.is_alone_in(row.texts[-1], lone)
            gave = not gone.isdisjoint(row.memories)
            kind, is_sought = LOG_KINDS[row.table], selector.covers(row.scope) and not (gave or in_part)
            # A label has an entry of its own.
            said = (*(name for name in (row.scope, row.texts[0]) if name not in labels), *row.texts[1:])
            terms = self._matcher.terms_in(kind.id(row.number), said) if is_sought else ()
            rest, left = Kind.LOG_REST.id(row.number), self._masking(row.texts[-1])
            was_named = kind is Kind.LOG and self._matcher.hashes_of(rest)
            if was_named or (kind is Kind.LOG and terms):
                plan.moot.add(rest)
            if was_named and is_sought and not named:
                self._plan_rest(SideRecord(kind, row.number, Fate.REDACTED, _NAMED_THEM), left)
            elif terms and not named:
                if self._list_possible(kind, row.number, terms, Fate.ERASED) is Fate.ERASED:
                    plan.side_rows.append((row.table, row.number))
            elif gave or ((named or in_part) and selector.covers(row.scope)):
                why = "involves one of these memories" if gave else "has a part of the name" if in_part else _NAMES_THEM
                # An approval is signed for one exact call. Only a recall's query is free text.
                goes_whole = gave or in_part or is_tagged or self._mentions(row.scope, *row.strings[:-1])
                can_redact = kind is Kind.LOG and not goes_whole
                entry = self._list(SideRecord(kind, row.number, Fate.ERASED, why, can_redact, people.certain(terms)))
                if entry.fate is Fate.ERASED:
                    plan.side_rows.append((row.table, row.number))
                elif entry.fate is Fate.REDACTED:
                    self._plan_rest(entry, left)

    def _plan_notes(self) -> None:
        plan, people, chain = self._plan, self._people, self._tx.chain
        # A receipt repeats its erasure's note, and lists the paths of backups. The two are erased together.
        receipts = map(stored_object, self._tables.decisions.receipts().values())
        paths = {receipt.get("erasure"): "\n".join(strings_in(_paths_in(receipt))) for receipt in receipts}
        for seq, note in self._tables.decisions.notes().items():
            decision = chain.genuine.get(seq)
            is_free_text = decision is not None and decision.action != Action.ERASURE
            terms = self._matcher.terms_in(Kind.NOTE.id(seq), [note.reason]) if is_free_text and note.reason else ()
            named = self._mentions(note.reason, paths.get(seq, ""))
            if seq in chain.holds and terms and plan.held and not named:
                self._list_possible(Kind.NOTE, seq, terms, Fate.HELD)
            was_named = not named and self._matcher.hashes_of(Kind.NOTE_REST.id(seq))
            if seq in chain.holds or not (named or terms or was_named):
                continue
            plan.moot.update((Kind.NOTE.id(seq), Kind.NOTE_REST.id(seq)) if terms else ())
            about = self._tx.records([decision.memory_id] if decision else [])
            if any(
                not self._selector.covers(r.scope) or r.number in plan.erased or r.number in plan.held for r in about
            ):
                continue

            def left(entry: SideRecord, reason: str = note.reason) -> list[str]:
                return [people.for_entry(entry).redacted(reason)]

            if was_named:
                self._plan_rest(SideRecord(Kind.NOTE, seq, Fate.REDACTED, _NAMED_THEM), left)
            elif not named:
                self._list_possible(Kind.NOTE, seq, terms, Fate.REDACTED)
            else:
                shared = is_free_text and people.names_another(note.reason)
                fate, why = (Fate.REDACTED, _OTHERS_TOO) if shared else (Fate.ERASED, _NAMES_THEM)
                entry = self._list(SideRecord(Kind.NOTE, seq, fate, why, is_free_text, people.certain(terms)))
                if entry.fate is Fate.ERASED:
                    plan.notes_erased.append(seq)
                elif entry.fate is Fate.REDACTED:
                    self._plan_rest(entry, left)

    def _plan_requests(self) -> None:
        plan, selector = self._plan, self._selector
        for request in stored_requests(self._tx):
            said = self._mentions(request.scope, *request.texts)
            entry = SideRecord(Kind.REQUEST, request.number, Fate.ERASED, "is the subject's, and loses their names")
            if selector.by is SelectorKind.SCOPE and selector.is_value(request.scope):
                entry = replace(entry, why="was made in the scope", can_redact=False)
            elif self._people.are_theirs(request.names):
                if request.is_open and not plan.answers(request):
                    plan.requests_kept.append(request.number)
                    continue
            elif not said and self._mentions(*request.names):
                entry = replace(entry, fate=Fate.SPARED, why="seems to be someone else's, who shares a name")
            else:
                entry = replace(entry, fate=Fate.REDACTED, why="is someone else's, and names the subject")
                if self._plan_masking(entry, request.texts, named=said, others=request.names):
                    plan.requests.append(request.number)
                continue
            # Even if it is spared, an open request is answered by this erasure.
            if self._list(entry).fate is not Fate.SPARED or (request.is_open and entry.fate is Fate.ERASED):
                plan.requests.append(request.number)

    def _plan_exports(self) -> None:
        for number, export in signed_bodies(self._tx, EXPORT).items():
            entry = SideRecord(Kind.EXPORT, number, Fate.REDACTED, _NAMES_THEM)
            if self._plan_masking(entry, (PurePath(export["path"]).stem,), named=self._mentions(export["path"])):
                self._plan.exports.append(number)

    def _plan_masking(
        self, entry: SideRecord, texts: tuple[str, ...], *, named: bool, others: Collection[str] = ()
    ) -> bool:
        """For someone else's request, or an export's file name. Returns whether it changes."""
        terms, rest = _without(self._matcher.terms_in(entry.id, texts), others), entry.kind.rest.id(entry.number)
        if terms:
            self._plan.moot.add(rest)
        if named:
            if (entry := self._list(replace(entry, terms=self._people.certain(terms)))).fate is not Fate.SPARED:
                self._plan_rest(entry, self._masking(*texts), others=others)
            return entry.fate is not Fate.SPARED
        if self._matcher.hashes_of(rest):  # the name went in an earlier step
            return self._plan_rest(replace(entry, why=_NAMED_THEM), self._masking(*texts), others=others)
        return bool(terms) and self._list_possible(entry.kind, entry.number, terms, Fate.REDACTED) is Fate.REDACTED

    def _plan_holds_and_restrictions(self) -> None:
        """A hold keeps its names until it is released. So does a restriction that reaches further than the erasure."""
        selector, chain = self._selector, self._tx.chain
        for seq, target in hold_targets(self._tx).items():
            order = chain.genuine[seq]
            if first_made(order) > selector.written_by or not target.names:
                continue
            if target.by == SelectorKind.SUBJECT:
                named = self._people.are_theirs(target.names)
            else:
                is_same = target.by == selector.by != SelectorKind.ID and selector.is_value(target.names[0])
                named = is_same or self._mentions(*target.names)
            if not (named or (selector.by is SelectorKind.SCOPE and selector.is_value(target.scope or ""))):
                continue
            if seq in chain.holds:
                why = "keeps the name until it is released"
                self._list(SideRecord(Kind.HOLD, number_of(order), Fate.HELD, why, can_redact=False))
                continue
            is_on_the_scope = (target.by, target.names[0]) == (SelectorKind.SCOPE, selector.within)
            is_wider = selector.within not in (None, target.scope) and not is_on_the_scope
            fate, why = (Fate.SPARED, "also covers other scopes") if is_wider else (Fate.ERASED, _NAMES_THEM)
            entry = self._list(SideRecord(Kind.RESTRICTION, number_of(order), fate, why, can_redact=False))
            if entry.fate is Fate.ERASED:
                self._plan.restrictions.append(seq)

    def _plan_rest(
        self, entry: SideRecord, left: _TextsLeft, if_taken: Fate = Fate.REDACTED, others: Collection[str] = ()
    ) -> bool:
        """Lists a nickname, a shared first name or a learned id that outlasts the name. Returns whether it goes."""
        kind, texts, for_entry = entry.kind.rest, left(entry), self._people.for_entry
        found = _without(self._matcher.terms_in(kind.id(entry.number), texts), others)
        terms = tuple(term for term in found if any(map(for_entry(replace(entry, terms=(term,))).mentions, texts)))
        self._plan.moot.add(entry.id)
        if not terms or self._list_possible(kind, entry.number, terms, if_taken) is not Fate.REDACTED:
            return False
        self._plan.entries[entry.id] = replace(entry, terms=(*entry.terms, *terms))
        return True

    def _list(self, entry: SideRecord) -> SideRecord:
        """Adds it to the plan with the fate that the officer chose, if any, and returns it as added."""
        fate = Fate(self._selector.choices.entries.get(self._plan.prefix + entry.id, entry.fate))
        fate = entry.fate if fate is Fate.POSSIBLE else fate  # it has gained the name since an earlier step
        if self._selector.written_by == NEVER and fate is not entry.fate:
            if entry.fate is Fate.HELD:
                raise InvalidInputError(f"A legal hold keeps {entry.id} until it is released.")
            if fate is Fate.REDACTED and not entry.can_redact:
                raise InvalidInputError(f"The entry {entry.id} cannot be redacted, only spared or erased.")
        elif entry.fate is Fate.HELD or (fate is Fate.REDACTED and not entry.can_redact):
            fate = entry.fate  # in a replay, the number may be another entry's
        self._plan.entries[entry.id] = entry = replace(entry, fate=fate)
        return entry

    def _list_possible(self, kind: Kind, number: int, terms: tuple[str, ...], if_taken: Fate) -> Fate:
        """Adds an entry that may be about the subject, and returns its fate. A held one waits for the release."""
        choices = self._selector.choices
        rest = {None: Fate.POSSIBLE, True: if_taken, False: Fate.SPARED}[choices.take_rest]
        fate = Fate(choices.entries.get(self._plan.prefix + kind.id(number), rest))
        fate = fate if fate in (Fate.POSSIBLE, Fate.SPARED) else if_taken
        entry = SideRecord(kind, number, fate, f"has “{terms[0]}”, so it may be theirs", False, terms, if_taken)
        self._plan.entries[entry.id] = entry
        return fate

    def _mentions(self, *texts: str) -> bool:
        return any(map(self._selector.is_mentioned_in, texts))

    def _masking(self, *texts: str) -> _TextsLeft:
        return lambda entry: list(map(self._people.for_entry(entry).masked, texts))


def _without(terms: tuple[str, ...], others: Collection[str]) -> tuple[str, ...]:
    """Those that share no word with these names of someone else."""
    theirs = {word for name in others for word in words(name)}
    return tuple(term for term in terms if theirs.isdisjoint(words(term)))


def _paths_in(receipt: dict[str, object]) -> list[object]:
    copies = receipt.get("copies")
    return [copy.get("path") for copy in copies if isinstance(copy, dict)] if isinstance(copies, list) else []
