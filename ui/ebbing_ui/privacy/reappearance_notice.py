"""The notice that agents have written about an erased person again."""

from ebbing.model.display import memories_counted
from ebbing.model.enums import Action
from ebbing.privacy.reappearances import dismiss_reappearances, reappearance_notice
from ebbing_ui.privacy.hold_dialogs import submit
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets.basics import Card, button, paragraph, row
from ebbing_ui.widgets.dialogs import Dialog

_DISMISSING = (
    "They stay in the store, and are no longer pointed out. Do this if they are about someone else, or if the person "
    "has come back and they may be kept. The decision is signed."
)


class ReappearanceNotice(Card):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(margin=12)
        self._workspace, self._is_aside = workspace, False
        self.text = paragraph(tone="red")
        self.show_them = button("Show them", workspace.show_returned, role="primary")
        self.dismiss = button("Dismiss…", self._ask_to_dismiss)
        line = row(self.text, self.dismiss, self.show_them)
        line.setStretch(0, 1)
        self.body.addLayout(line)
        for signal in (workspace.returns_changed, workspace.state_changed):
            signal.connect(self._follow)
        self._follow()

    def step_aside(self, aside: bool) -> None:
        self._is_aside = aside
        self._follow()

    def _follow(self) -> None:
        self.text.say(reappearance_notice(self._workspace.returns))
        self.dismiss.setEnabled(self._workspace.may(Action.RETURNS_DISMISSED))
        self.setHidden(self._is_aside or not self._workspace.returns)

    def _ask_to_dismiss(self) -> None:
        workspace, ids = self._workspace, self._workspace.returned_ids

        def work(signer: str) -> str:
            dismiss_reappearances(workspace.engine, signer, ids)
            return "Dismissed."

        question = Dialog(self, f"Keep {memories_counted(len(ids))}?", _DISMISSING, "Keep")
        submit(question, workspace, lambda: work, lambda: None)
