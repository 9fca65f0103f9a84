"""The store's known backups."""

from datetime import datetime
from functools import partial
from pathlib import Path

from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress
from ebbing.service import backups
from ebbing.service.backups import INSTALLING, Backup, ReplayPlan
from ebbing.service.stores import OpenStore
from ebbing_ui.privacy.ledger_replay import ask_to_disown, ask_to_replay
from ebbing_ui.privacy.pages import ListPage, Runner
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import button
from ebbing_ui.widgets.dialogs import choose_file
from ebbing_ui.widgets.layouts import STRETCH
from ebbing_ui.widgets.table_model import Cell, Column

_KINDS = "Ebbing stores (*.ebbing);;All files (*)"
_RESTORING = (
    "The store goes back to this backup. Later erasures, corrections, rejections, revocations and holds are replayed "
    "on it, and the register stays as it is. What the store holds now is kept beside it, as another backup."
)
_SCRUBBING = "What has been erased since it was made is erased from it too, permanently. It stays a usable backup."


class BackupsPage(ListPage[Backup]):
    def __init__(self, workspace: Workspace, run: Runner) -> None:
        columns = [
            Column("Backup", 0, lambda _, backup: Cell(backup.path.name, caption=str(backup.path.parent))),
            Column("Made", 19, lambda _, backup: Cell(phrases.date_and_time(backup.made), "muted")),
            Column("State", 36, lambda _, backup: Cell(backup.state, _tone(backup))),
        ]
        super().__init__(workspace, run, "Backups", columns, lambda backup: backup.path)
        advice = "Backups made here are listed on receipts, and restoring one brings no erased person back."
        self.table.empty_state.explain("No backups yet", advice, ("Back up now…", self._choose_target))
        self.back_up = button("Back up now…", self._choose_target, role="primary")
        self.restore_other = button(
            "Restore another file…", lambda: choose_file(self, "Restore", _KINDS, self._ask_to_restore)
        )
        self.take_off = self._row_button(
            "Take off the list", self._take_off, hint="For a backup that you have destroyed"
        )
        self.scrub = self._row_button("Scrub…", self._ask_to_scrub, hint="Erase from it what has been erased since")
        self.restore = self._row_button("Restore…", lambda backup: self._ask_to_restore(backup.path))
        self.copies = button(
            "Done in copies…", lambda: ask_to_disown(self, workspace), hint="List it, and disown it if you wish"
        )
        self._arrange(self.back_up, self.restore_other, self.copies, STRETCH, self.take_off, self.scrub, self.restore)

    def refresh(self) -> None:
        self._workspace.tasks.ask(self, partial(backups.list_backups, self._workspace.store), self._show)

    def _enable(self) -> None:
        chosen, can_change = self.current, self._workspace.may(Action.COPY_RESTORED)
        self.restore_other.setEnabled(can_change)
        self.copies.setEnabled(can_change)
        self.take_off.setEnabled(bool(chosen and chosen.problem))
        self.scrub.setEnabled(bool(can_change and chosen and chosen.needs_scrub))
        self.restore.setEnabled(bool(can_change and chosen and not chosen.problem))

    def _choose_target(self) -> None:
        def back_up(path: Path, store: OpenStore, reviewer: str, progress: Progress) -> str:
            backups.back_up(store, path, progress)
            return f"Backed up to {path}. The keys are not in it: save a recovery file under Audit."

        store = self._workspace.store
        name = f"{store.path.stem}-{phrases.local(store.now()):%Y-%m-%d}.ebbing"
        choose_file(self, "Back up", _KINDS, lambda path: self._run(partial(back_up, path)), save_as=name)

    def _take_off(self, backup: Backup) -> None:
        forget = partial(backups.forget_backup, self._workspace.store, backup.path)
        self._workspace.tasks.change(forget, lambda _: self.refresh())

    def _ask_to_scrub(self, backup: Backup) -> None:
        path = backup.path

        def scrub(plan: ReplayPlan, copies: bool | None, store: OpenStore, reviewer: str, progress: Progress) -> str:
            done = backups.scrub_backup(store, reviewer, path, progress, with_copies=copies, previewed=plan)
            if not done.proved:
                raise EbbingError(f"A check failed, so {path.name} may still hold erased text. {done.summary}")
            return done.summary

        words = (f"Scrub {path.name}?", _SCRUBBING, "Scrub")
        preview = partial(backups.preview_scrub, self._workspace.store, path)
        ask_to_replay(self, self._workspace, words, preview, lambda *agreed: self._run(partial(scrub, *agreed)))

    def _ask_to_restore(self, path: Path) -> None:
        store = self._workspace.store

        def clock() -> datetime:
            return to_datetime(store.now())

        def restore(plan: ReplayPlan, copies: bool | None, store: OpenStore, reviewer: str, progress: Progress) -> str:
            return backups.restore_backup(store.path, path, reviewer, plan, copies, progress, clock).summary

        ask_to_replay(
            self,
            self._workspace,
            (f"Restore {path.name}?", _RESTORING, "Restore"),
            partial(backups.preview_restore, store.path, path, clock),
            lambda plan, copies: self._run(partial(restore, plan, copies), cancellable=lambda step: step != INSTALLING),
        )


def _tone(backup: Backup) -> str:
    return "red" if backup.missed else "amber" if backup.problem or backup.only_here else "green"
