"""Showing a change to the policy and what it would forget, and signing it on a yes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from ebbing.service.policy import NO_EFFECT, PolicyPreview, parse_policy, preview_policy, sign_policy
from ebbing.service.review import difference
from ebbing_ui.state.background_tasks import Failed
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import paragraph
from ebbing_ui.widgets.dialogs import Dialog, submit
from ebbing_ui.widgets.keep_button import SpareList
from ebbing_ui.widgets.layouts import STRETCH, Card, scrolling
from ebbing_ui.widgets.progress_dialog import ProgressDialog
from ebbing_ui.widgets.text_blocks import DiffBlock
from ebbing_ui.widgets.view import View


def ask_to_sign(view: View, latest: int, old: str, new: str, effect: str) -> None:
    """Preview the text `new`, and offer to sign it in place of version `latest`, whose text is `old`."""

    def ask(preview: PolicyPreview) -> None:
        question = SignPolicyDialog(view, latest, old, new, effect, preview)
        sign = partial(sign_policy, text=new, replacing=latest)
        submit(question, view.workspace, lambda: sign, lambda version: f"Version {version} of the policy is in force.")

    _preview(view, view.workspace, new, ask, view.workspace.warn)


def _preview(
    parent: QWidget, workspace: Workspace, text: str, then: Callable[[PolicyPreview], None], failed: Failed
) -> None:
    work = partial(preview_policy, workspace.store, workspace.inspector, parse_policy(text))
    ProgressDialog(parent, "Finding what it would forget").run(workspace.tasks, work, then, failed)


class SignPolicyDialog(Dialog):
    def __init__(self, view: View, latest: int, old: str, new: str, effect: str, preview: PolicyPreview) -> None:
        self._workspace, self._text, forgets = view.workspace, new, bool(len(preview.numbers))
        diff = DiffBlock(view.theme, difference(old, new, by_line=True))
        changes = scrolling(Card(diff, STRETCH, margin=12, name="inset"))
        changes.setMinimumHeight(130 if forgets else 280)
        self.cost = paragraph()
        self.sparing = SpareList(view.workspace, "Memories that the policy would forget", "Goes", self._preview_again)
        advice = f"Running agents follow it at once. {effect}".strip()
        super().__init__(
            view, f"Sign version {latest + 1}?", advice, "Sign", changes, self.cost, self.sparing, width=720
        )
        self.sparing.setVisible(forgets)
        self._show(preview)
        (self.no if forgets else self.yes).setFocus()

    def _preview_again(self) -> None:
        """Refresh the list after some were spared, since under a budget others go in their place."""
        self.yes.setEnabled(False)
        _preview(self, self._workspace, self._text, self._show, self.fail)

    def _show(self, preview: PolicyPreview) -> None:
        self.cost.say(preview.summary or NO_EFFECT, "amber" if preview.summary else "muted")
        self.sparing.show_memories(preview.numbers, preview.when)
        self.yes.setEnabled(True)
