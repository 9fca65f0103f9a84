"""The `ebbing` command. Exit status: 0 fine, 1 a check failed or an erasure is incomplete, 2 bad input."""

import io
import os
import sys
from typing import Any

import click

from ebbing.model.display import visible
from ebbing.model.errors import EbbingError, KeysUnavailableError, TamperedError
from ebbing_app.commands import (
    checking,
    copying,
    erasing,
    filling,
    forgetting,
    governing,
    holding,
    keys,
    looking,
    recalling,
    requests,
    reviewing,
    serving,
    testing,
    viewing,
)


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # A first word that looks like a path opens the window; any other is a mistyped command.
        if args[0] not in self.commands and (os.path.lexists(args[0]) or not args[0].replace("-", "").isalpha()):
            return "open", viewing.open_window, args
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # Some of click's messages repeat an argument as it was given.
            message = error.format_message()
            if visible(message) == message:
                raise
            raise click.UsageError(visible(message), error.ctx) from None
        except EbbingError as error:
            click.echo(f"Error: {visible(str(error))}", err=True)
            ctx.exit(1 if isinstance(error, TamperedError | KeysUnavailableError) else 2)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    subcommand_metavar="[PATH] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ebbing", prog_name="ebbing")
@click.pass_context
def ebbing(context: click.Context) -> None:
    """Inspect what AI agents remember.

    With a PATH, opens that store in the window. With nothing, opens the last store, or the demo.
    """
    if context.invoked_subcommand is None:
        context.invoke(viewing.open_window)


for _module in (
    filling,
    looking,
    recalling,
    reviewing,
    governing,
    checking,
    testing,
    forgetting,
    erasing,
    requests,
    holding,
    copying,
    keys,
    serving,
    viewing,
):
    for _command in _module.COMMANDS:
        ebbing.add_command(_command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that cannot show a script gets escapes, not a crash.
        sys.stdout.reconfigure(errors="backslashreplace")
    ebbing(prog_name="ebbing")
