"""A run's messages, kept as working memory and summarised when they grow many."""

from ebbing.consolidation import Message, Model, summarise
from ebbing.engine.describing import describe
from ebbing.engine.integrity import intact
from ebbing.engine.transaction import Reading
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Memory
from ebbing.model.records import Record, stored_object
from ebbing.model.terms import Action
from ebbing.remembering import working
from ebbing.remembering.draft import Draft
from ebbing.remembering.gate import screened_ahead
from ebbing.runs.author import Author, RunState

MOST_MESSAGES, RECENT_MESSAGES = 30, 15
_ROLES = ("system", "user", "assistant", "tool")
# Never "system": a summary of users' words must not gain the standing of instructions.
_SUMMARY, _SUMMARY_SHOWN_AS = "summary", "assistant"
_SUMMARY_HEADING = "Summary of earlier messages: "


def add_message(
    author: Author, run: RunState, role: str, text: str, tool: str, origin: str, model: Model | None
) -> Memory:
    if role not in _ROLES:
        raise InvalidInputError(f"The role must be one of {', '.join(_ROLES)}.")
    fields = {"role": role, **({"tool": tool} if tool else {})}
    draft = Draft.checked(text, kind="working", origin=origin, importance=0.5, fields=fields)
    draft = screened_ahead(author.engine, draft)
    with author.engine.write() as writing:
        (message,) = describe(writing, [author.write(writing, draft, run)])
        held = stored_messages(writing, author.scope, run)
    earlier = [record for record in held[:-RECENT_MESSAGES] if _role(record) != "system"]
    if len(held) > MOST_MESSAGES and any(_role(record) != _SUMMARY for record in earlier):
        _summarise(author, run, earlier, model)
    return message


def stored_messages(reading: Reading, scope: str, run: RunState) -> list[Record]:
    """In order, with the summary where the messages it stands for were."""
    records = [
        item
        for item in working.working_items(reading, scope, run.id)
        if working.is_message(item) and not item.tally.superseded_by
    ]
    summaries = [record for record in records if _role(record) == _SUMMARY]
    others = [record for record in records if _role(record) != _SUMMARY]
    place = next((place for place, record in enumerate(others) if _role(record) != "system"), len(others))
    return [*others[:place], *summaries, *others[place:]]


def as_message(record: Record) -> Message:
    role = _SUMMARY_SHOWN_AS if _role(record) == _SUMMARY else _role(record)
    return Message(role, record.latest.text, str(stored_object(record.latest.fields).get("tool", "")))


def usable(reading: Reading, records: list[Record]) -> list[Message]:
    """What is quarantined or restricted stays in the conversation, but nothing is made from it."""
    return [as_message(r) for r in records if not (r.latest.quarantine or reading.chain.is_restricted(r))]


def _summarise(author: Author, run: RunState, earlier: list[Record], model: Model | None) -> None:
    while earlier:
        with author.engine.read() as reading:
            messages = [m._replace(text=m.text.removeprefix(_SUMMARY_HEADING)) for m in usable(reading, earlier)]
        # Outside any transaction, since a model may take a long time.
        summary = summarise(messages, model) if messages else "They were all quarantined."
        origin = "trusted" if all(record.trusted for record in earlier) else "untrusted"
        fields = {"role": _SUMMARY}
        draft = Draft.checked(_SUMMARY_HEADING + summary, kind="working", origin=origin, importance=0.5, fields=fields)
        with author.engine.write() as writing:
            left = writing.records(record.id for record in earlier)
            if len(left) == len(earlier):
                written = author.write(writing, draft, run, metered=False)
                working.drop(writing, left)
                for held in intact(writing, list(filter(writing.chain.covers, left))):  # stored, but summarised
                    writing.update(
                        Action.SUPERSEDED, held.with_tally(superseded_by=written.id), actor=author.writer.name
                    )
                return
        # Some were erased meanwhile, and the summary may repeat them.
        earlier = [record for record in earlier if record.id in {kept.id for kept in left}]


def _role(record: Record) -> str:
    return str(stored_object(record.latest.fields)["role"])
