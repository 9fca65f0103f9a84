"""The `ebbing` command. The engine is slow to import, so it is loaded only once a command needs it."""

import io
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import groupby
from typing import Any

import click
from click.shell_completion import CompletionItem

from ebbing_app import command_index
from ebbing_app.status_line import status_line

FAILED, BAD_INPUT, UNEXPECTED, INTERRUPTED = 1, 2, 3, 130


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [*args[1:], "--help"] if args[:1] == ["help"] else args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # A first word that looks like a path opens the window; any other is a mistyped command.
        if args[0] not in self.commands and (os.path.lexists(args[0]) or not args[0].replace("-", "").isalpha()):
            args = ["open", *args]
        name, _, rest = super().resolve_command(ctx, args)
        return name, command_index.load(name) if name else None, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with closing(ctx):  # the status line must be gone before an error is printed
                return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except click.exceptions.Exit:
            raise
        except Exception as error:
            ctx.exit(_report_error(error))

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, command_index.ENTRIES))
        for title, rows in groupby(command_index.ENTRIES.items(), lambda row: row[1].section):
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), entry.summary) for name, entry in rows])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]


def _report_error(error: Exception) -> int:
    """Print an error that Ebbing raised on purpose, and return its exit status. Any other is raised again."""
    from ebbing.model.display import visible
    from ebbing.model.errors import EbbingError, KeysUnavailableError, TamperedError

    # Some of click's messages repeat an argument as it was given.
    if isinstance(error, click.UsageError) and (message := visible(error.format_message())) != error.format_message():
        raise click.UsageError(message, error.ctx) from None
    if not isinstance(error, EbbingError):
        raise error
    click.echo(f"Error: {visible(str(error))}", err=True)
    return FAILED if isinstance(error, TamperedError | KeysUnavailableError) else BAD_INPUT


@click.group(
    cls=_Commands,
    commands=[click.Command(name, short_help=entry.summary) for name, entry in command_index.ENTRIES.items()],
    invoke_without_command=True,
    subcommand_metavar="[PATH] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=command_index.epilog(command_index.FIRST_STEPS),
)
@click.version_option(package_name="ebbing", prog_name="ebbing")
@click.pass_context
def ebbing(context: click.Context) -> None:
    """Inspect what AI agents remember.

    With a PATH, opens that store in the window. With nothing, opens the last store, or the demo.
    """
    if context.invoked_subcommand is None:
        context.invoke(command_index.load("open"))
    elif not command_index.ENTRIES[context.invoked_subcommand].interactive:
        context.with_resource(_interrupt_on_sigterm())
        context.with_resource(status_line.watching() if sys.stderr.isatty() else nullcontext())


@contextmanager
def _interrupt_on_sigterm() -> Iterator[None]:
    """Being told to terminate unwinds as Ctrl-C does, so that no half-written file or temporary copy stays."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from ebbing_app.terminal import say

        say(record.getMessage(), error=True)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write a redirected policy in its old code page. Where a script cannot be shown, it is escaped.
        to_utf8 = os.name == "nt" and not os.environ.get("PYTHONIOENCODING")
        sys.stdout.reconfigure(encoding="utf-8" if to_utf8 else None, errors="backslashreplace")
    logging.lastResort = _Warnings(logging.WARNING)
    try:
        # On Windows click would expand * and %NAME% in every argument, queries and people's names included.
        ebbing(prog_name="ebbing", windows_expand_args=False)
    except Exception as error:
        if os.environ.get("EBBING_DEBUG"):
            raise
        from ebbing.service.error_log import log_unexpected

        click.echo(f"Error: {log_unexpected(error).summary}\nFor the whole traceback, set EBBING_DEBUG=1.", err=True)
        sys.exit(UNEXPECTED)
