"""Commands that give an auditor evidence."""

import sys
from pathlib import Path

import click

from ebbing.compliance import timestamps
from ebbing.erasure.receipt import read_receipt
from ebbing_app.terminal import FILE, say


@click.command()
@click.argument("file", type=FILE)
@click.argument("url")
def timestamp(file: Path, url: str) -> None:
    """Have the RFC 3161 authority at URL timestamp the receipt in FILE.

    Only a hash is sent. The timestamp is saved as FILE.tsr.
    """
    try:
        stamp = timestamps.timestamp_beside(read_receipt(file), file, timestamps.authority_url(url))
    except timestamps.TimestampError as error:
        say(str(error), error=True)
        sys.exit(1)
    say(f"Its timestamp of {stamp.when} is in {timestamps.timestamp_file(file)}.")


COMMANDS = (timestamp,)
