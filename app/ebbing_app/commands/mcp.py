"""Commands that connect agents."""

import os
import signal
import threading
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue

import click

from ebbing.engine.engine import Engine
from ebbing.model.checks import checked_name
from ebbing_app.cli import INTERRUPTED
from ebbing_app.reminder import remind
from ebbing_app.terminal import FILE


@click.command("mcp")
@click.argument("store", type=FILE)
@click.option("--scope", required=True, help="The one scope that the client can read and write.")
@click.option("--name", default="mcp", show_default=True, help="The agent's name in the store.")
def serve_mcp(store: Path, scope: str, name: str) -> None:
    """Serve a store to an MCP client on standard input and output, creating it if need be."""
    from ebbing_app.mcp_server import build_server

    scope, name = checked_name(scope, "The scope"), checked_name(name, "The agent's name")
    with closing(Engine.open(store, create=True)) as engine:
        _close_when_stopped(engine)
        remind(store)
        build_server(engine, scope, name).run("stdio")


def _close_when_stopped(engine: Engine) -> None:
    """The server cannot be unwound while a thread of its own waits for input, so the process ends from here."""
    stops: SimpleQueue[int] = SimpleQueue()

    def close() -> None:
        stop = stops.get()
        try:
            engine.close()  # which lets calls under way finish
        finally:
            os._exit(INTERRUPTED if stop == signal.SIGINT else 0)

    threading.Thread(target=close, name="ebbing-stop", daemon=True).start()
    for name in {"SIGTERM", "SIGINT", "SIGHUP"} & signal.Signals.__members__.keys():
        if signal.getsignal(signal.Signals[name]) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.Signals[name], lambda number, _: stops.put(number))


COMMANDS = (serve_mcp,)
