"""What an erasure found in another product's store."""

from typing import NamedTuple

from ebbing.service.erasure import Choices
from ebbing.service.external_erasure import BELONGS, NAMED, UNOWNED, ExternalMatch, ExternalPlan
from ebbing_ui.privacy.mention_table import NOT_THEIRS, UNDECIDED, MentionTable
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.table_model import Cell, Column

_ERASE, _KEEP = Cell("☑ erase", "red", pill=True), Cell("☐ keep", "muted", pill=True)
_LONGEST_SHOWN = 2_000


class _PlanRow(NamedTuple):
    what: Cell
    why: Cell
    taken: bool | None
    match: ExternalMatch | None = None  # None for a row that cannot be decided by itself


class PlanTable(MentionTable):
    def __init__(self, workspace: Workspace) -> None:
        self._lines: list[_PlanRow] = []
        self._planned = Choices()
        columns = [
            Column("Text", 0, lambda _, line: line.what),
            Column("Why", 30, lambda key, line: self.reason_cell(key) if key in self.possible else line.why),
            Column("Action", 14, self._action),
        ]
        super().__init__(workspace, "What would be erased", columns)

    def show_plan(self, plan: ExternalPlan | None) -> None:
        self._lines, self._planned = (_rows_of(plan), plan.selector.choices) if plan else ([], Choices())
        matches = enumerate(plan.matches if plan else ())
        possible = {key: (each.id, each.why) for key, each in matches if not each.certain}
        self.show_decisions(self._planned if plan else None, possible)
        self.rows.show_rows(self._lines)

    def is_ticked(self, key: int) -> bool:
        line = self._lines[key]
        if line.match and (id_ := line.match.id) in self.choices.spared ^ self._planned.spared:
            return id_ not in self.choices.spared  # the preview has yet to catch up
        return bool(line.taken)

    def with_tick(self, key: int, ticked: bool) -> Choices | None:
        match = self._lines[key].match
        return match and self.choices.deciding([match.id], None if ticked else False)

    def _action(self, key: int, line: _PlanRow) -> Cell:
        if key in self.possible:
            taken = line.taken if self.choices is self._planned else self.choices.takes(self.possible[key][0])
            return {True: _ERASE, False: NOT_THEIRS, None: UNDECIDED}[taken]
        return _ERASE if self.is_ticked(key) else _KEEP


def _rows_of(plan: ExternalPlan) -> list[_PlanRow]:
    lines = []
    for match in plan.matches:
        kind = match.what if match.what == "memory" else f"{match.what} · {match.where}".removeprefix("thread · ")
        text = Cell(match.text[:_LONGEST_SHOWN] or match.where, caption=" · ".join([kind, *match.owners]))
        is_sure = match.certain and match.why not in (NAMED, UNOWNED)
        lines.append(_PlanRow(text, Cell(match.why, "muted" if is_sure else "amber"), match.taken, match))
    ids, places = {match.id for match in plan.matches}, {(match.what, match.where) for match in plan.matches}
    rest = [(memory.text or memory.where, "memory", BELONGS) for id_, memory, _ in plan.memories if id_ not in ids]
    rest += [(r.text or r.where, r.what, why) for r, why in plan.other_rows if (r.what, r.where) not in places]
    lines += [_PlanRow(Cell(text, caption=kind), Cell(why, "muted"), True) for text, kind, why in rest]
    for row, why in plan.offered:
        reason = Cell("stays, unless ticked below", "violet", caption=why)
        lines.append(_PlanRow(Cell(row.text or row.where, caption=row.what), reason, False))
    return lines
