"""Why a list of memories is empty, and the next step."""

from ebbing.model.search_filter import SearchFilter
from ebbing.queries.frame import Frame
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import EmptyState


def explain_no_memories(state: EmptyState, workspace: Workspace, frame: Frame) -> None:
    if not len(frame.snapshot) and workspace.visit:
        state.explain("No memories were found", "It may be empty, or still loading.", ("Read again", workspace.reload))
    elif not len(frame.snapshot):
        steps = (
            ("Connect an agent…", workspace.connection_requested.emit),
            ("Import…", workspace.import_requested.emit),
        )
        state.explain("No memories yet", "They appear here as agents write them.", *steps)
    elif frame.view_filter.filter != SearchFilter():
        step = ("Clear the search", lambda: workspace.set_filter(filter=SearchFilter()))
        state.explain("Nothing matches", "No memory in this scope fits the search on this date.", step)
    else:
        state.explain("Nothing was written by this date", "", ("Go to today", lambda: workspace.set_filter(at=None)))
