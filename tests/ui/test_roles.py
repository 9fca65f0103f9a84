from contextlib import closing

import pytest

from ebbing.engine.engine import Engine
from ebbing.service.stores import OpenStore
from ebbing.signing.roles import GRANTABLE
from support.accounts import other_accounts
from support.window import User


@pytest.mark.parametrize("role", GRANTABLE)
def test_an_account_is_offered_only_what_its_role_may_sign(role, agent, path, clock, window, qtbot):
    agent.remember("Invoices go by post", kind="fact")
    with closing(Engine.open(path, clock=clock)) as engine, other_accounts(path, clock) as accounts:
        user = User(qtbot, window, window.show_store(OpenStore(accounts.enrol(engine, "ben", role))))
        buttons, review = user.go("Memories").pane.buttons, user.go("Review").pane
        assert review.pause.isVisible() == (role != "review")
        policy = user.go("Policy")
        policy.editor.appendPlainText("# Read by Ben")
        user.until(policy.discard.isEnabled)
        offered = {"review": [buttons.keep, review.keys["C"]], "compliance": [buttons.erase], "policy": [policy.sign]}
        assert {name for name, own in offered.items() for button in own if button.isEnabled()} == {role}
        window.close_store()
