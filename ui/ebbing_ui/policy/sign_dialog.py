"""Showing a change to the policy and what it would forget, and signing it on a yes."""

from functools import partial

from ebbing.policy.parser import parse_policy
from ebbing.review.store_decisions import set_policy
from ebbing.service.policy import PolicyPreview, preview_policy
from ebbing.service.review import difference
from ebbing_ui.widgets.basics import STRETCH, Card, paragraph, scrolling
from ebbing_ui.widgets.dialogs import Dialog
from ebbing_ui.widgets.keep_button import SpareList
from ebbing_ui.widgets.progress_dialog import ProgressDialog
from ebbing_ui.widgets.text_blocks import DiffBlock
from ebbing_ui.widgets.view import View


def ask_to_sign(view: View, latest: int, old: str, new: str, effect: str) -> None:
    workspace = view.workspace
    work = partial(preview_policy, workspace.inspector, parse_policy(new))

    def ask(preview: PolicyPreview) -> None:
        SignPolicyDialog(view, latest, old, new, effect, preview).open_to_sign()

    ProgressDialog(view, "Finding what it would forget").run(
        workspace.tasks, work, ask, lambda e: workspace.warn(str(e))
    )


class SignPolicyDialog(Dialog):
    def __init__(self, view: View, latest: int, old: str, new: str, effect: str, preview: PolicyPreview) -> None:
        self._workspace, self._latest, self._text, forgets = view.workspace, latest, new, bool(len(preview.numbers))
        diff = DiffBlock(view.theme, difference(old, new, by_line=True))
        changes = scrolling(Card(diff, STRETCH, margin=12, name="inset"))
        changes.setMinimumHeight(130 if forgets else 280)
        self.cost = paragraph()
        self.sparing = SpareList(view.workspace, "Memories that the policy would forget", "Goes", self._preview_again)
        advice = f"Running agents follow it at once. {effect}".strip()
        super().__init__(view, f"Sign version {latest + 1}?", advice, "Sign", changes, self.cost, self.sparing)
        self.sparing.setVisible(forgets)
        self._show(preview)
        self.setMinimumWidth(720)
        (self.no if forgets else self.yes).setFocus()

    def open_to_sign(self) -> None:
        workspace = self._workspace
        self.ask_and_wait(
            lambda: workspace.decide(
                lambda reviewer: set_policy(workspace.engine, reviewer.name, self._text, self._latest),
                lambda version: self.succeed(workspace, f"Version {version} of the policy is in force."),
                self.fail,
            )
        )

    def _preview_again(self) -> None:
        """Under a budget, others go in place of those that were spared."""
        self.yes.setEnabled(False)
        work = partial(preview_policy, self._workspace.inspector, parse_policy(self._text))
        ProgressDialog(self, "Finding what it would forget").run(self._workspace.tasks, work, self._show, self.fail)

    def _show(self, preview: PolicyPreview) -> None:
        self.cost.say(
            preview.summary or "It forgets and withholds nothing more.", "amber" if preview.summary else "muted"
        )
        self.sparing.show_memories(preview.numbers, preview.when)
        self.yes.setEnabled(True)
