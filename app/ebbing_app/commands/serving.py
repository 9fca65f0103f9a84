"""Commands that connect agents."""

from contextlib import closing
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.model.checks import checked_name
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
        remind(store)
        build_server(engine, scope, name).run("stdio")


COMMANDS = (serve_mcp,)
