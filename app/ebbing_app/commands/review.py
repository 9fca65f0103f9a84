"""Commands that list what waits for review, and decide it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import click

from ebbing import Approval, Reviewer
from ebbing.model.display import one_line
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Memory, memory_json, shown_origin
from ebbing.model.moments import moment_iso, to_iso
from ebbing.service.audit import decision_seqs, log_entries
from ebbing.service.memories import open_inspector
from ebbing.service.review import (
    ID_LENGTH,
    WAITING,
    ReviewCase,
    argument_texts,
    atomic_reviewer,
    difference,
    find_action,
    find_case,
    get_precedents,
    open_actions,
)
from ebbing.service.stores import open_store
from ebbing_app import terminal
from ebbing_app.notices import note_if_empty
from ebbing_app.terminal import FILE, print_table, say

_store = click.argument("path", metavar="STORE", type=FILE)
_ids = click.argument("ids", metavar="ID...", nargs=-1, required=True)
_seen = click.option(
    "--seen", metavar="COMMITMENT", help="From `review show`; refuses if the memory has changed since."
)
_reason = click.option("--reason", help="Kept with the decision.")
_DIFF_MARKS = {" ": "{}", "-": "[-{}-]", "+": "{{+{}+}}"}


def _decide_each(path: Path, name: str, ids: Sequence[str], decide: Callable[[Reviewer, str], Memory]) -> None:
    with open_store(path) as store, atomic_reviewer(store, name) as reviewer:
        decided = [decide(reviewer, memory_id) for memory_id in ids]
    for memory in decided:
        say(f"{memory.id}  {memory.status:11}  {one_line(memory.text)}")


@click.group()
def review() -> None:
    """List what waits for a person, and decide it."""


@review.command("list")
@_store
@click.option("--scope", help="Only this scope.")
@terminal.json_option
def list_command(path: Path, scope: str | None, as_json: bool) -> None:
    """List the queue, with why each item is in it."""
    with open_store(path) as store:
        note_if_empty(store, scope)
        items = open_inspector(store).review_items(scope)
        actions = [approval for approval, _ in open_actions(store, scope).values() if approval.status == WAITING]
    if as_json:
        memories = ({**memory_json(item.memory), "reason": item.reason, "why": item.why} for item in items)
        terminal.print_json_array(chain(map(_approval_json, actions), memories))
        return
    waiting = chain(
        ((approval.id, "approval", approval.text, approval.why) for approval in actions),
        ((item.memory.id, item.reason, item.memory.text, item.why) for item in items),
    )
    rows = (
        row for id_, reason, text, why in waiting for row in ((id_, reason, one_line(text)), ("", "", f"Why: {why}"))
    )
    print_table(("ID", "REASON", "TEXT"), rows)
    say(f"{len(actions) + len(items):,} waiting.")


def _approval_json(approval: Approval) -> dict[str, object]:
    names = ("id", "text", "scope", "agent", "action", "arguments", "supporting", "why")
    named = {name: getattr(approval, name) for name in names}
    return {**named, "kind": "action", "status": "pending", "created": to_iso(approval.asked), "reason": "approval"}


@review.command()
@_store
@click.argument("memory_id", metavar="ID")
def show(path: Path, memory_id: str) -> None:
    """Show an item in full, with its evidence."""
    if len(memory_id.strip()) == ID_LENGTH:
        _show_approval(path, memory_id)
        return
    with open_store(path) as store:
        case = find_case(store, memory_id)
        earlier = get_precedents(store, case.detail.number)
    say("\n".join(_case_lines(case)))
    for entry in earlier:
        reason = f" ({entry.reason})" if entry.reason else ""
        say(one_line(f"Earlier: {entry.what} by {entry.who}: {entry.text}{reason}"))


def _show_approval(path: Path, id_: str) -> None:
    with open_store(path) as store:
        approval, support = find_action(store, id_)
    say(one_line(f"{approval.agent} in {approval.scope} asks to {approval.action}. It is {approval.status}.", 4_000))
    for name, value in argument_texts(approval):
        say(one_line(f"| {name}: {value}", 1_000_000))
    say(one_line(approval.why, 2_000))
    for memory in support:
        say(f"Relies on {memory.id} ({memory.status}, {memory.origin}): {one_line(memory.text)}")


def _case_lines(case: ReviewCase) -> Iterator[str]:
    memory = case.item.memory
    yield from (f"| {line}" for line in memory.text.split("\n"))
    yield from (one_line(f"| {name}: {value}", 1_000_000) for name, value in memory.fields.items())
    yield one_line(f"\n{case.item.why}".strip(), 2_000)
    origin = shown_origin(memory)
    yield one_line(f"It is a {memory.status}, {origin} {memory.kind} by {memory.writer} in {memory.scope}.")
    yield f"Commitment: {memory.commitment}"
    related = (
        ("Derives from", case.detail.parents),
        ("Conflicts with", case.rivals),
        ("Would replace", case.replaces),
        ("Supports", case.dependents),
    )
    for title, others in related:
        yield from (f"{title} {other.id} ({other.status}, {other.origin}): {one_line(other.text)}" for other in others)
    for pin in case.detail.pins:
        runs = (
            difference(pin.pinned_text, pin.current.text) if pin.changed and pin.current else [(" ", pin.pinned_text)]
        )
        now = f", now {pin.current.version}" if pin.changed and pin.current else ""
        text = "".join(_DIFF_MARKS[mark].format(part) for mark, part in runs)
        yield one_line(f"Pinned to {pin.name} version {pin.pinned}{now}: {text}", 20_000)


@review.command()
@_store
@_ids
@click.option("--text", help="Reword it first.")
@_seen
@terminal.reviewer_option
def confirm(path: Path, ids: tuple[str, ...], text: str | None, seen: str | None, reviewer: str) -> None:
    """Confirm memories, or release them from quarantine."""
    if len(ids) > 1 and (text is not None or seen):
        raise InvalidInputError("--text and --seen take one ID.")

    def decide(signer: Reviewer, memory_id: str) -> Memory:
        return signer.confirm(
            memory_id, seen=seen if text is None else signer.revise(memory_id, text, seen=seen).commitment
        )

    _decide_each(path, reviewer, ids, decide)


@review.command()
@_store
@_ids
@_reason
@terminal.reviewer_option
def reject(path: Path, ids: tuple[str, ...], reason: str | None, reviewer: str) -> None:
    """Reject memories. What derives from them goes to the queue."""
    _decide_each(path, reviewer, ids, lambda signer, memory_id: signer.reject(memory_id, reason))


@review.command()
@_store
@_ids
@_reason
@terminal.reviewer_option
def retire(path: Path, ids: tuple[str, ...], reason: str | None, reviewer: str) -> None:
    """Withdraw memories that no longer apply."""
    _decide_each(path, reviewer, ids, lambda signer, memory_id: signer.retire(memory_id, reason))


@review.command()
@_store
@_ids
@terminal.reviewer_option
def reopen(path: Path, ids: tuple[str, ...], reviewer: str) -> None:
    """Take back a confirmation, a rejection, a retirement or a superseding."""
    _decide_each(path, reviewer, ids, Reviewer.reopen)


@review.command()
@_store
@_ids
@click.option("--undo", is_flag=True, help="Let them fade again.")
@terminal.reviewer_option
def keep(path: Path, ids: tuple[str, ...], undo: bool, reviewer: str) -> None:
    """Keep memories from fading and from sweeps. It revives those that have faded."""
    _decide_each(path, reviewer, ids, lambda person, memory_id: person.keep(memory_id, not undo))


@review.command()
@_store
@_ids
@click.option("--relation", help="Change the relation too, as from duplicate_of to conflicts_with.")
@terminal.reviewer_option
def repin(path: Path, ids: tuple[str, ...], relation: str | None, reviewer: str) -> None:
    """Confirm stale memories for their sources' current versions."""
    _decide_each(path, reviewer, ids, lambda signer, memory_id: signer.repin(memory_id, relation=relation))


@review.command()
@_store
@click.argument("winner", metavar="ID")
@click.argument("other", metavar="OTHER")
@click.option("--both", is_flag=True, help="Both hold: only dismiss the conflict.")
@terminal.reviewer_option
def resolve(path: Path, winner: str, other: str, both: bool, reviewer: str) -> None:
    """Let ID supersede OTHER, or reject OTHER if it was only proposed."""
    _decide_each(
        path,
        reviewer,
        [winner],
        lambda signer, id_: signer.dismiss_conflict(id_, other) if both else signer.supersede(other, id_),
    )


@review.command()
@_store
@click.argument("memory_id", metavar="ID")
@click.argument("actions", metavar="ACTION...", nargs=-1, required=True)
@_seen
@terminal.reviewer_option
def grant(path: Path, memory_id: str, actions: tuple[str, ...], seen: str | None, reviewer: str) -> None:
    """Let a memory justify actions without asking a person."""
    _decide_each(path, reviewer, [memory_id], lambda signer, id_: signer.grant(id_, actions, seen=seen))


@review.command()
@_store
@_ids
@terminal.reviewer_option
def revoke(path: Path, ids: tuple[str, ...], reviewer: str) -> None:
    """Take memories' authority away."""
    _decide_each(path, reviewer, ids, Reviewer.revoke)


@review.command()
@_store
@_ids
@terminal.reviewer_option
def approve(path: Path, ids: tuple[str, ...], reviewer: str) -> None:
    """Let agents make the calls that wait, once each."""
    _answer_each(path, reviewer, ids, Reviewer.approve)


@review.command()
@_store
@_ids
@click.option("--reason", help="Kept with the decision, and told to the agent.")
@terminal.reviewer_option
def decline(path: Path, ids: tuple[str, ...], reason: str | None, reviewer: str) -> None:
    """Refuse calls that wait."""
    _answer_each(path, reviewer, ids, lambda signer, id_: signer.decline(id_, reason))


def _answer_each(path: Path, name: str, ids: Sequence[str], answer: Callable[[Reviewer, str], Approval]) -> None:
    with open_store(path) as store, atomic_reviewer(store, name) as reviewer:
        answered = [answer(reviewer, id_) for id_ in ids]
    for approval in answered:
        say(f"{approval.id}  {approval.status}  {one_line(approval.text)}")


@review.command()
@_store
@click.argument("kind")
@click.argument("fields", metavar="[FIELD=VALUE]...", nargs=-1)
@click.option("--scope", required=True, help="Where to write it.")
@click.option("--text", help="For kinds without a template.")
@terminal.reviewer_option
def record(path: Path, kind: str, fields: tuple[str, ...], scope: str, text: str | None, reviewer: str) -> None:
    """Write a confirmed memory, such as a relation_decision."""
    if not all("=" in field for field in fields):
        raise InvalidInputError("Give each field as FIELD=VALUE.")
    values = dict(field.split("=", 1) for field in fields)
    _decide_each(path, reviewer, [kind], lambda signer, _: signer.record(scope, kind, text=text, fields=values))


@review.command()
@_store
@click.option("--limit", type=click.IntRange(1, 10_000_000), default=100, show_default=True, help="How many.")
@terminal.json_option
def history(path: Path, limit: int, as_json: bool) -> None:
    """List people's decisions, newest first."""
    with open_store(path) as store:
        entries = [
            {"at": moment_iso(e.at), "decision": e.what, "by": e.who, "reason": e.reason, "text": e.about}
            for e in log_entries(store, decision_seqs(store)[:limit].tolist()).values()
        ]
    if as_json:
        terminal.print_json_array(entries)
        return
    rows = (
        (terminal.minute(e["at"]), e["decision"], e["by"], e["text"] + (f" ({e['reason']})" if e["reason"] else ""))
        for e in entries
    )
    print_table(("WHEN (UTC)", "DECISION", "BY", "ABOUT"), rows)


COMMANDS = (review,)
