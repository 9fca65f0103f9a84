"""Where the store's keys are and who holds which, with the ways to recover, share and rotate them."""

from collections.abc import Callable

from PySide6.QtWidgets import QVBoxLayout, QWidget

from ebbing.model.display import counted
from ebbing.service.keys import KeyStatus, ReviewKey, Role, key_status
from ebbing_ui.keys.dialogs import KeyDialogs
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import button, heading, paragraph, tooltip
from ebbing_ui.widgets.layouts import GAP, STRETCH, Card, column, fill, holder, row, rule, scrolling
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column
from ebbing_ui.widgets.text_blocks import Fact, FactList

_NO_KEYS = (
    "This account cannot verify or change the store. If its keyring is locked, unlock it. Otherwise import your "
    "recovery file, or a file that the store's owner sent you."
)
_REVIEWERS = (
    "Each signs with a key of their own. A new reviewer starts with “Ask to become a reviewer” on their account."
)
_AGENTS = "Agents sign with the write key. On another account they need a credential."


class KeysPane(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.shown: KeyStatus | None = None
        self._chosen: str | None = None
        dialogs = KeyDialogs(self, workspace)
        workspace.keys_changed.connect(self.refresh)
        self.account, self.warning = paragraph(tone=""), paragraph(tone="amber")
        self.places, self.write_keys = FactList(), FactList()
        self.save_recovery = button("Save a recovery file…", dialogs.save_recovery, role="primary")
        self.import_keys = button("Import keys…", dialogs.import_keys)
        self.request = button("Ask to become a reviewer…", dialogs.request_enrolment)
        self.enrol = button("Enrol a reviewer…", dialogs.enrol)
        self.change_roles = button("Change roles…", lambda: self._for_person(dialogs.change_roles))
        self.withdraw = button("Withdraw…", lambda: self._for_person(dialogs.withdraw), tone="red")
        self.issue = button("Issue a credential…", dialogs.issue_credential)
        self.rotate = button("Rotate the write key…", dialogs.rotate)
        self.reviewers = Table(
            workspace,
            "Reviewers",
            [Column("Reviewer", 0, self._name), Column("Roles", 0, _roles)],
            two_lines=True,
        )
        self.reviewers.setMinimumHeight(140)
        self.reviewers.empty_state.explain("Not known", "Without the keys, nobody's signature can be checked.")
        self.reviewers.chosen.connect(self._choose)

        own_buttons = row(self.save_recovery, self.import_keys, self.request, STRETCH)
        own = Card(heading("This account"), self.account, self.warning, own_buttons, rule(), self.places, STRETCH)
        agents = Card(heading("Agents"), paragraph(_AGENTS), row(self.issue, self.rotate, STRETCH), self.write_keys)
        their_buttons = row(self.enrol, self.change_roles, self.withdraw, STRETCH)
        people = Card(
            holder(heading("Reviewers"), paragraph(_REVIEWERS), their_buttons, gap=10, margin=15),
            self.reviewers,
            margin=1,
            gap=0,
        )
        right = column(people, agents, gap=GAP, stretch=(1,))
        both = row(own, right, gap=GAP, stretch=(6, 5))
        fill(QVBoxLayout(self), scrolling(holder(both)))
        self._enable()

    def refresh(self) -> None:
        self._workspace.tasks.ask(self, lambda: key_status(self._workspace.store), self._show)

    def forget(self) -> None:
        """A reviewer's name can be erased too."""
        self.shown = None

    @property
    def _person(self) -> ReviewKey | None:
        return next((p for p in self.shown.reviewers if p.key == self._chosen), None) if self.shown else None

    def _for_person(self, action: Callable[[ReviewKey], None]) -> None:
        if person := self._person:
            action(person)

    def _show(self, status: KeyStatus) -> None:
        self.shown = status
        self.account.say(_NO_KEYS if status.problem else status.account)
        self.warning.say(status.recovery_warning)
        self.places.show_facts(_places(status))
        self.write_keys.show_facts(_write_keys(status))
        self.reviewers.rows.show_rows(status.reviewers)
        self._enable()

    def _choose(self, rows: list[int]) -> None:
        self._chosen = self.shown.reviewers[rows[0]].key if rows and self.shown else None
        self._enable()

    def _enable(self) -> None:
        status, person = self.shown, self._person
        roles = status.roles if status else ()
        self.warning.setVisible(bool(self.warning.text()))
        self.save_recovery.setVisible(bool(roles))
        self.request.setVisible(status is not None and not roles)
        owner = Role.OWNER in roles
        signing, enrolled = owner and self._workspace.store.can_change, person is not None and not person.is_owner
        for control, enabled in (
            (self.issue, owner),
            (self.rotate, signing),
            (self.enrol, signing),
            (self.change_roles, signing and enrolled),
            (self.withdraw, signing and enrolled and bool(person and person.roles)),
        ):
            control.setEnabled(enabled)
            control.setToolTip(tooltip("" if owner else "Only the store's owner may do this."))

    def _name(self, _: int, person: ReviewKey) -> Cell:
        own = " (this account)" if self.shown and person.key == self.shown.own_key else ""
        return Cell(f"{person.title}{own}", "text" if person.roles else "muted", caption=f"Key {person.key}")


def _roles(_: int, person: ReviewKey) -> Cell:
    since = "" if person.since is None else f"since {phrases.date(person.since)}"
    return Cell(person.powers.capitalize(), "text" if person.roles else "red", caption=since)


def _places(status: KeyStatus) -> list[Fact]:
    facts = [Fact("Keys looked for in" if status.problem else "Keys are in", status.location)]
    if status.own_key:
        facts.append(Fact("Review key", status.own_key))
    if status.recovery:
        facts.append(Fact("Recovery file", f"Last made on {phrases.date_and_time(status.recovery.made)}"))
    if status.has_ledger:
        facts.append(Fact("Erasure ledger", str(status.ledger)))
    return [*facts, Fact("History's anchor", str(status.anchor))]


def _write_keys(status: KeyStatus) -> list[Fact]:
    if not status.write_keys:
        return []
    *retired, current = status.write_keys
    facts = [Fact("Write key", f"{current.key}, since {phrases.date_and_time(current.since)}")]
    if retired:
        facts.append(Fact(counted(len(retired), "earlier key"), ", ".join(key.key for key in reversed(retired))))
    return facts
