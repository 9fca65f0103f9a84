"""How a memory looks in any table."""

from functools import partial

from ebbing.model.enums import Integrity, Status
from ebbing.model.memory import Memory, shown_origin
from ebbing.model.moments import Moment
from ebbing.queries.memory_list import fading_date
from ebbing.service.memories import get_memories
from ebbing_ui.widgets.phrases import tone_of
from ebbing_ui.widgets.table_model import Cell, Fetch


def memories_as_of(at: Moment | None) -> Fetch:
    return partial(get_memories, at=at)


def keeping_title(memory: Memory) -> str:
    """What keeping it is called, if that would change its fate."""
    if memory.integrity is not Integrity.VERIFIED or not fading_date(memory):
        return ""
    return "Revive" if memory.status is Status.FADED else "Keep"


def status_cell(memory: Memory) -> Cell:
    state = memory.integrity if memory.integrity is Integrity.TAMPERED else memory.status
    return Cell(state, tone_of(state), pill=True)


def summary_cell(number: int, memory: Memory) -> Cell:
    title = memory.text.split("\n")[0] if memory.kind == "procedure" else memory.text
    times = f" ×{memory.proposals:,}" if memory.proposals > 1 else ""
    return Cell(title, caption=f"{memory.kind}{times} · {shown_origin(memory)} · {memory.scope}")
