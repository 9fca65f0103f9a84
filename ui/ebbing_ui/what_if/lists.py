"""The exact memories that two policies, or two dates, treat differently."""

from functools import partial

from ebbing.model.memory import Memory
from ebbing.service.simulation import Comparison, Projection, Stage
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.what_if.size_chart import IN_FORCE, TRIAL
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import ElidedLabel, tooltip
from ebbing_ui.widgets.layouts import STRETCH, Card, holder, row, rule
from ebbing_ui.widgets.memory_cells import memories_as_of
from ebbing_ui.widgets.pills import Chip
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_OF_POLICIES = ("lost", "saved", "lost_today", "saved_today")
_LISTS = {
    "lost": ("red", "Withheld or deleted on the later date, only because of the change."),
    "saved": ("green", "Active or stored on the later date, only because of the change."),
    "lost_today": ("red", "Withheld or swept today, only because of the change."),
    "saved_today": ("green", "Active or stored today, only because of the change."),
    "forgotten": ("amber", "Active on the earlier date, and not on the later."),
    "gained": ("violet", "Active on the later date, and not on the earlier."),
    "moved": ("teal", "Active on both dates, in different layers."),
}


class DifferenceList(Card):
    def __init__(self, workspace: Workspace) -> None:
        self.chips = {name: Chip(workspace.theme, tone) for name, (tone, _) in _LISTS.items()}
        self.table = Table(workspace, "Memories that differ", [Column("", 0, self._cell)], two_lines=True)
        self._about = ElidedLabel(tone="muted")
        chips = holder(row(*self.chips.values(), STRETCH, gap=4), self._about, margin=10, gap=4)
        super().__init__(chips, rule(), self.table, margin=1, gap=0)
        self._workspace = workspace
        self._comparison: Comparison | None = None
        self._trying = False
        self.chosen = "forgotten"
        for name, chip in self.chips.items():
            chip.setToolTip(tooltip(_LISTS[name][1]))
            chip.clicked.connect(partial(self._choose, name))
        self.table.chosen.connect(workspace.select)
        self.table.opened.connect(lambda index: workspace.show_memory(int(self.table.rows.keys[index])))

    def show_comparison(self, comparison: Comparison, *, trying: bool) -> None:
        lists, was_trying = {name: comparison.rows(name) for name in _LISTS}, self._trying
        self._comparison, self._trying = comparison, trying
        if trying and not (was_trying and len(lists[self.chosen])):
            self.chosen = max(_OF_POLICIES, key=lambda name: len(lists[name]))
        elif not trying and self.chosen in _OF_POLICIES:
            self.chosen = "forgotten"
        for name, chip in self.chips.items():
            chip.setText(f"{name.capitalize().replace('_', ' ')} {len(lists[name]):,}")
            shown = (name in _OF_POLICIES) == trying and (len(lists[name]) or name in comparison.lists)
            chip.setVisible(bool(shown))
            chip.updateGeometry()
        self._choose(self.chosen)

    def drop_comparison(self) -> None:
        self._comparison = None

    def _choose(self, name: str) -> None:
        if (comparison := self._comparison) is None:
            return
        self.chosen, rows = name, self.table.rows
        for other, chip in self.chips.items():
            chip.setChecked(other == name)
        self._about.say(_LISTS[name][1], "muted")
        self.table.empty_state.explain(f"Nothing is {name.replace('_', ' ')}")
        keys = comparison.numbers[comparison.rows(name)]
        rows.show_keys(keys, memories_as_of(None))
        if len(keys) and self.isVisible() and self._workspace.focus not in keys:
            self._workspace.select(keys[:1].tolist())
        self.table.select_keys(self._workspace.selection[:1])

    def _cell(self, number: int, memory: Memory) -> Cell:
        if (comparison := self._comparison) is None:
            return Cell("")
        index = int(comparison.numbers.searchsorted(number))
        sides = comparison.sides(self.chosen)
        dates = [phrases.day(side.at) for side in sides]
        titles = (IN_FORCE, TRIAL) if self.chosen in _OF_POLICIES else dates
        change = " · ".join(f"{title}: {_fate(side, index)}" for title, side in zip(titles, sides, strict=True))
        return Cell(memory.text, caption=f"{memory.kind} · {change}")


def _fate(outcome: Projection, index: int) -> str:
    return {Stage.LONG: "long-term", Stage.SHORT: "short-term"}.get(outcome.stages[index]) or outcome.fate(index)
