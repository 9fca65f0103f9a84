"""What is open, what just happened, and whether the store verifies."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QProgressBar

from ebbing.demo.scopes import is_demo_scope
from ebbing.model.display import counted, memories_counted
from ebbing.model.enums import Integrity
from ebbing.signing.supplied_keys import SuppliedVault
from ebbing.signing.vault import FileVault
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import ElidedLabel, Label, button, fill, set_tone, show_share, tooltip

_NOTICE_MS, _WARNING_MS = 8_000, 20_000


class StatusLine(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.setObjectName("status-line")
        self.message = ElidedLabel(tone="muted")
        self.keys = Label(tone="muted")
        self.verdict = button("", lambda: workspace.view_requested.emit("Audit"), role="flat")
        self.step, self._bar = Label(tone="muted"), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(120)
        self.stop = button("Stop", workspace.tasks.stop_slow, role="flat", tone="accent")
        layout = fill(QHBoxLayout(self), self.message, self.step, self._bar, self.stop, self.keys, self.verdict)
        layout.setContentsMargins(14, 2, 6, 2)
        layout.setStretch(0, 1)
        self._notice_timer = QTimer(self, singleShot=True)
        self._notice_timer.timeout.connect(self._describe_store)
        workspace.notice.connect(self.notify)
        workspace.state_changed.connect(self._describe_store)
        workspace.verifier.changed.connect(self._show_verification)
        workspace.tasks.slow.connect(self._show_slow_work)
        self._show_slow_work("", 0, 0)
        self._describe_store()
        self._show_verification()

    def notify(self, message: str, tone: str) -> None:
        self._notice_timer.stop()
        if message:
            self.message.say(message, tone)
            self._notice_timer.start(_WARNING_MS if tone == "red" else _NOTICE_MS)
        self._describe_store()

    def _show_slow_work(self, step: str, done: int, total: int) -> None:
        self.step.say(f"{step}…")
        show_share(self._bar, step, done, total)
        for widget in (self.step, self._bar, self.stop):
            widget.setVisible(bool(step and self._workspace.view_state))  # before that, the view itself says so

    def _describe_store(self) -> None:
        if self._notice_timer.isActive():
            return
        engine, view_state = self._workspace.engine, self._workspace.view_state
        parts = [engine.name, memories_counted(len(view_state.frame.snapshot)) if view_state else "loading…"]
        if view_state and not self._workspace.visit:
            parts.append(f"policy: {view_state.frame.snapshot.policy.name}")
        if engine.database.read_only or self._workspace.visit:
            parts.append("read-only")
        if view_state and any(map(is_demo_scope, view_state.frame.snapshot.scope_names)):
            parts.append("demo: all people and events are invented")
        self.message.say(" · ".join(parts), "muted")

    def _show_verification(self) -> None:
        engine, verifier = self._workspace.engine, self._workspace.verifier
        result, in_file = verifier.result, isinstance(engine.vault, FileVault)
        elsewhere = "Keys supplied" if isinstance(engine.vault, SuppliedVault) else "Keys in the system keyring"
        self.keys.say(
            "Keys in a file, not a keyring" if in_file else elsewhere,
            "amber" if in_file else "muted",
        )
        self.keys.setToolTip(tooltip(f"The keys are in {engine.vault.location}."))
        self.keys.setVisible(engine.keys_problem is None and not self._workspace.visit)
        if self._workspace.visit:
            text, tone = "Unsigned", "muted"
        elif engine.keys_problem or (result is not None and result.status is Integrity.UNVERIFIABLE):
            text, tone = "Unverifiable", "amber"
        elif result is None:
            text, tone = "Verifying…" if verifier.running else "Not verified yet", "muted"
        elif result.ok and result.older_copy:
            text, tone = "Verified, but an older copy", "amber"
        elif result.ok:
            text, tone = f"✓ Verified at {phrases.local(verifier.started):%H:%M}", "green"
        else:
            text, tone = f"✕ Tampered: {counted(len(result.problems), 'problem')}", "red"
        self.verdict.setText(text)
        self.verdict.setToolTip(tooltip(engine.keys_problem or (result.summary if result is not None else "")))
        set_tone(self.verdict, tone)
