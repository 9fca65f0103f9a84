"""A run's messages, kept as working memory and summarised when they grow many."""

from ebbing.engine.integrity import intact
from ebbing.engine.memory_builder import describe
from ebbing.engine.transaction import ReadTransaction
from ebbing.model.enums import Action
from ebbing.model.errors import InvalidInputError
from ebbing.model.memory import Memory
from ebbing.model.records import Record, stored_object
from ebbing.runs.author import Author, RunState
from ebbing.runs.messages import Message, Model
from ebbing.runs.summaries import summarise
from ebbing.write import pipeline
from ebbing.write.draft import Draft
from ebbing.write.gate import screened_ahead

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
    with author.engine.write() as tx:
        (message,) = describe(tx, [author.write(tx, draft, run)])
        held = stored_messages(tx, author.scope, run)
    earlier = [record for record in held[:-RECENT_MESSAGES] if _role(record) != "system"]
    if len(held) > MOST_MESSAGES and any(_role(record) != _SUMMARY for record in earlier):
        _summarise(author, run, earlier, model)
    return message


def stored_messages(tx: ReadTransaction, scope: str, run: RunState) -> list[Record]:
    """In order, with the summary where the messages it stands for were."""
    items = pipeline.working_items(tx, scope, run.id)
    records = [item for item in items if pipeline.is_message(item) and not item.tally.superseded_by]
    summaries = [record for record in records if _role(record) == _SUMMARY]
    others = [record for record in records if _role(record) != _SUMMARY]
    place = next((place for place, record in enumerate(others) if _role(record) != "system"), len(others))
    return [*others[:place], *summaries, *others[place:]]


def as_message(record: Record) -> Message:
    role = _SUMMARY_SHOWN_AS if _role(record) == _SUMMARY else _role(record)
    return Message(role, record.latest.text, str(stored_object(record.latest.fields).get("tool", "")))


def usable_messages(tx: ReadTransaction, records: list[Record]) -> list[Message]:
    """What is quarantined or restricted stays in the conversation, but nothing is made from it."""
    return [as_message(r) for r in records if not (r.latest.quarantine or tx.chain.is_restricted(r))]


def _summarise(author: Author, run: RunState, earlier: list[Record], model: Model | None) -> None:
    while earlier:
        with author.engine.read() as read_tx:
            usable = usable_messages(read_tx, earlier)
        messages = [message._replace(text=message.text.removeprefix(_SUMMARY_HEADING)) for message in usable]
        # Outside any transaction, since a model may take a long time.
        summary = summarise(messages, model) if messages else "They were all quarantined."
        origin = "trusted" if all(record.trusted for record in earlier) else "untrusted"
        fields = {"role": _SUMMARY}
        draft = Draft.checked(_SUMMARY_HEADING + summary, kind="working", origin=origin, importance=0.5, fields=fields)
        with author.engine.write() as write_tx:
            left = write_tx.records(record.id for record in earlier)
            if len(left) == len(earlier):
                written = author.write(write_tx, draft, run, metered=False)
                pipeline.drop(write_tx, left)
                for held in intact(write_tx, list(filter(write_tx.chain.covers, left))):  # stored, but summarised
                    write_tx.update(
                        Action.SUPERSEDED, held.with_tally(superseded_by=written.id), actor=author.writer.name
                    )
                return
        # Some were erased meanwhile, and the summary may repeat them.
        earlier = [record for record in earlier if record.id in {kept.id for kept in left}]


def _role(record: Record) -> str:
    return str(stored_object(record.latest.fields)["role"])
