"""A memory's details in words, for the detail pane and the review desk."""

from ebbing.inspection.detail import Detail, PinState
from ebbing.inspection.log import LogEntry
from ebbing.model.display import counted, one_line
from ebbing.model.memory import Memory
from ebbing.model.moments import to_moment
from ebbing.model.terms import Action, Status
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.facts import Fact


def memory_pills(memory: Memory) -> list[tuple[str, str]]:
    return [
        (memory.status, phrases.tone_of(memory.status)),
        (f"{memory.tier} {one_line(memory.kind, 20)}" if memory.tier != memory.kind else memory.kind, "muted"),
        (f"{memory.layer}-term", phrases.tone_of(memory.layer)),
        (memory.origin, phrases.tone_of(memory.origin)),
        (phrases.SIGNATURES[memory.integrity], phrases.tone_of(memory.integrity)),
    ]


def life_facts(detail: Detail) -> list[Fact]:
    memory = detail.memory
    last = next((entry.at for entry in detail.history if entry.action == Action.RECALLED), None)
    recalled = counted(memory.recalls, "time") + (f", last {phrases.relative(last, detail.at)}" if last else "")
    facts = [
        Fact("Strength", f"{phrases.percent(memory.strength)}, from importance {memory.importance:.2f}"),
        Fact("Recalled", recalled if memory.recalls else "never"),
    ]
    if memory.keep:
        facts.append(Fact("Fades", "never: a person kept it" if detail.kept_by_person else "never, at this importance"))
    elif memory.fades:
        facts.append(Fact("Faded" if to_moment(memory.fades) <= detail.at else "Fades", phrases.date(memory.fades)))
    if memory.expires:
        name = "Expired" if memory.status is Status.EXPIRED else "Expires"
        facts.append(Fact(name, phrases.date_and_time(memory.expires)))
    return facts


def provenance_facts(detail: Detail) -> list[Fact]:
    memory = detail.memory
    facts = [
        Fact("Signature", f"This memory {detail.fault}." if detail.fault else "", "red"),
        Fact("Written by", memory.writer + (f", in {memory.run}" if memory.run else "")),
        Fact("Scope", memory.scope),
        Fact("Request", memory.request or ""),
        Fact("About", ", ".join(memory.subjects)),
        Fact("Pinned to", "\n".join(map(_pin, detail.pins)), "red" if any(p.changed for p in detail.pins) else ""),
        Fact("May justify", ", ".join(detail.granted) or "no consequential action"),
    ]
    return [fact for fact in facts if fact.value]


def history_facts(detail: Detail) -> list[Fact]:
    return [Fact(phrases.day(entry.at), _happening(entry)) for entry in detail.history]


def _pin(pin: PinState) -> str:
    if pin.current is None:
        return f"{pin.name} version {pin.pinned} (never reported)"
    return f"{pin.name} version {pin.pinned} ({f'now {pin.current.version}' if pin.changed else 'current'})"


def _happening(entry: LogEntry) -> str:
    return entry.what + (f" by {entry.who}" if entry.who else "") + (f": {entry.reason}" if entry.reason else "")
