"""Commands that forget."""

import click

COMMANDS: tuple[click.Command, ...] = ()
