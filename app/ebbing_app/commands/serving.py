"""Commands that connect agents."""

import click

COMMANDS: tuple[click.Command, ...] = ()
