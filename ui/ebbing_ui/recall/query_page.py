"""What an agent would get for the words in the search field. Looking reinforces nothing and is not logged."""

from functools import partial

from ebbing.model.errors import EbbingError
from ebbing.model.memory import Hit
from ebbing.service.memories import Frame, ViewFilter
from ebbing.service.recall import (
    BEST_SCORE,
    DEFAULT_HITS,
    Ranking,
    Withheld,
    context_block,
    explain_recall,
    sum_in_words,
)
from ebbing.service.stores import OpenStore
from ebbing_ui.recall.side_cards import ContextCard, WhyCard
from ebbing_ui.state.background_tasks import StoppedError
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import ElidedLabel, heading
from ebbing_ui.widgets.layouts import GAP, Card, holder, row, rule
from ebbing_ui.widgets.memory_cells import status_cell
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_MOST_SCOPES = 20


class QueryPage:
    """The tab "Try a query". `lists` and `side` are its two panes."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._view_filter = ViewFilter()
        self._scopes: list[str] = []
        self._chosen: Hit | Withheld | None = None
        score = Column("", 15, lambda _, hit: Cell(f"{hit.score:.2f}", "accent", share=hit.score / BEST_SCORE))
        self.hits = Table(workspace, "What an agent would get", [Column("", 0, _summary), score], two_lines=True)
        reason = Column("", 0, lambda _, found: Cell(found.memory.text, caption=found.reason))
        status = Column("", 13, lambda _, found: status_cell(found.memory))
        self.withheld = Table(workspace, "Near matches that are left out", [reason, status], two_lines=True)
        for table in (self.hits, self.withheld):
            table.chosen.connect(lambda keys, table=table: self._choose(table.rows.fetched(keys[0]) if keys else None))
            table.opened.connect(lambda index, table=table: self._open(table.rows.fetched(index)))
        self.why, self.context = WhyCard(workspace), ContextCard(self._ask_for_block)
        self._method = ElidedLabel(tone="muted")
        what = "What Ebbing would recall" if workspace.store.is_external else "What an agent would get"
        title = row(heading(what), self._method, gap=12, stretch=(0, 1))
        hits = Card(holder(title, margin=14), rule(), self.hits, margin=1, gap=0)
        left_out = Card(holder(heading("Near matches left out"), margin=14), rule(), self.withheld, margin=1, gap=0)
        self.lists = holder(hits, left_out, gap=GAP, stretch=(10, 8))
        self.side = holder(self.why, self.context, gap=GAP, stretch=(0, 1))
        self._show(None)

    def refresh(self, frame: Frame) -> None:
        names, view_filter = frame.snapshot.scope_names, frame.view_filter
        scopes, query = [view_filter.scope] if view_filter.scope else names[:_MOST_SCOPES], view_filter.filter.text
        self._view_filter, self._scopes = view_filter, scopes
        several = "each scope, in turn" if names == scopes else f"{_MOST_SCOPES} of the scopes"
        where = "this scope" if view_filter.scope else several
        self._method.say(f"The best {DEFAULT_HITS} in {where}. Looking reinforces nothing.")

        def load(store: OpenStore) -> list[Ranking] | None:
            progress = self._workspace.tasks.checkpoint
            return explain_recall(store, scopes, query, DEFAULT_HITS, view_filter.at, progress) if query else None

        self._workspace.ask(self, load, self._show, self._fail)

    def forget(self) -> None:
        self._chosen = None
        self.why.explain(None)
        self.context.show_block(None)

    def _show(self, rankings: list[Ranking] | None) -> None:
        hits = [hit for ranking in rankings or () for hit in ranking.hits]
        left_out = [entry for ranking in rankings or () for entry in ranking.withheld]
        left_out += [entry for ranking in rankings or () for entry in ranking.passed_over[:DEFAULT_HITS]]
        if rankings is None:
            self.hits.empty_state.explain("Ask what an agent would ask", "Type a query in the search field above.")
            self.withheld.empty_state.explain("", "Matches that an agent would not get appear here, with the reason.")
        else:
            advice = "The matches below are left out." if left_out else "No memory matches this query."
            self.hits.empty_state.explain("An agent would get nothing", advice)
            self.withheld.empty_state.explain("No near match is left out")
        self.hits.rows.show_rows(hits)
        self.withheld.rows.show_rows(left_out)
        found: list[Hit | Withheld] = [*hits, *left_out]
        same = (entry for entry in found if self._chosen and entry.memory.id == self._chosen.memory.id)
        self._choose(next(same, found[0] if found else None))

    def _choose(self, found: Hit | Withheld | None) -> None:
        self._chosen = found
        for table in (self.hits, self.withheld):
            table.select_keys([key for key in table.rows.keys.tolist() if table.rows.fetched(key) is found])
        self.why.explain(found)
        self._ask_for_block()

    def _ask_for_block(self) -> None:
        """Load the context block: for the chosen memory's scope, when several are shown."""
        scope = self._chosen.memory.scope if self._chosen else next(iter(self._scopes), "")
        task, at, notes = self._view_filter.filter.text, self._view_filter.at, self.context.notes.isChecked()

        def load(store: OpenStore) -> str | None:
            return context_block(store, scope, task, at, notes=notes) if task and scope else None

        show = partial(self.context.show_block, scope=scope)
        self._workspace.ask(self.context, load, show, lambda _: show(None))

    def _fail(self, error: EbbingError) -> None:
        self._show(None)
        if isinstance(error, StoppedError):
            self.hits.empty_state.explain("Stopped", "Change the query to try again.")
        else:
            self.hits.empty_state.explain("An agent would get an error", str(error))

    def _open(self, found: Hit | Withheld) -> None:
        self._workspace.show_ids(found.memory.id)


def _summary(index: int, hit: Hit) -> Cell:
    memory = hit.memory
    return Cell(hit.text, caption=f"{memory.scope} · {memory.origin} {memory.kind} · {sum_in_words(hit.parts)}")
