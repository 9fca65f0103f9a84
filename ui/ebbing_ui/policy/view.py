"""The Policy view and its TOML editor."""

import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QSyntaxHighlighter, QTextCharFormat, QTextDocument
from PySide6.QtWidgets import QComboBox, QPlainTextEdit

from ebbing.model.display import counted, one_line
from ebbing.model.enums import Action
from ebbing.service.policy import (
    PRESETS,
    Policy,
    PolicyVersion,
    forgetting_facts,
    gate_facts,
    kind_facts,
    parse_policy,
    policy_history,
    policy_text,
    problems_in,
)
from ebbing.service.view_state import ViewState
from ebbing_ui.policy.sign_dialog import ask_to_sign
from ebbing_ui.state.theme import Theme
from ebbing_ui.state.workspace import Workspace
from ebbing_ui.widgets import phrases
from ebbing_ui.widgets.basics import Label, button, fixed_font, heading, named, paragraph, timer
from ebbing_ui.widgets.fields import SignerField
from ebbing_ui.widgets.layouts import STRETCH, Card, holder, row, rule, scrolling
from ebbing_ui.widgets.text_blocks import Fact, FactList
from ebbing_ui.widgets.view import UnfilteredView

_TYPING_PAUSE_MS = 150
_TOKENS = re.compile(r"""(?P<accent>^\s*\[.*?\])|(?P<green>"[^"]*"|'[^']*')|(?P<muted>\#.*)""")


class _TomlHighlighter(QSyntaxHighlighter):
    def __init__(self, theme: Theme, document: QTextDocument) -> None:
        super().__init__(document)
        self._theme = theme
        theme.changed.connect(self.rehighlight)

    def highlightBlock(self, text: str) -> None:
        for token in _TOKENS.finditer(text[:2_000]):
            style = QTextCharFormat()
            style.setForeground(self._theme(token.lastgroup or "text"))
            self.setFormat(token.start(), len(token[0]), style)


class PolicyView(UnfilteredView):
    title = "Policy"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._versions: list[PolicyVersion] = []
        self._edited_version = 0
        self._intact = True
        self.editor = named("The policy, as TOML", QPlainTextEdit(tabChangesFocus=True))
        self.editor.setObjectName("editor")
        self.editor.setFont(fixed_font(0.95))
        self._highlighter = _TomlHighlighter(self.theme, self.editor.document())
        self.start_from = named("Start from", QComboBox())
        self.start_from.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.start_from.activated.connect(self._load_choice)
        self.in_force = paragraph()
        self.verdict = Label(scale=1.1, bold=True, wrap=True)
        self.problems = paragraph(tone="red")
        self.kinds, self._gate, self._forgetting = FactList(), FactList(), FactList()
        self.discard = button("Discard changes", self._discard)
        self.sign = button("Sign…", self._ask_to_sign, role="primary")
        self._pause = timer(self, _TYPING_PAUSE_MS, self._check)
        self.editor.textChanged.connect(self._edited)

        line = Label(tone="muted")
        self.editor.cursorPositionChanged.connect(
            lambda: line.say(f"Line {self.editor.textCursor().blockNumber() + 1}")
        )
        top = holder(row(heading("Policy"), STRETCH, line, self.start_from), self.in_force, margin=14, gap=2)
        bottom = holder(row(SignerField(workspace.preferences), STRETCH, self.discard, self.sign), margin=14)
        text = Card(top, rule(), self.editor, rule(), bottom, margin=1, gap=0)
        sections = (("Kinds", self.kinds), ("Write gate", self._gate), ("Sweeps", self._forgetting))
        self._meaning = holder(*(part for title, facts in sections for part in (rule(), heading(title), facts)), gap=12)
        side = Card(scrolling(holder(self.verdict, self.problems, self._meaning, STRETCH, margin=16, gap=12)), margin=1)
        self.arrange(self.split("policy", Qt.Orientation.Horizontal, (text, 780), (side, 440)))

    @property
    def _is_edited(self) -> bool:
        return bool(self._versions) and self.editor.toPlainText() != self._versions[self._edited_version - 1].text

    def refresh(self, view_state: ViewState) -> None:
        self.workspace.ask(self, policy_history, lambda answer: self._show_versions(*answer))

    def _show_versions(self, versions: list[PolicyVersion], intact: bool) -> None:
        if (versions, intact) == (self._versions, self._intact) and self.start_from.count():
            return
        has_edits = self._is_edited and len(versions) >= self._edited_version
        self._versions, self._intact = versions, intact
        self.start_from.clear()
        earlier = (f"Version {entry.version}, {phrases.date(entry.signed_at)}" for entry in reversed(versions))
        self.start_from.addItems(["Start from…", *(f"The {name} preset" for name in PRESETS), *earlier])
        if versions and intact:
            current = versions[-1]
            signer = f"by {one_line(current.signed_by, 60)}" if current.signed_by else "when the store was made"
            self.in_force.say(
                f"Version {current.version}, signed {signer}, {phrases.date(current.signed_at)}.", "muted"
            )
        else:
            self.in_force.say("This is not the text that was signed. Agents are stopped until you sign one.", "red")
        if not has_edits or (versions and self.editor.toPlainText() == versions[-1].text):
            self._discard()

    def _discard(self) -> None:
        self._edited_version = len(self._versions)
        self.editor.setPlainText(self._versions[-1].text if self._versions else "")
        self._check()

    def _load_choice(self, index: int) -> None:
        texts = [*map(policy_text, PRESETS), *(entry.text for entry in reversed(self._versions))]
        self.start_from.setCurrentIndex(0)
        if index:
            self.editor.selectAll()
            self.editor.insertPlainText(texts[index - 1])  # so that Ctrl+Z brings the edits back
            self.editor.verticalScrollBar().setValue(0)

    def _edited(self) -> None:
        self.sign.setEnabled(False)
        self._pause.start()

    def _check(self) -> None:
        self._pause.stop()
        text = self.editor.toPlainText()

        def work() -> tuple[list[str], Policy | None]:
            problems = problems_in(text)
            return problems, None if problems else parse_policy(text)

        self.workspace.tasks.ask(self.editor, work, lambda answer: self._show_check(text, *answer))

    def _show_check(self, text: str, problems: list[str], policy: Policy | None) -> None:
        self.problems.say("\n\n".join(problems), "red")
        self._meaning.setVisible(policy is not None)
        if policy:
            self.verdict.say("✓ No problems", "green")
            self.kinds.show_facts([Fact(*fact) for fact in kind_facts(policy)])
            self.problems.say(f"Owner: {policy.owner}", "muted")
            self._gate.show_facts([Fact(*fact) for fact in gate_facts(policy)])
            self._forgetting.show_facts([Fact(*fact) for fact in forgetting_facts(policy)])
        else:
            self.verdict.say(f"✕ {counted(len(problems), 'problem')}", "red")
        worth_signing = (self._is_edited or not self._intact) and text == self.editor.toPlainText()
        self.sign.setEnabled(policy is not None and worth_signing and self.workspace.may(Action.POLICY_SET))
        self.discard.setEnabled(self._is_edited)

    def _ask_to_sign(self) -> None:
        latest, old = len(self._versions), self._versions[-1].text if self._versions else ""
        overwrites = f"It replaces version {latest}, which was signed while you edited."
        ask_to_sign(self, latest, old, self.editor.toPlainText(), overwrites if latest != self._edited_version else "")
