"""The views, in the order of the sidebar. They are named and not imported, so that the window opens sooner."""

from dataclasses import dataclass
from pkgutil import resolve_name

from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.view import View


@dataclass(frozen=True)
class Entry:
    title: str
    keys: str
    purpose: str
    place: str
    place_for_visits: str = ""  # if another product's store gets a different view

    def load(self, workspace: Workspace) -> type[View]:
        place = (workspace.visit and self.place_for_visits) or self.place
        kind: type[View] = resolve_name(f"ebbing_ui.{place}")
        return kind

    def build(self, workspace: Workspace) -> View:
        view = self.load(workspace)(workspace)
        view.setAccessibleName(self.title)
        return view


VIEWS = (
    Entry("Overview", "Ctrl+1", "Counts, and what needs a person", "overview.view:OverviewView"),
    Entry("Memories", "Ctrl+2", "Each memory and its curve", "memories.view:MemoriesView"),
    Entry(
        "Review",
        "Ctrl+3",
        "Confirm or reject what agents propose",
        "review.view:ReviewView",
        "visit.views:UnreviewedView",
    ),
    Entry("Provenance", "Ctrl+4", "Where a memory came from", "provenance.view:ProvenanceView"),
    Entry("Recall", "Ctrl+5", "What an agent would get, and why", "recall.view:RecallView"),
    Entry("People", "Ctrl+P", "Whom the store knows about", "people.view:PeopleView"),
    Entry(
        "Privacy",
        "Ctrl+6",
        "Requests, erasures, holds and receipts",
        "erasure.view:PrivacyView",
        "in_place.view:InPlaceView",
    ),
    Entry("Lab", "Ctrl+7", "Test that forgetting works", "lab.view:LabView"),
    Entry(
        "Audit",
        "Ctrl+8",
        "The event log, verification and keys",
        "audit.view:AuditView",
        "visit.views:OwnDatesView",
    ),
    Entry(
        "Policy",
        "Ctrl+9",
        "The rules that agents work under",
        "policy.view:PolicyView",
        "visit.views:AssumptionsView",
    ),
    Entry("What-if", "Ctrl+D", "Try another date or policy", "what_if.view:WhatIfView"),
    Entry("Health", "Ctrl+0", "Duplicates, secrets and injections", "health.view:HealthView"),
)
TITLED = {entry.title: entry for entry in VIEWS}
