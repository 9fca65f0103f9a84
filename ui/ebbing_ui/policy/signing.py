"""Showing a change to the policy, and signing it on a yes."""

from ebbing.inspection.cases import difference
from ebbing.review.custody import set_policy
from ebbing_ui.widgets.basics import STRETCH, Card, scrolling
from ebbing_ui.widgets.dialogs import Question
from ebbing_ui.widgets.diff_block import DiffBlock
from ebbing_ui.widgets.view import View


def ask_to_sign(view: View, latest: int, old: str, new: str, effect: str) -> None:
    workspace, runs = view.workspace, difference(old, new, by_line=True)
    changes = scrolling(Card(DiffBlock(view.theme, runs), STRETCH, margin=12, name="inset"))
    changes.setMinimumHeight(280)
    question = Question(
        view, f"Sign version {latest + 1}?", f"Running agents follow it at once. {effect}".strip(), "Sign", changes
    )
    question.setMinimumWidth(680)
    question.yes.setFocus()
    question.ask_and_wait(
        lambda: workspace.decide(
            lambda reviewer: set_policy(workspace.engine, reviewer.name, new, latest),
            lambda version: question.succeed(workspace, f"Version {version} of the policy is in force."),
            question.fail,
        )
    )
