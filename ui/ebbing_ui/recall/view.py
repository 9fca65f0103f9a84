from ebbing.inspection.filters import Filter, Term
from ebbing.inspection.frame import Frame
from ebbing.model.errors import EbbingError
from ebbing.model.memory import Hit
from ebbing.recall.ranking import DEFAULT_HITS, STRENGTH_NUDGE, Ranking, Withheld, rank
from ebbing_ui.state.workspace import Sight, Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Card, heading, holder, paragraph
from ebbing_ui.widgets.memory_cells import status_cell
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.view import View

_MOST_SCOPES = 20


class RecallView(View):
    title = "Recall"
    icon = "ph.magnifying-glass"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        scope = Column("Scope", 15, lambda _, found: Cell(found.memory.scope, "muted"))
        self.hits = Table(
            workspace,
            "What an agent would get",
            [
                Column("Memory", 0, lambda _, hit: Cell(hit.text)),
                scope,
                Column("Origin", 11, lambda _, hit: Cell(hit.memory.origin, phrases.tone_of(hit.memory.origin), True)),
                Column("Relevance", 14, lambda _, hit: _share(hit.relevance, "accent")),
                Column("Strength", 14, lambda _, hit: _share(hit.memory.strength, "teal")),
                Column("Score", 7, lambda _, hit: Cell(f"{hit.score:.2f}")),
            ],
        )
        self.withheld = Table(
            workspace,
            "Matches that are withheld",
            [
                Column("Memory", 0, lambda _, found: Cell(found.memory.text)),
                scope,
                Column("Status", 11, lambda _, found: status_cell(found.memory)),
                Column("Why", 46, lambda _, found: Cell(found.reason, "muted")),
            ],
        )
        for table in (self.hits, self.withheld):
            table.opened.connect(lambda row, table=table: self._open(table.rows.fetched(row)))
        self._method = paragraph()
        self.arrange(
            Card(
                holder(heading("What an agent would get"), self._method, margin=15, gap=4), self.hits, margin=1, gap=0
            ),
            Card(holder(heading("Withheld, among the best matches"), margin=15), self.withheld, margin=1, gap=0),
        )

    def refresh(self, sight: Sight) -> None:
        frame = sight.frame
        names = frame.snapshot.scope_names
        scopes = [frame.lens.scope] if frame.lens.scope else names[:_MOST_SCOPES]
        where = "this scope" if frame.lens.scope else "each scope"
        where = f"each of the first {_MOST_SCOPES} scopes" if not frame.lens.scope and names != scopes else where
        self._method.say(
            f"The best {DEFAULT_HITS} in {where}. Score = relevance × (1 + {STRENGTH_NUDGE} × strength). "
            "Looking here reinforces nothing."
        )
        self.workspace.tasks.ask(self, lambda: self._rank(frame, scopes), self._show, self._fail)

    def _rank(self, frame: Frame, scopes: list[str]) -> list[Ranking] | None:
        query = frame.lens.filter.text
        if not query:
            return None
        with self.workspace.engine.read() as reading:
            return [rank(reading, scope, query, DEFAULT_HITS, at=frame.lens.at, explain=True) for scope in scopes]

    def _show(self, rankings: list[Ranking] | None) -> None:
        if rankings is None:
            self.hits.empty_state.explain("Ask what an agent would ask", "Type a query in the search field above.")
            self.withheld.empty_state.explain("")
        else:
            self.hits.empty_state.explain("An agent would get nothing", "No active memory holds any of those words.")
            self.withheld.empty_state.explain("None of the best matches is withheld")
        self.hits.rows.show_rows([hit for ranking in rankings or () for hit in ranking.hits])
        self.withheld.rows.show_rows([entry for ranking in rankings or () for entry in ranking.withheld])

    def _fail(self, error: EbbingError) -> None:
        self._show(None)
        self.hits.empty_state.explain("An agent would get an error", str(error))

    def _open(self, found: Hit | Withheld) -> None:
        self.workspace.show_list(Filter(terms=(Term("id", ":", found.memory.id),)))


def _share(share: float, tone: str) -> Cell:
    return Cell(phrases.percent(share), tone, share=share)
