"""Commands that connect agents."""

import os
import signal
import threading
from pathlib import Path
from queue import SimpleQueue

import click

from ebbing.model.checks import checked_name
from ebbing.service.stores import OpenStore, open_store
from ebbing_app.cli import INTERRUPTED
from ebbing_app.notices import note_missing_recovery_file
from ebbing_app.terminal import FILE


@click.command("mcp")
@click.argument("store", type=FILE)
@click.option("--scope", required=True, help="The one scope that the client can read and write.")
@click.option("--name", default="mcp", show_default=True, help="The agent's name in the store.")
def serve_mcp(store: Path, scope: str, name: str) -> None:
    """Serve a store to an MCP client on standard input and output, creating it if need be."""
    from ebbing_app.mcp_server import build_server

    scope, name = checked_name(scope, "The scope"), checked_name(name, "The agent's name")
    with open_store(store, create=True) as opened:
        _close_when_stopped(opened)
        note_missing_recovery_file(store)
        build_server(opened, scope, name).run("stdio")


def _close_when_stopped(store: OpenStore) -> None:
    """The server cannot be unwound while a thread of its own waits for input, so the process ends from here."""
    stops: SimpleQueue[int] = SimpleQueue()

    def close() -> None:
        stop = stops.get()
        try:
            store.close()  # which lets calls under way finish
        finally:
            os._exit(INTERRUPTED if stop == signal.SIGINT else 0)

    threading.Thread(target=close, name="ebbing-stop", daemon=True).start()
    for name in {"SIGTERM", "SIGINT", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.Signals[name], lambda number, _: stops.put(number))


COMMANDS = (serve_mcp,)
