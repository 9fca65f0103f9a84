"""An agent proposes a procedure, you confirm it, the next run uses it, its source changes, and it is withheld.

Run `python examples/claims_desk.py`. It needs no account and no model: the agent is a script, and its data is invented.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ebbing import Agent, Store

SCOPE, HANDBOOK, TASK_TYPE = "claims", "storm-handbook", "storm_claim"
STEPS = ["Find the policy", "Ask for a weather report", "Pay claims under 500 at once"]


def handle_claim(agent: Agent, claim: str, procedure_id: str | None = None) -> None:
    with agent.run(claim, task_type=TASK_TYPE) as run:
        context = run.context()  # a real agent would put this in its model's prompt
        follows = procedure_id is not None and procedure_id in context
        run.end("completed", followed=procedure_id if follows else None)
    print(
        f"   {claim}: " + (f"follows the procedure.\n\n{context}\n" if follows else "no procedure, so it improvises.")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", nargs="?", type=Path, help="where to make the store; by default in a new folder")
    parser.add_argument("--no-window", action="store_true", help="confirm with `ebbing review` or your own window")
    options = parser.parse_args()
    path = options.store or Path(tempfile.mkdtemp(prefix="ebbing-example-")) / "claims.ebbing"
    if path.exists():
        parser.error(f"{path} exists. Name a new file.")

    with Store.open(path) as store:
        agent = store.agent(SCOPE, name="claims-desk")
        store.set_source_version(SCOPE, HANDBOOK, "1", text="Storm claims under 500 are paid at once.")

        print("1. The agent handles a claim, and proposes what worked.")
        handle_claim(agent, "A tree fell on a garage")
        procedure = agent.propose_procedure(TASK_TYPE, "Handle a storm claim", STEPS, pins={HANDBOOK: "1"})

        print("2. Your turn. In the window, go to Review and press C. Or run:")
        print(f'   ebbing review confirm "{path}" {procedure.id}', flush=True)
        window = None if options.no_window else subprocess.Popen([sys.executable, "-m", "ebbing_app", str(path)])
        while (status := store.get(procedure.id).status) == "pending":
            if window and window.poll() is not None:
                print("   The window has closed. Use the command above, or stop with Ctrl+C.", flush=True)
                window = None
            time.sleep(0.2)
        if status != "active":
            sys.exit(f"The procedure is {status}, so no agent will be given it.")

        print("3. The next run is given the procedure.")
        handle_claim(agent, "Hail broke a skylight", procedure.id)

        print("4. The handbook changes.")
        store.set_source_version(SCOPE, HANDBOOK, "2", text="Storm claims under 200 are paid at once.")

        print(f"5. The procedure is {store.get(procedure.id).status}, and withheld.")
        handle_claim(agent, "Wind lifted a roof", procedure.id)
        print("It is back in Review, beside what changed in the handbook.")


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
