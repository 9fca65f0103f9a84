"""The store's known backups."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Protocol

from ebbing.backup import backups
from ebbing.backup.backups import Backup
from ebbing.backup.replay_plan import ReplayPlan
from ebbing.backup.restore import INSTALLING, preview_restore, restore
from ebbing.model.enums import Action
from ebbing.model.errors import EbbingError
from ebbing.model.moments import to_datetime
from ebbing.model.progress import Progress
from ebbing_ui.privacy.ledger_dialogs import ask_to_disown, ask_to_replay
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import STRETCH, Card, button, holder, row, rule
from ebbing_ui.widgets.dialogs import choose_file
from ebbing_ui.widgets.table import Table
from ebbing_ui.widgets.table_model import Cell, Column

_KINDS = "Ebbing stores (*.ebbing);;All files (*)"
_RESTORING = (
    "The store goes back to this backup. Later erasures, rejections, revocations and holds are replayed on it, and "
    "the register stays as it is. What the store holds now is kept beside it, as another backup."
)
_SCRUBBING = "What has been erased since it was made is erased from it too, permanently. It stays a usable backup."


class RunErasure(Protocol):
    def __call__(self, work: Callable[[str, Progress], str], *, cancellable: Callable[[str], bool] = ...) -> None: ...


class BackupsPage(Card):
    def __init__(self, workspace: Workspace, run: RunErasure) -> None:
        super().__init__(margin=1, gap=0)
        self.listed: list[Backup] = []
        self._workspace, self._run = workspace, run
        columns = [
            Column("Backup", 0, lambda _, backup: Cell(backup.path.name, caption=str(backup.path.parent))),
            Column("Made", 19, lambda _, backup: Cell(phrases.date_and_time(backup.made), "muted")),
            Column("State", 36, lambda _, backup: Cell(backup.state, _tone(backup))),
        ]
        self.table = Table(workspace, "Backups", columns, two_lines=True)
        advice = "Backups made here are listed on receipts, and restoring one brings no erased person back."
        self.table.empty_state.explain("No backups yet", advice, ("Back up now…", self._choose_target))
        self.table.chosen.connect(self._enable)
        self.back_up = button("Back up now…", self._choose_target, role="primary")
        self.other = button("Restore another file…", lambda: choose_file(self, "Restore", _KINDS, self._ask_to_restore))
        self.drop = button("Take off the list", self._forget, hint="For a backup that you have destroyed")
        self.scrub = button("Scrub…", self._ask_to_scrub, hint="Erase from it what has been erased since")
        self.restore = button(
            "Restore…", lambda: self._ask_to_restore(self.listed[self.table.currentIndex().row()].path)
        )
        self.copies = button(
            "Done in copies…", lambda: ask_to_disown(self, workspace), hint="List it, and disown it if you wish"
        )
        actions = row(self.back_up, self.other, self.copies, STRETCH, self.drop, self.scrub, self.restore)
        for part in (self.table, rule(), holder(actions, margin=12)):
            self.body.addWidget(part)

    @property
    def current(self) -> Backup | None:
        place = self.table.currentIndex().row()
        return self.listed[place] if 0 <= place < len(self.listed) else None

    def refresh(self) -> None:
        self._workspace.tasks.ask(self, lambda: backups.backups(self._workspace.engine), self._show)

    def forget(self) -> None:
        self.listed = []

    def _show(self, listed: list[Backup]) -> None:
        chosen, self.listed = self.current, listed
        self.table.rows.show_rows(listed)
        self.table.select_keys([n for n, backup in enumerate(listed) if chosen and backup.path == chosen.path] or [0])
        self._enable()

    def _enable(self) -> None:
        chosen, can_change = self.current, self._workspace.may(Action.COPY_RESTORED)
        self.other.setEnabled(can_change)
        self.copies.setEnabled(can_change)
        self.drop.setEnabled(bool(chosen and chosen.problem))
        self.scrub.setEnabled(bool(can_change and chosen and (chosen.missed or chosen.only_here)))
        self.restore.setEnabled(bool(can_change and chosen and not chosen.problem))

    def _choose_target(self) -> None:
        engine = self._workspace.engine

        def back_up(path: Path) -> None:
            def work(name: str, progress: Progress) -> str:
                backups.back_up(engine, path, progress)
                return f"Backed up to {path}. The keys are not in it: save a recovery file under Audit."

            self._run(work)

        choose_file(
            self,
            "Back up",
            _KINDS,
            back_up,
            save_as=f"{engine.path.stem}-{phrases.local(engine.now()):%Y-%m-%d}.ebbing",
        )

    def _forget(self) -> None:
        if chosen := self.current:
            self._workspace.tasks.change(
                lambda: backups.forget_backup(self._workspace.engine, chosen.path), lambda _: self.refresh()
            )

    def _ask_to_scrub(self) -> None:
        if (chosen := self.current) is None:
            return
        engine, path = self._workspace.engine, chosen.path

        def work(plan: ReplayPlan, copies: bool | None, name: str, progress: Progress) -> str:
            done = backups.scrub_backup(engine, name, path, progress, with_copies=copies, previewed=plan)
            if not done.proved:
                raise EbbingError(f"A check failed, so {path.name} may still hold erased text. {done.summary}")
            return done.summary

        ask_to_replay(
            self,
            self._workspace,
            (f"Scrub {path.name}?", _SCRUBBING, "Scrub"),
            lambda copies: backups.preview_scrub(engine, path, copies),
            lambda plan, copies: self._run(partial(work, plan, copies)),
        )

    def _ask_to_restore(self, path: Path) -> None:
        engine = self._workspace.engine

        def clock() -> datetime:
            return to_datetime(engine.now())

        def work(plan: ReplayPlan, copies: bool | None, name: str, progress: Progress) -> str:
            return restore(engine.path, path, name, clock, progress, with_copies=copies, previewed=plan).summary

        ask_to_replay(
            self,
            self._workspace,
            (f"Restore {path.name}?", _RESTORING, "Restore"),
            lambda copies: preview_restore(engine.path, path, clock, copies),
            lambda plan, copies: self._run(partial(work, plan, copies), cancellable=lambda step: step != INSTALLING),
        )


def _tone(backup: Backup) -> str:
    return "red" if backup.missed else "amber" if backup.problem or backup.only_here else "green"
