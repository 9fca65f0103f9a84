"""Commands for a store's keys."""

from contextlib import closing
from pathlib import Path

import click

from ebbing.engine.engine import Engine
from ebbing.trust.keys import public_pem
from ebbing_app.terminal import FILE


@click.group()
def key() -> None:
    """Show a store's keys."""


@key.command()
@click.argument("store", type=FILE)
def public(store: Path) -> None:
    """Print the public key that checks STORE's receipts, as PEM."""
    with closing(Engine.open(store)) as engine:
        click.echo(public_pem(engine.keys().owner), nl=False)


COMMANDS = (key,)
